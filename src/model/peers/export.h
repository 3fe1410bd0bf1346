// What the writers of XGBoost's and LightGBM's formats share.
#pragma once

#include "data/table/word_set.h"
#include "model/format.h"

typedef struct {
    int32_t code;     // in the exported model
    int32_t position; // of its category in Stave's list
} peer_code;

// The list of categories with which XGBoost or LightGBM encodes a DataFrame's column. An entry's
// code is its index in the list.
typedef struct {
    int64_t size;      // 0 for a column that is not categorical
    char **words;      // the entries, if they are words,
    int64_t *integers; // or integers that Stave keeps as words; else they are 0, 1, 2 and so on
    peer_code *known;  // the entries that are categories, by ascending code; others are missing
    int64_t known_count;
} peer_dictionary;

// Makes one for each column. Free them after a failure too.
stave_status peer_dictionaries_create(const forest *model, peer_dictionary **all);
void peer_dictionaries_free(peer_dictionary *all, int64_t columns);
// Whether the words are all integers, and some are too large for a float32 to tell apart.
bool peer_words_are_integers(const categories *list);
// Writes the entries as a JSON array.
stave_status put_dictionary(output_file *file, const peer_dictionary *dictionary);

typedef stave_status (*peer_writer)(output_file *file, const forest *model,
                                    const peer_dictionary *dictionaries);
// Refuses a model that XGBoost and LightGBM cannot represent. Otherwise writes the file atomically.
stave_status peer_save(const forest *model, const char *path, peer_writer put_model);

// Finds the first column whose name XGBoost would refuse, or gives -1.
stave_status xgboost_find_bad_name(const forest *model, int64_t *column);
stave_status xgboost_put_categories(output_file *file, const peer_dictionary *all, int64_t columns);
// LightGBM puts names into JSON without escaping these.
#define LIGHTGBM_BAD_SIGNS "\"\\"

// XGBoost and LightGBM send every category outside a split's set the same way. Stave treats unknown
// categories as missing, so the exported set has those that go the other way than missing values.
static inline bool peer_set_has(const forest *model, const forest_node *node, peer_code entry) {
    return set_has(model->sets + node->set, entry.position) != node->missing_left;
}

// A leaf's exported value. The base margins are added to the leaves of the first round.
static inline double peer_leaf(const forest *model, int64_t tree, const forest_node *node) {
    return node->value + (tree < model->outputs ? model->base_margin[tree] : 0);
}
