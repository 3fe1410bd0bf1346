// Transposes delimited text into a temporary file, and opens that as a text table.
//
// The lines below the header are copied to a file that is mapped into memory. Each has a cursor,
// and a line of the output takes the next cell of every line. So memory grows with the number of
// lines, and not with the number of cells.
#include "data/read/text/transposed.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/file/temporary_file.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "data/read/text/text.h"
#include "data/table/column_choice.h"

extern const file_format text_file_format;

enum {
    COPIED_BYTES = 1 << 20,
    LINES_AT_ONCE = 16, // of the output, so that the input is read a cache line at a time
};

typedef struct {
    const char *at, *end;
} line_cursor;

typedef struct {
    const stave_options *options;
    text_reader *source; // it has read only the file's layout, and any header
    FILE *copy, *output;
    char *body; // the mapped copy, which ends in a zero byte
    int64_t body_bytes;
    line_cursor *lines;
    int64_t line_count, line_capacity;
    int64_t width;      // cells in a line
    int64_t unnamed;    // 1 if the header has no cell above the features' names, as R writes it
    int64_t word_names; // lines whose first cell is not a number
    bool has_id_line;   // a line has the name that --id gives
    text_pool pending[LINES_AT_ONCE];
} transposition;

static stave_status cannot_write(const transposition *job) {
    return FAIL(STAVE_ERROR_IO,
                "cannot transpose %s in %s: %s; set TMPDIR to a folder with room for two "
                "uncompressed copies of it",
                job->source->base.path, temporary_folder(), strerror(errno));
}

static stave_status write_all(const transposition *job, FILE *file, const char *bytes,
                              int64_t count) {
    const bool written = fwrite(bytes, 1, (size_t)count, file) == (size_t)count && !fflush(file);
    return written ? interrupt_check() : cannot_write(job);
}

static stave_status map_body(transposition *job) {
    byte_file *file = &job->source->file;
    text_pool *block = &job->pending[0];
    TRY(RESERVE(block->bytes, block->capacity, COPIED_BYTES));
    for (int64_t got = COPIED_BYTES; got == COPIED_BYTES; job->body_bytes += got) {
        TRY(bytes_read(file, job->source->start.offset + job->body_bytes, COPIED_BYTES,
                       block->bytes, &got));
        TRY(write_all(job, job->copy, block->bytes, got));
    }
    TRY(bytes_check(file));
    TRY(write_all(job, job->copy, "", 1));
    void *mapped =
        mmap(NULL, (size_t)job->body_bytes + 1, PROT_READ, MAP_SHARED, fileno(job->copy), 0);
    if (mapped == MAP_FAILED) return cannot_write(job);
    job->body = mapped;
    return STAVE_OK;
}

static cell whole_cell(const char *text) {
    return (cell){text, text + strlen(text), false};
}

static bool is_number(const transposition *job, cell text) {
    return cell_value(&job->source->form, text, &(double){0}) == CELL_NUMBER;
}

// A line's number of cells, without any empty ones after the first `width`.
static int64_t cells_in(const dialect *form, const record *line, int64_t width) {
    const int64_t count = count_cells(form, line);
    if (count <= width) return count;
    const record rest = {.begin = skip_cells(form, line, line->begin, width), .end = line->end};
    return record_is_blank(form, &rest, true) ? width : count;
}

static stave_status refuse_line(const transposition *job, const record *line, const char *fault) {
    return FAIL(STAVE_ERROR_INPUT, "%s line %" PRId64 ": %s", job->source->base.path,
                job->source->start.line + count_line_breaks(job->body, line->begin), fault);
}

static stave_status add_line(transposition *job, const record *line) {
    const dialect *form = &job->source->form;
    if (line->fault) return refuse_line(job, line, line->fault);
    if (job->line_count + 1 == MAX_COLUMNS)
        return refuse_line(job, line, "there are more features than the limit of 16777216");
    if (!job->line_count && job->source->base.names && *job->source->base.names[0])
        job->width += job->unnamed = cells_in(form, line, job->width) == job->width + 1;
    const int64_t cells = cells_in(form, line, job->width);
    if (cells != job->width) {
        char fault[PLACE_BYTES];
        (void)snprintf(fault, sizeof fault,
                       "it has %" PRId64 " cells, where %" PRId64 " are expected", cells,
                       job->width);
        return refuse_line(job, line, fault);
    }
    cell name;
    next_cell(form, &(const char *){line->begin}, line->end, &name);
    job->word_names += !is_number(job, name);
    job->has_id_line |= job->options->id && cell_spells(trim_cell(name), job->options->id);
    TRY(RESERVE(job->lines, job->line_capacity, job->line_count + 1));
    job->lines[job->line_count++] = (line_cursor){line->begin, line->end};
    return STAVE_OK;
}

static stave_status find_lines(transposition *job) {
    const dialect *form = &job->source->form;
    const char *at = job->body, *const end = at + job->body_bytes;
    job->width = job->source->cells;
    if (!job->options->separator &&
        libsvm_recognise(at, at + min_i64(job->body_bytes, COPIED_BYTES), &(libsvm_traits){0}))
        return FAIL(STAVE_ERROR_USAGE,
                    "--transposed is for delimited text and .npy, and %s is LibSVM",
                    job->source->base.path);
    for (record line; next_record(form, &at, end, &line);)
        if (!record_is_blank(form, &line, true)) TRY(add_line(job, &line));
    return job->line_count ? STAVE_OK
                           : FAIL(STAVE_ERROR_INPUT, "%s has no features", job->source->base.path);
}

// Numbers where the names or the IDs should be may show that the file lacks them.
static stave_status check_header(const transposition *job) {
    const table_reader *source = &job->source->base;
    if (job->options->header != HEADER_INFER) return STAVE_OK;
    bool word_ids = job->options->id;
    for (int64_t i = !job->unnamed; i < source->fields; i++)
        word_ids |= !is_number(job, whole_cell(source->names[i]));
    if (word_ids && job->word_names) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s: --transposed expects %s, but that has only numbers; pass --header yes if "
                "that is what they are, or --header no if the file has neither names nor IDs",
                source->path,
                word_ids ? "the features' names in the first column"
                         : "the samples' IDs in the first line");
}

// The first cell of an output line: a sample's ID, or in line 0 the name of that column.
static stave_status add_id(const transposition *job, int64_t line, text_pool *out) {
    const char *id = job->options->id;
    const bool named = id && column_index_in(id) < 0 && !job->has_id_line;
    const char *text = line ? job->source->base.names[line - job->unnamed] : named ? id : "";
    return pool_append_quoted(out, text);
}

static stave_status move_cell(const dialect *form, line_cursor *line, bool first, text_pool *out) {
    cell text;
    next_cell(form, &line->at, line->end, &text);
    const int64_t length = text.end - text.begin;
    TRY(RESERVE(out->bytes, out->capacity, out->size + length + 3));
    char *at = out->bytes + out->size;
    if (!first) *at++ = form->separator;
    if (text.quoted) *at++ = '"';
    at = mempcpy(at, text.begin, (size_t)length);
    if (text.quoted) *at++ = '"';
    out->size = at - out->bytes;
    return STAVE_OK;
}

static stave_status write_lines(transposition *job, int64_t first, int64_t count) {
    const bool has_ids = job->source->base.names;
    for (int64_t k = 0; k < count; k++) {
        job->pending[k].size = 0;
        if (has_ids) TRY(add_id(job, first + k, &job->pending[k]));
    }
    for (int64_t i = 0; i < job->line_count; i++)
        for (int64_t k = 0; k < count; k++)
            TRY(move_cell(&job->source->form, &job->lines[i], !i && !has_ids, &job->pending[k]));
    for (int64_t k = 0; k < count; k++) {
        TRY(pool_append(&job->pending[k], "\n", 1));
        TRY(write_all(job, job->output, job->pending[k].bytes, job->pending[k].size));
    }
    return STAVE_OK;
}

static stave_status transpose(transposition *job) {
    job->copy = temporary_file_open();
    if (job->copy) job->output = temporary_file_open();
    if (!job->output) return cannot_write(job);
    TRY(map_body(job));
    TRY(find_lines(job));
    TRY(check_header(job));
    for (int64_t first = 0; first < job->width; first += LINES_AT_ONCE)
        TRY(write_lines(job, first, min_i64(LINES_AT_ONCE, job->width - first)));
    return STAVE_OK;
}

// `file` is closed, and becomes the transposed text.
static stave_status open_output(const transposition *job, table_reader **out, byte_file *file,
                                stave_options options, file_use use) {
    char *path;
    if (asprintf(&path, "%s (transposed)", (*out)->path) < 0)
        return FAIL(STAVE_ERROR_MEMORY, "out of memory");
    free((*out)->path);
    (*out)->path = path;
    const int descriptor = fcntl(fileno(job->output), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) return cannot_write(job);
    *file = (byte_file){.path = path, .descriptor = descriptor};
    if (fstat(descriptor, &file->opened)) return cannot_write(job);
    char separator[] = {job->source->form.separator, '\0'};
    options.separator = separator;
    options.header = job->source->base.names ? HEADER_YES : HEADER_NO;
    return text_file_format.open(out, file, &options, use);
}

stave_status open_transposed_text(table_reader **out, byte_file *file, const stave_options *options,
                                  file_use use) {
    const stave_options layout = {.header = options->header == HEADER_NO ? HEADER_NO : HEADER_YES,
                                  .separator = options->separator};
    table_reader *source;
    TRY(ALLOCATE(source, 1));
    source->ranks = (*out)->ranks;
    stave_status status = host_copy_text(&source->path, (*out)->path);
    if (!status) status = text_file_format.open(&source, file, &layout, use);
    transposition job = {.options = options, .source = (text_reader *)source};
    if (!status) status = transpose(&job);
    if (!status) status = open_output(&job, out, file, *options, use);
    if (job.body) munmap(job.body, (size_t)job.body_bytes + 1);
    if (job.copy) (void)fclose(job.copy);
    if (job.output) (void)fclose(job.output);
    for (int k = 0; k < LINES_AT_ONCE; k++) free(job.pending[k].bytes);
    free(job.lines);
    reader_free(source);
    return status;
}
