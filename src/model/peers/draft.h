// Another library's trees as they are read, before they become a forest's.
#pragma once

#include "model/format.h"

#define INVALID(...) FAIL(STAVE_ERROR_INPUT, __VA_ARGS__)
#define UNSUPPORTED(...)                                                                           \
    (status_set_message(__VA_ARGS__), INVALID("Stave does not support %s", status_message()))

typedef struct {
    forest_node node;    // but for `left` and `set`
    int64_t children[2]; // within the tree
    bool by_set, set_goes_left;
    int64_t first_code, codes; // of its set
} draft_node;

// It starts zeroed, with its model created.
typedef struct {
    forest *model;
    draft_node *nodes;
    int64_t *tree_end;
    int32_t *codes;
    int64_t node_count, trees, code_count, node_capacity, tree_capacity, code_capacity;
    json_t *dictionaries; // by a column's number as text: the word or number that each code means
} draft;

// An objective's classes are named by their numbers.
stave_status draft_open(draft *work, library_rules rules, objective_kind objective, int64_t outputs,
                        int64_t columns);
// Appends a tree of `count` zeroed nodes, of which the first is the root.
stave_status draft_add_tree(draft *work, int64_t count, draft_node **nodes);
// A node's codes are added one after another.
stave_status draft_add_code(draft *work, draft_node *node, int64_t code);
// Takes over `values`, which may be NULL if memory ran out.
stave_status draft_add_dictionary(draft *work, int64_t column, json_t *values);
// If `status` is good, fills and checks the model. It hands the model over, and frees the rest.
stave_status draft_finish(draft *work, stave_status status, forest **model);
