// Writing a table's predictions as CSV.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file/write_behind.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/parallel.h"
#include "data/table/row_ids.h"
#include "model/exchange.h"
#include "predict/request.h"

enum { PART_CELLS = 1 << 14 }; // that a thread formats at a time

// Consecutive lines of the file.
typedef struct {
    int64_t first, end; // among the rows in hand
    char *text;
    int64_t bytes, capacity;
    text_pool ids;
} part;

typedef struct {
    const forest *model;
    const char *group; // the exchange's contribution_group
    stave_output output;
    bool has_id, started;
    bool numbered; // --where leaves rows out, so each line gives its row's number
    int64_t width; // results a row
    output_file file;
    write_behind out;
    id_cursor ids;
    part *parts; // one a thread
    int threads;
} csv_writer;

// ---- Cells ----

// Whether a spreadsheet would take the text for a formula. A signed number is safe, but it does not
// read "-inf" as one.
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

static char *append_result(char *to, const void *results, int64_t index, bool whole) {
    to += whole ? number_format_whole(((const int32_t *)results)[index], to)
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

// A contribution is named after its output, where there are several, and its column or rank. The
// caller frees the name, which is NULL if memory ran out.
static char *contribution_name(const csv_writer *writer, const forest *model, int64_t index) {
    const int64_t each = writer->width / model->outputs, item = index % each;
    char output[NUMBER_BYTES], number[NUMBER_BYTES], *name;
    (void)snprintf(number, sizeof number, "%s_%lld", writer->group ? writer->group : "feature",
                   (long long)item);
    const char *column = item == each - 1                 ? "bias"
                         : model->names && !writer->group ? model->names[item]
                                                          : number;
    const bool several = model->outputs > 1;
    const char *before = several ? output_name(model, index / each, output) : "";
    return asprintf(&name, "%s%s%s", before, several ? ":" : "", column) < 0 ? NULL : name;
}

static stave_status add_name(part *line, const char *name) {
    if (!name) return FAIL(STAVE_ERROR_MEMORY, "out of host memory for the header");
    TRY(RESERVE(line->text, line->capacity, line->bytes + text_room(name)));
    line->bytes = append_text(line->text + line->bytes, name) - line->text;
    return STAVE_OK;
}

static stave_status write_names(csv_writer *writer, const forest *model) {
    part *line = &writer->parts[0];
    TRY(RESERVE(line->text, line->capacity, 1));
    if (writer->has_id || writer->numbered)
        TRY(add_name(line, writer->has_id ? writer->ids.ids->name : "row"));
    for (int64_t i = 0; i < writer->width; i++) {
        char spare[NUMBER_BYTES], *made = NULL;
        const char *name = spare;
        if (writer->output == STAVE_OUTPUT_CONTRIB)
            name = made = contribution_name(writer, model, i);
        else if (writer->output == STAVE_OUTPUT_LEAF)
            (void)snprintf(spare, sizeof spare, "tree_%lld", (long long)i);
        else
            name = output_name(model, i, spare);
        const stave_status status = add_name(line, name);
        free(made);
        TRY(status);
    }
    const char *end = end_line(line->text, line->text + line->bytes);
    return write_behind_add(&writer->out, line->text, end - line->text);
}

static stave_status write_header(csv_writer *writer) {
    if (writer->output != STAVE_OUTPUT_CONTRIB) return write_names(writer, writer->model);
    forest shown;
    char **names;
    stave_status status = forest_with_unique_names(writer->model, &shown, &names);
    if (!status) status = write_names(writer, &shown);
    host_free_texts(names, writer->model->columns);
    return status;
}

// Fetches the part's IDs, and makes room for its lines.
static stave_status prepare_part(csv_writer *writer, const result_rows *rows, part *lines) {
    int64_t room = (lines->end - lines->first) * ((writer->width + 1) * NUMBER_BYTES);
    lines->ids.size = 0;
    for (int64_t i = lines->first; writer->has_id && i < lines->end; i++) {
        const int64_t at = lines->ids.size;
        TRY(id_cursor_append(&writer->ids, result_row_number(rows, i), &lines->ids));
        room += text_room(lines->ids.bytes + at);
    }
    return RESERVE(lines->text, lines->capacity, room);
}

static void format_part(const csv_writer *writer, const result_rows *rows, part *lines) {
    char *to = lines->text;
    const char *id = lines->ids.bytes;
    for (int64_t i = lines->first; i < lines->end; i++) {
        const char *line = to;
        const int32_t row = (int32_t)result_row_number(rows, i);
        if (writer->has_id) {
            to = append_text(to, id);
            id += strlen(id) + 1;
        } else if (writer->numbered) {
            to = append_result(to, &row, 0, true);
        }
        for (int64_t k = 0; k < writer->width; k++)
            to = append_result(to, rows->results, i * writer->width + k,
                               writer->output == STAVE_OUTPUT_LEAF);
        to = end_line(line, to);
    }
    lines->bytes = to - lines->text;
}

typedef struct {
    csv_writer *writer;
    const result_rows *rows;
} format_loop;

static void format_parts(void *context, loop_range range) {
    const format_loop loop = *(format_loop *)context;
    for (int64_t i = range.begin; i < range.end; i++)
        format_part(loop.writer, loop.rows, &loop.writer->parts[i]);
}

static stave_status write_rows(csv_writer *writer, const result_rows *rows) {
    const int64_t part_rows = divide_up(PART_CELLS, writer->width + 1);
    for (int64_t next = 0; next < rows->count;) {
        int count = 0;
        for (; count < writer->threads && next < rows->count; count++) {
            part *lines = &writer->parts[count];
            lines->first = next;
            lines->end = next = min_i64(next + part_rows, rows->count);
            TRY(prepare_part(writer, rows, lines));
        }
        parallel_for(writer->threads, count, 1, format_parts, &(format_loop){writer, rows});
        for (const part *lines = writer->parts; lines < writer->parts + count; lines++)
            TRY(write_behind_add(&writer->out, lines->text, lines->bytes));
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

static stave_status receive(void *context, const result_rows *rows) {
    csv_writer *writer = context;
    TRY(start_file(writer));
    return write_rows(writer, rows);
}

static stave_status close_file(csv_writer *writer, stave_status status) {
    return output_file_close(&writer->file, write_behind_close(&writer->out, status));
}

static void free_writer(csv_writer *writer) {
    for (int i = 0; i < writer->threads; i++) {
        free(writer->parts[i].text);
        free(writer->parts[i].ids.bytes);
    }
    id_cursor_clear(&writer->ids);
    free(writer->parts);
}

stave_status write_values(const forest *model, const double *values, int64_t rows, id_cursor ids,
                          int threads, const char *path) {
    csv_writer writer = {.model = model,
                         .has_id = ids.ids->name != NULL,
                         .output = STAVE_OUTPUT_VALUE,
                         .width = model->outputs,
                         .out = {.file = &writer.file},
                         .ids = ids,
                         .threads = threads};
    TRY(ALLOCATE(writer.parts, threads));
    stave_status status = output_file_open(&writer.file, path);
    if (!status) status = receive(&writer, &(result_rows){.count = rows, .results = values});
    status = close_file(&writer, status);
    free_writer(&writer);
    return status;
}

stave_status predict_to_file(predictor *scorer, table *data, const stave_options *options,
                             const char *path) {
    const bool root = predictor_receives(scorer);
    csv_writer writer = {.model = scorer->model,
                         .group = exchange_of(scorer->ranks)->contribution_group,
                         .has_id = table_id_name(data) != NULL,
                         .output = (stave_output)options->output,
                         .numbered = options->where != NULL,
                         .width = predictor_width(scorer, (stave_output)options->output),
                         .out = {.file = &writer.file},
                         .ids = table_id_cursor(data),
                         .threads = scorer->dev->threads};
    TRY(ALLOCATE(writer.parts, writer.threads));
    stave_status status =
        comm_agree(scorer->ranks, root ? output_file_open(&writer.file, path) : STAVE_OK);
    if (!status) status = predict_to_sink(scorer, data, options, receive, &writer);
    if (status)
        (void)close_file(&writer, status);
    else
        status =
            comm_agree(scorer->ranks, root ? close_file(&writer, start_file(&writer)) : STAVE_OK);
    free_writer(&writer);
    return status;
}
