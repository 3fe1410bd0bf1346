// Writing a table's predictions as CSV.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/output_file.h"
#include "predict/scoring.h"

enum { PART_CELLS = 1 << 14 }; // that a thread formats at a time

// Consecutive lines of the file.
typedef struct {
    int64_t first, end; // rows
    char *text;
    int64_t bytes, capacity;
} part;

typedef struct {
    const table *data;
    const forest *model;
    bool has_id, leaves, started;
    int64_t width; // results a row
    output_file file;
    part *parts; // one a thread
    int threads;
} csv_writer;

// ---- Cells ----

// Whether a spreadsheet would run the text. A signed number is safe, but "-inf" is not one.
static bool is_formula(const char *text, size_t length) {
    if (!length || !strchr("=+-@\t\r", text[0])) return false;
    const char *end = text + length;
    double number;
    return number_parse(text, end, &number) != end ||
           !(isdigit((unsigned char)end[-1]) || end[-1] == '.');
}

// Enough for the text with every character doubled, an apostrophe, quotes and a comma.
static int64_t text_room(const char *text) {
    return 2 * (int64_t)strlen(text) + 4;
}

// Each of these appends a cell and a comma.
static char *append_text(char *to, const char *text) {
    const size_t length = strlen(text);
    const bool quoted =
        strpbrk(text, ",;\t\"\r\n") || (length && (text[0] == ' ' || text[length - 1] == ' '));
    if (quoted) *to++ = '"';
    if (is_formula(text, length)) *to++ = '\'';
    for (; *text; text++) {
        if (*text == '"') *to++ = '"';
        *to++ = *text;
    }
    if (quoted) *to++ = '"';
    *to++ = ',';
    return to;
}

static char *append_result(char *to, const void *results, int64_t index, bool leaves) {
    to += leaves ? number_format_whole(((const int32_t *)results)[index], to)
                 : number_format(((const double *)results)[index], to);
    *to++ = ',';
    return to;
}

// The line break takes the place of the last comma.
static char *end_line(const char *line, char *to) {
    if (to > line) to--;
    *to++ = '\n';
    return to;
}

// ---- Lines ----

static const char *result_name(const csv_writer *writer, int64_t index, char spare[NUMBER_BYTES]) {
    const forest *model = writer->model;
    if (!writer->leaves && has_output_a_class(model->objective)) return model->classes[index];
    if (!writer->leaves && model->outputs == 1) return "prediction";
    (void)snprintf(spare, NUMBER_BYTES, writer->leaves ? "tree_%lld" : "output_%lld",
                   (long long)index);
    return spare;
}

static stave_status write_header(csv_writer *writer) {
    part *line = &writer->parts[0];
    TRY(RESERVE(line->text, line->capacity, 1));
    for (int64_t i = writer->has_id ? -1 : 0; i < writer->width; i++) {
        char spare[NUMBER_BYTES];
        const char *name = i < 0 ? table_id_name(writer->data) : result_name(writer, i, spare);
        TRY(RESERVE(line->text, line->capacity, line->bytes + text_room(name)));
        line->bytes = append_text(line->text + line->bytes, name) - line->text;
    }
    const char *end = end_line(line->text, line->text + line->bytes);
    return output_file_write(&writer->file, line->text, (size_t)(end - line->text));
}

static stave_status make_room(const csv_writer *writer, part *lines) {
    int64_t room = (lines->end - lines->first) * (writer->width * NUMBER_BYTES + 1);
    for (int64_t row = lines->first; writer->has_id && row < lines->end; row++)
        room += text_room(table_id(writer->data, row));
    return RESERVE(lines->text, lines->capacity, room);
}

// `results` starts with those of `first_row`.
static void format_part(const csv_writer *writer, part *lines, int64_t first_row,
                        const void *results) {
    char *to = lines->text;
    for (int64_t row = lines->first; row < lines->end; row++) {
        const char *line = to;
        if (writer->has_id) to = append_text(to, table_id(writer->data, row));
        for (int64_t i = 0; i < writer->width; i++)
            to = append_result(to, results, (row - first_row) * writer->width + i, writer->leaves);
        to = end_line(line, to);
    }
    lines->bytes = to - lines->text;
}

static stave_status write_rows(csv_writer *writer, int64_t first_row, int64_t rows,
                               const void *results) {
    const int64_t part_rows = divide_up(PART_CELLS, writer->width + 1), end = first_row + rows;
    for (int64_t row = first_row; row < end;) {
        int count = 0;
        for (; count < writer->threads && row < end; count++) {
            part *lines = &writer->parts[count];
            lines->first = row;
            lines->end = row = min_i64(row + part_rows, end);
            TRY(make_room(writer, lines));
        }
#pragma omp parallel for num_threads(writer->threads) if (count > 1)
        for (int i = 0; i < count; i++) format_part(writer, &writer->parts[i], first_row, results);
        for (const part *lines = writer->parts; lines < writer->parts + count; lines++)
            TRY(output_file_write(&writer->file, lines->text, (size_t)lines->bytes));
    }
    return STAVE_OK;
}

// ---- The file ----

// The header waits for the first results, so that a refused job writes nothing to a pipe.
static stave_status start_file(csv_writer *writer) {
    if (writer->started) return STAVE_OK;
    writer->started = true;
    return write_header(writer);
}

static stave_status receive(void *context, int64_t first_row, int64_t rows, const void *results) {
    csv_writer *writer = context;
    TRY(start_file(writer));
    return write_rows(writer, first_row, rows, results);
}

stave_status predict_to_file(predictor *scorer, table *data, const stave_options *options,
                             const char *path) {
    const bool root = comm_rank(scorer->ranks) == 0, leaves = options->output == STAVE_OUTPUT_LEAF;
    csv_writer writer = {.data = data,
                         .model = scorer->model,
                         .has_id = table_id_name(data) != NULL,
                         .leaves = leaves,
                         .width = leaves ? scorer->model->trees : scorer->model->outputs,
                         .threads = scorer->dev->threads};
    TRY(ALLOCATE(writer.parts, writer.threads));
    stave_status status =
        comm_agree(scorer->ranks, root ? output_file_open(&writer.file, path) : STAVE_OK);
    if (!status) status = predict_to_sink(scorer, data, options, receive, &writer);
    if (status)
        (void)output_file_close(&writer.file, status);
    else
        status = comm_agree(scorer->ranks,
                            root ? output_file_close(&writer.file, start_file(&writer)) : STAVE_OK);
    for (int i = 0; i < writer.threads; i++) free(writer.parts[i].text);
    free(writer.parts);
    return status;
}
