// Gives a table its categories: those found in its rows, a model's, or both.
#include "data/table/category/dictionary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/table/column_choice.h"

BEGIN_UNPADDED
typedef struct {
    int32_t column, kind;
} column_and_kind;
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
                               text_pool *requests) {
    if (!list) return STAVE_OK;
    const column_names known = table_column_names(data);
    int32_t *columns;
    int64_t count;
    stave_status status = column_choose_list(&known, option, list, &columns, &count);
    for (int64_t i = 0; !status && i < count; i++)
        status =
            pool_append(requests, &(column_and_kind){columns[i], kind}, sizeof(column_and_kind));
    free(columns);
    return status;
}

// The list ends with a column of -1.
static stave_status list_requested_kinds(const table *data, text_pool *requests) {
    const table_reader *reader = data->reader;
    for (int64_t i = 0; i < reader->categories.declared_count; i++)
        TRY(pool_append(
            requests,
            &(column_and_kind){(int32_t)reader->categories.declared[i], COLUMN_CATEGORICAL},
            sizeof(column_and_kind)));
    TRY(add_option(data, "categorical", reader->categories.categorical_option, COLUMN_CATEGORICAL,
                   requests));
    TRY(add_option(data, "numeric", reader->categories.numeric_option, COLUMN_NUMBERS, requests));
    return pool_append(requests, &(column_and_kind){-1, 0}, sizeof(column_and_kind));
}

// Collective.
static stave_status gather_requested_kinds(category_search *search) {
    comm *ranks = search->data->ranks;
    text_pool mine = {0};
    void *all = NULL;
    stave_status status = comm_agree(ranks, list_requested_kinds(search->data, &mine));
    if (!status) status = comm_allgather_sized(ranks, mine.bytes, mine.size, &all, NULL);
    const column_and_kind *next = all;
    for (int r = 0; !status && next && r < comm_size(ranks); r++, next++)
        for (; !status && next->column >= 0; next++) {
            uint8_t *kind = &search->kinds[next->column];
            if (*kind && *kind != next->kind)
                status = FAIL(
                    STAVE_ERROR_USAGE,
                    "column %s is in both --categorical and --numeric; remove it from one of them",
                    table_quote_column(search->data, next->column).text);
            *kind = (uint8_t)next->kind;
        }
    free(mine.bytes);
    free(all);
    return comm_agree(ranks, status);
}

static stave_status take_model_kinds(category_search *search, const model_categories *model) {
    const table *data = search->data;
    for (int64_t i = 0; i < model->columns; i++) {
        const int64_t column = model->found[i];
        if (column < 0 || column >= data->columns) continue; // unused, or an absent variant
        const categories *known = model->known && model->known[i].count ? &model->known[i] : NULL;
        const int kind = !known ? COLUMN_NUMBERS : known->words ? COLUMN_WORDS : COLUMN_CODES;
        if (search->kinds[column] == (known ? COLUMN_NUMBERS : COLUMN_CATEGORICAL))
            return FAIL(
                STAVE_ERROR_USAGE,
                "--%s lists column %s, but in the model it is %s; leave it out of that option",
                known ? "numeric" : "categorical", table_quote_column(data, column).text,
                known ? "categorical" : "not categorical");
        search->kinds[column] = (uint8_t)kind;
        search->known[column] = known;
        const bool held = column >= data->first_held && column < data->end_held;
        if (kind == COLUMN_WORDS && held && data->reader->path && !data->reader->has_words &&
            !words_are_numbers(known))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s holds only numbers, but the model has words in column %s, such as %s; "
                        "use a format that can hold words, such as CSV or Parquet",
                        data->reader->path, table_quote_column(data, column).text,
                        quote_text(known->words[0]).text);
    }
    return STAVE_OK;
}

static stave_status add_model_categories(category_search *search, int64_t column) {
    const categories *known = search->known[column];
    word_set *set = &search->sets[column];
    for (int64_t k = 0; known && k < known->count; k++) {
        const float value = known->values[k] + 0.0F; // which is never -0
        if (known->words) {
            TRY(word_set_add(set, known->words[k], (int64_t)strlen(known->words[k]), NULL));
        } else if (search->kinds[column] == COLUMN_WORDS) {
            const number_word word = number_word_of(value, 0);
            TRY(word_set_add(set, word.text, word.length, NULL));
        } else {
            TRY(word_set_add(set, &value, sizeof value, NULL));
        }
    }
    return STAVE_OK;
}

// Tells the reader each field's kind and categories. Those are the table's once they are `final`,
// and until then the model's words.
static stave_status update_reader(const category_search *search, bool final) {
    const table *data = search->data;
    const categories **known;
    TRY(ALLOCATE(known, data->end_held - data->first_held));
    for (int64_t c = data->first_held; c < data->end_held; c++)
        if (final && data->categories)
            known[c - data->first_held] = &data->categories[c];
        else if (search->known[c] && search->known[c]->words)
            known[c - data->first_held] = search->known[c];
    const stave_status status =
        reader_set_categories(data->reader, search->kinds + data->first_held, known);
    free((void *)known);
    return status;
}

// Like update_reader() with the model's categories, but the hash tables of words are borrowed.
static stave_status lend_to_reader(const category_search *search, const model_categories *model) {
    const table *data = search->data;
    table_reader *reader = data->reader;
    lookup_cache *cache = model->cache;
    if (model->known && !cache->lookups) {
        TRY(ALLOCATE(cache->lookups, model->columns));
        cache->count = model->columns;
    }
    const categories **none;
    TRY(ALLOCATE(none, reader->use.feature_count));
    stave_status status = reader_set_categories(reader, search->kinds + data->first_held, none);
    free((void *)none);
    for (int64_t i = 0; !status && i < cache->count; i++) {
        const int64_t column = model->found[i];
        if (column < data->first_held || column >= data->end_held || !search->known[column])
            continue;
        category_lookup *lent = &cache->lookups[i];
        if (!lent->codes) status = lookup_fill(lent, search->known[column]);
        if (status) lookup_clear(lent);
        category_lookup *own =
            &reader->categories.lookups[reader->use.features[column - data->first_held]];
        *own = *lent;
        own->borrowed = true;
    }
    return status;
}

static stave_status start_reader(category_search *search, const model_categories *model) {
    const table_reader *reader = search->data->reader;
    TRY(take_model_kinds(search, model));
    TRY(model->cache ? lend_to_reader(search, model) : update_reader(search, false));
    return reader->categories.kinds && reader->ops->find_codes
               ? reader->ops->find_codes(search->data)
               : STAVE_OK;
}

bool is_responsible_for(const table *data, int64_t column) {
    if (data->reader->shared) return column % comm_size(data->ranks) == comm_rank(data->ranks);
    return column >= data->first_held && column < data->end_held;
}

stave_status too_many_categories(const table *data, int64_t column) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s: column %s has more than %d categories, which is the limit; leave it out with "
                "--ignore, or name it with --id",
                data->meta.origin, table_quote_column(data, column).text, MAX_CATEGORIES);
}

static stave_status pack_sets(const category_search *search, text_pool *message) {
    for (int32_t c = 0; c < search->data->columns; c++) {
        if (!is_categorical(search->kinds[c]) || !is_responsible_for(search->data, c)) continue;
        TRY(pool_append(message, &(column_and_kind){c, search->kinds[c]}, sizeof(column_and_kind)));
        TRY(word_set_pack(&search->sets[c], message));
    }
    return pool_append(message, &(column_and_kind){-1, 0}, sizeof(column_and_kind));
}

stave_status search_share(category_search *search) {
    comm *ranks = search->data->ranks;
    if (comm_size(ranks) == 1) return STAVE_OK;
    text_pool mine = {0};
    void *all = NULL;
    stave_status status = comm_agree(ranks, pack_sets(search, &mine));
    if (!status) status = comm_allgather_sized(ranks, mine.bytes, mine.size, &all, NULL);
    const char *at = all;
    for (int r = 0; !status && at && r < comm_size(ranks);) {
        column_and_kind next;
        memcpy(&next, at, sizeof next);
        at += sizeof next;
        r += next.column < 0;
        if (next.column < 0) continue;
        search->kinds[next.column] = (uint8_t)next.kind;
        status = word_set_unpack(&search->sets[next.column], &at);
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

static stave_status keep_sets(category_search *search) {
    table *data = search->data;
    for (int64_t c = 0; c < data->columns; c++) {
        TRY(add_model_categories(search, c));
        if (!is_categorical(search->kinds[c]) || !search->sets[c].count) continue;
        if (search->sets[c].count > MAX_CATEGORIES) return too_many_categories(data, c);
        if (!data->categories) TRY(ALLOCATE(data->categories, data->columns));
        TRY(sort_set(&search->sets[c], search->kinds[c] == COLUMN_WORDS, &data->categories[c]));
    }
    return update_reader(search, true);
}

// A row of the file that a join left out counts as one of weight zero.
stave_status search_words(category_search *search) {
    const table *data = search->data;
    table_reader *reader = data->reader;
    uint8_t *held = search->kinds + data->first_held;
    if (!reader->has_words && !memchr(held, COLUMN_WORDS, (size_t)reader->use.feature_count))
        return STAVE_OK;
    float *weights = NULL;
    if (reader->order) TRY(ALLOCATE(weights, data->file_rows));
    for (int64_t row = 0; reader->order && row < data->rows; row++)
        if (reader->order[row] >= 0)
            weights[reader->order[row]] = data->meta.weights ? data->meta.weights[row] : 1;
    const stave_status status = reader->ops->find_words(
        reader, weights ? weights : data->meta.weights, held, search->sets + data->first_held);
    free(weights);
    return status;
}

// Removes the words that the model already has, in any spelling.
static stave_status keep_new_words(const category_lookup *known, word_set *words) {
    if (words->count > MAX_CATEGORIES) return STAVE_OK; // it is incomplete, and will be refused
    word_set kept = {0};
    stave_status status = STAVE_OK;
    for (int64_t k = 0; !status && k < words->count; k++) {
        const cell word = whole_word(word_set_at(words, k, NULL));
        if (lookup_find_string(known, word.begin) == NO_CATEGORY)
            status = word_set_add(&kept, word.begin, word.end - word.begin, NULL);
    }
    word_set_clear(words);
    *words = kept;
    return status;
}

// Collective.
static stave_status search_rows(category_search *search) {
    table *data = search->data;
    table_reader *reader = data->reader;
    uint8_t *held = search->kinds + data->first_held;
    stave_status status = search_words(search);
    for (int64_t c = 0; !status && c < reader->use.feature_count; c++) {
        if (held[c] == COLUMN_CATEGORICAL) held[c] = COLUMN_CODES;
        if (held[c] == COLUMN_WORDS && search->known[data->first_held + c])
            status = keep_new_words(&reader->categories.lookups[reader->use.features[c]],
                                    &search->sets[data->first_held + c]);
    }
    TRY(comm_agree(data->ranks, status ? status : update_reader(search, false)));
    TRY(search_codes(search));
    TRY(search_share(search));
    return search_large_integers(search);
}

static void warn_of_unique_words(const category_search *search) {
    enum { FEW = 16 };
    const table *data = search->data;
    for (int64_t c = 0; comm_rank(data->ranks) == 0 && c < data->columns; c++) {
        const int64_t count = search->kinds[c] == COLUMN_WORDS ? search->sets[c].count : 0;
        if (count > FEW && 2 * count > data->rows)
            comm_warn(data->ranks,
                      "%s: column %s is categorical, with %" PRId64 " different words in %" PRId64
                      " rows; if they are IDs, dates or quantities, leave it out with --ignore or "
                      "write them as numbers",
                      data->meta.origin, table_quote_column(data, c).text, count, data->rows);
    }
}

stave_status search_open(category_search *search, table *data) {
    *search = (category_search){.data = data};
    TRY(ALLOCATE(search->kinds, data->columns));
    TRY(ALLOCATE(search->sets, data->columns));
    return ALLOCATE(search->known, data->columns);
}

void search_close(category_search *search) {
    for (int64_t c = 0; search->sets && c < search->data->columns; c++)
        if (search->sets[c].slots) word_set_clear(&search->sets[c]);
    free(search->sets);
    free(search->kinds);
    free((void *)search->known);
}

static stave_status run_search(category_search *search, const model_categories *model,
                               bool reads_rows) {
    comm *ranks = search->data->ranks;
    if (reads_rows) TRY(gather_requested_kinds(search));
    TRY(comm_agree(ranks, start_reader(search, model)));
    if (model->cache) return STAVE_OK;
    if (reads_rows) TRY(search_rows(search));
    TRY(comm_agree(ranks, keep_sets(search)));
    if (reads_rows && !model->columns) warn_of_unique_words(search);
    return STAVE_OK;
}

static stave_status set_categories(table *data, const model_categories *model, bool reads_rows) {
    table_forget_categories(data);
    category_search search;
    stave_status status = search_open(&search, data);
    if (!status) status = run_search(&search, model, reads_rows);
    search_close(&search);
    if (status) table_forget_categories(data);
    data->reader->categories.found = !status && reads_rows;
    data->warnings.watches_unseen = !status && model->columns;
    return status;
}

stave_status table_find_categories(table *data) {
    return data->reader->categories.found ? STAVE_OK
                                          : set_categories(data, &(model_categories){0}, true);
}

stave_status table_match_categories(table *data, int64_t columns, const categories *known,
                                    const int32_t *found) {
    return set_categories(data, &(model_categories){columns, known, found, NULL}, false);
}

stave_status table_borrow_categories(table *data, int64_t columns, const categories *known,
                                     const int32_t *found, lookup_cache *cache) {
    return set_categories(data, &(model_categories){columns, known, found, cache}, false);
}

void lookup_cache_clear(lookup_cache *cache) {
    for (int64_t i = 0; i < cache->count; i++) lookup_clear(&cache->lookups[i]);
    free(cache->lookups);
    *cache = (lookup_cache){0};
}

stave_status table_extend_categories(table *data, int64_t columns, const categories *known,
                                     const int32_t *found) {
    return set_categories(data, &(model_categories){columns, known, found, NULL}, true);
}
