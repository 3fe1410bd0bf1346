// What the readers of XGBoost's and LightGBM's models share: a draft of the model, which they fill
// a tree at a time, and which is converted to Stave's order of nodes and codes of categories.
#pragma once

#include "base/memory.h"
#include "model/format.h"

#define INVALID(...) FAIL(STAVE_ERROR_INPUT, __VA_ARGS__)
#define UNSUPPORTED(...)                                                                           \
    (status_set_message(__VA_ARGS__), INVALID("Stave does not support %s", status_message()))

// The categories of one split, as the library's codes.
typedef struct {
    int64_t first_code, codes; // a range of the draft's `codes`
    int32_t column;
    bool goes_left; // whether the listed categories go left
} draft_set;

// The word or the number that each of a column's codes stands for.
typedef struct {
    bool present, mixed; // mixed: it has values that are not all words, or all numbers
    int64_t count;
    char **words; // packed; NULL for numbers
    float *numbers;
} draft_dictionary;

// It starts zeroed. Nodes go straight into `model`. Until draft_finish(), a node's `set` is 0 for
// no set, or else 1 more than an index into `sets`.
typedef struct {
    forest *model;
    int32_t (*children)[2]; // of each node of the tree that is being read
    draft_set *sets;
    int32_t *codes;
    int64_t set_count, code_count, children_capacity, set_capacity, code_capacity;
    draft_dictionary *dictionaries; // one for each column, or NULL
} draft;

// Creates the model. If the objective has classes, they are named by their numbers.
stave_status draft_open(draft *imported, library_rules rules, objective_kind objective,
                        int64_t outputs, int64_t columns);

// Appends a tree of `count` zeroed nodes, of which the first is the root. The caller fills them in
// the library's order, apart from `left` and `set`, and then calls draft_end_tree().
stave_status draft_add_tree(draft *imported, int64_t count, forest_node **nodes);
void draft_set_children(draft *imported, int64_t node, int64_t left, int64_t right);
// Makes a node, whose column has been set, a categorical split with an empty set.
stave_status draft_add_set(draft *imported, forest_node *node, bool goes_left);
// Add all the codes of one node before those of the next.
stave_status draft_add_code(draft *imported, const forest_node *node, int64_t code);
// Puts the nodes in Stave's order, and drops those that the root does not lead to.
stave_status draft_end_tree(draft *imported);

// Gives a column the categories in an array. `wrap` is added to each negative number.
stave_status draft_add_dictionary(draft *imported, int64_t column, doc_value values, double wrap);
// Gives a column `count` words of at most `length` bytes in all, which draft_add_word() then adds.
stave_status draft_begin_words(draft *imported, int64_t column, int64_t count, int64_t length,
                               packed_texts *words);
void draft_add_word(packed_texts *words, const char *text, int64_t length);
// For draft_finish(): gives the model its categories, and each categorical split its set of them.
stave_status draft_convert_categories(draft *imported);

// If `status` is good, completes and checks the model. It hands the model over, and frees the rest.
stave_status draft_finish(draft *imported, stave_status status, forest **model);
