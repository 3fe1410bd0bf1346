// Labels, weights and IDs: those that some ranks hold reach the others, and copies must agree.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/quote.h"
#include "data/reader.h"

// Collective. Finds the lowest rank that has something, or -1.
static stave_status find_holder(comm *ranks, bool has, int *holder) {
    int64_t lowest = has ? comm_rank(ranks) : INT64_MAX;
    TRY(comm_min_host(ranks, &lowest, 1));
    *holder = lowest == INT64_MAX ? -1 : (int)lowest;
    return STAVE_OK;
}

// Collective. Allocates `*copy`, on the holder too, and fills it with the holder's bytes.
static stave_status fetch(comm *ranks, int holder, const void *mine, int64_t bytes, void *copy) {
    char *theirs = NULL;
    stave_status status = comm_broadcast(ranks, &bytes, sizeof bytes, holder);
    if (!status) status = comm_agree(ranks, ALLOCATE(theirs, bytes));
    if (!status && theirs && mine && comm_rank(ranks) == holder)
        memcpy(theirs, mine, (size_t)bytes);
    if (!status) status = comm_broadcast(ranks, theirs, bytes, holder);
    memcpy(copy, &theirs, sizeof theirs);
    return status;
}

static stave_status disagree(const table *data, const char *what, int64_t row, int holder) {
    char place[PLACE_BYTES];
    table_locate_row(data, row, place, sizeof place);
    return FAIL(STAVE_ERROR_INPUT,
                "%s: the %s differs from rank %d's; the ranks must hold the same rows in the same "
                "order",
                place, what, holder);
}

static stave_status fetch_words(table *data, int holder, table_labels *theirs) {
    const table_labels *mine = &data->labels;
    text_pool pool = {0};
    char *words = NULL;
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && i < mine->word_count; i++)
        status = pool_add_text(&pool, mine->words[i], (int64_t)strlen(mine->words[i]));
    status = comm_agree(data->ranks, status);
    if (!status) status = fetch(data->ranks, holder, pool.bytes, pool.size, &words);
    if (!status) status = ALLOCATE(theirs->words, theirs->word_count);
    const char *word = words;
    for (int64_t i = 0; !status && word && i < theirs->word_count; i++, word += strlen(word) + 1)
        status = host_copy_text(&theirs->words[i], word);
    free(words);
    free(pool.bytes);
    return status;
}

static bool same_label(const table_labels *a, const table_labels *b, int64_t row) {
    if (!a->words || !b->words) return !a->words && !b->words && a->values[row] == b->values[row];
    return strcmp(a->words[(int64_t)a->values[row]], b->words[(int64_t)b->values[row]]) == 0;
}

stave_status table_share_labels(table *data) {
    comm *ranks = data->ranks;
    if (comm_size(ranks) == 1) return STAVE_OK;
    int holder;
    TRY(find_holder(ranks, data->labels.values != NULL, &holder));
    if (holder < 0) return STAVE_OK;
    table_labels theirs = data->labels;
    TRY(comm_broadcast(ranks, &theirs, sizeof theirs, holder));
    theirs.words = NULL;
    stave_status status = fetch(ranks, holder, data->labels.values,
                                data->rows * (int64_t)sizeof(double), &theirs.values);
    if (!status && theirs.word_count) status = fetch_words(data, holder, &theirs);
    for (int64_t row = 0; !status && data->labels.values && row < data->rows; row++)
        if (!same_label(&data->labels, &theirs, row)) status = disagree(data, "label", row, holder);
    labels_clear(&data->labels);
    data->labels = theirs;
    return comm_agree(ranks, status);
}

stave_status table_share_weights(table *data) {
    comm *ranks = data->ranks;
    if (comm_size(ranks) == 1) return STAVE_OK;
    int holder;
    TRY(find_holder(ranks, data->weights != NULL, &holder));
    if (holder < 0) return STAVE_OK;
    float *theirs = NULL;
    stave_status status =
        fetch(ranks, holder, data->weights, data->rows * (int64_t)sizeof(float), &theirs);
    for (int64_t row = 0; !status && data->weights && theirs && row < data->rows; row++)
        if (data->weights[row] != theirs[row]) status = disagree(data, "weight", row, holder);
    free(data->weights);
    data->weights = theirs;
    return comm_agree(ranks, status);
}

static stave_status compare_ids(const table *data, const char *theirs, int holder) {
    const char *mine = data->reader->ids.bytes;
    for (int64_t row = 0; mine && theirs && row < data->rows; row++) {
        if (strcmp(mine, theirs) != 0) {
            char place[PLACE_BYTES];
            table_locate_row(data, row, place, sizeof place);
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: the ID is %s, but rank %d has %s there; the files must hold the same "
                        "rows in the same order",
                        place, quote_text(mine).text, holder, quote_text(theirs).text);
        }
        const size_t size = strlen(mine) + 1;
        mine += size;
        theirs += size;
    }
    return STAVE_OK;
}

static stave_status index_ids(table *data) {
    table_reader *reader = data->reader;
    TRY(ALLOCATE(reader->id_starts, data->rows));
    for (int64_t row = 0, start = 0; row < data->rows; row++) {
        reader->id_starts[row] = start;
        start += (int64_t)strlen(reader->ids.bytes + start) + 1;
    }
    return STAVE_OK;
}

stave_status table_share_ids(table *data, const char *name) {
    comm *ranks = data->ranks;
    table_reader *reader = data->reader;
    int holder;
    TRY(find_holder(ranks, name != NULL, &holder));
    if (holder < 0) return STAVE_OK;
    TRY(fetch(ranks, holder, name, name ? (int64_t)strlen(name) + 1 : 0, &reader->id_name));
    stave_status status = STAVE_OK;
    if (!reader->shared) {
        char *theirs = NULL;
        status = fetch(ranks, holder, reader->ids.bytes, reader->ids.size, &theirs);
        if (!status) status = compare_ids(data, theirs, holder);
        free(reader->ids.bytes);
        reader->ids = (text_pool){.bytes = comm_rank(ranks) == 0 ? theirs : NULL};
        if (comm_rank(ranks) != 0) free(theirs);
    }
    if (!status && comm_rank(ranks) == 0) status = index_ids(data);
    return comm_agree(ranks, status);
}

static stave_status check_values(const table *data, const double *values, int64_t rows,
                                 const char *what, const char *(*fault_of)(double)) {
    if (rows != data->rows)
        return FAIL(STAVE_ERROR_USAGE, "there are %" PRId64 " %ss for %" PRId64 " rows", rows, what,
                    data->rows);
    for (int64_t row = 0; row < rows; row++) {
        const char *fault = fault_of(values[row]);
        if (fault) return FAIL(STAVE_ERROR_INPUT, "row %" PRId64 ": the %s %s", row, what, fault);
    }
    return STAVE_OK;
}

static stave_status copy_labels(table *data, const double *labels, int64_t rows) {
    TRY(check_values(data, labels, rows, "label", label_fault));
    TRY(ALLOCATE(data->labels.values, rows));
    memcpy(data->labels.values, labels, (size_t)rows * sizeof *labels);
    return STAVE_OK;
}

static stave_status copy_weights(table *data, const double *weights, int64_t rows) {
    TRY(check_values(data, weights, rows, "weight", weight_fault));
    TRY(ALLOCATE(data->weights, rows));
    for (int64_t row = 0; row < rows; row++) data->weights[row] = (float)weights[row];
    return STAVE_OK;
}

stave_status table_set_labels(table *data, const double *labels, int64_t rows) {
    labels_clear(&data->labels);
    TRY(comm_agree(data->ranks, labels ? copy_labels(data, labels, rows) : STAVE_OK));
    TRY(table_share_labels(data));
    return data->labels.values ? STAVE_OK : FAIL(STAVE_ERROR_USAGE, "no rank passed labels");
}

stave_status table_set_weights(table *data, const double *weights, int64_t rows) {
    free(data->weights);
    data->weights = NULL;
    TRY(comm_agree(data->ranks, weights ? copy_weights(data, weights, rows) : STAVE_OK));
    TRY(table_share_weights(data));
    return data->weights ? STAVE_OK : FAIL(STAVE_ERROR_USAGE, "no rank passed weights");
}
