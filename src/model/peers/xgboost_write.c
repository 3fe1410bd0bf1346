// Writes a model in XGBoost's JSON format.
//
// Nodes keep their numbers, except where swaps_children() says that two children must be swapped.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/link.h"
#include "model/peers/export.h"

typedef struct {
    output_file *file;
    const forest *model;
    const peer_dictionary *dictionaries;
    int64_t tree, count;
    const forest_node *nodes;
    int32_t *parents, *sources; // for each exported node: its parent, and its node in Stave's tree
} writer;

// Such a split separates missing values from all others. XGBoost goes left below the threshold, and
// no threshold is above infinity. So it gets the lowest threshold, which sends all numbers right.
static bool sends_all_left(const forest *model, const forest_node *node) {
    return node->column >= 0 && !forest_splits_by_set(model, node) && node->threshold == FLT_MAX;
}

// XGBoost sends unknown categories left, but Stave sends them where missing values go.
static bool swaps_children(const forest *model, const forest_node *node) {
    return forest_splits_by_set(model, node) ? !node->missing_left : sends_all_left(model, node);
}

// XGBoost reads "1" as an integer, and refuses that in an array of floats, so this writes "1.0".
static void put_float(output_file *file, int64_t index, double value) {
    char text[NUMBER_BYTES];
    format_number(saturate(value), NUMBER_FLOAT, text);
    if (index) put(file, ",");
    if (value == -INFINITY)
        memcpy(text, "-1e39", sizeof "-1e39"); // JSON has no infinity; a float32 reads this as one
    put(file, text);
    if (!strpbrk(text, ".e")) put(file, ".0");
}

static void put_parameter(output_file *file, const char *before, double value) {
    put(file, before);
    put(file, "\"");
    put_number(file, 0, value, value == floor(value) ? NUMBER_WHOLE : NUMBER_DOUBLE);
    put(file, "\"");
}

// The floats come first.
typedef enum {
    WEIGHT,
    GAIN,
    CONDITION,
    COVER,
    DEFAULT,
    LEFT,
    RIGHT,
    PARENT,
    COLUMN,
    TYPE,
    ITEMS
} item_kind;

static double item_of(const writer *out, int64_t i, item_kind kind) {
    const forest_node *node = &out->nodes[out->sources[i]];
    const bool leaf = node->column < 0, by_set = forest_splits_by_set(out->model, node);
    const double value = leaf ? peer_leaf(out->model, out->tree, node) : 0;
    switch (kind) {
    case WEIGHT:
        return value;
    case GAIN:
        return node->gain;
    case CONDITION:
        if (sends_all_left(out->model, node)) return -INFINITY;
        return leaf || by_set ? value : nextafterf((float)node->threshold, INFINITY);
    case COVER:
        return node->cover;
    case DEFAULT:
        return node->missing_left != swaps_children(out->model, node);
    case LEFT:
    case RIGHT:
        return leaf ? -1 : node->left + (kind == RIGHT);
    case PARENT:
        return i ? out->parents[i] : INT32_MAX;
    case COLUMN:
        return leaf ? 0 : node->column;
    default:
        return by_set;
    }
}

static void put_sets(const writer *out) {
    static const char *const keys[] = {"\"categories\":[", "\"categories_nodes\":[",
                                       "\"categories_segments\":[", "\"categories_sizes\":["};
    for (int list = 0; list < 4; list++) {
        put(out->file, keys[list]);
        for (int64_t i = 0, sets = 0, codes = 0; i < out->count; i++) {
            const forest_node *node = &out->nodes[out->sources[i]];
            if (!forest_splits_by_set(out->model, node)) continue;
            const peer_dictionary *dictionary = &out->dictionaries[node->column];
            const int64_t first = codes;
            for (int64_t k = 0; k < dictionary->known_count; k++) {
                if (!peer_set_has(out->model, node, dictionary->known[k])) continue;
                if (!list) put_number(out->file, codes, dictionary->known[k].code, NUMBER_WHOLE);
                codes++;
            }
            const int64_t items[] = {0, i, first, codes - first};
            if (list) put_number(out->file, sets++, (double)items[list], NUMBER_WHOLE);
        }
        put(out->file, "],");
    }
}

static void put_tree(const writer *out) {
    static const char *const keys[ITEMS] = {
        "base_weights",  "loss_changes",   "split_conditions", "sum_hessian",   "default_left",
        "left_children", "right_children", "parents",          "split_indices", "split_type"};
    output_file *file = out->file;
    out->sources[0] = 0;
    for (int32_t i = 0; i < out->count; i++) {
        const forest_node *node = &out->nodes[i];
        const bool swaps = swaps_children(out->model, node);
        for (int side = 0; node->column >= 0 && side < 2; side++) {
            out->sources[node->left + side] = node->left + (side != swaps);
            out->parents[node->left + side] = out->sources[i]; // a swap is its own reverse
        }
    }
    put(file, out->tree ? ",\n{" : "\n{");
    for (item_kind kind = 0; kind < ITEMS; kind++) {
        put(file, "\"");
        put(file, keys[kind]);
        put(file, "\":[");
        for (int64_t i = 0; i < out->count; i++)
            if (kind <= COVER)
                put_float(file, i, item_of(out, i, kind));
            else
                put_number(file, i, item_of(out, i, kind), NUMBER_WHOLE);
        put(file, "],");
    }
    put_sets(out);
    put(file, "\"id\":");
    put_number(file, 0, (double)out->tree, NUMBER_WHOLE);
    put_parameter(file, ",\"tree_param\":{\"num_deleted\":\"0\",\"num_feature\":",
                  (double)out->model->columns);
    put_parameter(file, ",\"num_nodes\":", (double)out->count);
    put(file, ",\"size_leaf_vector\":\"1\"}}");
}

// An objective that XGBoost lacks is written as one with the same link.
static void put_objective(output_file *file, const forest *model) {
    static const char *const same_link[] = {[LINK_IDENTITY] = "reg:squarederror",
                                            [LINK_SIGMOID] = "binary:logistic",
                                            [LINK_EXP] = "reg:gamma",
                                            [LINK_SOFTMAX] = "multi:softprob"};
    const objective_info *info = objective_info_of(model->objective);
    const xgboost_objective *peer = &info->xgboost;
    put(file, "\"objective\":{\"name\":\"");
    if (forest_has_quantiles(model)) {
        put(file, "reg:quantileerror\",\"quantile_loss_param\":{\"quantile_alpha\":\"");
        put_quantiles(file, model);
        put(file, "\"}}");
        return;
    }
    put(file, peer->exports ? peer->exports : same_link[info->link]);
    put(file, "\",");
    if (peer->settings) {
        put(file, peer->settings);
    } else {
        const bool own = peer->exports && peer->parameter, classes = info->link == LINK_SOFTMAX;
        put(file, "\"");
        put(file, own ? peer->group : classes ? "softmax_multiclass_param" : "reg_loss_param");
        put(file, "\":{\"");
        put(file, own ? peer->parameter : classes ? "num_class" : "scale_pos_weight");
        put_parameter(file, "\":", own ? model->parameter : classes ? (double)model->outputs : 1);
        if (is_aft(model->objective)) {
            put(file, ",\"aft_loss_distribution\":\"");
            put(file, forest_distribution_name(model));
            put(file, "\"");
        }
        put(file, "}");
    }
    put(file, "}");
}

static stave_status put_features(output_file *file, const forest *model) {
    int64_t bad_name;
    TRY(xgboost_find_bad_name(model, &bad_name));
    put(file, "\"attributes\":{},\"feature_names\":");
    TRY(put_texts(file, model->names, model->names && bad_name < 0 ? model->columns : 0));
    put(file, ",\"feature_types\":[");
    for (int64_t c = 0; model->categories && c < model->columns; c++) {
        if (c) put(file, ",");
        put(file, model->categories[c].count ? "\"c\"" : "\"float\"");
    }
    put(file, "],");
    return STAVE_OK;
}

static stave_status put_booster(output_file *file, const forest *model,
                                const peer_dictionary *dictionaries) {
    writer out = {.file = file, .model = model, .dictionaries = dictionaries};
    put(file, "\"gradient_booster\":{\"model\":{");
    if (model->categories) TRY(xgboost_put_categories(file, dictionaries, model->columns));
    TRY(ALLOCATE(out.parents, 2 * model->tree_start[model->trees]));
    out.sources = out.parents + model->tree_start[model->trees];
    put(file, "\"gbtree_model_param\":{");
    put_parameter(file, "\"num_parallel_tree\":\"1\",\"num_trees\":", (double)model->trees);
    put(file, "},\"iteration_indptr\":[");
    for (int64_t t = 0; t <= model->trees; t += model->outputs)
        put_number(file, t, (double)t, NUMBER_WHOLE);
    put(file, "],\"tree_info\":[");
    for (int64_t t = 0; t < model->trees; t++)
        put_number(file, t, (double)(t % model->outputs), NUMBER_WHOLE);
    put(file, "],\"trees\":[");
    for (; out.tree < model->trees; out.tree++) {
        out.nodes = model->nodes + model->tree_start[out.tree];
        out.count = model->tree_start[out.tree + 1] - model->tree_start[out.tree];
        put_tree(&out);
    }
    free(out.parents);
    put(file, "]},\"name\":\"gbtree\"},\n");
    return STAVE_OK;
}

static stave_status put_model(output_file *file, const forest *model,
                              const peer_dictionary *dictionaries) {
    const link_kind link = link_of(model->objective);
    const double outputs = (double)model->outputs;
    put(file, "{\"learner\":{");
    TRY(put_features(file, model));
    TRY(put_booster(file, model, dictionaries));
    put_parameter(file, "\"learner_model_param\":{\"base_score\":", link_value(link, 0));
    put_parameter(
        file, ",\"boost_from_average\":\"0\",\"num_class\":", link == LINK_SOFTMAX ? outputs : 0);
    put_parameter(file, ",\"num_feature\":", (double)model->columns);
    put_parameter(file, ",\"num_target\":", link == LINK_SOFTMAX ? 1 : outputs);
    put(file, "},");
    put_objective(file, model);
    // The version tells a reader whether a row's quantiles are sorted.
    put(file, model->sorts_values ? "},\"version\":[3,4,0]}\n" : "},\"version\":[2,1,0]}\n");
    return STAVE_OK;
}

stave_status forest_save_xgboost(const forest *model, const char *path) {
    return peer_save(model, path, put_model);
}
