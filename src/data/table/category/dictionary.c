// Gives a table its categories: those found in its rows, a model's, or both.
#include "data/table/category/dictionary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/table/column_choice.h"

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
    data->categories = NULL;
    reader_forget_categories(reader);
    reader->categories.found = data->warnings.watches_unseen = false;
}

stave_status table_set_categorical(table *data, const int64_t *columns, int64_t count) {
    table_reader *reader = data->reader;
    table_forget_categories(data);
    free(reader->categories.declared);
    reader->categories.declared = NULL;
    stave_status status = STAVE_OK;
    if (count < 0 || (count && !columns))
        status = FAIL(STAVE_ERROR_USAGE, "%" PRId64 " categorical columns were not passed", count);
    for (int64_t i = 0; !status && i < count; i++)
        if (columns[i] < 0 || columns[i] >= data->columns)
            status = FAIL(STAVE_ERROR_USAGE,
                          "column %" PRId64 " cannot be categorical: %s has %" PRId64 " features",
                          columns[i], data->meta.origin, data->columns);
    if (!status) status = DUPLICATE(reader->categories.declared, columns, count);
    reader->categories.declared_count = status ? 0 : count;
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
    for (int64_t i = 0; i < reader->categories.declared_count; i++)
        TRY(pool_append(wishes,
                        &(wish){(int32_t)reader->categories.declared[i], COLUMN_CATEGORICAL},
                        sizeof(wish)));
    TRY(add_option(data, "categorical", reader->categories.categorical_option, COLUMN_CATEGORICAL,
                   wishes));
    TRY(add_option(data, "numeric", reader->categories.numeric_option, COLUMN_NUMBERS, wishes));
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
        job->known[column] = known;
        const bool held = column >= data->first_held && column < data->end_held;
        if (kind == COLUMN_WORDS && held && data->reader->path && !data->reader->has_words &&
            !words_are_numbers(known))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s holds only numbers, but the model has words in column %s, such as %s",
                        data->reader->path, table_quote_column(data, column).text,
                        quote_text(known->words[0]).text);
    }
    return STAVE_OK;
}

static stave_status add_model_categories(search *job, int64_t column) {
    const categories *known = job->known[column];
    word_set *set = &job->sets[column];
    for (int64_t k = 0; known && k < known->count; k++) {
        const float value = known->values[k] + 0.0F; // which is never -0
        if (known->words) {
            TRY(word_set_add(set, known->words[k], (int64_t)strlen(known->words[k]), NULL));
        } else if (job->kinds[column] == COLUMN_WORDS) {
            const number_word word = number_word_of(value, 0);
            TRY(word_set_add(set, word.text, word.length, NULL));
        } else {
            TRY(word_set_add(set, &value, sizeof value, NULL));
        }
    }
    return STAVE_OK;
}

// Tells the reader each field's kind, and its categories: the table's once they are `settled`, and
// until then the model's words.
static stave_status instruct_reader(const search *job, bool settled) {
    const table *data = job->data;
    const categories **known;
    TRY(ALLOCATE(known, data->end_held - data->first_held));
    for (int64_t c = data->first_held; c < data->end_held; c++)
        if (settled && data->categories)
            known[c - data->first_held] = &data->categories[c];
        else if (job->known[c] && job->known[c]->words)
            known[c - data->first_held] = job->known[c];
    const stave_status status =
        reader_set_categories(data->reader, job->kinds + data->first_held, known);
    free((void *)known);
    return status;
}

static stave_status start_reader(search *job, const model_side *model) {
    const table_reader *reader = job->data->reader;
    TRY(take_model_kinds(job, model));
    TRY(instruct_reader(job, false));
    return reader->categories.kinds && reader->ops->find_codes ? reader->ops->find_codes(job->data)
                                                               : STAVE_OK;
}

bool answers_for(const table *data, int64_t column) {
    if (data->reader->shared) return column % comm_size(data->ranks) == comm_rank(data->ranks);
    return column >= data->first_held && column < data->end_held;
}

stave_status too_many_categories(const table *data, int64_t column) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s: column %s has more than %d categories, which is the limit; leave it out with "
                "--ignore, or name it with --id",
                data->meta.origin, table_quote_column(data, column).text, MAX_CATEGORIES);
}

static stave_status pack_sets(const search *job, text_pool *message) {
    for (int32_t c = 0; c < job->data->columns; c++) {
        if (!is_categorical(job->kinds[c]) || !answers_for(job->data, c)) continue;
        TRY(pool_append(message, &(wish){c, job->kinds[c]}, sizeof(wish)));
        TRY(word_set_pack(&job->sets[c], message));
    }
    return pool_append(message, &(wish){-1, 0}, sizeof(wish));
}

stave_status search_share(search *job) {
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

static stave_status keep_sets(search *job) {
    table *data = job->data;
    for (int64_t c = 0; c < data->columns; c++) {
        TRY(add_model_categories(job, c));
        if (!is_categorical(job->kinds[c]) || !job->sets[c].count) continue;
        if (job->sets[c].count > MAX_CATEGORIES) return too_many_categories(data, c);
        if (!data->categories) TRY(ALLOCATE(data->categories, data->columns));
        TRY(sort_set(&job->sets[c], job->kinds[c] == COLUMN_WORDS, &data->categories[c]));
    }
    return instruct_reader(job, true);
}

// A row of the file that a join left out counts as one of weight zero.
stave_status search_words(search *job) {
    const table *data = job->data;
    table_reader *reader = data->reader;
    uint8_t *held = job->kinds + data->first_held;
    if (!reader->has_words && !memchr(held, COLUMN_WORDS, (size_t)reader->use.feature_count))
        return STAVE_OK;
    float *weights = NULL;
    if (reader->order) TRY(ALLOCATE(weights, data->file_rows));
    for (int64_t row = 0; reader->order && row < data->rows; row++)
        if (reader->order[row] >= 0)
            weights[reader->order[row]] = data->meta.weights ? data->meta.weights[row] : 1;
    const stave_status status = reader->ops->find_words(
        reader, weights ? weights : data->meta.weights, held, job->sets + data->first_held);
    free(weights);
    return status;
}

// Leaves out the words that are the model's own, however they are spelt.
static stave_status keep_new_words(const lexicon *known, word_set *words) {
    if (words->count > MAX_CATEGORIES) return STAVE_OK; // it is incomplete, and will be refused
    word_set kept = {0};
    stave_status status = STAVE_OK;
    for (int64_t k = 0; !status && k < words->count; k++) {
        const cell word = whole_word(word_set_at(words, k, NULL));
        if (lexicon_find_string(known, word.begin) == NO_CATEGORY)
            status = word_set_add(&kept, word.begin, word.end - word.begin, NULL);
    }
    word_set_clear(words);
    *words = kept;
    return status;
}

// Collective.
static stave_status search_rows(search *job) {
    table *data = job->data;
    table_reader *reader = data->reader;
    uint8_t *held = job->kinds + data->first_held;
    stave_status status = search_words(job);
    for (int64_t c = 0; !status && c < reader->use.feature_count; c++) {
        if (held[c] == COLUMN_CATEGORICAL) held[c] = COLUMN_CODES;
        if (held[c] == COLUMN_WORDS && job->known[data->first_held + c])
            status = keep_new_words(&reader->categories.lexicons[reader->use.features[c]],
                                    &job->sets[data->first_held + c]);
    }
    TRY(comm_agree(data->ranks, status ? status : instruct_reader(job, false)));
    TRY(search_codes(job));
    TRY(search_share(job));
    return search_large_integers(job);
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
                      data->meta.origin, table_quote_column(data, c).text, count, data->rows);
    }
}

stave_status search_open(search *job, table *data) {
    *job = (search){.data = data};
    TRY(ALLOCATE(job->kinds, data->columns));
    TRY(ALLOCATE(job->sets, data->columns));
    return ALLOCATE(job->known, data->columns);
}

void search_close(search *job) {
    for (int64_t c = 0; job->sets && c < job->data->columns; c++)
        if (job->sets[c].slots) word_set_clear(&job->sets[c]);
    free(job->sets);
    free(job->kinds);
    free((void *)job->known);
}

static stave_status run_search(search *job, const model_side *model, bool reads_rows) {
    comm *ranks = job->data->ranks;
    if (reads_rows) TRY(take_wishes(job));
    TRY(comm_agree(ranks, start_reader(job, model)));
    if (reads_rows) TRY(search_rows(job));
    TRY(comm_agree(ranks, keep_sets(job)));
    if (reads_rows && !model->columns) warn_of_unique_words(job);
    return STAVE_OK;
}

static stave_status set_categories(table *data, const model_side *model, bool reads_rows) {
    table_forget_categories(data);
    search job;
    stave_status status = search_open(&job, data);
    if (!status) status = run_search(&job, model, reads_rows);
    search_close(&job);
    if (status) table_forget_categories(data);
    data->reader->categories.found = !status && reads_rows;
    data->warnings.watches_unseen = !status && model->columns;
    return status;
}

stave_status table_find_categories(table *data) {
    return data->reader->categories.found ? STAVE_OK : set_categories(data, &(model_side){0}, true);
}

stave_status table_match_categories(table *data, int64_t columns, const categories *known,
                                    const int32_t *found) {
    return set_categories(data, &(model_side){columns, known, found}, false);
}

stave_status table_extend_categories(table *data, int64_t columns, const categories *known,
                                     const int32_t *found) {
    return set_categories(data, &(model_side){columns, known, found}, true);
}
