// The parts of a model that organisations train together: building them as the trees grow.
//
// A part is a forest whose `columns`, `names`, `dropped` and `categories` describe its own party's
// table alone, with columns numbered from 0. Party 0 is the label holder. The feature parties are
// 1, 2 and so on, in the order of the holder's --trust.
//
// The holder's part has whole trees. Of a feature party's split it knows only the owner and the
// split's number. A feature party's part has no shapes: the nodes of its tree t are simply the
// splits that it owns in that tree, perhaps none, and a split's number is its index among them.
//
// forest_copy(), forest_slice(), forest_truncate(), forest_save(), forest_write(), forest_load()
// and forest_parse() all work on both kinds. So a checkpoint holds a part as it holds any model,
// and forest_truncate() drops the trees that follow the best round.
#pragma once

#include "model/forest.h"

BEGIN_C

// Turns a forest that has no trees yet into the holder's part. `party_columns` has the number of
// columns of each of the `feature_parties`, party 1 first.
stave_status part_make_holder(forest *model, const uint8_t tag[PART_TAG_BYTES], int feature_parties,
                              const int64_t *party_columns);
// Makes a node of the holder's part the split `number` of feature party `party` in the node's
// tree. The caller fills in `left`, `gain` and `cover`, as for any other split.
void part_set_remote_split(const forest *model, forest_node *node, int party, int32_t number);

// In the holder's part, the columns past its own stand for the feature parties, one each.
static inline int part_column_owner(const forest *model, int64_t column) {
    return column < model->columns ? 0 : (int)(column - model->columns) + 1;
}

// The party that owns a split of the holder's part.
static inline int part_split_owner(const forest *model, const forest_node *node) {
    return part_column_owner(model, node->column);
}

// Where a feature party's columns start among all parties'. The party after the last gives their
// total.
int64_t part_first_column(const forest *holder, int party);
// The feature party that has these columns, or 0 if none has.
int part_find_party(const forest *holder, int64_t first_column, int64_t columns);

// Turns a forest that has no trees yet into a feature party's part, and drops its objective,
// classes and base margins. `first_column` is the party's offset among all parties' columns.
void part_make_feature_party(forest *model, const uint8_t tag[PART_TAG_BYTES],
                             int64_t first_column);

typedef struct {
    int64_t tree;        // counted over all outputs, as in a forest
    int32_t depth;       // of the node; the root's is 0
    int32_t column;      // among the party's own
    float threshold;     // for a numeric column
    const uint32_t *set; // for a categorical column: forest_set_words() words, which are copied
    bool missing_left;
} part_split;

// Adds a split to a feature party's part, and gives its number. The trees may come in any order.
// A split that the holder later prunes may stay.
stave_status part_add_split(forest *model, const part_split *added, int32_t *number);
// Adds trees without splits to a feature party's part until it has `trees`. Call it after each
// round, since the party may own no split of that round.
stave_status part_extend(forest *model, int64_t trees);

static inline int32_t part_split_depth(const forest_node *node) {
    return node->number;
}

// A split of a feature party's part, or NULL if there is none. `tree` counts from the training's
// first tree, which a slice may lack.
static inline const forest_node *part_find_split(const forest *model, int64_t tree,
                                                 int64_t number) {
    const int64_t t = tree - model->part.first_tree;
    if (t < 0 || t >= model->trees) return NULL;
    if (number < 0 || number >= model->tree_start[t + 1] - model->tree_start[t]) return NULL;
    return &model->nodes[model->tree_start[t] + number];
}

// The part's tag in hexadecimal.
typedef struct {
    char text[2 * PART_TAG_BYTES + 1];
} part_tag_text;
part_tag_text part_format_tag(const forest *model);

// The checks that forest_check() adds for a part. Any other model passes.
stave_status part_check(const forest *model);

// Makes one ordinary model of all the parts of a training, which may come in any order.
stave_status part_merge(const forest *const *parts, int count, forest **out);

END_C
