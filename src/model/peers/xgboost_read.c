// Reads a model that XGBoost saved as JSON or UBJSON.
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

// XGBoost writes ten numbers for each node, each at least a digit and a comma.
enum { LEAST_NODE_BYTES = 20 };

// It is valid until the next string is read, or the next key is looked up.
static const char *text_at(const doc_object *object, const char *key) {
    return doc_text(doc_get(object, key));
}

static doc_object object_at(const doc_object *object, const char *key) {
    return doc_members(doc_get(object, key));
}

static doc_cursor items_at(const doc_object *object, const char *key) {
    return doc_items(doc_get(object, key));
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

static int64_t whole_at(const doc_object *object, const char *key) {
    const char *text = text_at(object, key);
    return whole(next_number(&text));
}

// NaN at the end of the array. Old releases wrote some flags as true and false.
static double next_item(doc_cursor *items) {
    const doc_value item = doc_next(items);
    return doc_is_boolean(item) ? item.type == 'T' : doc_number(item);
}

static int64_t length_of(const doc_object *object, const char *key) {
    return doc_length(doc_get(object, key));
}

static bool written_since(const doc_object *root, int major, int minor) {
    doc_cursor version = items_at(root, "version");
    const double first = next_item(&version);
    return first > major || (first == major && next_item(&version) >= minor);
}

// ---- The learner ----

// If all labels are equal, the base score is 0 or 1. XGBoost 3.2 and later clamps a probability to
// at least this far from those. With a log link, it turns a base score of 0 into a margin of minus
// infinity.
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

static stave_status read_names(doc_value list, forest *model) {
    if (!doc_length(list)) return STAVE_OK;
    packed_texts names;
    TRY(host_pack_begin(&names, model->columns, list.end - list.begin));
    model->names = names.texts;
    doc_cursor items = doc_items(list);
    for (int64_t c = 0; c < model->columns; c++) {
        const doc_value item = doc_next(&items);
        if (!doc_is_string(item)) return INVALID("it has too few feature_names");
        const char *name = doc_text(item);
        memcpy(host_pack_add(&names, (int64_t)strlen(name)), name, strlen(name) + 1);
    }
    return STAVE_OK;
}

static stave_status open_model(draft *imported, const doc_object *root, const doc_object *learner) {
    const doc_object shape = object_at(learner, "learner_model_param");
    const doc_object objective = object_at(learner, "objective");
    const char *name = text_at(&objective, "name");
    const objective_kind named = find_objective(name);
    if (named < 0) return UNSUPPORTED("XGBoost's objective %s", quote_text(name).text);
    const xgboost_objective *known = &objective_info_of(named)->xgboost;
    const int64_t outputs =
        max_i64(1, max_i64(whole_at(&shape, "num_class"), whole_at(&shape, "num_target")));
    objective_kind kind = named;
    const bool several = outputs > 1 && !has_output_per_class(kind);
    if (several && link_of(kind) != LINK_EXP)
        kind = objective_with(link_of(kind),
                              link_of(kind) == LINK_SIGMOID ? OUTPUTS_PER_CLASS : OUTPUTS_ANY);
    TRY(draft_open(imported, RULES_XGBOOST, kind, outputs, whole_at(&shape, "num_feature")));
    forest *model = imported->model;
    if (several && link_of(kind) == LINK_EXP) TRY(forest_set_targets(model, NULL));
    model->sorts_values = known->sorts_outputs && outputs > 1 && written_since(root, 3, 4);
    if (known->group && kind == named) {
        const doc_object group = object_at(&objective, known->group);
        const char *text = text_at(&group, known->parameter);
        if (*text) model->parameter = next_number(&text);
        if (is_aft(kind) &&
            !forest_set_distribution(model, text_at(&group, "aft_loss_distribution")))
            return INVALID("its aft_loss_distribution is not valid");
    }
    TRY(read_names(doc_get(learner, "feature_names"), model));
    const bool clamps = written_since(root, 3, 2);
    return read_base_score(text_at(&shape, "base_score"), clamps, model);
}

// ---- Categories ----

// A column's words are stored as their bytes, end to end, and the offset of each word. Before 3.4,
// XGBoost counts the offsets in characters, which damages words that are not ASCII.
static stave_status read_bytes(doc_cursor values, int64_t size, bool ascii_only, char *bytes) {
    for (int64_t i = 0; i < size; i++) {
        const double byte = next_item(&values);
        if (!(fabs(byte) <= UINT8_MAX) || fabs(byte) < 1)
            return INVALID("its categories are damaged");
        if (ascii_only && (byte < 0 || byte > INT8_MAX))
            return UNSUPPORTED("categories that are not ASCII from XGBoost before 3.4, which saves "
                               "them cut short");
        bytes[i] = (char)(int)byte;
    }
    return STAVE_OK;
}

static stave_status split_words(draft *imported, int64_t column, doc_value offsets,
                                const char *bytes, int64_t size) {
    const int64_t count = max_i64(doc_length(offsets) - 1, 0);
    packed_texts words;
    TRY(draft_begin_words(imported, column, count, size, &words));
    doc_cursor items = doc_items(offsets);
    for (int64_t i = 0, begin = whole(next_item(&items)); i < count; i++) {
        const int64_t end = whole(next_item(&items));
        if (begin < 0 || end < begin || end > size || !is_utf8(bytes + begin, end - begin))
            return INVALID("its categories are damaged");
        draft_add_word(&words, bytes + begin, end - begin);
        begin = end;
    }
    return STAVE_OK;
}

// UBJSON has no unsigned types larger than a byte, so XGBoost writes such numbers as signed ones,
// and records their true type. This returns what to add to a negative one.
static double unsigned_range(const doc_object *encoding) {
    enum { UINT16_ARRAY = 12, UINT32_ARRAY = 14, UINT64_ARRAY = 16 };
    const double type = doc_number(doc_get(encoding, "type"));
    return type == UINT16_ARRAY   ? 0x1p16
           : type == UINT32_ARRAY ? 0x1p32
           : type == UINT64_ARRAY ? 0x1p64
                                  : 0;
}

static stave_status read_dictionary(draft *imported, int64_t column, const doc_object *encoding,
                                    bool ascii_only) {
    const doc_value values = doc_get(encoding, "values"), offsets = doc_get(encoding, "offsets");
    const int64_t size = doc_length(values);
    if (!size) return STAVE_OK;
    if (!offsets.type)
        return draft_add_dictionary(imported, column, values, unsigned_range(encoding));
    char *bytes;
    TRY(ALLOCATE(bytes, size));
    stave_status status = read_bytes(doc_items(values), size, ascii_only, bytes);
    if (!status) status = split_words(imported, column, offsets, bytes, size);
    free(bytes);
    return status;
}

static stave_status read_dictionaries(draft *imported, const doc_object *model, bool ascii_only) {
    const doc_object cats = object_at(model, "cats");
    doc_cursor encodings = items_at(&cats, "enc");
    doc_value item;
    for (int64_t c = 0; c < imported->model->columns && (item = doc_next(&encodings)).type; c++) {
        const doc_object encoding = doc_members(item);
        TRY(read_dictionary(imported, c, &encoding, ascii_only));
    }
    return STAVE_OK;
}

// ---- Trees ----

// A tree has an array for each of these, with an item for each node.
enum { CONDITION, LEFT, RIGHT, COVER, COLUMN, GAIN, DEFAULT_LEFT, SPLIT_TYPE, NODE_ARRAYS };
static const char *const node_arrays[NODE_ARRAYS] = {
    "split_conditions", "left_children", "right_children", "sum_hessian",
    "split_indices",    "loss_changes",  "default_left",   "split_type"};

static stave_status read_node(draft *imported, const double *fields, int64_t i, double weight,
                              forest_node *to) {
    const double condition = fields[CONDITION], cover = saturate(fields[COVER]);
    if (whole(fields[LEFT]) == -1) {
        *to = (forest_node){.column = -1,
                            .value = saturate(condition * weight),
                            .number = (int32_t)i,
                            .cover = cover};
        return STAVE_OK;
    }
    draft_set_children(imported, i, whole(fields[LEFT]), whole(fields[RIGHT]));
    const int64_t column = whole(fields[COLUMN]);
    if (column < 0 || column >= imported->model->columns || isnan(condition))
        return INVALID("node %lld is damaged", (long long)i);
    // XGBoost sends a value left if it is below the threshold, and Stave if it is not above it.
    *to = (forest_node){
        .column = (int32_t)column,
        .threshold = nextafter(condition > FLT_MAX ? DBL_MAX : saturate(condition), -INFINITY),
        .gain = fields[GAIN],
        .cover = cover,
        .missing_left = fields[DEFAULT_LEFT] == 1};
    return fields[SPLIT_TYPE] == 1 ? draft_add_set(imported, to, false) : STAVE_OK;
}

static stave_status read_sets(draft *imported, const doc_object *tree, forest_node *nodes,
                              int64_t count) {
    doc_cursor owners = items_at(tree, "categories_nodes"), codes = items_at(tree, "categories");
    doc_cursor starts = items_at(tree, "categories_segments");
    doc_cursor sizes = items_at(tree, "categories_sizes");
    for (int64_t left = length_of(tree, "categories_nodes"), next = 0; left; left--) {
        const int64_t node = whole(next_item(&owners)), first = whole(next_item(&starts));
        const int64_t size = whole(next_item(&sizes));
        if (node < 0 || node >= count || first < next || size < 0 ||
            (nodes[node].set && imported->sets[nodes[node].set - 1].codes))
            return INVALID("its sets of categories are damaged");
        while (next < first && doc_next(&codes).type) next++;
        for (next = first; next < first + size; next++)
            TRY(draft_add_code(imported, &nodes[node], whole(next_item(&codes))));
    }
    return STAVE_OK;
}

static stave_status read_tree(draft *imported, const doc_object *tree, double weight) {
    const doc_object parameters = object_at(tree, "tree_param");
    if (whole_at(&parameters, "size_leaf_vector") > 1)
        return UNSUPPORTED("leaves with several values (multi_output_tree)");
    const int64_t count = length_of(tree, node_arrays[LEFT]);
    forest_node *nodes;
    TRY(draft_add_tree(imported, count, &nodes));
    doc_cursor arrays[NODE_ARRAYS];
    for (int a = 0; a < NODE_ARRAYS; a++) arrays[a] = items_at(tree, node_arrays[a]);
    for (int64_t i = 0; i < count; i++) {
        double fields[NODE_ARRAYS];
        for (int a = 0; a < NODE_ARRAYS; a++) fields[a] = next_item(&arrays[a]);
        TRY(read_node(imported, fields, i, weight, &nodes[i]));
    }
    TRY(read_sets(imported, tree, nodes, count));
    return draft_end_tree(imported);
}

// `weights` is DART's array of a weight for each tree, or is absent.
static stave_status read_trees(draft *imported, const doc_object *model, doc_value weights) {
    const doc_value list = doc_get(model, "trees");
    TRY(forest_reserve_nodes(imported->model, (list.end - list.begin) / LEAST_NODE_BYTES));
    const bool weighted = doc_length(weights) > 0;
    doc_cursor trees = doc_items(list), outputs = items_at(model, "tree_info");
    doc_cursor tree_weights = doc_items(weights);
    doc_value item;
    for (int64_t t = 0; (item = doc_next(&trees)).type; t++) {
        if (whole(next_item(&outputs)) != t % imported->model->outputs)
            return UNSUPPORTED("num_parallel_tree above 1 with several outputs");
        const doc_object tree = doc_members(item);
        const stave_status status =
            read_tree(imported, &tree, weighted ? next_item(&tree_weights) : 1);
        if (status) return FAIL(status, "tree %lld: %s", (long long)t, status_message());
    }
    return STAVE_OK;
}

// XGBoost's early stopping leaves the later trees in the file, and records the best iteration.
static void read_best_rounds(forest *result, const doc_object *learner, const doc_object *model) {
    const doc_object attributes = object_at(learner, "attributes");
    const doc_object parameters = object_at(model, "gbtree_model_param");
    const int64_t best = whole_at(&attributes, "best_iteration");
    if (best < 0 || best >= result->trees) return;
    const int64_t rounds = (best + 1) * max_i64(whole_at(&parameters, "num_parallel_tree"), 1);
    if (rounds < result->trees / result->outputs) result->best_rounds = rounds;
}

static stave_status read_learner(draft *imported, const doc_object *root) {
    const doc_object learner = object_at(root, "learner");
    const doc_object booster = object_at(&learner, "gradient_booster");
    const char *name = text_at(&booster, "name");
    const bool dart = strcmp(name, "dart") == 0;
    if (!dart && strcmp(name, "gbtree") != 0)
        return UNSUPPORTED("XGBoost's booster %s", quote_text(name).text);
    const doc_object gbtree = dart ? object_at(&booster, "gbtree") : booster;
    const doc_object model = object_at(&gbtree, "model");
    if (!doc_is_array(doc_get(&model, "trees")))
        return INVALID("it has no trees; give what save_model() wrote, and not a configuration");
    TRY(open_model(imported, root, &learner));
    TRY(read_dictionaries(imported, &model, !written_since(root, 3, 4)));
    const doc_object *has_weights = length_of(&booster, "weight_drop") ? &booster : &model;
    TRY(read_trees(imported, &model, doc_get(has_weights, "weight_drop")));
    read_best_rounds(imported->model, &learner, &model);
    return STAVE_OK;
}

stave_status format_read_xgboost(const doc_object *root, forest **model) {
    draft imported = {0};
    return draft_finish(&imported, read_learner(&imported, root), model);
}
