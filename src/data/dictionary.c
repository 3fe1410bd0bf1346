// Gives a table its categories: those found in its rows, a model's, or both.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/column_choice.h"
#include "data/quote.h"
#include "data/word_set.h"

// A model's categories, and the table's column for each of its columns.
typedef struct {
    int64_t columns;
    const categories *known;
    const int32_t *found;
} model_side;

// The arrays are by column, over all ranks.
typedef struct {
    table *data;
    uint8_t *kinds;
    word_set *sets; // of words, or of the bytes of floats
} search;

BEGIN_UNPADDED
typedef struct {
    int32_t column, kind;
} wish;
END_UNPADDED

static bool is_categorical(int kind) {
    return kind == COLUMN_CODES || kind == COLUMN_WORDS;
}

void table_forget_categories(table *data) {
    table_reader *reader = data->reader;
    categories_free(data->categories, data->columns);
    for (int64_t field = 0; reader->lexicons && field < reader->fields; field++)
        word_set_clear(&reader->lexicons[field]);
    free(reader->lexicons);
    free(reader->kinds);
    data->categories = NULL;
    reader->lexicons = NULL;
    reader->kinds = NULL;
    reader->categories_found = reader->warns_of_unseen = false;
}

stave_status table_set_categorical(table *data, const int64_t *columns, int64_t count) {
    table_reader *reader = data->reader;
    table_forget_categories(data);
    free(reader->declared);
    reader->declared = NULL;
    stave_status status = STAVE_OK;
    if (count < 0 || (count && !columns))
        status = FAIL(STAVE_ERROR_USAGE, "%" PRId64 " categorical columns were not passed", count);
    for (int64_t i = 0; !status && i < count; i++)
        if (columns[i] < 0 || columns[i] >= data->columns)
            status = FAIL(STAVE_ERROR_USAGE,
                          "column %" PRId64 " cannot be categorical: %s has %" PRId64 " features",
                          columns[i], data->origin, data->columns);
    if (!status) status = DUPLICATE(reader->declared, columns, count);
    reader->declared_count = status ? 0 : count;
    return comm_agree(data->ranks, status);
}

static stave_status add_option(const table *data, const char *option, const char *list, int kind,
                               text_pool *wishes) {
    if (!list) return STAVE_OK;
    const column_names known = table_column_names(data);
    int32_t *columns;
    int64_t count;
    stave_status status = column_choose_list(&known, option, list, &columns, &count);
    for (int64_t i = 0; !status && i < count; i++)
        status = pool_append(wishes, &(wish){columns[i], kind}, sizeof(wish));
    free(columns);
    return status;
}

// The list ends with a column of -1.
static stave_status list_wishes(const table *data, text_pool *wishes) {
    const table_reader *reader = data->reader;
    for (int64_t i = 0; i < reader->declared_count; i++)
        TRY(pool_append(wishes, &(wish){(int32_t)reader->declared[i], COLUMN_CATEGORICAL},
                        sizeof(wish)));
    TRY(add_option(data, "categorical", reader->categorical, COLUMN_CATEGORICAL, wishes));
    TRY(add_option(data, "numeric", reader->numeric, COLUMN_NUMBERS, wishes));
    return pool_append(wishes, &(wish){-1, 0}, sizeof(wish));
}

// Collective.
static stave_status take_wishes(search *job) {
    comm *ranks = job->data->ranks;
    text_pool mine = {0};
    void *all = NULL;
    stave_status status = comm_agree(ranks, list_wishes(job->data, &mine));
    if (!status) status = comm_allgather_sized(ranks, mine.bytes, mine.size, &all, NULL);
    const wish *next = all;
    for (int r = 0; !status && next && r < comm_size(ranks); r++, next++)
        for (; !status && next->column >= 0; next++) {
            uint8_t *kind = &job->kinds[next->column];
            if (*kind && *kind != next->kind)
                status = FAIL(STAVE_ERROR_USAGE, "column %s is in both --categorical and --numeric",
                              table_quote_column(job->data, next->column).text);
            *kind = (uint8_t)next->kind;
        }
    free(mine.bytes);
    free(all);
    return comm_agree(ranks, status);
}

static stave_status take_model_kinds(search *job, const model_side *model) {
    const table *data = job->data;
    for (int64_t i = 0; i < model->columns; i++) {
        const int64_t column = model->found[i];
        if (column < 0) continue;
        const categories *known = model->known && model->known[i].count ? &model->known[i] : NULL;
        const int kind = !known ? COLUMN_NUMBERS : known->words ? COLUMN_WORDS : COLUMN_CODES;
        if (job->kinds[column] == (known ? COLUMN_NUMBERS : COLUMN_CATEGORICAL))
            return FAIL(STAVE_ERROR_USAGE, "--%s lists column %s, but in the model it is %s",
                        known ? "numeric" : "categorical", table_quote_column(data, column).text,
                        known ? "categorical" : "not categorical");
        job->kinds[column] = (uint8_t)kind;
        const bool held = column >= data->first_held && column < data->end_held;
        if (kind == COLUMN_WORDS && held && data->reader->path && !data->reader->has_words)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s holds only numbers, but the model has words in column %s, such as %s",
                        data->reader->path, table_quote_column(data, column).text,
                        quote_text(known->words[0]).text);
    }
    return STAVE_OK;
}

static stave_status add_model_categories(search *job, const model_side *model) {
    for (int64_t i = 0; model->known && i < model->columns; i++) {
        const categories *known = &model->known[i];
        for (int64_t k = 0; model->found[i] >= 0 && k < known->count; k++) {
            const float value = known->values[k] + 0.0F; // which is never -0
            word_set *set = &job->sets[model->found[i]];
            TRY(known->words
                    ? word_set_add(set, known->words[k], (int64_t)strlen(known->words[k]), NULL)
                    : word_set_add(set, &value, sizeof value, NULL));
        }
    }
    return STAVE_OK;
}

// Tells the reader what the words in each field mean.
static stave_status instruct_reader(const search *job) {
    const table *data = job->data;
    table_reader *reader = data->reader;
    if (!reader->has_words) return STAVE_OK;
    if (!reader->kinds) TRY(ALLOCATE(reader->kinds, reader->fields));
    if (!reader->lexicons) TRY(ALLOCATE(reader->lexicons, reader->fields));
    for (int64_t c = data->first_held; c < data->end_held; c++) {
        const int32_t field = reader->features[c - data->first_held];
        reader->kinds[field] = job->kinds[c];
        const categories *known = data->categories ? &data->categories[c] : NULL;
        for (int64_t k = 0; known && known->words && k < known->count; k++)
            TRY(word_set_add(&reader->lexicons[field], known->words[k],
                             (int64_t)strlen(known->words[k]), NULL));
    }
    return STAVE_OK;
}

// Whether this rank is the one to find a column's numbers, and to tell the others of its set.
static bool answers_for(const table *data, int64_t column) {
    if (data->reader->shared) return column % comm_size(data->ranks) == comm_rank(data->ranks);
    return column >= data->first_held && column < data->end_held;
}

static stave_status too_many(const table *data, int64_t column) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s: column %s has more than %d categories, which is the limit; leave it out with "
                "--ignore, or name it with --id",
                data->origin, table_quote_column(data, column).text, MAX_CATEGORIES);
}

// A pass over the columns whose categories are numbers.
typedef struct {
    search *job;
    int32_t *columns;
    int64_t *filled; // each one's cells that are not zero
    int64_t count, rows;
    sparse_rows cells;
} code_pass;

static stave_status take_codes(void *context, const batch *view, int64_t first) {
    enum { PIECE_ROWS = 4096 };
    code_pass *walk = context;
    const table *data = walk->job->data;
    const sparse_rows *cells = &walk->cells;
    for (int64_t r = 0; r < view->rows; r++) {
        const int64_t at = r % PIECE_ROWS;
        if (!at)
            TRY(batch_read_sparse(view, r, min_i64(PIECE_ROWS, view->rows - r), 1, &walk->cells));
        if (data->weights && data->weights[first + r] == 0) continue;
        walk->rows++;
        for (int64_t i = cells->row_start[at]; i < cells->row_start[at + 1]; i++) {
            const int32_t column = walk->columns[cells->columns[i]];
            word_set *set = &walk->job->sets[column];
            walk->filled[cells->columns[i]]++;
            if (!isnan(cells->values[i]))
                TRY(word_set_add(set, &cells->values[i], sizeof(float), NULL));
            if (set->count > MAX_CATEGORIES) return too_many(data, column);
        }
    }
    return STAVE_OK;
}

// Collective.
static stave_status scan_codes(code_pass *walk) {
    search *job = walk->job;
    table *data = job->data;
    TRY(ALLOCATE(walk->columns, data->columns));
    for (int64_t c = 0; c < data->columns; c++)
        if (job->kinds[c] == COLUMN_CODES && answers_for(data, c))
            walk->columns[walk->count++] = (int32_t)c;
    int64_t most = walk->count;
    TRY(comm_max_host(data->ranks, &most, 1));
    if (!most) return STAVE_OK;
    TRY(ALLOCATE(walk->filled, walk->count));
    const selection cells = {.columns = walk->columns, .column_count = walk->count};
    TRY(table_scan(data, &cells, take_codes, walk));
    const float zero = 0;
    for (int64_t i = 0; i < walk->count; i++)
        if (walk->filled[i] < walk->rows)
            TRY(word_set_add(&job->sets[walk->columns[i]], &zero, sizeof zero, NULL));
    return STAVE_OK;
}

static stave_status find_codes(search *job) {
    code_pass walk = {.job = job};
    const stave_status status = scan_codes(&walk);
    free(walk.columns);
    free(walk.filled);
    sparse_rows_clear(&walk.cells);
    return status;
}

static stave_status pack_sets(const search *job, text_pool *message) {
    for (int32_t c = 0; c < job->data->columns; c++) {
        if (!is_categorical(job->kinds[c]) || !answers_for(job->data, c)) continue;
        TRY(pool_append(message, &(wish){c, job->kinds[c]}, sizeof(wish)));
        TRY(word_set_pack(&job->sets[c], message));
    }
    return pool_append(message, &(wish){-1, 0}, sizeof(wish));
}

// Collective.
static stave_status share_sets(search *job) {
    comm *ranks = job->data->ranks;
    if (comm_size(ranks) == 1) return STAVE_OK;
    text_pool mine = {0};
    void *all = NULL;
    stave_status status = comm_agree(ranks, pack_sets(job, &mine));
    if (!status) status = comm_allgather_sized(ranks, mine.bytes, mine.size, &all, NULL);
    const char *at = all;
    for (int r = 0; !status && at && r < comm_size(ranks);) {
        wish next;
        memcpy(&next, at, sizeof next);
        at += sizeof next;
        r += next.column < 0;
        if (next.column < 0) continue;
        job->kinds[next.column] = (uint8_t)next.kind;
        status = word_set_unpack(&job->sets[next.column], &at);
    }
    free(mine.bytes);
    free(all);
    return status;
}

static stave_status sort_set(const word_set *set, bool words, categories *out) {
    out->count = set->count;
    TRY(ALLOCATE(out->values, set->count));
    for (int64_t k = 0; k < set->count; k++) {
        out->values[k] = (float)k;
        if (!words) memcpy(&out->values[k], word_set_at(set, k, NULL), sizeof(float));
    }
    if (words) return word_set_sorted(set, &out->words);
    qsort(out->values, (size_t)set->count, sizeof(float), compare_category_values);
    return STAVE_OK;
}

static stave_status keep_sets(search *job, const model_side *model) {
    table *data = job->data;
    TRY(add_model_categories(job, model));
    for (int64_t c = 0; c < data->columns; c++) {
        if (!is_categorical(job->kinds[c]) || !job->sets[c].count) continue;
        if (job->sets[c].count > MAX_CATEGORIES) return too_many(data, c);
        if (!data->categories) TRY(ALLOCATE(data->categories, data->columns));
        TRY(sort_set(&job->sets[c], job->kinds[c] == COLUMN_WORDS, &data->categories[c]));
    }
    return instruct_reader(job);
}

// Collective. A row of the file that a join left out counts as one of weight zero.
static stave_status find_words(search *job, uint8_t *held) {
    const table *data = job->data;
    table_reader *reader = data->reader;
    float *weights = NULL;
    if (reader->order) TRY(ALLOCATE(weights, data->file_rows));
    for (int64_t row = 0; reader->order && row < data->rows; row++)
        if (reader->order[row] >= 0)
            weights[reader->order[row]] = data->weights ? data->weights[row] : 1;
    const stave_status status = reader->ops->find_words(reader, weights ? weights : data->weights,
                                                        held, job->sets + data->first_held);
    free(weights);
    return status;
}

// Collective.
static stave_status search_rows(search *job) {
    table *data = job->data;
    table_reader *reader = data->reader;
    uint8_t *held = job->kinds + data->first_held;
    const stave_status status = reader->has_words ? find_words(job, held) : STAVE_OK;
    for (int64_t c = 0; c < reader->feature_count; c++)
        if (held[c] == COLUMN_CATEGORICAL) held[c] = COLUMN_CODES;
    TRY(comm_agree(data->ranks, status ? status : instruct_reader(job)));
    TRY(find_codes(job));
    return share_sets(job);
}

static void warn_of_unique_words(const search *job) {
    enum { FEW = 16 };
    const table *data = job->data;
    for (int64_t c = 0; comm_rank(data->ranks) == 0 && c < data->columns; c++) {
        const int64_t count = job->kinds[c] == COLUMN_WORDS ? job->sets[c].count : 0;
        if (count > FEW && 2 * count > data->rows)
            comm_warn(data->ranks,
                      "%s: column %s is categorical, with %" PRId64 " different words in %" PRId64
                      " rows; if they are IDs, dates or quantities, leave it out with --ignore or "
                      "write them as numbers",
                      data->origin, table_quote_column(data, c).text, count, data->rows);
    }
}

static stave_status run_search(search *job, const model_side *model, bool reads_rows) {
    comm *ranks = job->data->ranks;
    TRY(ALLOCATE(job->kinds, job->data->columns));
    TRY(ALLOCATE(job->sets, job->data->columns));
    if (reads_rows) TRY(take_wishes(job));
    TRY(comm_agree(ranks, take_model_kinds(job, model)));
    if (reads_rows) TRY(search_rows(job));
    TRY(comm_agree(ranks, keep_sets(job, model)));
    if (reads_rows && !model->columns) warn_of_unique_words(job);
    return STAVE_OK;
}

static stave_status set_categories(table *data, const model_side *model, bool reads_rows) {
    table_forget_categories(data);
    search job = {.data = data};
    const stave_status status = run_search(&job, model, reads_rows);
    for (int64_t c = 0; job.sets && c < data->columns; c++)
        if (job.sets[c].slots) word_set_clear(&job.sets[c]);
    free(job.sets);
    free(job.kinds);
    if (status) table_forget_categories(data);
    data->reader->categories_found = !status && reads_rows;
    data->reader->warns_of_unseen = !status && model->columns;
    return status;
}

stave_status table_find_categories(table *data) {
    return data->reader->categories_found ? STAVE_OK : set_categories(data, &(model_side){0}, true);
}

stave_status table_match_categories(table *data, int64_t columns, const categories *known,
                                    const int32_t *found) {
    return set_categories(data, &(model_side){columns, known, found}, false);
}

stave_status table_extend_categories(table *data, int64_t columns, const categories *known,
                                     const int32_t *found) {
    return set_categories(data, &(model_side){columns, known, found}, true);
}
