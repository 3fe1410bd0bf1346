// Finds the rows that have no label, agrees among the ranks on the rows to leave out, and removes
// them from the labels, weights, queries, margins and IDs.
#include "data/read/subset/kept_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/join/join.h"
#include "data/table/text/cells.h"

enum { SHARED_ROWS = 4096 }; // of one collective
static const char WORD_ADVICE[] =
    "; if a word such as NA is a class, use --missing to say which words are missing values";

stave_status filter_leave_out(row_filter *filter, int64_t row, int64_t rows) {
    if (!filter->left_out) TRY(ALLOCATE(filter->left_out, rows));
    filter->left_out[row] = true;
    return STAVE_OK;
}

stave_status filter_unlabelled(row_filter *filter, int64_t row, int64_t rows) {
    if (!filter->unlabelled++) filter->first_unlabelled = row;
    return filter_leave_out(filter, row, rows);
}

bool row_has_label(const table_labels *labels, int64_t row) {
    const int64_t columns = label_columns(labels);
    for (int64_t k = 0; k < columns; k++)
        if (!isnan(labels->values[row * columns + k])) return true;
    return false;
}

static bool lacks_margin(const row_metadata *metadata, int64_t row) {
    for (int64_t k = 0; metadata->margins && k < metadata->margin_outputs; k++)
        if (isnan(metadata->margins[row * metadata->margin_outputs + k])) return true;
    return false;
}

stave_status refuse_missing_values(table_reader *reader, const row_metadata *metadata,
                                   const int64_t *source, const row_filter *filter,
                                   const stave_options *options) {
    const double *folds = metadata->folds.values;
    for (int64_t row = 0; (metadata->weights || metadata->margins || folds) && row < metadata->rows;
         row++) {
        const bool margin = lacks_margin(metadata, row), fold = folds && isnan(folds[row]);
        const bool weight = metadata->weights && isnan(metadata->weights[row]);
        if (!filter_keeps(filter, row) || !(weight || margin || fold)) continue;
        char place[PLACE_BYTES];
        reader_locate_row(reader, source ? source[row] : row, place, sizeof place);
        const char *file = weight ? options->weight_file : margin ? options->margin_file : NULL;
        return FAIL(STAVE_ERROR_INPUT, "%s: the %s is missing%s%s", place,
                    weight   ? "weight"
                    : margin ? "margin"
                             : "fold",
                    file ? " in " : "", file ? file : "");
    }
    return STAVE_OK;
}

static stave_status find_unlabelled(row_filter *filter, const row_metadata *metadata) {
    for (int64_t row = 0; metadata->labels.values && row < metadata->rows; row++)
        if (filter_keeps(filter, row) && !row_has_label(&metadata->labels, row))
            TRY(filter_unlabelled(filter, row, metadata->rows));
    return STAVE_OK;
}

// A table of phenotypes or of several targets is expected to have gaps. In another file, a missing
// label is more often a mistake, such as a row of totals or a class that is named None.
static stave_status check_unlabelled(const row_filter *filter, table_reader *reader,
                                     const row_metadata *metadata, missing_labels_option rule) {
    const bool expected =
        filter->label_table || reader->variants || label_columns(&metadata->labels) > 1;
    if (!filter->unlabelled || rule == MISSING_LABELS_DROP ||
        (rule == MISSING_LABELS_AUTO && expected))
        return STAVE_OK;
    char place[PLACE_BYTES];
    reader_locate_row(reader, filter->first_unlabelled, place, sizeof place);
    return FAIL(STAVE_ERROR_INPUT,
                "%s: the label is missing; to leave out the rows that have none, pass "
                "--missing-labels drop%s",
                place, metadata->labels.words ? WORD_ADVICE : "");
}

static void warn_of_unlabelled(const row_filter *filter, table_reader *reader,
                               const row_metadata *metadata) {
    char place[PLACE_BYTES], absent[PLACE_BYTES] = "";
    reader_locate_row(reader, filter->first_unlabelled, place, sizeof place);
    if (filter->absent)
        (void)snprintf(absent, sizeof absent, "; %s lacks the IDs of %" PRId64 " of them",
                       filter->label_table, filter->absent);
    const bool may_be_class = metadata->labels.words && !filter->label_table;
    comm_warn(reader->ranks,
              "left out %" PRId64 " of %" PRId64
              " rows for having no label, the first being %s%s%s",
              filter->unlabelled, metadata->rows, place, absent, may_be_class ? WORD_ADVICE : "");
}

// Collective.
static stave_status share_filter(comm *job, row_filter *filter, int64_t rows) {
    TRY(comm_agree(job, filter->left_out ? STAVE_OK : ALLOCATE(filter->left_out, rows)));
    int64_t flags[SHARED_ROWS];
    for (int64_t first = 0; filter->left_out && first < rows; first += SHARED_ROWS) {
        const int64_t count = min_i64(SHARED_ROWS, rows - first);
        for (int64_t i = 0; i < count; i++) flags[i] = filter->left_out[first + i];
        TRY(comm_max_host(job, flags, count));
        for (int64_t i = 0; i < count; i++) filter->left_out[first + i] = flags[i];
    }
    return STAVE_OK;
}

// Labels were read as words if any was one. They are numbers after all if no such label is left.
static stave_status settle_classes(table_labels *labels, int64_t rows) {
    const int64_t before = labels->word_count;
    TRY(labels_drop_unused_classes(labels, rows));
    if (labels->word_count == before) return STAVE_OK;
    double *numbers;
    TRY(ALLOCATE(numbers, labels->word_count));
    const char *word = NULL;
    for (int64_t i = 0; !word && i < labels->word_count; i++) {
        const cell text = {labels->words[i], labels->words[i] + strlen(labels->words[i]), false};
        if (cell_value(&(dialect){0}, text, &numbers[i]) != CELL_NUMBER) word = text.begin;
    }
    if (word) {
        (void)snprintf(labels->first_word_place, PLACE_BYTES, "words such as %s",
                       quote_text(word).text);
    } else {
        double *values = labels->values;
        for (int64_t row = 0; row < rows; row++) values[row] = numbers[(int64_t)values[row]];
        host_free_texts(labels->words, labels->word_count);
        *labels = (table_labels){.values = values};
    }
    free(numbers);
    return STAVE_OK;
}

static stave_status copy_kept_ids(const table_reader *reader, const row_metadata *metadata,
                                  int64_t count, text_pool *kept) {
    const row_ids ids = ids_read(reader, metadata);
    if (!ids.spilled.bytes && !ids.in_memory.size) return STAVE_OK;
    id_cursor cursor = {.ids = &ids, .path = reader->path};
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && i < count; i++)
        status = id_cursor_append(&cursor, reader->order[i], kept);
    id_cursor_clear(&cursor);
    return status;
}

static stave_status remove_rows(const row_filter *filter, table_reader *reader,
                                row_metadata *metadata) {
    int64_t count = 0;
    TRY(ALLOCATE(reader->order, metadata->rows));
    for (int64_t row = 0; row < metadata->rows; row++)
        if (filter_keeps(filter, row)) reader->order[count++] = row;
    if (!count)
        return FAIL(STAVE_ERROR_INPUT, "%s: no row is left, because none %shas a label",
                    reader->path,
                    filter->unlabelled < metadata->rows ? "of those that were chosen " : "");
    text_pool ids = {0};
    stave_status status = copy_kept_ids(reader, metadata, count, &ids);
    if (!status) status = order_metadata(reader, count, false, metadata);
    free(metadata->ids.bytes);
    metadata->ids = ids;
    row_ids_forget(&reader->row_ids);
    reader_spill_ids(reader, &metadata->ids);
    return status;
}

static stave_status apply_filter(const row_filter *filter, const stave_options *options,
                                 table_reader *reader, row_metadata *metadata) {
    TRY(refuse_missing_values(reader, metadata, NULL, filter, options));
    if (filter->left_out) TRY(remove_rows(filter, reader, metadata));
    return metadata->labels.words ? settle_classes(&metadata->labels, metadata->rows) : STAVE_OK;
}

stave_status leave_out_rows(comm *job, bool aligned, const stave_options *options,
                            row_filter *filter, table_reader *reader, row_metadata *metadata) {
    stave_status status = find_unlabelled(filter, metadata);
    if (!status) status = check_unlabelled(filter, reader, metadata, options->missing_labels);
    TRY(comm_agree(job, status));
    bool warns = filter->unlabelled;
    if (aligned && comm_size(job) > 1) {
        const int64_t rank = comm_rank(job);
        int64_t any[] = {filter->left_out != NULL, warns ? -rank : INT64_MIN, metadata->rows,
                         -metadata->rows};
        TRY(comm_max_host(job, any, 4));
        if (any[2] != -any[3]) return STAVE_OK; // a later step refuses files of unequal length
        if (any[0]) TRY(share_filter(job, filter, metadata->rows));
        warns = any[1] == -rank;
    }
    if (warns) warn_of_unlabelled(filter, reader, metadata);
    return comm_agree(job, apply_filter(filter, options, reader, metadata));
}
