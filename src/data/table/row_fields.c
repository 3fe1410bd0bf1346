// Sets a table's labels, weights, queries, margins and IDs. Those that only some ranks have are
// sent to the others, and where several ranks have them they must agree.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "data/table/reader.h"
#include "data/table/row_fields.h"

enum { CHECKED_ROWS = 1 << 16 }; // fewer are not worth waking a thread for

// Collective. Finds the lowest rank that has something, or -1.
static stave_status find_owner(comm *ranks, bool has, int *owner) {
    int64_t lowest = has ? comm_rank(ranks) : INT64_MAX;
    TRY(comm_min_host(ranks, &lowest, 1));
    *owner = lowest == INT64_MAX ? -1 : (int)lowest;
    return STAVE_OK;
}

// Collective. Allocates `*copy`, on the owner too, and fills it with the owner's bytes.
static stave_status fetch(comm *ranks, int owner, const void *mine, int64_t bytes, void *copy) {
    char *theirs = NULL;
    stave_status status = comm_broadcast(ranks, &bytes, sizeof bytes, owner);
    if (!status) status = comm_agree(ranks, ALLOCATE(theirs, bytes));
    if (!status && theirs && mine && comm_rank(ranks) == owner) memcpy(theirs, mine, (size_t)bytes);
    if (!status) status = comm_broadcast(ranks, theirs, bytes, owner);
    memcpy(copy, &theirs, sizeof theirs);
    return status;
}

static stave_status disagree(const table *data, const char *what, int64_t row, int owner) {
    char place[PLACE_BYTES];
    table_locate_row(data, row, place, sizeof place);
    return FAIL(STAVE_ERROR_INPUT,
                "%s: the %s differs from rank %d's; the ranks must hold the same rows in the same "
                "order",
                place, what, owner);
}

// Collective. Gives every rank a copy of the owner's `count` texts, or NULL if it has none.
static stave_status fetch_texts(comm *ranks, int owner, char *const *mine, int64_t count,
                                char ***theirs) {
    int64_t any = mine != NULL;
    TRY(comm_broadcast(ranks, &any, sizeof any, owner));
    if (!any) return STAVE_OK;
    text_pool pool = {0};
    char *texts = NULL;
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && mine && comm_rank(ranks) == owner && i < count; i++)
        status = pool_add_text(&pool, mine[i], (int64_t)strlen(mine[i]));
    status = comm_agree(ranks, status);
    if (!status) status = fetch(ranks, owner, pool.bytes, pool.size, &texts);
    if (!status) status = ALLOCATE(*theirs, count);
    const char *text = texts;
    for (int64_t i = 0; !status && text && i < count; i++, text += strlen(text) + 1)
        status = host_copy_text(&(*theirs)[i], text);
    free(texts);
    free(pool.bytes);
    return comm_agree(ranks, status);
}

static stave_status share_column(table *data, table_labels *mine, const char *what) {
    comm *ranks = data->ranks;
    if (comm_size(ranks) == 1) return STAVE_OK;
    int owner;
    TRY(find_owner(ranks, mine->values != NULL, &owner));
    if (owner < 0) return STAVE_OK;
    table_labels theirs = *mine;
    TRY(comm_broadcast(ranks, &theirs.several, sizeof theirs.several, owner));
    TRY(comm_broadcast(ranks, &theirs.word_count, sizeof theirs.word_count, owner));
    TRY(comm_broadcast(ranks, theirs.first_word_place, sizeof theirs.first_word_place, owner));
    TRY(comm_broadcast(ranks, theirs.merged_pair, sizeof theirs.merged_pair, owner));
    theirs.values = NULL;
    theirs.words = theirs.names = NULL;
    const int64_t columns = label_columns(&theirs), count = data->rows * columns;
    stave_status status =
        fetch(ranks, owner, mine->values, count * (int64_t)sizeof(double), &theirs.values);
    if (!status) status = fetch_texts(ranks, owner, mine->words, theirs.word_count, &theirs.words);
    if (!status) status = fetch_texts(ranks, owner, mine->names, theirs.several, &theirs.names);
    for (int64_t at = 0; !status && mine->values && at < count; at++)
        if (!labels_agree(mine, &theirs, at)) status = disagree(data, what, at / columns, owner);
    labels_clear(mine);
    *mine = theirs;
    return comm_agree(ranks, status);
}

stave_status table_share_labels(table *data) {
    return share_column(data, &data->meta.labels, "label");
}

stave_status table_share_folds(table *data) {
    return share_column(data, &data->meta.folds, "fold");
}

stave_status table_share_weights(table *data) {
    comm *ranks = data->ranks;
    if (comm_size(ranks) == 1) return STAVE_OK;
    int owner;
    TRY(find_owner(ranks, data->meta.weights != NULL, &owner));
    if (owner < 0) return STAVE_OK;
    float *theirs = NULL;
    stave_status status =
        fetch(ranks, owner, data->meta.weights, data->rows * (int64_t)sizeof(float), &theirs);
    for (int64_t row = 0; !status && data->meta.weights && theirs && row < data->rows; row++)
        if (data->meta.weights[row] != theirs[row]) status = disagree(data, "weight", row, owner);
    free(data->meta.weights);
    data->meta.weights = theirs;
    return comm_agree(ranks, status);
}

stave_status table_share_groups(table *data) {
    comm *ranks = data->ranks;
    int owner;
    TRY(find_owner(ranks, data->meta.group_start != NULL, &owner));
    if (owner < 0 || comm_size(ranks) == 1) return STAVE_OK;
    int64_t groups = data->meta.groups, *theirs = NULL;
    TRY(comm_broadcast(ranks, &groups, sizeof groups, owner));
    const int64_t *mine = data->meta.group_start;
    stave_status status = fetch(ranks, owner, mine, (groups + 1) * (int64_t)sizeof groups, &theirs);
    // Both lists rise to the number of rows, so they differ before the shorter one ends.
    for (int64_t i = 0; !status && mine && theirs && i <= groups; i++)
        if (mine[i] != theirs[i])
            status = disagree(data, "query", min_i64(mine[i], theirs[i]), owner);
    free(data->meta.group_start);
    data->meta.group_start = theirs;
    data->meta.groups = groups;
    return comm_agree(ranks, status);
}

stave_status table_share_margins(table *data) {
    comm *ranks = data->ranks;
    int owner;
    TRY(find_owner(ranks, data->meta.margins != NULL, &owner));
    if (owner < 0 || comm_size(ranks) == 1) return STAVE_OK;
    int64_t outputs = data->meta.margin_outputs;
    TRY(comm_broadcast(ranks, &outputs, sizeof outputs, owner));
    const int64_t count = outputs * data->rows;
    double *theirs = NULL;
    stave_status status =
        fetch(ranks, owner, data->meta.margins, count * (int64_t)sizeof(double), &theirs);
    if (!status && data->meta.margins && outputs != data->meta.margin_outputs)
        status = FAIL(STAVE_ERROR_INPUT,
                      "a row has %" PRId64 " starting margins here, and %" PRId64 " on rank %d",
                      data->meta.margin_outputs, outputs, owner);
    for (int64_t i = 0; !status && data->meta.margins && theirs && i < count; i++)
        if (data->meta.margins[i] != theirs[i])
            status = disagree(data, "margin", i % data->rows, owner);
    free(data->meta.margins);
    data->meta.margins = theirs;
    data->meta.margin_outputs = outputs;
    return comm_agree(ranks, status);
}

static stave_status compare_ids(const table *data, const char *theirs, int owner) {
    const char *mine = data->reader->row_ids.in_memory.bytes;
    for (int64_t row = 0; mine && theirs && row < data->rows; row++) {
        if (strcmp(mine, theirs) != 0) {
            char place[PLACE_BYTES];
            table_locate_row(data, row, place, sizeof place);
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: the ID is %s, but rank %d has %s there; the files must hold the same "
                        "rows in the same order",
                        place, quote_text(mine).text, owner, quote_text(theirs).text);
        }
        const size_t size = strlen(mine) + 1;
        mine += size;
        theirs += size;
    }
    return STAVE_OK;
}

stave_status table_share_ids(table *data, const char *name) {
    comm *ranks = data->ranks;
    table_reader *reader = data->reader;
    int owner;
    TRY(find_owner(ranks, name != NULL, &owner));
    if (owner < 0) return STAVE_OK;
    TRY(fetch(ranks, owner, name, name ? (int64_t)strlen(name) + 1 : 0, &reader->row_ids.name));
    stave_status status = STAVE_OK;
    if (!reader->shared) {
        char *theirs = NULL;
        status = fetch(ranks, owner, reader->row_ids.in_memory.bytes,
                       reader->row_ids.in_memory.size, &theirs);
        if (!status) status = compare_ids(data, theirs, owner);
        free(reader->row_ids.in_memory.bytes);
        reader->row_ids.in_memory = (text_pool){.bytes = comm_rank(ranks) == 0 ? theirs : NULL};
        if (comm_rank(ranks) != 0) free(theirs);
    }
    return comm_agree(ranks, status);
}

typedef struct {
    const double *values;
    const char *(*fault_of)(double);
    int64_t first_fault;
} check_loop;

static void find_fault(void *context, loop_range range) {
    check_loop *loop = context;
    int64_t row = range.begin;
    while (row < range.end && !loop->fault_of(loop->values[row])) row++;
    if (row < range.end) parallel_min(&loop->first_fault, row);
}

static stave_status check_values(const table *data, const double *values, int64_t rows,
                                 const char *what, const char *(*fault_of)(double)) {
    if (rows != data->rows)
        return FAIL(STAVE_ERROR_USAGE, "there are %" PRId64 " %ss for %" PRId64 " rows", rows, what,
                    data->rows);
    check_loop loop = {values, fault_of, rows};
    parallel_for(comm_device(data->ranks)->threads, rows, CHECKED_ROWS, find_fault, &loop);
    if (loop.first_fault == rows) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "row %" PRId64 ": the %s %s", loop.first_fault, what,
                fault_of(values[loop.first_fault]));
}

static stave_status check_label_names(const char *const *names, int64_t columns) {
    for (int64_t k = 0; names && k < columns; k++) {
        if (!names[k] || !is_utf8(names[k], strlen(names[k])))
            return FAIL(STAVE_ERROR_USAGE, "the name of label column %" PRId64 " is %s", k,
                        names[k] ? "not UTF-8" : "NULL");
        for (int64_t before = 0; before < k; before++)
            if (strcmp(names[before], names[k]) == 0)
                return FAIL(STAVE_ERROR_USAGE,
                            "two label columns are named %s; give each its own name",
                            quote_text(names[k]).text);
    }
    return STAVE_OK;
}

static stave_status copy_labels(table *data, const double *labels, int64_t rows, int64_t columns,
                                const char *const *names) {
    if (columns < 1 || columns > MAX_CLASSES)
        return FAIL(STAVE_ERROR_USAGE, "the labels have %" PRId64 " columns; give from 1 to %d",
                    columns, MAX_CLASSES);
    TRY(check_values(data, labels, rows, "label", columns > 1 ? no_fault : label_fault));
    table_labels *kept = &data->meta.labels;
    if (columns > 1) {
        TRY(check_label_names(names, columns));
        kept->several = columns;
        TRY(host_copy_texts(&kept->names, (char *const *)names, columns));
    }
    return labels_copy_values(data->ranks, labels, rows * columns, &kept->values);
}

static stave_status copy_weights(table *data, const double *weights, int64_t rows) {
    TRY(check_values(data, weights, rows, "weight", weight_fault));
    TRY(ALLOCATE(data->meta.weights, rows));
    for (int64_t row = 0; row < rows; row++) data->meta.weights[row] = (float)weights[row];
    return STAVE_OK;
}

// A rank whose table is its own alone cannot tell whether another rank passed them.
static stave_status check_passed(const table *data, const void *values, const char *what) {
    if (values || data->ranks != table_job(data)) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "no rank passed %s", what);
}

stave_status table_set_label_columns(table *data, const double *labels, int64_t rows,
                                     int64_t columns, const char *const *names) {
    labels_clear(&data->meta.labels);
    TRY(comm_agree(data->ranks,
                   labels ? copy_labels(data, labels, rows, columns, names) : STAVE_OK));
    TRY(table_share_labels(data));
    return check_passed(data, data->meta.labels.values, "labels");
}

stave_status table_set_labels(table *data, const double *labels, int64_t rows) {
    return table_set_label_columns(data, labels, rows, 1, NULL);
}

static stave_status list_label_words(const char *const *labels, int64_t rows, word_set *seen) {
    for (int64_t row = 0; row < rows; row++) {
        const size_t length = labels[row] ? strlen(labels[row]) : 0;
        if (!length || !is_utf8(labels[row], length))
            return FAIL(STAVE_ERROR_INPUT, "row %" PRId64 ": the label is %s", row,
                        length ? "not UTF-8" : "missing");
        TRY(word_set_add(seen, labels[row], (int64_t)length, NULL));
    }
    return STAVE_OK;
}

static stave_status copy_label_words(table *data, const char *const *labels, int64_t rows) {
    if (rows != data->rows)
        return FAIL(STAVE_ERROR_USAGE, "there are %" PRId64 " labels for %" PRId64 " rows", rows,
                    data->rows);
    table_labels *kept = &data->meta.labels;
    word_set seen = {0};
    stave_status status = list_label_words(labels, rows, &seen);
    if (!status) {
        kept->word_count = seen.count;
        status = word_set_sorted(&seen, &kept->words);
    }
    word_set_clear(&seen);
    TRY(status);
    TRY(ALLOCATE(kept->values, rows));
    const categories sorted = {.count = kept->word_count, .words = kept->words};
    for (int64_t row = 0; row < rows; row++)
        kept->values[row] = categories_find_word(&sorted, labels[row]);
    if (rows)
        (void)snprintf(kept->first_word_place, PLACE_BYTES, "words such as %s",
                       quote_text(kept->words[kept->word_count - 1]).text);
    return STAVE_OK;
}

stave_status table_set_label_words(table *data, const char *const *labels, int64_t rows) {
    labels_clear(&data->meta.labels);
    TRY(comm_agree(data->ranks, labels ? copy_label_words(data, labels, rows) : STAVE_OK));
    TRY(table_share_labels(data));
    return check_passed(data, data->meta.labels.values, "labels");
}

stave_status table_set_weights(table *data, const double *weights, int64_t rows) {
    if (data->reader->categories.found) table_forget_categories(data);
    free(data->meta.weights);
    data->meta.weights = NULL;
    TRY(comm_agree(data->ranks, weights ? copy_weights(data, weights, rows) : STAVE_OK));
    TRY(table_share_weights(data));
    return check_passed(data, data->meta.weights, "weights");
}

stave_status group_starts_from_sizes(const int64_t *sizes, int64_t groups, int64_t rows,
                                     int64_t **starts) {
    int64_t total = 0;
    for (int64_t i = 0; i < groups; i++) {
        if (sizes[i] < 1 || sizes[i] > MAX_ROWS)
            return FAIL(STAVE_ERROR_INPUT, "query %" PRId64 " is given %" PRId64 " rows", i,
                        sizes[i]);
        total += sizes[i];
    }
    if (total != rows || groups < 0)
        return FAIL(STAVE_ERROR_INPUT,
                    "the sizes of the %" PRId64 " queries add up to %" PRId64
                    ", but the table has %" PRId64 " rows%s",
                    groups, total, rows,
                    groups == rows ? "; give each query's size, not each row's query" : "");
    TRY(ALLOCATE(*starts, groups + 1));
    for (int64_t i = 0; i < groups; i++) (*starts)[i + 1] = (*starts)[i] + sizes[i];
    return STAVE_OK;
}

stave_status table_set_groups(table *data, const int64_t *sizes, int64_t groups) {
    free(data->meta.group_start);
    data->meta.group_start = NULL;
    const stave_status status =
        sizes ? group_starts_from_sizes(sizes, groups, data->rows, &data->meta.group_start)
              : STAVE_OK;
    data->meta.groups = data->meta.group_start ? groups : 0;
    TRY(comm_agree(data->ranks, status));
    TRY(table_share_groups(data));
    return check_passed(data, data->meta.group_start, "queries");
}

static stave_status copy_margins(table *data, const double *margins, int64_t rows,
                                 int64_t outputs) {
    if (rows != data->rows || outputs < 1 || outputs > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_USAGE,
                    "there are %" PRId64 " by %" PRId64 " margins for %" PRId64 " rows", rows,
                    outputs, data->rows);
    for (int64_t i = 0; i < rows * outputs; i++)
        if (label_fault(margins[i]))
            return FAIL(STAVE_ERROR_INPUT, "row %" PRId64 ": the margin %s", i / outputs,
                        label_fault(margins[i]));
    return table_keep_margins(data, margins, outputs);
}

stave_status table_keep_margins(table *data, const double *by_row, int64_t outputs) {
    TRY(ALLOCATE(data->meta.margins, data->rows * outputs));
    data->meta.margin_outputs = outputs;
    for (int64_t row = 0; row < data->rows; row++)
        for (int64_t k = 0; k < outputs; k++)
            data->meta.margins[k * data->rows + row] = by_row[row * outputs + k];
    return STAVE_OK;
}

stave_status table_set_margins(table *data, const double *margins, int64_t rows, int64_t outputs) {
    free(data->meta.margins);
    data->meta.margins = NULL;
    data->meta.margin_outputs = 0;
    TRY(comm_agree(data->ranks, margins ? copy_margins(data, margins, rows, outputs) : STAVE_OK));
    TRY(table_share_margins(data));
    return check_passed(data, data->meta.margins, "margins");
}
