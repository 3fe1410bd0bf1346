// Reads labels, weights, the sizes of queries and margins from files of their own.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "data/read/formats.h"
#include "data/table/row_fields.h"

#define QUERY_SUFFIX ".query"

typedef struct {
    const table_reader *table;
    row_metadata *metadata; // the table's
    int header;
    int64_t block_bytes;
    table_reader *reader; // of the latest side file
    row_metadata found;
} side_file_reader;

static void close_side(side_file_reader *file) {
    row_metadata_clear(&file->found);
    reader_free(file->reader);
    file->reader = NULL;
}

static stave_status open_side(side_file_reader *file, const char *path, int header) {
    close_side(file);
    const stave_options options = {.header = header};
    const file_use use = {.one_column = true, .block_bytes = file->block_bytes};
    TRY(open_reader(file->table->ranks, path, &options, use, &file->reader));
    file->reader->side_file = true;
    return STAVE_OK;
}

static stave_status read_open_column(side_file_reader *file, int role, const char *what) {
    table_reader *reader = file->reader;
    int64_t roles[ROLES] = NO_ROLES;
    roles[role] = index_fields(reader);
    if (reader->fields != roles[role] + 1)
        return FAIL(STAVE_ERROR_INPUT, "%s must hold one %s a line, but has %" PRId64 " columns",
                    reader->path, what, reader->fields);
    return reader->ops->first_pass(reader, roles, &file->found);
}

static stave_status read_column(side_file_reader *file, const char *path, int role,
                                const char *what) {
    TRY(open_side(file, path, file->header));
    return read_open_column(file, role, what);
}

// Every column of an array is a target. In a file of another kind, some may be IDs.
static stave_status read_targets(side_file_reader *file) {
    table_reader *reader = file->reader;
    if (reader_is_text(reader) || reader->names)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s must hold one label a line, but has %" PRId64
                    " columns; name the column or columns of labels with --label",
                    reader->path, reader->fields);
    TRY(ALLOCATE(reader->use.label_fields, reader->fields));
    for (int64_t field = 0; field < reader->fields; field++)
        reader->use.label_fields[reader->use.label_count++] = field;
    int64_t roles[ROLES] = NO_ROLES;
    roles[ROLE_LABEL] = 0;
    return reader->ops->first_pass(reader, roles, &file->found);
}

static stave_status check_rows(const side_file_reader *file, const char *what) {
    if (file->found.rows == file->metadata->rows) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "%s has %" PRId64 " %s%s, but the table has %" PRId64 " rows",
                file->reader->path, file->found.rows, what,
                file->reader->names ? " under a header" : "", file->metadata->rows);
}

static stave_status read_labels(side_file_reader *file, const char *path) {
    TRY(open_side(file, path, file->header));
    TRY(file->reader->fields > index_fields(file->reader) + 1
            ? read_targets(file)
            : read_open_column(file, ROLE_LABEL, "label"));
    labels_clear(&file->metadata->labels);
    file->metadata->labels = file->found.labels;
    file->found.labels = (table_labels){0};
    return check_rows(file, "labels");
}

static stave_status read_weights(side_file_reader *file, const char *path) {
    TRY(read_column(file, path, ROLE_WEIGHT, "weight"));
    file->metadata->weights = file->found.weights;
    file->found.weights = NULL;
    return check_rows(file, "weights");
}

static stave_status take_sizes(const side_file_reader *file, int64_t *sizes) {
    const table_labels *read = &file->found.labels;
    if (read->words)
        return FAIL(STAVE_ERROR_INPUT, "%s is not the size of a query", read->first_word_place);
    for (int64_t i = 0; i < file->found.rows; i++) {
        const double size = read->values[i];
        if (size < 1 || size > (double)MAX_ROWS || size != floor(size)) {
            char place[PLACE_BYTES];
            reader_locate_row(file->reader, i, place, sizeof place);
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: the size of a query must be a whole number of rows, from 1", place);
        }
        sizes[i] = (int64_t)size;
    }
    row_metadata *metadata = file->metadata;
    metadata->groups = file->found.rows;
    const stave_status status =
        group_starts_from_sizes(sizes, metadata->groups, metadata->rows, &metadata->group_start);
    return status ? FAIL(status, "%s: %s", file->reader->path, status_message()) : STAVE_OK;
}

static stave_status read_sizes(side_file_reader *file, const char *path) {
    TRY(read_column(file, path, ROLE_LABEL, "size of a query"));
    int64_t *sizes;
    TRY(ALLOCATE(sizes, file->found.rows));
    const stave_status status = take_sizes(file, sizes);
    free(sizes);
    return status;
}

// Reads FILE.query if there is one.
static stave_status read_sizes_beside(side_file_reader *file) {
    text_pool path = {0};
    stave_status status = pool_append(&path, file->table->path, (int64_t)strlen(file->table->path));
    if (!status) status = pool_add_text(&path, QUERY_SUFFIX, (int64_t)strlen(QUERY_SUFFIX));
    if (!status && access(path.bytes, F_OK) == 0) status = read_sizes(file, path.bytes);
    free(path.bytes);
    return status;
}

static stave_status read_margin_columns(side_file_reader *file, const char *path, int header) {
    TRY(open_side(file, path, header));
    table_reader *reader = file->reader;
    if (reader->open_ended || reader->fields == index_fields(reader))
        return FAIL(STAVE_ERROR_INPUT, "%s must hold a column of margins for each output",
                    reader->path);
    TRY(ALLOCATE(reader->use.margin_fields, reader->fields));
    for (int64_t field = index_fields(reader); field < reader->fields; field++)
        reader->use.margin_fields[reader->use.margin_count++] = field;
    const int64_t roles[ROLES] = NO_ROLES;
    TRY(reader->ops->first_pass(reader, roles, &file->found));
    return check_rows(file, "rows of margins");
}

// Whether the column names are ascending integers. Prediction writes a model's classes like that,
// as the header of a file of margins.
static bool names_classes(const table_reader *reader) {
    bool rising = reader->names && reader->fields > 1;
    for (int64_t i = 0, last = INT64_MIN; rising && i < reader->fields; i++) {
        char *end;
        const int64_t next = strtoll(reader->names[i], &end, 10);
        rising = !*end && next > last;
        last = next;
    }
    return rising;
}

static stave_status read_margins(side_file_reader *file, const char *path) {
    const stave_status status = read_margin_columns(file, path, file->header);
    if (status) {
        char message[MESSAGE_BYTES];
        (void)snprintf(message, sizeof message, "%s", status_message());
        if (file->header != HEADER_INFER || read_margin_columns(file, path, HEADER_YES) ||
            !names_classes(file->reader))
            return FAIL(status, "%s", message);
    }
    file->metadata->margins = file->found.margins;
    file->metadata->margin_outputs = file->found.margin_outputs;
    file->found.margins = NULL;
    return STAVE_OK;
}

static stave_status read_all(side_file_reader *file, const stave_options *options) {
    if (options->label_file) TRY(read_labels(file, options->label_file));
    if (options->weight_file) TRY(read_weights(file, options->weight_file));
    if (options->margin_file) TRY(read_margins(file, options->margin_file));
    if (options->group_file) return read_sizes(file, options->group_file);
    file->header = HEADER_INFER;
    return options->group || file->metadata->group_start ? STAVE_OK : read_sizes_beside(file);
}

stave_status read_side_files(const table_reader *reader, const stave_options *options,
                             int64_t block_bytes, row_metadata *metadata) {
    side_file_reader file = {.table = reader,
                             .metadata = metadata,
                             .header = reader_is_text(reader) ? HEADER_INFER : options->header,
                             .block_bytes = block_bytes};
    const stave_status status = read_all(&file, options);
    close_side(&file);
    return status;
}
