// Reading a model that XGBoost saved as JSON or UBJSON.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/link.h"
#include "model/peers/draft.h"

// Whether a list of words, separated by spaces, has exactly this one.
static bool is_listed(const char *word, const char *list) {
    while (list && *list) {
        const size_t length = strcspn(list, " ");
        if (!strncmp(list, word, length) && !word[length]) return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

// The objective that one of XGBoost's loads as, or -1.
static objective_kind find_objective(const char *name) {
    for (objective_kind kind = 0; kind < objective_count; kind++)
        if (is_listed(name, objective_info_of(kind)->xgboost.imports)) return kind;
    // These predict the margin itself, so their models can be used without their loss.
    if (!is_listed(name, "reg:squaredlogerror binary:logitraw")) return -1;
    return objective_with(LINK_IDENTITY, OUTPUTS_ANY);
}

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// Parameters are text: a number, or a list in brackets. Returns NaN at the end.
static double next_number(const char **text) {
    double value = NAN;
    *text += strspn(*text, "[(, ");
    const char *end = number_parse(*text, *text + strcspn(*text, ",])"), &value);
    if (end) *text = end;
    return end ? value : NAN;
}

static int64_t whole(double value) {
    return value >= -1 && value <= UINT32_MAX ? (int64_t)value : INT64_MIN;
}

static int64_t whole_at(const json_t *object, const char *key) {
    const char *text = text_at(object, key);
    return whole(next_number(&text));
}

// NaN if it is absent. Old releases wrote some flags as true and false.
static double item_of(const json_t *object, const char *key, int64_t index) {
    const json_t *item = json_array_get(json_object_get(object, key), index);
    return json_is_boolean(item)  ? json_is_true(item)
           : json_is_number(item) ? json_number_value(item)
                                  : NAN;
}

static int64_t length_of(const json_t *object, const char *key) {
    return (int64_t)json_array_size(json_object_get(object, key));
}

static bool written_since(const json_t *root, int major, int minor) {
    const double first = item_of(root, "version", 0);
    return first > major || (first == major && item_of(root, "version", 1) >= minor);
}

// ---- The learner ----

// Labels that are all alike give a base score of 0 or 1. XGBoost 3.2 and later keeps a probability
// this far from those. Under a logarithm, it takes 0 for a margin of minus infinity.
#define LEAST_PROBABILITY 1e-6F

static double margin_of_score(link_kind link, double score, bool clamps) {
    if (link == LINK_EXP) return score > 0 ? exact_log(score) : score == 0 ? -FLT_MAX : NAN;
    if (link != LINK_SIGMOID) return score;
    if (!(score >= 0 && score <= 1)) return NAN;
    const bool extreme = score < LEAST_PROBABILITY || score > 1 - LEAST_PROBABILITY;
    if (!extreme || (!clamps && score > 0 && score < 1)) return exact_log(score / (1 - score));
    const float kept = score < 0.5 ? LEAST_PROBABILITY : 1 - LEAST_PROBABILITY;
    return -exact_log(1 / kept - 1); // in float32, whose rounding shows so near to 1
}

static stave_status read_base_score(const char *text, bool clamps, forest *model) {
    double score = NAN;
    for (int64_t k = 0; k < model->outputs; k++) {
        const double next = next_number(&text);
        if (!isnan(next)) score = saturate(next);
        model->base_margin[k] = margin_of_score(link_of(model->objective), score, clamps);
        if (isnan(model->base_margin[k])) return INVALID("its base_score is not valid");
    }
    return STAVE_OK;
}

static stave_status open_model(draft *work, const json_t *root) {
    const json_t *learner = json_object_get(root, "learner");
    const json_t *shape = json_object_get(learner, "learner_model_param");
    const json_t *goal = json_object_get(learner, "objective");
    const char *name = text_at(goal, "name");
    const objective_kind named = find_objective(name);
    if (named < 0) return UNSUPPORTED("XGBoost's objective %s", quote_text(name).text);
    const xgboost_objective *known = &objective_info_of(named)->xgboost;
    const int64_t outputs =
        max_i64(1, max_i64(whole_at(shape, "num_class"), whole_at(shape, "num_target")));
    objective_kind kind = named;
    if (outputs > 1 && !has_output_per_class(kind)) {
        if (link_of(kind) == LINK_EXP) return UNSUPPORTED("several targets with %s", name);
        kind = objective_with(link_of(kind),
                              link_of(kind) == LINK_SIGMOID ? OUTPUTS_PER_CLASS : OUTPUTS_ANY);
    }
    TRY(draft_open(work, RULES_XGBOOST, kind, outputs, whole_at(shape, "num_feature")));
    forest *model = work->model;
    model->sorts_values = known->sorts_outputs && outputs > 1 && written_since(root, 3, 4);
    if (known->group && kind == named) {
        const char *text = text_at(json_object_get(goal, known->group), known->parameter);
        if (*text) model->parameter = next_number(&text);
    }
    const json_t *names = json_object_get(learner, "feature_names");
    if (json_array_size(names)) TRY(ALLOCATE(model->names, model->columns));
    for (int64_t c = 0; model->names && c < model->columns; c++) {
        const char *feature = json_string_value(json_array_get(names, c));
        if (!feature) return INVALID("it has too few feature_names");
        TRY(host_copy_text(&model->names[c], feature));
    }
    return read_base_score(text_at(shape, "base_score"), written_since(root, 3, 2), model);
}

// Words are bytes end to end. Before 3.4, XGBoost counts characters for their offsets, and so
// spoils those that are not ASCII.
static stave_status read_words(const json_t *encoding, bool ascii_only, char *bytes,
                               json_t *words) {
    const int64_t size = length_of(encoding, "values");
    for (int64_t i = 0; i < size; i++) {
        const double byte = item_of(encoding, "values", i);
        if (!(fabs(byte) <= UINT8_MAX) || byte == 0) return INVALID("its categories are damaged");
        if (ascii_only && (byte < 0 || byte > INT8_MAX))
            return UNSUPPORTED("categories that are not ASCII from XGBoost before 3.4, which saves "
                               "them cut short");
        bytes[i] = (char)(int)byte;
    }
    for (int64_t i = 1; i < length_of(encoding, "offsets"); i++) {
        const int64_t begin = whole(item_of(encoding, "offsets", i - 1));
        const int64_t end = whole(item_of(encoding, "offsets", i));
        if (begin < 0 || end < begin || end > size ||
            json_array_append_new(words, json_stringn(bytes + begin, end - begin)))
            return INVALID("its categories are damaged");
    }
    return STAVE_OK;
}

// UBJSON lacks unsigned types above a byte, so XGBoost writes those as signed, and notes the type.
static void restore_unsigned(const json_t *encoding) {
    enum { UINT16_ARRAY = 12, UINT32_ARRAY = 14, UINT64_ARRAY = 16 };
    const double type = json_number_value(json_object_get(encoding, "type"));
    const double span = type == UINT16_ARRAY   ? 0x1p16
                        : type == UINT32_ARRAY ? 0x1p32
                        : type == UINT64_ARRAY ? 0x1p64
                                               : 0;
    for (int64_t i = 0; i < length_of(encoding, "values"); i++) {
        json_t *value = json_array_get(json_object_get(encoding, "values"), i);
        if (json_real_value(value) < 0) (void)json_real_set(value, json_real_value(value) + span);
    }
}

static stave_status read_dictionary(draft *work, int64_t column, const json_t *encoding,
                                    bool ascii_only) {
    if (!length_of(encoding, "values")) return STAVE_OK;
    if (!json_object_get(encoding, "offsets")) {
        restore_unsigned(encoding);
        return draft_add_dictionary(work, column, json_incref(json_object_get(encoding, "values")));
    }
    json_t *words = json_array();
    TRY(draft_add_dictionary(work, column, words));
    char *bytes;
    TRY(ALLOCATE(bytes, length_of(encoding, "values")));
    const stave_status status = read_words(encoding, ascii_only, bytes, words);
    free(bytes);
    return status;
}

// ---- Trees ----

static stave_status read_node(const draft *work, const json_t *tree, int64_t i, double weight,
                              draft_node *to) {
    const double condition = item_of(tree, "split_conditions", i);
    to->children[0] = whole(item_of(tree, "left_children", i));
    to->children[1] = whole(item_of(tree, "right_children", i));
    const double cover = saturate(item_of(tree, "sum_hessian", i));
    if (to->children[0] == -1) {
        to->node = (forest_node){.column = -1,
                                 .value = saturate(condition * weight),
                                 .number = (int32_t)i,
                                 .cover = cover};
        return STAVE_OK;
    }
    const int64_t column = whole(item_of(tree, "split_indices", i));
    if (column < 0 || column >= work->model->columns || isnan(condition))
        return INVALID("node %lld is damaged", (long long)i);
    // XGBoost goes left below its threshold, and Stave up to its own.
    to->node = (forest_node){
        .column = (int32_t)column,
        .threshold = nextafter(condition > FLT_MAX ? DBL_MAX : saturate(condition), -INFINITY),
        .gain = item_of(tree, "loss_changes", i),
        .cover = cover,
        .missing_left = item_of(tree, "default_left", i) == 1};
    to->by_set = item_of(tree, "split_type", i) == 1;
    if (to->by_set) to->node.threshold = 0;
    return STAVE_OK;
}

static stave_status read_sets(draft *work, const json_t *tree, draft_node *nodes, int64_t count) {
    for (int64_t i = 0, next = 0; i < length_of(tree, "categories_nodes"); i++) {
        const int64_t node = whole(item_of(tree, "categories_nodes", i));
        const int64_t first = whole(item_of(tree, "categories_segments", i));
        const int64_t size = whole(item_of(tree, "categories_sizes", i));
        if (node < 0 || node >= count || nodes[node].codes || first < next || size < 0)
            return INVALID("its sets of categories are damaged");
        for (next = first; next < first + size; next++)
            TRY(draft_add_code(work, &nodes[node], whole(item_of(tree, "categories", next))));
    }
    return STAVE_OK;
}

static stave_status read_tree(draft *work, const json_t *tree, double weight) {
    if (whole_at(json_object_get(tree, "tree_param"), "size_leaf_vector") > 1)
        return UNSUPPORTED("leaves with several values (multi_output_tree)");
    const int64_t count = length_of(tree, "left_children");
    draft_node *nodes;
    TRY(draft_add_tree(work, count, &nodes));
    for (int64_t i = 0; i < count; i++) TRY(read_node(work, tree, i, weight, &nodes[i]));
    return read_sets(work, tree, nodes, count);
}

// Early stopping leaves the later trees in the file, and notes the best iteration.
static void read_best_rounds(draft *work, const json_t *learner, const json_t *model) {
    const int64_t best = whole_at(json_object_get(learner, "attributes"), "best_iteration");
    const int64_t parallel =
        whole_at(json_object_get(model, "gbtree_model_param"), "num_parallel_tree");
    if (best < 0 || best >= work->trees) return;
    const int64_t rounds = (best + 1) * max_i64(parallel, 1);
    if (rounds < work->trees / work->model->outputs) work->model->best_rounds = rounds;
}

static stave_status read_learner(draft *work, const json_t *root) {
    const json_t *learner = json_object_get(root, "learner");
    const json_t *booster = json_object_get(learner, "gradient_booster");
    const char *name = text_at(booster, "name");
    const bool dart = strcmp(name, "dart") == 0;
    if (!dart && strcmp(name, "gbtree") != 0)
        return UNSUPPORTED("XGBoost's booster %s", quote_text(name).text);
    const json_t *model =
        json_object_get(dart ? json_object_get(booster, "gbtree") : booster, "model");
    if (!json_is_array(json_object_get(model, "trees")))
        return INVALID("it has no trees; give what save_model() wrote, and not a configuration");
    TRY(open_model(work, root));
    const json_t *encodings = json_object_get(json_object_get(model, "cats"), "enc");
    for (size_t c = 0; c < json_array_size(encodings); c++)
        TRY(read_dictionary(work, (int64_t)c, json_array_get(encodings, c),
                            !written_since(root, 3, 4)));
    const json_t *weights = length_of(booster, "weight_drop") ? booster : model;
    for (int64_t t = 0; t < length_of(model, "trees"); t++) {
        if (whole(item_of(model, "tree_info", t)) != t % work->model->outputs)
            return UNSUPPORTED("num_parallel_tree above 1 with several outputs");
        const double weight =
            length_of(weights, "weight_drop") ? item_of(weights, "weight_drop", t) : 1;
        const stave_status status =
            read_tree(work, json_array_get(json_object_get(model, "trees"), t), weight);
        if (status) return FAIL(status, "tree %lld: %s", (long long)t, status_message());
    }
    read_best_rounds(work, learner, model);
    return STAVE_OK;
}

stave_status format_read_xgboost(const json_t *root, forest **model) {
    draft work = {0};
    return draft_finish(&work, read_learner(&work, root), model);
}
