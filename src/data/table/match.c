// Finds a model's columns in a table, by variant, by name or by position.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/table/reader.h"
#include "data/table/table.h"
#include "data/table/variant/alignment.h"
#include "data/table/word_set.h"

// Columns of the same name can be told apart only by their order, so that must be exactly the
// model's.
static stave_status match_in_order(const table *data, const model_columns *model,
                                   const name_index *in_model, const char *repeated_name,
                                   int32_t *found) {
    int64_t next = 0;
    bool same = true;
    for (int64_t c = 0; same && c < data->columns; c++) {
        if (!name_index_find(in_model, data->names[c]).count) continue;
        same = next < model->columns && strcmp(model->names[next], data->names[c]) == 0;
        if (same) found[next++] = (int32_t)c;
    }
    if (!same || next < model->columns)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s: more than one column is named %s, here or in the model, so the columns "
                    "must be exactly those of training, in the same order",
                    data->meta.origin, quote_text(repeated_name).text);
    if (comm_rank(data->ranks) == 0)
        comm_warn(data->ranks,
                  "%s: more than one column is named %s; such columns are taken to be in the order "
                  "that they had in training",
                  data->meta.origin, quote_text(repeated_name).text);
    return STAVE_OK;
}

static stave_status match_sorted(const table *data, const model_columns *model,
                                 const name_index *in_table, const name_index *in_model,
                                 int32_t *found) {
    const char *absent = NULL, *repeated = NULL;
    int64_t absent_count = 0, recased = 0;
    for (int64_t i = 0; i < model->columns; i++) {
        if (!model->used[i]) continue;
        const name_matches exact = name_index_find(in_table, model->names[i]);
        const bool twice = exact.count > 1 || name_index_find(in_model, model->names[i]).count > 1;
        const named_column *hit = exact.count ? exact.items : NULL;
        if (!hit && name_index_find_caseless(in_model, model->names[i]).count == 1) {
            const name_matches caseless = name_index_find_caseless(in_table, model->names[i]);
            if (caseless.count == 1) hit = caseless.items;
            if (hit && !recased++ && comm_rank(data->ranks) == 0)
                comm_warn(data->ranks,
                          "%s: names are matched in any letter case, such as %s to the model's %s",
                          data->meta.origin, quote_text(hit->name).text,
                          quote_text(model->names[i]).text);
        }
        if (hit) found[i] = (int32_t)hit->column;
        if (!hit && !absent_count++) absent = model->names[i];
        if (!repeated && twice) repeated = model->names[i];
    }
    if (absent_count == 1)
        return FAIL(STAVE_ERROR_INPUT, "%s has no feature column %s, which the model needs",
                    data->meta.origin, quote_text(absent).text);
    if (absent)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s lacks %" PRId64 " feature columns that the model needs, the first being %s",
                    data->meta.origin, absent_count, quote_text(absent).text);
    return repeated ? match_in_order(data, model, in_model, repeated, found) : STAVE_OK;
}

static stave_status match_by_name(const table *data, const model_columns *model, int32_t *found) {
    name_index in_table = {0}, in_model = {0};
    stave_status status = name_index_build(&in_table, data->names, data->columns);
    if (!status) status = name_index_build(&in_model, model->names, model->columns);
    if (!status) status = match_sorted(data, model, &in_table, &in_model, found);
    name_index_clear(&in_table);
    name_index_clear(&in_model);
    return status;
}

// The columns that are not variants, such as covariates, still go by name.
static stave_status match_by_variant(table *data, const model_columns *model, int32_t *found) {
    bool *used;
    TRY(ALLOCATE(used, model->columns));
    bool any = false;
    for (int64_t i = 0; i < model->columns; i++)
        any |= used[i] = model->used[i] && !*model->variants[i];
    model_columns others = *model;
    others.used = used;
    const stave_status status = any ? match_by_name(data, &others, found) : STAVE_OK;
    free(used);
    return status ? status : table_align(data, model, found);
}

// Makes features of the fields from the last one up to `fields`.
static stave_status widen(table *data, int64_t fields) {
    table_reader *reader = data->reader;
    table_forget_categories(data);
    int64_t capacity = reader->use.feature_count;
    TRY(RESERVE(reader->use.features, capacity,
                reader->use.feature_count + fields - reader->fields));
    while (reader->fields < fields)
        reader->use.features[reader->use.feature_count++] = (int32_t)reader->fields++;
    data->columns = data->end_held = reader->use.feature_count;
    return STAVE_OK;
}

// Whether the table is as wide as the training file, and drops only what that one dropped.
static bool has_training_layout(const table *data, const model_columns *model, int64_t columns) {
    const table_reader *reader = data->reader;
    if (columns + reader->use.dropped_count != model->columns + model->dropped_count) return false;
    int64_t shared = 0;
    for (int64_t i = 0; i < model->dropped_count && shared < reader->use.dropped_count; i++)
        shared += model->dropped[i] == reader->use.dropped[shared];
    return shared == reader->use.dropped_count;
}

static bool fits(const table *data, const model_columns *model, int64_t columns) {
    return has_training_layout(data, model, columns) || columns == model->columns ||
           columns == model->columns + model->dropped_count;
}

static stave_status decide_trailing_field(table *data, const model_columns *model) {
    if (!fits(data, model, data->columns + 1)) return STAVE_OK;
    if (fits(data, model, data->columns))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s: every line ends in a separator, and the model fits both with and without "
                    "an empty last column; remove the separators, or write NA after them",
                    data->meta.origin);
    data->reader->empty_last_field = false;
    return widen(data, data->reader->fields + 1);
}

// Whether the first row is probably a header. Names that are numbers, such as years or wavelengths,
// look like a row of data, but the model's names give them away.
static bool starts_with_names(const table_reader *reader, const model_columns *model) {
    if (!reader->first_row || !model->names) return false;
    int64_t found = 0;
    for (int64_t i = 0; i < model->columns; i++)
        found += word_set_find(reader->first_row, model->names[i],
                               (int64_t)strlen(model->names[i])) >= 0;
    return 2 * found > reader->fields;
}

static stave_status match_by_position(table *data, const model_columns *model, int32_t *found) {
    const table_reader *reader = data->reader;
    if (reader->guessed_header)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s: line 1 of the table may be a header or a row of words, and the model has "
                    "no column names to tell by; pass --header yes or --header no",
                    reader->path);
    if (starts_with_names(reader, model))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s: line 1 of the table has the model's column names, so it may be a header "
                    "or a row; pass --header yes or --header no",
                    reader->path);
    const bool open_ended = reader->open_ended && (reader->shared || comm_size(data->ranks) == 1);
    if (open_ended && data->columns < model->columns) TRY(widen(data, model->columns));
    if (reader->empty_last_field) TRY(decide_trailing_field(data, model));
    if (!open_ended && !fits(data, model, data->columns)) {
        status_set_message("%s has %" PRId64 " columns, but the model needs %" PRId64,
                           data->meta.origin, data->columns, model->columns);
        if (model->dropped_count)
            status_set_message("%s, or %" PRId64 " laid out as in training", status_message(),
                               model->columns + model->dropped_count);
        return FAIL(
            STAVE_ERROR_INPUT,
            "%s (columns go by position unless both the table and the model have column names)",
            status_message());
    }
    const bool as_trained = !open_ended && has_training_layout(data, model, data->columns);
    const bool skips = !open_ended && data->columns != model->columns;
    int64_t skipped = 0, already_dropped = 0;
    for (int64_t i = 0; i < model->columns; i++) {
        while (skips && skipped < model->dropped_count && model->dropped[skipped] <= i + skipped)
            skipped++;
        while (skips && as_trained && already_dropped < reader->use.dropped_count &&
               reader->use.dropped[already_dropped] < i + skipped)
            already_dropped++;
        found[i] = (int32_t)(i + skipped - already_dropped);
    }
    return STAVE_OK;
}

static stave_status match(table *data, const model_columns *model, int32_t *found) {
    table_forget_alignment(data);
    TRY(model->variants && data->variants ? match_by_variant(data, model, found)
        : model->names && data->names     ? match_by_name(data, model, found)
                                          : match_by_position(data, model, found));
    table_warn_of_unchecked_alleles(data, model);
    table_reader *reader = data->reader;
    free(reader->use.needed);
    TRY(ALLOCATE(reader->use.needed, reader->fields));
    for (int64_t i = 0; i < model->columns; i++) {
        if (!model->used[i]) found[i] = -1;
        if (found[i] >= data->first_held && found[i] < data->end_held)
            reader->use.needed[reader->use.features[found[i] - data->first_held]] = true;
    }
    return STAVE_OK;
}

stave_status table_match_columns(table *data, const model_columns *model, int32_t *found) {
    return comm_agree(data->ranks, match(data, model, found));
}

stave_status table_match_own_columns(table *data, column_span own, const model_columns *model,
                                     int32_t *found) {
    memset(found, -1, (size_t)model->columns * sizeof *found);
    if (model->columns && !own.count) return STAVE_OK;
    model_columns part = *model;
    part.columns = own.count;
    part.used += own.first;
    if (part.names) part.names += own.first;
    if (part.variants) part.variants += own.first;
    return table_match_columns(data, &part, found + own.first);
}

stave_status table_recode(table *data, recodings how, const int32_t *columns, int64_t count,
                          bool *done) {
    table_reader *reader = data->reader;
    free((void *)reader->use.recoded.columns);
    reader->use.recoded = (recodings){0};
    *done = count && how.columns && reader_gives_floats(reader);
    if (!*done) return STAVE_OK;
    recoding *by_field;
    TRY(ALLOCATE(by_field, reader->fields));
    for (int64_t i = 0; i < count; i++)
        if (columns[i] >= data->first_held && columns[i] < data->end_held)
            by_field[reader->use.features[columns[i] - data->first_held]] = how.columns[i];
    how.columns = by_field;
    reader->use.recoded = how;
    return STAVE_OK;
}
