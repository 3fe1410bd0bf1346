// Pairs a model's variants with a table's, by sorting both together and comparing alleles within
// each group of equal keys.
#include "data/table/variant/pair.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

// In a larger group, variants are paired only in order, since comparing all pairs would be slow.
enum { MOST_COMPARED = 64 };

typedef enum { BY_ID_AND_PLACE, BY_ID, BY_PLACE, STEPS } pairing_step;

typedef struct {
    variant is;
    const char *id;
    int32_t column;
    bool in_table, paired;
} member;

// The members that have one key: the model's, and then the table's, each in the order of columns.
typedef struct {
    pairing_step step;
    member *model, *table;
    int64_t model_count, table_count;
    uint8_t *outcomes;
    int32_t *found;
} group;

static int compare_keys(const member *a, const member *b, pairing_step step) {
    const int by_id = step == BY_PLACE ? 0 : strcasecmp(a->id, b->id);
    if (by_id || step == BY_ID) return by_id;
    if (a->is.position != b->is.position) return a->is.position < b->is.position ? -1 : 1;
    return chromosome_compare(a->is.chromosome, b->is.chromosome);
}

static int compare_members(const void *x, const void *y, void *step) {
    const member *a = x, *b = y;
    const int by_key = compare_keys(a, b, *(pairing_step *)step);
    return by_key                       ? by_key
           : a->in_table != b->in_table ? a->in_table - b->in_table
                                        : a->column - b->column;
}

static bool may_pair(const group *all, const member *a, const member *b) {
    if (a->paired || b->paired) return false;
    return all->step != BY_PLACE || !variant_has_id(a->id) || !variant_has_id(b->id);
}

static bool fits(const group *all, const member *a, const member *b) {
    return may_pair(all, a, b) && alleles_compare(&a->is, &b->is) <= ALLELES_SWAPPED;
}

static variant_outcome outcome_of_fit(const variant *model, const variant *table) {
    if (alleles_are_alike(model) || alleles_are_alike(table)) return VARIANT_UNCHECKED;
    return alleles_compare(model, table) == ALLELES_SAME ? VARIANT_SAME : VARIANT_SWAPPED;
}

static void pair(const group *all, member *model, member *table) {
    model->paired = table->paired = true;
    all->found[model->column] = table->column;
    all->outcomes[model->column] = outcome_of_fit(&model->is, &table->is);
}

// The only one of `others` that fits, or NULL.
static member *only_fit(const group *all, const member *one, member *others, int64_t count) {
    member *fit = NULL;
    for (int64_t i = 0; i < count; i++) {
        if (!fits(all, one, &others[i])) continue;
        if (fit) return NULL;
        fit = &others[i];
    }
    return fit;
}

static void pair_by_alleles(const group *all) {
    for (member *model = all->model; model < all->model + all->model_count; model++) {
        member *table = only_fit(all, model, all->table, all->table_count);
        if (table && only_fit(all, table, all->model, all->model_count)) pair(all, model, table);
    }
    for (const member *model = all->model; model < all->model + all->model_count; model++)
        for (const member *table = all->table; table < all->table + all->table_count; table++) {
            uint8_t *outcome = &all->outcomes[model->column];
            if (!may_pair(all, model, table) || *outcome == VARIANT_OTHER_STRAND) continue;
            const bool flipped = alleles_compare(&model->is, &table->is) == ALLELES_OTHER_STRAND;
            *outcome = flipped ? VARIANT_OTHER_STRAND : VARIANT_MISMATCHED;
        }
}

static void pair_group(const group *all) {
    if (!all->model_count || !all->table_count) return;
    const bool has_id = variant_has_id(all->model->id), has_place = all->model->is.position > 0;
    if ((all->step == BY_ID && !has_id) || (all->step == BY_PLACE && !has_place)) return;
    // If one variant of an ID has the same place in both, the others are not the same variant.
    for (int64_t i = 0; all->step == BY_ID && i < all->model_count; i++)
        if (all->model[i].paired) return;
    bool in_order = all->model_count == all->table_count;
    for (int64_t i = 0; in_order && i < all->model_count; i++)
        in_order = fits(all, &all->model[i], &all->table[i]);
    for (int64_t i = 0; in_order && i < all->model_count; i++)
        pair(all, &all->model[i], &all->table[i]);
    if (!in_order && (has_id || has_place) && all->model_count + all->table_count <= MOST_COMPARED)
        pair_by_alleles(all);
}

static void pair_groups(member *members, int64_t count, group *next) {
    qsort_r(members, (size_t)count, sizeof *members, compare_members, &next->step);
    for (int64_t begin = 0, end; begin < count; begin = end) {
        next->model = members + begin;
        next->model_count = 0;
        for (end = begin; end < count && !compare_keys(next->model, members + end, next->step);
             end++)
            next->model_count += !members[end].in_table;
        next->table = next->model + next->model_count;
        next->table_count = end - begin - next->model_count;
        pair_group(next);
    }
}

static void add_members(variant_list list, bool in_table, member *members, int64_t *count) {
    for (int32_t c = 0; c < list.columns; c++) {
        members[*count] = (member){.id = list.names[c], .column = c, .in_table = in_table};
        *count += variant_parse(list.variants[c], &members[*count].is);
    }
}

// The usual case needs no sorting: the table has exactly the model's variants, in the same places.
static bool pair_identical(variant_list model, variant_list table, uint8_t *outcomes,
                           int32_t *found) {
    if (model.columns != table.columns) return false;
    for (int64_t c = 0; c < model.columns; c++)
        if (strcmp(model.names[c], table.names[c]) != 0 ||
            strcmp(model.variants[c], table.variants[c]) != 0)
            return false;
    for (int32_t c = 0; c < model.columns; c++) {
        if (outcomes[c] == NOT_A_VARIANT) continue;
        outcomes[c] = VARIANT_SAME;
        found[c] = c;
    }
    return true;
}

stave_status pair_variants(variant_list model, variant_list table, uint8_t *outcomes,
                           int32_t *found) {
    for (int64_t c = 0; c < model.columns; c++)
        outcomes[c] = *model.variants[c] ? VARIANT_ABSENT : NOT_A_VARIANT;
    if (pair_identical(model, table, outcomes, found)) return STAVE_OK;
    member *members;
    int64_t count = 0;
    TRY(ALLOCATE(members, model.columns + table.columns));
    add_members(model, false, members, &count);
    add_members(table, true, members, &count);
    group next = {.outcomes = outcomes, .found = found};
    for (bool done = false; !done && next.step < STEPS; next.step++) {
        pair_groups(members, count, &next);
        done = true;
        for (int64_t c = 0; c < model.columns; c++) done &= outcomes[c] < VARIANT_ABSENT;
    }
    free(members);
    return STAVE_OK;
}
