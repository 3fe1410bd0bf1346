// Reads a model that LightGBM saved as text: a header and then each tree, as key=value lines.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/word_set.h"
#include "model/peers/draft.h"
#include "model/peers/lightgbm.h"

// LightGBM writes 12 numbers for each split and leaf, each at least a digit and a space.
enum { LEAST_NODE_BYTES = 12 };

// Lines, each with a terminator in place of its line break.
typedef struct {
    const char *begin, *end;
} section;

// The first line that begins with `start`, or the section's end.
static const char *find_line(section lines, const char *start) {
    while (lines.begin < lines.end && strncmp(lines.begin, start, strlen(start)) != 0)
        lines.begin += strlen(lines.begin) + 1;
    return lines.begin < lines.end ? lines.begin : lines.end;
}

// What follows `key` in its line, which is empty if there is none.
static const char *value_of(section lines, const char *key) {
    const char *line = find_line(lines, key);
    return line < lines.end ? line + strlen(key) : "";
}

// NaN if there is none.
static double next_number(const char **text) {
    double value = NAN;
    *text += strspn(*text, " ,");
    const char *end = number_parse(*text, *text + strcspn(*text, " ,]"), &value);
    if (end) *text = end;
    return end ? value : NAN;
}

static int64_t next_whole(const char **text) {
    const double value = next_number(text);
    return fabs(value) <= UINT32_MAX ? (int64_t)value : -(int64_t)UINT32_MAX;
}

static int64_t whole_of(section lines, const char *key) {
    const char *text = value_of(lines, key);
    return next_whole(&text);
}

// ---- The header, and what follows the trees ----

static stave_status find_objective(const char *text, objective_kind *kind) {
    *kind = objective_with(LINK_IDENTITY, OUTPUTS_ANY); // for a file that names none
    const size_t length = strcspn(text, " ");
    if (!length) return STAVE_OK;
    const char *slope = strstr(text, "sigmoid:");
    if (slope) slope += strlen("sigmoid:");
    const bool plain = !strstr(text, " sqrt") && (!slope || next_number(&slope) == 1);
    for (*kind = 0; plain && *kind < objective_count; (*kind)++) {
        const char *name = objective_info_of(*kind)->lightgbm.name;
        if (name && !strncmp(name, text, length) && !name[length]) return STAVE_OK;
    }
    return UNSUPPORTED("LightGBM's objective %s", quote_text(text).text);
}

// LightGBM makes up names where the table had none.
static bool names_are_made_up(const char *text) {
    static const char stem[] = "Column_";
    for (int64_t column = 0; *text; column++, text += *text == ' ') {
        if (strncmp(text, stem, strlen(stem)) != 0) return false;
        text += strlen(stem);
        if (next_whole(&text) != column) return false;
    }
    return true;
}

static stave_status read_names(const char *text, forest *model) {
    if (!*text || names_are_made_up(text)) return STAVE_OK;
    packed_texts names;
    TRY(host_pack_begin(&names, model->columns, (int64_t)strlen(text)));
    model->names = names.texts;
    for (int64_t c = 0; c < model->columns; c++) {
        const size_t length = strcspn(text, " ");
        if (!length) return INVALID("it has too few feature_names");
        memcpy(host_pack_add(&names, (int64_t)length), text, length);
        text += length + (text[length] == ' ');
    }
    return STAVE_OK;
}

static stave_status open_model(draft *imported, section header, section tail) {
    objective_kind kind;
    TRY(find_objective(value_of(header, "objective="), &kind));
    if (find_line(header, "average_output") < header.end)
        return UNSUPPORTED("LightGBM's random forests (average_output)");
    TRY(draft_open(imported, RULES_LIGHTGBM, kind, whole_of(header, "num_tree_per_iteration="),
                   whole_of(header, "max_feature_idx=") + 1));
    const char *name = objective_info_of(kind)->lightgbm.parameter;
    char key[64];
    if (name) (void)snprintf(key, sizeof key, "[%s: ", name);
    const char *parameter = name ? value_of(tail, key) : "";
    if (*parameter) imported->model->parameter = next_number(&parameter);
    return read_names(value_of(header, "feature_names="), imported->model);
}

// What feature_infos says of the values that training met.
typedef struct {
    int64_t *highest_code; // of each column, or -1
    word_set ranges;       // of the columns of numbers, such as "[0:4]"
} column_infos;

static stave_status read_infos(const char *text, int64_t columns, column_infos *infos) {
    TRY(ALLOCATE(infos->highest_code, columns));
    for (int64_t c = 0; c < columns; c++) {
        const char *const stop = text + strcspn(text, " ");
        if (*text == '[') TRY(word_set_add(&infos->ranges, text, stop - text, NULL));
        int64_t highest = -1;
        for (char *end; text < stop; text = end + (*end == ':')) {
            const int64_t code = strtoll(text, &end, 10);
            if (end == text) break;
            highest = max_i64(highest, code);
        }
        infos->highest_code[c] = highest;
        text = stop + (*stop == ' ');
    }
    return STAVE_OK;
}

// The file does not say which column a list of categories belongs to. It cannot be this column's if
// it is too short for the column's codes. Nor is it accepted if it is longer than they need, and
// its codes are exactly the range of some numeric column.
static bool list_suits(const column_infos *infos, int64_t column, int64_t size) {
    char range[2 * NUMBER_BYTES];
    const int length = snprintf(range, sizeof range, "[0:%lld]", (long long)size - 1);
    const int64_t highest = infos->highest_code[column];
    return highest < 0 || highest == size - 1 ||
           (highest < size && word_set_find(&infos->ranges, range, length) < 0);
}

// LightGBM's Python package lists the categories of a DataFrame's columns, in the columns' order.
static stave_status add_dictionaries(draft *imported, doc_value lists, const char *columns,
                                     const column_infos *infos) {
    doc_cursor items = doc_items(lists);
    for (int64_t left = doc_length(lists); left; left--) {
        const int64_t column = next_whole(&columns);
        const doc_value list = doc_next(&items);
        if (column < 0 || column >= imported->model->columns ||
            (left == 1 && next_whole(&columns) >= 0) ||
            !list_suits(infos, column, doc_length(list)))
            return UNSUPPORTED("a categorical_feature other than a frame's unordered categories");
        TRY(draft_add_dictionary(imported, column, list, 0));
    }
    return STAVE_OK;
}

static stave_status read_dictionaries(draft *imported, section header, section tail) {
    const char *text = value_of(tail, "pandas_categorical:");
    if (!*text) return STAVE_OK;
    document doc = {.begin = text, .end = text + strlen(text)};
    doc_value lists;
    column_infos infos = {0};
    stave_status status = doc_open(&doc, &lists);
    if (status) {
        status = FAIL(status, "pandas_categorical: %s", status_message());
    } else if (doc_length(lists)) {
        status = read_infos(value_of(header, "feature_infos="), imported->model->columns, &infos);
        if (!status)
            status =
                add_dictionaries(imported, lists, value_of(tail, "[categorical_feature: "), &infos);
    }
    free(infos.highest_code);
    word_set_clear(&infos.ranges);
    return doc_close(&doc, status);
}

// ---- Trees ----

// The next item of each of a tree's lines.
typedef struct {
    const char *column, *gain, *threshold, *kind, *children[2], *count, *boundaries, *words;
    int64_t splits, sets, boundary;
    uint8_t *plain; // by column: some split reads zero as a number
} tree_lines;

// The categorical splits' sets are stored in the order of the splits.
static stave_status read_set(draft *imported, tree_lines *next, forest_node *to) {
    const int64_t end = next_whole(&next->boundaries);
    if (to->threshold != (double)next->sets++) return INVALID("its sets are out of order");
    TRY(draft_add_set(imported, to, true));
    for (int64_t w = 0; next->boundary < end; w++, next->boundary++) {
        const int64_t word = next_whole(&next->words);
        if (word < 0) return INVALID("its cat_threshold is damaged");
        for (uint32_t bits = (uint32_t)word; bits; bits &= bits - 1)
            TRY(draft_add_code(imported, to, w * 32 + __builtin_ctz(bits)));
    }
    return end < 0 ? INVALID("its cat_boundaries are damaged") : STAVE_OK;
}

static stave_status read_split(draft *imported, tree_lines *next, int64_t index, forest_node *to) {
    const int64_t column = next_whole(&next->column), kind = next_whole(&next->kind);
    const double threshold = next_number(&next->threshold);
    if (column < 0 || column >= imported->model->columns || kind < 0 || isnan(threshold))
        return INVALID("a split is damaged");
    *to = (forest_node){.column = (int32_t)column,
                        .threshold = fmax(-DBL_MAX, fmin(threshold, DBL_MAX)),
                        .gain = next_number(&next->gain),
                        .cover = next_number(&next->count)};
    int64_t children[2];
    for (int side = 0; side < 2; side++) { // a leaf is written as the complement of its number
        const int64_t child = next_whole(&next->children[side]);
        children[side] = child < 0 ? next->splits + ~child : child;
    }
    draft_set_children(imported, index, children[0], children[1]);
    if (kind & SPLIT_BY_SET) return read_set(imported, next, to);
    const int64_t missing = kind & MISSING_MASK;
    to->missing_left = missing ? (kind & SPLIT_DEFAULT_LEFT) != 0 : threshold >= 0;
    if (missing == MISSING_ZERO) imported->model->readings[column] = READ_ZERO_AS_MISSING;
    next->plain[column] |= missing == MISSING_NAN;
    if (next->plain[column] && imported->model->readings[column] == READ_ZERO_AS_MISSING)
        return UNSUPPORTED("a column whose zeros are missing at only some splits");
    return STAVE_OK;
}

static stave_status read_tree(draft *imported, section lines, uint8_t *plain) {
    if (whole_of(lines, "is_linear=") > 0) return UNSUPPORTED("LightGBM's linear trees");
    const int64_t leaves = whole_of(lines, "num_leaves=");
    const char *values = value_of(lines, "leaf_value="), *counts = value_of(lines, "leaf_count=");
    if (leaves < 1 || leaves > (int64_t)strlen(values)) return INVALID("its leaves are damaged");
    tree_lines next = {value_of(lines, "split_feature="),
                       value_of(lines, "split_gain="),
                       value_of(lines, "threshold="),
                       value_of(lines, "decision_type="),
                       {value_of(lines, "left_child="), value_of(lines, "right_child=")},
                       value_of(lines, "internal_count="),
                       value_of(lines, "cat_boundaries="),
                       value_of(lines, "cat_threshold="),
                       .splits = leaves - 1};
    next.plain = plain;
    (void)next_whole(&next.boundaries);
    forest_node *nodes;
    TRY(draft_add_tree(imported, 2 * leaves - 1, &nodes));
    for (int64_t i = 0; i < next.splits; i++) TRY(read_split(imported, &next, i, &nodes[i]));
    for (int32_t leaf = 0; leaf < leaves; leaf++)
        nodes[next.splits + leaf] = (forest_node){.column = -1,
                                                  .value = saturate(next_number(&values)),
                                                  .number = leaf,
                                                  .cover = *counts ? next_number(&counts) : 0};
    return draft_end_tree(imported);
}

static stave_status read_sections(draft *imported, section all, uint8_t **plain) {
    const section tail = {find_line(all, "end of trees"), all.end};
    if (tail.begin == all.end) return INVALID("it is cut short, or is not a LightGBM model");
    section tree = {all.begin, find_line((section){all.begin, tail.begin}, "Tree=")};
    TRY(open_model(imported, tree, tail));
    TRY(read_dictionaries(imported, tree, tail));
    TRY(forest_reserve_nodes(imported->model, (tail.begin - tree.end) / LEAST_NODE_BYTES));
    TRY(ALLOCATE(*plain, imported->model->columns));
    while (tree.end < tail.begin) {
        tree.begin = tree.end + strlen(tree.end) + 1;
        tree.end = find_line((section){tree.begin, tail.begin}, "Tree=");
        const long long number = imported->model->trees;
        const stave_status status = read_tree(imported, tree, *plain);
        if (status) return FAIL(status, "tree %lld: %s", number, status_message());
    }
    return STAVE_OK;
}

stave_status format_read_lightgbm(char *text, forest **model) {
    const section all = {text, text + strlen(text)};
    for (; *text; text++)
        if (*text == '\n' || *text == '\r') *text = '\0';
    draft imported = {0};
    uint8_t *plain = NULL;
    const stave_status status = read_sections(&imported, all, &plain);
    free(plain);
    return draft_finish(&imported, status, model);
}
