// Writes a model in LightGBM's text format.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/link.h"
#include "model/peers/export.h"
#include "model/peers/lightgbm.h"

// LightGBM computes SHAP values from each node's count of rows. Stave does not keep counts, so it
// writes numbers that are proportional to the covers.
#define ROOT_COUNT 1e9

typedef struct {
    output_file *file;
    const forest *model;
    const peer_dictionary *dictionaries;
    int64_t tree, count;
    const forest_node *nodes;
    int32_t *numbers; // of a split, or the complement of a leaf's
    int32_t *sets;    // the number of a split's set
} writer;

static void put_line(output_file *file, const char *key, double value) {
    put(file, key);
    put_number(file, 0, value, NUMBER_WHOLE);
    put(file, "\n");
}

static void put_item(output_file *file, int64_t index, double value) {
    if (index) put(file, " ");
    put_number(file, 0, value,
               value == floor(value) && fabs(value) < 0x1p53 ? NUMBER_WHOLE : NUMBER_DOUBLE);
}

// The largest double that rounds to a float no larger than the threshold.
static double widest_threshold(float threshold) {
    if (threshold == FLT_MAX) return INFINITY;
    const double middle = ((double)threshold + nextafterf(threshold, INFINITY)) / 2;
    const double widest = (float)middle == threshold ? middle : nextafter(middle, -INFINITY);
    return threshold == 0 ? 0 : widest;
}

typedef enum { COLUMN, GAIN, THRESHOLD, KIND, LEFT, RIGHT, VALUE, WEIGHT, COUNT } item_kind;

// At a categorical split LightGBM sends missing values right, so the children may have to be
// swapped.
static double item_of(const writer *out, int64_t i, item_kind kind) {
    const forest_node *node = &out->nodes[i];
    const bool by_set = forest_splits_by_set(out->model, node);
    switch (kind) {
    case COLUMN:
        return node->column;
    case GAIN:
        return node->gain;
    case THRESHOLD:
        return by_set ? out->sets[i] : widest_threshold((float)node->threshold);
    case KIND:
        return MISSING_NAN | (by_set ? SPLIT_BY_SET : node->missing_left * SPLIT_DEFAULT_LEFT);
    case LEFT:
    case RIGHT:
        return out->numbers[node->left + ((kind == RIGHT) != (by_set && node->missing_left))];
    case VALUE:
        return node->column < 0 ? peer_leaf(out->model, out->tree, node) : 0;
    case WEIGHT:
        return node->cover;
    default:
        return node->cover > 0 ? fmax(1, round(node->cover / out->nodes->cover * ROOT_COUNT)) : 1;
    }
}

static void put_items(const writer *out, const char *key, bool leaves, item_kind kind) {
    put(out->file, key);
    for (int64_t i = 0, written = 0; i < out->count; i++)
        if ((out->nodes[i].column < 0) == leaves)
            put_item(out->file, written++, item_of(out, i, kind));
    put(out->file, "\n");
}

static int64_t set_words(const peer_dictionary *dictionary) {
    return dictionary->known[dictionary->known_count - 1].code / 32 + 1;
}

static void put_sets(const writer *out) {
    const forest *model = out->model;
    const forest_node *end = out->nodes + out->count;
    int64_t words = 0;
    put(out->file, "cat_boundaries=0");
    for (const forest_node *node = out->nodes; node < end; node++)
        if (forest_splits_by_set(model, node))
            put_item(out->file, 1, (double)(words += set_words(&out->dictionaries[node->column])));
    put(out->file, "\ncat_threshold=");
    words = 0;
    for (const forest_node *node = out->nodes; node < end; node++) {
        if (!forest_splits_by_set(model, node)) continue;
        const peer_dictionary *dictionary = &out->dictionaries[node->column];
        const peer_code *next = dictionary->known, *last = next + dictionary->known_count - 1;
        for (int64_t w = 0; w < set_words(dictionary); w++) {
            uint32_t word = 0;
            for (; next <= last && next->code / 32 == w; next++)
                word |= (uint32_t)peer_set_has(model, node, *next) << next->code % 32;
            put_item(out->file, words++, word);
        }
    }
    put(out->file, "\n");
}

static void put_tree(const writer *out) {
    static const char *const keys[] = {"split_feature=", "split_gain=", "threshold=",
                                       "decision_type=", "left_child=", "right_child="};
    int32_t leaves = 0, splits = 0, sets = 0;
    for (int64_t i = 0; i < out->count; i++) {
        out->numbers[i] = out->nodes[i].column < 0 ? ~leaves++ : splits++;
        out->sets[i] = sets;
        sets += forest_splits_by_set(out->model, &out->nodes[i]);
    }
    put_line(out->file, "\nTree=", (double)out->tree);
    put_line(out->file, "num_leaves=", leaves);
    put_line(out->file, "num_cat=", sets);
    for (item_kind kind = COLUMN; kind <= RIGHT; kind++) put_items(out, keys[kind], false, kind);
    put_items(out, "leaf_value=", true, VALUE);
    put_items(out, "leaf_weight=", true, WEIGHT);
    put_items(out, "leaf_count=", true, COUNT);
    put_items(out, "internal_value=", false, VALUE);
    put_items(out, "internal_weight=", false, WEIGHT);
    put_items(out, "internal_count=", false, COUNT);
    if (sets) put_sets(out);
    put(out->file, "is_linear=0\nshrinkage=1\n\n");
}

// Names are separated by spaces, so LightGBM itself writes those within a name as "_".
static void put_name(output_file *file, const forest *model, int64_t column) {
    if (column) put(file, " ");
    const char *name = model->names ? model->names[column] : "";
    if (!*name) put(file, "Column_");
    if (!*name) put_number(file, 0, (double)column, NUMBER_WHOLE);
    for (; *name; name++) {
        const bool replaced = (unsigned char)*name <= ' ' || strchr(LIGHTGBM_BAD_SIGNS, *name);
        (void)output_file_write(file, replaced ? "_" : name, 1);
    }
}

// An objective that LightGBM lacks is written as the first one with the same link and outputs.
static const char *objective_to_write(objective_kind kind) {
    const objective_info *info = objective_info_of(kind);
    if (!info->lightgbm.name) info = objective_info_of(objective_with(info->link, info->outputs));
    return info->lightgbm.name ? info->lightgbm.name : "custom";
}

static void put_header(output_file *file, const forest *model) {
    put_line(file, "tree\nversion=v4\nnum_class=", (double)model->outputs);
    put_line(file, "num_tree_per_iteration=", (double)model->outputs);
    put_line(file, "label_index=0\nmax_feature_idx=", (double)model->columns - 1);
    put(file, "objective=");
    put(file, objective_to_write(model->objective));
    if (has_output_per_class(model->objective)) {
        put(file, " num_class:");
        put_number(file, 0, (double)model->outputs, NUMBER_WHOLE);
    }
    if (has_classes(model->objective) && link_of(model->objective) == LINK_SIGMOID)
        put(file, " sigmoid:1");
    put(file, "\nfeature_names=");
    for (int64_t c = 0; c < model->columns; c++) put_name(file, model, c);
    put(file, "\nfeature_infos=none");
    for (int64_t c = 1; c < model->columns; c++) put(file, " none");
    put(file, "\n");
}

// LightGBM's Python package uses these lists to encode a DataFrame's categories.
static stave_status put_dictionaries(output_file *file, const forest *model,
                                     const peer_dictionary *dictionaries) {
    if (!model->categories) return STAVE_OK;
    put(file, "\nparameters:\n[categorical_feature: ");
    for (int64_t c = 0, written = 0; c < model->columns; c++)
        if (model->categories[c].count) put_number(file, written++, (double)c, NUMBER_WHOLE);
    put(file, "]\n\nend of parameters\n\npandas_categorical:[");
    for (int64_t c = 0, written = 0; c < model->columns; c++) {
        if (!model->categories[c].count) continue;
        if (written++) put(file, ",");
        TRY(put_dictionary(file, &dictionaries[c]));
    }
    put(file, "]\n");
    return STAVE_OK;
}

static stave_status put_model(output_file *file, const forest *model,
                              const peer_dictionary *dictionaries) {
    const int64_t nodes = model->tree_start[model->trees];
    writer out = {.file = file, .model = model, .dictionaries = dictionaries};
    TRY(ALLOCATE(out.numbers, 2 * nodes));
    out.sets = out.numbers + nodes;
    put_header(file, model);
    for (; out.tree < model->trees; out.tree++) {
        out.nodes = model->nodes + model->tree_start[out.tree];
        out.count = model->tree_start[out.tree + 1] - model->tree_start[out.tree];
        put_tree(&out);
    }
    free(out.numbers);
    put(file, "\nend of trees\n");
    return put_dictionaries(file, model, dictionaries);
}

stave_status forest_save_lightgbm(const forest *model, const char *path) {
    if (model->separate.names)
        return FAIL(STAVE_ERROR_INPUT,
                    "the model has several %s, which LightGBM's format cannot hold; convert it "
                    "for XGBoost instead",
                    forest_has_targets(model) ? "targets" : "quantiles");
    return peer_save(model, path, put_model);
}
