// Seeded tables of every kind of column, and settings for every option that shapes a model.
#pragma once

#include <stdio.h>
#include <string.h>

#include "model/forest.h"
#include "model/link.h"
#include "objective/table.h"
#include "tables.h"

typedef struct {
    uint64_t key;
    int64_t drawn;
} dice;

static inline double roll_real(dice *from) {
    return uniform(from->key, from->drawn++);
}

static inline int64_t roll(dice *from, int64_t count) {
    return (int64_t)(roll_real(from) * (double)count);
}

// ---- Options ----

typedef enum { ANY_TABLE, NEEDS_CATEGORIES, NEEDS_COLUMNS, NEEDS_VALIDATION } table_need;

typedef struct {
    const char *name;
    const char *values;  // separated by spaces; the first is sure to matter
    const char *context; // NAME=VALUE settings, separated by spaces, with which it matters
    table_need need;
} knob;

// An option comes after those that it needs. x0 and x2 are never categorical.
static const knob knobs[] = {
    {"rounds", "2 1 5 7", "", ANY_TABLE},
    {"learning-rate", "0.5 1 0.01", "", ANY_TABLE},
    {"max-depth", "2 1 4 9 0", "", ANY_TABLE},
    {"max-bins", "8 2 64 257 1000 65536", "", ANY_TABLE},
    {"l2", "30 0 0.01", "", ANY_TABLE},
    {"l1", "3 0.01", "", ANY_TABLE},
    {"alpha", "0.75", "", ANY_TABLE},
    {"min-child-weight", "90 0 0.001 3", "", ANY_TABLE},
    {"min-gain", "20 0.01 0.5", "", ANY_TABLE},
    {"seed", "1 12345678901", "subsample=0.5", ANY_TABLE},
    {"grow", "leaf", "max-leaves=20", ANY_TABLE},
    {"max-leaves", "5 2 17 300", "", ANY_TABLE},
    {"min-leaf-rows", "90 2 7", "", ANY_TABLE},
    {"max-leaf-step", "0.1 2", "", ANY_TABLE},
    {"path-smoothing", "20 0.5", "", ANY_TABLE},
    {"monotone", "x0:-1 x0:+1,x2:-1 x2:+1", "", NEEDS_COLUMNS},
    {"interactions", "[x0,x1],[x2,x3] [x0,x2,x4],[x1,x2]", "", NEEDS_COLUMNS},
    {"cat-one-hot", "500 0 2", "", NEEDS_CATEGORIES},
    {"cat-max-left", "2 1 200", "", NEEDS_CATEGORIES},
    {"cat-smoothing", "1000 0", "", NEEDS_CATEGORIES},
    {"cat-l2", "1000 0", "", NEEDS_CATEGORIES},
    {"sampling", "goss", "", ANY_TABLE},
    {"subsample", "0.5 0.1 0.9", "", ANY_TABLE},
    {"subsample-every", "2 3", "subsample=0.5", ANY_TABLE},
    {"goss-top", "0.5 0.05", "sampling=goss", ANY_TABLE},
    {"goss-other", "0.4 0.02", "sampling=goss", ANY_TABLE},
    {"colsample", "0.5 0.1", "", ANY_TABLE},
    {"colsample-level", "0.5 0.1", "", ANY_TABLE},
    {"colsample-node", "0.5 0.1", "", ANY_TABLE},
    {"huber-delta", "0.2 5", "objective=huber", ANY_TABLE},
    {"fair-c", "0.2 5", "objective=fair", ANY_TABLE},
    {"quantile", "0.9 0.01", "objective=quantile", ANY_TABLE},
    {"tweedie-power", "1.1 1 1.9", "objective=tweedie", ANY_TABLE},
    {"aft-distribution", "logistic extreme", "objective=survival:aft", ANY_TABLE},
    {"aft-scale", "0.5 3", "objective=survival:aft", ANY_TABLE},
    {"rank-depth", "2 1 1000", "objective=rank:ndcg", ANY_TABLE},
    {"class-weights", "0:3 balanced", "objective=multi:softprob", ANY_TABLE},
    {"positive-weight", "4 0.1", "objective=binary:logistic", ANY_TABLE},
    {"base-score", "0.25", "", ANY_TABLE},
    {"early-stopping", "1 2", "rounds=40 learning-rate=0.9", NEEDS_VALIDATION},
};
enum { KNOBS = sizeof knobs / sizeof *knobs, WORD_BYTES = 64 };

static inline int64_t count_words(const char *list) {
    int64_t count = *list != 0;
    for (; *list; list++) count += *list == ' ';
    return count;
}

static inline char *word_at(const char *list, int64_t index, char word[WORD_BYTES]) {
    for (; index; list++) index -= *list == ' ';
    (void)snprintf(word, WORD_BYTES, "%.*s", (int)strcspn(list, " "), list);
    return word;
}

// `list` has NAME=VALUE settings, separated by spaces.
static inline void set_options(stave_options *options, const char *list) {
    for (int64_t i = 0; i < count_words(list); i++) {
        char name[WORD_BYTES], *equals = strchr(word_at(list, i, name), '=');
        *equals = 0;
        ASSERT_OK(options_set(options, name, equals + 1));
    }
}

// ---- Tables ----

typedef enum {
    COLUMN_SMOOTH,
    COLUMN_TIED,
    COLUMN_THREE_VALUES,
    COLUMN_MOSTLY_ZERO,
    COLUMN_EXTREME,
    COLUMN_CONSTANT,
    COLUMN_EMPTY,
    COLUMN_REPEAT, // of the one before
    COLUMN_FEW_CATEGORIES,
    COLUMN_SOME_CATEGORIES,
    COLUMN_MANY_CATEGORIES,
    COLUMN_KINDS,
} column_kind;

enum { MOST_COLUMNS = 80, CLASSES = 3 };

typedef struct {
    int64_t columns;
    column_kind kinds[MOST_COLUMNS];
    double gaps[MOST_COLUMNS];
    objective_kind objective;
    bool weighted, grouped, with_margins;
} table_recipe;

typedef struct {
    made_table made;
    char name_text[MOST_COLUMNS][8];
    const char *names[MOST_COLUMNS];
    int64_t *group_sizes, groups, outputs;
    double *margins; // or NULL
} drawn_table;

static inline float draw_value(column_kind kind, dice *from, float before) {
    static const float extremes[] = {-INFINITY, -3e38F, -1e-30F, -0.0F, 1e-40F, 1, INFINITY};
    const double u = roll_real(from);
    switch (kind) {
    case COLUMN_SMOOTH:
        return (float)(4 * u - 2);
    case COLUMN_TIED:
        return (float)floor(5 * u) - 2;
    case COLUMN_MOSTLY_ZERO:
        return u < 0.85 ? 0 : (float)(20 * u - 18);
    case COLUMN_EXTREME:
        return extremes[(int)(7 * u)];
    case COLUMN_CONSTANT:
        return 3;
    case COLUMN_REPEAT:
        return before;
    case COLUMN_THREE_VALUES:
    case COLUMN_FEW_CATEGORIES:
        return (float)floor(3 * u);
    case COLUMN_SOME_CATEGORIES:
        return 7 * (float)floor(40 * u * u);
    case COLUMN_MANY_CATEGORIES:
        return (float)floor(600 * u * u);
    default:
        return NAN;
    }
}

static inline double label_for(objective_kind objective, double signal) {
    const double share = 1 / (1 + exp(-signal));
    if (has_classes(objective))
        return floor(share * (has_output_per_class(objective) ? CLASSES : 2));
    if (is_ranking(objective)) return floor(4 * share);
    if (is_survival(objective)) // times that tie, a quarter of which are censored
        return ceil(8 * exp(signal)) * (fmod(1000 * share, 1) < 0.25 ? -1 : 1);
    const label_range allowed = objective_of(objective)->labels;
    if (!allowed.demand) return 3 * signal;
    if (isfinite(allowed.most)) return allowed.least + share * (allowed.most - allowed.least);
    return allowed.least > 0 ? exp(signal) : floor(exp(signal));
}

static inline void draw_row(const table_recipe *recipe, dice *from, float *row, double *label) {
    double signal = 0;
    for (int64_t c = 0; c < recipe->columns; c++) {
        row[c] = draw_value(recipe->kinds[c], from, c ? row[c - 1] : 0);
        if (roll_real(from) < recipe->gaps[c]) row[c] = NAN;
        signal += isnan(row[c]) ? 0.5 : sin(fmax(-1e4, fmin(row[c], 1e4)));
    }
    signal = 1.5 * signal / sqrt((double)recipe->columns) + 2 * roll_real(from) - 1;
    *label = label_for(recipe->objective, signal);
}

// The table must not move. Free it with free_drawn().
static inline void draw_table(const table_recipe *recipe, dice *from, int64_t rows,
                              drawn_table *out) {
    *out = (drawn_table){.made = make_table(rows, recipe->columns),
                         .outputs = has_output_per_class(recipe->objective) ? CLASSES : 1};
    made_table *made = &out->made;
    made->names = out->names;
    ASSERT_OK(ALLOCATE(made->categorical, made->columns));
    for (int c = 0; c < made->columns; c++) {
        (void)snprintf(out->name_text[c], sizeof *out->name_text, "x%d", c % MOST_COLUMNS);
        out->names[c] = out->name_text[c];
        made->categorical[c] = recipe->kinds[c] >= COLUMN_FEW_CATEGORIES;
    }
    for (int64_t r = 0; r < rows; r++)
        draw_row(recipe, from, made->values + r * made->columns, &made->labels[r]);
    if (recipe->weighted) ASSERT_OK(ALLOCATE(made->weights, rows));
    for (int64_t r = 0; recipe->weighted && r < rows; r++)
        made->weights[r] = roll(from, 8) ? 4 * roll_real(from) : 0;
    if (recipe->with_margins) ASSERT_OK(ALLOCATE(out->margins, rows * out->outputs));
    for (int64_t i = 0; recipe->with_margins && i < rows * out->outputs; i++)
        out->margins[i] = roll_real(from) - 0.5;
    if (recipe->grouped) ASSERT_OK(ALLOCATE(out->group_sizes, rows));
    for (int64_t left = rows; recipe->grouped && left; left -= out->group_sizes[out->groups++])
        out->group_sizes[out->groups] = min_i64(left, 1 + roll(from, roll(from, 12) ? 20 : 400));
}

static inline void free_drawn(drawn_table *drawn) {
    free_made(&drawn->made);
    free(drawn->group_sizes);
    free(drawn->margins);
}

static inline open_table open_drawn(comm *ranks, const drawn_table *drawn, stave_layout layout) {
    const made_table *made = &drawn->made;
    const bool own = layout == STAVE_OWN_COLUMNS;
    const int64_t rank = own ? comm_rank(ranks) : 0, size = own ? comm_size(ranks) : 1;
    const open_table opened = open_columns(ranks, made, layout, made->columns * rank / size,
                                           made->columns * (rank + 1) / size);
    if (drawn->groups)
        ASSERT_OK(table_set_groups(opened.source, drawn->group_sizes, drawn->groups));
    if (drawn->margins)
        ASSERT_OK(table_set_margins(opened.source, drawn->margins, made->rows, drawn->outputs));
    return opened;
}
