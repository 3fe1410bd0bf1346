// A trained model in host memory: its trees, the names and categories of its columns, and its
// classes.
#pragma once

#include "base/file/output_file.h"
#include "base/quote.h"
#include "comm/comm.h"
#include "data/table/category/categories.h"
#include "data/table/recoding.h"
#include "model/party_map.h"
#include "options/options.h"

BEGIN_C

struct summary_section;

// Nodes are most of a model's memory, so `number` and `missing_left` share four bytes.
typedef struct {
    int32_t column; // the feature that the node splits on, or -1 at a leaf
    int32_t left;   // the left child's index in the tree, after this node; the right child is next
    // A value up to this goes left. In Stave's own models it is a float32. Unused if there is a
    // set.
    double threshold;
    float value;           // a leaf's addition to the margin; 0 at a split
    int32_t number : 31;   // a leaf's number in an imported model; for parts, see model/part/part.h
    bool missing_left : 1; // whether a missing value goes left
    double gain;           // of the split; 0 at a leaf
    double cover;          // the sum of the hessians of the training rows that came here
    int64_t set;           // at a categorical split, where its set starts in `sets`
} forest_node;

// XGBoost and LightGBM number a DataFrame's categories 0, 1, 2 and so on, in the DataFrame's order.
// Stave sorts them instead, so an imported model needs this translation.
typedef struct {
    int64_t count;   // 0 if the column has no such codes
    int32_t *places; // for each code, the index of its category in the column's sorted list
} library_codes;

typedef enum { PART_NONE, PART_HOLDER, PART_FEATURE_PARTY } part_kind;
enum { PART_TAG_BYTES = 16 };

// What makes a forest one part of a model trained between organisations, as model/part/part.h
// describes. It is all zeros for any other model.
typedef struct {
    part_kind kind;
    uint8_t tag[PART_TAG_BYTES]; // the holder draws it, and all parts of one training carry it
    int64_t first_tree;          // how many of the training's first trees a slice has left out
    int feature_parties;         // in the holder's part: how many there are,
    int64_t *party_columns;      // and how many columns each has
    int64_t first_column;        // in a feature party's part: its offset among all the columns
} part_info;

// The forest owns all its arrays and strings. Free arrays of strings with host_free_texts().
typedef struct stave_model {
    objective_kind objective;
    double parameter;              // of the loss, if it has one: see forest_keep_loss()
    aft_distribution distribution; // of survival:aft
    int64_t outputs;               // tree t adds to output t % outputs
    double *base_margin;           // one an output
    bool trained_with_margins; // rows had their own starting margins, which prediction needs too
    char **classes;            // sorted labels as text; none for regression
    int64_t class_count;
    // With several targets or quantiles, each output is fitted as if it were the only one. Targets
    // that are classes all have the same two. For any other model, these are NULL.
    struct {
        char **names;      // one an output
        double *quantiles; // one an output, ascending; NULL for targets
    } separate;

    int64_t columns;
    char **names;     // one a column, or NULL
    char **variants;  // likewise: see data/table/variant/variant.h. There are then names too
    int64_t *dropped; // where the training file had columns that were not features, ascending
    int64_t dropped_count;
    categories *categories; // one a column, or NULL if none is categorical
    // The bit sets of all categorical splits. Each has a bit for every category of its column,
    // padded to whole 32-bit words. The categories whose bit is 1 go left.
    uint32_t *sets;
    int64_t set_words;

    library_rules rules;
    uint8_t *readings;    // under another library's rules, each column's reading_rule; else NULL
    library_codes *codes; // one a column, or NULL if each category's code is its entry in `values`
    bool sorts_values;    // a row's values are quantiles, and are sorted so that they never cross
    int64_t
        best_rounds; // if XGBoost's early stopping did best with fewer rounds; else 0. Not saved

    // A party's part has every tree's shape, but names, categories and thresholds for its own
    // columns alone. Only the holder's has classes, base margins and leaves' values.
    party_map parties;
    part_info part;

    int64_t trees;
    int64_t *tree_start; // trees + 1 offsets into `nodes`; a tree's first node is its root
    forest_node *nodes;
    double *learning_rates; // one a tree, already applied to its leaves; 0 if unknown
    struct {
        int64_t trees, nodes, rates, sets;
    } capacity;
} forest;

// A forest with no trees, zero base margins, and no classes, names or dropped columns.
stave_status forest_create(objective_kind objective, int64_t outputs, int64_t columns,
                           forest **out);
void forest_free(forest *model);
stave_status forest_copy(const forest *model, forest **out);
// A copy with `count` rounds from `first` on, or all that there are, and the same base margins.
stave_status forest_slice(const forest *model, int64_t first, int64_t count, forest **out);
// Drops the trees after the first `rounds` of each output.
void forest_truncate(forest *model, int64_t rounds);
// Appends a tree of `count` zeroed nodes for the caller to fill. They move at the next append.
stave_status forest_add_tree(forest *model, int64_t count, forest_node **nodes);
// For a reader that knows roughly how many nodes will come: reserving them avoids copying as the
// array grows, and pages that stay unused take no memory. forest_trim() gives the excess back.
stave_status forest_reserve_nodes(forest *model, int64_t count);
void forest_trim(forest *model);

// ---- The loss ----

// A loss has at most one number as a parameter, such as huber_delta or quantile. This names its
// option, or gives NULL.
const char *loss_parameter_name(objective_kind kind);
// survival:aft also has a distribution, which files give by name.
const char *forest_distribution_name(const forest *model);
bool forest_set_distribution(forest *model, const char *name); // false if there is no such name
// Takes the parameter of the model's objective from the options.
void forest_keep_loss(forest *model, const stave_options *options);
// Sets the options' objective, and its parameter, to the model's.
void forest_recall_loss(const forest *model, stave_options *options);

// ---- Several targets or quantiles ----

// These take one item for each output. Targets without `names` are called output_0, output_1...
stave_status forest_set_targets(forest *model, char *const *names);
stave_status forest_set_quantiles(forest *model, const double *quantiles);
// The objective, classes and base margin of one output, as a model without trees. It borrows the
// model's memory, and must not be freed.
forest forest_one_output(const forest *model, int64_t output);

// How a row's margins become its predictions.
static inline link_kind forest_link(const forest *model) {
    return model->sorts_values ? LINK_SORT : link_of(model->objective);
}

static inline bool forest_has_quantiles(const forest *model) {
    return model->separate.quantiles;
}

static inline bool forest_has_targets(const forest *model) {
    return model->separate.names && !model->separate.quantiles;
}

// ---- Categories ----

static inline int64_t forest_category_count(const forest *model, int64_t column) {
    const bool listed = model->categories && column >= 0 && column < model->columns;
    return listed ? model->categories[column].count : 0;
}

static inline bool forest_splits_by_set(const forest *model, const forest_node *node) {
    return forest_category_count(model, node->column) > 0;
}

static inline int64_t forest_set_words(const forest *model, int64_t column) {
    return divide_up(forest_category_count(model, column), 32);
}

SHARED bool set_has(const uint32_t *set, int64_t code) {
    return set[code / 32] >> code % 32 & 1;
}

SHARED void set_add(uint32_t *set, int64_t code) {
    set[code / 32] |= 1U << code % 32;
}

// Swaps the two sides of a set of `count` categories.
static inline void set_invert(uint32_t *set, int64_t count) {
    for (int64_t w = 0; w * 32 < count; w++)
        set[w] ^= UINT32_MAX >> (32 - min_i64(32, count - w * 32));
}

// Appends an empty set for a categorical column, and says where it starts. The sets move at the
// next append. Bits past the last category must stay 0.
stave_status forest_add_set(forest *model, int64_t column, int64_t *set);
// Adds the categories that the model lacks from `more`, which has one item a column or is NULL.
// Codes and sets change, and predictions do not: at existing splits, an added category goes where a
// missing value does. A failure leaves the model as it was.
stave_status forest_add_categories(forest *model, const categories *more);

// ---- Another library's codes ----

static inline int64_t forest_code_count(const forest *model, int64_t column) {
    return model->codes ? model->codes[column].count : 0;
}

void forest_free_codes(forest *model);
// The value that stands for a category in a numeric array: the category itself if it is a number,
// or its code if it is a word.
float forest_category_cell(const forest *model, int64_t column, int64_t place);
// Copies a model that has `codes`, with those codes as its categories, to predict from a numeric
// array. Free the copy after a failure too.
stave_status forest_by_codes(const forest *model, forest **out);

// ---- Parts ----

// For merging parts: copies what `part` knows of one of its columns to a column of `whole`, which
// has a list of names if it is to have any.
stave_status forest_copy_column(const forest *part, int64_t column, forest *whole, int64_t to);

static inline bool forest_is_part(const forest *model) {
    return model->parties.count > 0;
}

// False for every part but the label holder's. Those lack classes and base margins too.
static inline bool forest_has_leaf_values(const forest *model) {
    return model->parties.rank == model->parties.holder;
}

// The columns whose names, categories and thresholds the model has: all, unless it is a part.
static inline column_span forest_own_columns(const forest *model) {
    return party_span(&model->parties, model->columns);
}

// These two are for a model that is a part.
static inline int forest_part_count(const forest *model) {
    return model->parties.count;
}

static inline int forest_part_of_column(const forest *model, int64_t column) {
    return party_of_column(&model->parties, column);
}

// Refuses a part, for `use`, such as "refit".
stave_status forest_check_whole(const forest *model, const char *use);

// ---- Checks and files ----

// Fails unless every shape, index and number is one that prediction can rely on.
stave_status forest_check(const forest *model);
// The CRC-32 of everything that a model file holds, in the form that docs/model-format.md gives.
uint32_t forest_checksum(const forest *model);

// The file appears whole or not at all. output_file_check() tries the path beforehand.
stave_status forest_save(const forest *model, const char *path);
// Writes the same text into an open file.
stave_status forest_write(output_file *file, const forest *model);
// What follows a model in a checkpoint, after a zero byte.
#define CHECKPOINT_MAGIC "stave-checkpoint"
// Reads Stave's format, XGBoost's JSON or UBJSON, or LightGBM's text.
stave_status forest_load(const char *path, forest **out);
// The same from memory.
stave_status forest_parse(const char *text, size_t size, forest **out);
// Refuses a model that XGBoost or LightGBM trained. `use` names the operation for the message.
stave_status forest_check_own(const forest *model, const char *use);
// These write a whole model of Stave's own for the other libraries.
stave_status forest_save_xgboost(const forest *model, const char *path);
stave_status forest_save_lightgbm(const forest *model, const char *path);

// ---- Warnings ----

// Warns on this rank if prediction uses more rounds than XGBoost's best_iteration, or if the rows
// from `origin` lack the starting margins that the model was trained with.
void forest_warn_of_use(const forest *model, const comm *ranks, const char *origin,
                        bool lacks_margins);
// Gives a warning for each thing that a file in this library's format cannot keep.
stave_status forest_warn_of_export(const forest *model, library_rules format,
                                   stave_warning_fn receive, void *context);

// ---- Describing ----

// A column's name, or else its number, for a message.
quotation forest_quote_column(const forest *model, int64_t column);
// Makes a shallow copy for showing the model, in which each variant has a name of its own. The
// caller passes `*names` to host_free_texts(), after a failure too.
stave_status forest_with_unique_names(const forest *model, forest *shown, char ***names);
// One value a column.
void forest_importances(const forest *model, stave_importance kind, double *values);
// Reads the options tree and format. The caller frees the text.
stave_status forest_describe(const forest *model, const stave_options *options,
                             const struct summary_section *extra, char **text);

END_C
