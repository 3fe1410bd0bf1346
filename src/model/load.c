// Reads a model in Stave's format, and checks every value in it.
#include <sodium.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "data/table/table.h"
#include "model/format.h"
#include "model/part/part.h"

#define INVALID(...) FAIL(STAVE_ERROR_INPUT, __VA_ARGS__)

enum { MODEL_KEYS = 12, VERSION_2_KEYS = 3, OTHER_TREE_KEYS = 2 };

// A node takes at least a digit and a comma in each of seven arrays.
enum { LEAST_NODE_BYTES = 14 };

// ---- Values ----

static bool read_whole(doc_value item, int64_t least, int64_t most, int64_t *value) {
    const double number = doc_number(item);
    if (!(number >= (double)least && number <= (double)most)) return false;
    *value = (int64_t)number;
    return (double)*value == number;
}

// Several decimals round to one float. Only the one that Stave writes is accepted, since the
// checksum could not reveal a change to another.
static bool read_float(doc_value item, double *value) {
    const double number = doc_number(item);
    *value = (float)number;
    if (!isfinite(*value)) return false;
    char text[NUMBER_BYTES];
    const int length = format_number(*value, NUMBER_FLOAT, text);
    double written;
    return number_parse(text, text + length, &written) && written == number;
}

static bool read_number(doc_value item, number_kind kind, double *value) {
    if (kind == NUMBER_FLOAT) return read_float(item, value);
    *value = doc_number(item);
    if (kind == NUMBER_DOUBLE) return !isnan(*value);
    return *value >= -1 && *value <= INT32_MAX && *value == (int32_t)*value;
}

static stave_status bad_value(const char *key) {
    return INVALID("\"%s\" is absent or has been altered", key);
}

static stave_status find_array(const doc_object *object, const char *key, doc_cursor *array,
                               int64_t *count) {
    const doc_value value = doc_get(object, key);
    *array = doc_items(value);
    *count = doc_length(value);
    return doc_is_array(value) ? STAVE_OK : bad_value(key);
}

// A text is a string or, if it is not UTF-8, an array of its bytes.
static int64_t text_length(doc_value item) {
    return doc_is_string(item) ? (int64_t)strlen(doc_text(item)) : doc_length(item);
}

static bool read_text(doc_value item, packed_texts *pack) {
    const int64_t length = text_length(item);
    char *text = host_pack_add(pack, length);
    if (!doc_is_array(item)) {
        (void)snprintf(text, (size_t)length + 1, "%s", doc_text(item));
        return doc_is_string(item);
    }
    doc_cursor bytes = doc_items(item);
    for (int64_t i = 0, byte; i < length; i++) {
        if (!read_whole(doc_next(&bytes), 1, UINT8_MAX, &byte)) return false;
        text[i] = (char)byte;
    }
    return true;
}

static stave_status read_texts(doc_cursor array, int64_t count, const char *key, char ***texts) {
    if (!count) return STAVE_OK;
    doc_cursor measured = array;
    int64_t length = 0;
    for (int64_t i = 0; i < count; i++) length += text_length(doc_next(&measured));
    packed_texts pack;
    TRY(host_pack_begin(&pack, count, length));
    *texts = pack.texts;
    for (int64_t i = 0; i < count; i++)
        if (!read_text(doc_next(&array), &pack)) return bad_value(key);
    return STAVE_OK;
}

// ---- The model ----

static stave_status read_version(const doc_object *root, int64_t *version, bool *is_part) {
    const char *format = doc_text(doc_get(root, "format"));
    *is_part = strcmp(format, PART_FORMAT_NAME) == 0;
    const int highest = *is_part ? PART_FORMAT_VERSION : FORMAT_VERSION;
    if (!*is_part && strcmp(format, FORMAT_NAME) != 0)
        return INVALID("it is not a Stave model, nor XGBoost's: \"format\" is not \"" FORMAT_NAME
                       "\"");
    if (!read_whole(doc_get(root, "version"), 1, INT32_MAX, version)) return bad_value("version");
    if (*version > highest)
        return INVALID("it has format version %lld, and Stave " STAVE_VERSION
                       " reads up to version %d; use a newer Stave",
                       (long long)*version, highest);
    return STAVE_OK;
}

static stave_status create_model(const doc_object *root, forest **model) {
    if (!doc_is_string(doc_get(root, "objective"))) return bad_value("objective");
    const char *name = doc_text(doc_get(root, "objective"));
    objective_kind objective;
    if (!format_find_objective(name, &objective))
        return INVALID("Stave " STAVE_VERSION " does not know the objective \"%s\"", name);
    int64_t columns, outputs;
    if (!read_whole(doc_get(root, "columns"), 0, MAX_COLUMNS, &columns))
        return bad_value("columns");
    doc_cursor margins;
    TRY(find_array(root, "base_margin", &margins, &outputs));
    TRY(forest_create(objective, outputs, columns, model));
    for (int64_t k = 0; k < outputs; k++)
        if (!read_number(doc_next(&margins), NUMBER_DOUBLE, &(*model)->base_margin[k]))
            return bad_value("base_margin");
    return STAVE_OK;
}

static stave_status read_quantiles(doc_value list, forest *model) {
    double quantiles[MAX_LISTED_NUMBERS];
    doc_cursor items = doc_items(list);
    if (doc_length(list) != model->outputs || model->outputs < 2 ||
        model->outputs > MAX_LISTED_NUMBERS)
        return bad_value("quantile");
    for (int64_t k = 0; k < model->outputs; k++) {
        quantiles[k] = doc_number(doc_next(&items));
        if (!(quantiles[k] > (k ? quantiles[k - 1] : 0) && quantiles[k] < 1))
            return bad_value("quantile");
    }
    return forest_set_quantiles(model, quantiles);
}

static stave_status read_targets(const doc_object *root, forest *model) {
    doc_cursor array;
    int64_t count;
    TRY(find_array(root, "targets", &array, &count));
    if (count < 2 || count != model->outputs || model->separate.names) return bad_value("targets");
    return read_texts(array, count, "targets", &model->separate.names);
}

static stave_status read_parameters(const doc_object *root, forest *model) {
    const doc_value value = doc_get(root, "parameters");
    const doc_object object = doc_members(value);
    const char *name = loss_parameter_name(model->objective);
    const bool aft = is_aft(model->objective);
    if (value.type != '{' || object.count != (name != NULL) + aft) return bad_value("parameters");
    if (aft && !forest_set_distribution(model, doc_text(doc_get(&object, "aft-distribution"))))
        return bad_value("aft-distribution");
    if (name && !strcmp(name, "quantile") && doc_is_array(doc_get(&object, name)))
        return read_quantiles(doc_get(&object, name), model);
    if (name && !read_number(doc_get(&object, name), NUMBER_DOUBLE, &model->parameter))
        return bad_value(name);
    return STAVE_OK;
}

static stave_status read_classes_and_columns(const doc_object *root, forest *model) {
    doc_cursor array;
    int64_t names;
    TRY(find_array(root, "classes", &array, &model->class_count));
    TRY(read_texts(array, model->class_count, "classes", &model->classes));
    TRY(find_array(root, "names", &array, &names));
    if (names && names != model->columns)
        return INVALID("it has %lld names for %lld columns", (long long)names,
                       (long long)model->columns);
    TRY(read_texts(array, names, "names", &model->names));
    TRY(find_array(root, "dropped", &array, &model->dropped_count));
    TRY(ALLOCATE(model->dropped, model->dropped_count));
    for (int64_t i = 0; i < model->dropped_count; i++)
        if (!read_whole(doc_next(&array), 0, INT32_MAX, &model->dropped[i]))
            return bad_value("dropped");
    return STAVE_OK;
}

static stave_status read_variants(const doc_object *root, forest *model) {
    doc_cursor array;
    int64_t count;
    TRY(find_array(root, "variants", &array, &count));
    if (!count || count != model->columns) return bad_value("variants");
    return read_texts(array, count, "variants", &model->variants);
}

static stave_status read_category_list(const doc_object *entry, categories *list) {
    const bool words = doc_get(entry, "words").type;
    doc_cursor array;
    TRY(find_array(entry, words ? "words" : "numbers", &array, &list->count));
    if (!list->count || entry->count != 2) return bad_value("categories");
    if (words) TRY(read_texts(array, list->count, "words", &list->words));
    TRY(ALLOCATE(list->values, list->count));
    for (int64_t i = 0; i < list->count; i++) {
        double value = (double)i;
        if (!words && !read_float(doc_next(&array), &value)) return bad_value("numbers");
        list->values[i] = (float)value;
    }
    return STAVE_OK;
}

static stave_status read_categories(const doc_object *root, forest *model) {
    doc_cursor array;
    int64_t count, column = -1;
    TRY(find_array(root, "categories", &array, &count));
    if (count) TRY(ALLOCATE(model->categories, model->columns));
    for (int64_t i = 0; i < count; i++) {
        const doc_object entry = doc_members(doc_next(&array));
        if (!read_whole(doc_get(&entry, "column"), column + 1, model->columns - 1, &column))
            return bad_value("categories");
        TRY(read_category_list(&entry, &model->categories[column]));
    }
    return STAVE_OK;
}

static stave_status read_rules(const doc_object *root, forest *model) {
    const char *name = doc_text(doc_get(root, "rules"));
    for (library_rules rules = RULES_XGBOOST; rules <= RULES_LIGHTGBM; rules++)
        if (strcmp(name, rules_names[rules]) == 0) model->rules = rules;
    if (model->rules == RULES_STAVE) return STAVE_OK;
    doc_cursor array;
    int64_t count, rule;
    TRY(find_array(root, "readings", &array, &count));
    if (count != model->columns || model->parties.count) return bad_value("readings");
    TRY(ALLOCATE(model->readings, count));
    for (int64_t c = 0; c < count; c++) {
        if (!read_whole(doc_next(&array), 0, READING_RULES - 1, &rule))
            return bad_value("readings");
        model->readings[c] = (uint8_t)rule;
    }
    return STAVE_OK;
}

static stave_status read_party(doc_value value, forest *model) {
    if (!value.type) return STAVE_OK;
    const doc_object members = doc_members(value), *party = &members;
    doc_cursor ends;
    int64_t count, rank, holder, *first;
    TRY(find_array(party, "column_ends", &ends, &count));
    if (party->count != 3 || !read_whole(doc_get(party, "rank"), 0, count - 1, &rank) ||
        !read_whole(doc_get(party, "holder"), 0, count - 1, &holder))
        return bad_value("party");
    TRY(ALLOCATE(first, count + 1));
    model->parties = (party_map){(int)count, (int)rank, (int)holder, first};
    for (int64_t i = 0; i < count; i++)
        if (!read_whole(doc_next(&ends), i + 1 < count ? first[i] : model->columns, model->columns,
                        &first[i + 1]))
            return bad_value("column_ends");
    return STAVE_OK;
}

static stave_status read_codes(doc_value list, const forest *model, int64_t column) {
    library_codes *codes = &model->codes[column];
    if (!doc_is_array(list)) return bad_value("codes");
    doc_cursor array = doc_items(list);
    codes->count = doc_length(list);
    if (codes->count) TRY(ALLOCATE(codes->places, codes->count));
    for (int64_t code = 0, position; code < codes->count; code++) {
        if (!read_whole(doc_next(&array), 0, forest_category_count(model, column) - 1, &position))
            return bad_value("codes");
        codes->places[code] = (int32_t)position;
    }
    return STAVE_OK;
}

static stave_status read_flag(const doc_object *root, const char *key, bool *flag) {
    const doc_value item = doc_get(root, key);
    *flag = item.type == 'T';
    return doc_is_boolean(item) ? STAVE_OK : bad_value(key);
}

static stave_status read_holder_part(const doc_object *object, forest *model) {
    part_info *part = &model->part;
    doc_cursor array;
    int64_t count;
    TRY(find_array(object, "party_columns", &array, &count));
    if (count > MAX_COLUMNS) return bad_value("party_columns");
    TRY(ALLOCATE(part->party_columns, count));
    part->feature_parties = (int)count;
    for (int64_t i = 0; i < count; i++)
        if (!read_whole(doc_next(&array), 0, MAX_COLUMNS, &part->party_columns[i]))
            return bad_value("party_columns");
    return read_flag(object, "trained_with_margins", &model->trained_with_margins);
}

static stave_status read_part(const doc_object *object, forest *model) {
    part_info *part = &model->part;
    const char *tag = doc_text(doc_get(object, "tag"));
    if (strlen(tag) != 2 * sizeof part->tag || tag[strspn(tag, "0123456789abcdef")] ||
        sodium_hex2bin(part->tag, sizeof part->tag, tag, strlen(tag), NULL, NULL, NULL))
        return bad_value("tag");
    if (!read_whole(doc_get(object, "first_tree"), 0, INT32_MAX, &part->first_tree))
        return bad_value("first_tree");
    const doc_value offset = doc_get(object, "first_column");
    part->kind = offset.type ? PART_FEATURE_PARTY : PART_HOLDER;
    if (object->count != (offset.type ? 3 : 4)) return bad_value("part");
    if (!offset.type) return read_holder_part(object, model);
    TRY(part_extend(model, 0));
    return read_whole(offset, 0, MAX_COLUMNS, &part->first_column) ? STAVE_OK
                                                                   : bad_value("first_column");
}

static stave_status read_version_2(const doc_object *root, forest *model) {
    TRY(read_flag(root, "trained_with_margins", &model->trained_with_margins));
    TRY(read_flag(root, "sorts_values", &model->sorts_values));
    doc_cursor array;
    int64_t count;
    TRY(find_array(root, "codes", &array, &count));
    if (count && (count != model->columns || model->rules == RULES_STAVE || !model->categories))
        return bad_value("codes");
    if (count) TRY(ALLOCATE(model->codes, count));
    for (int64_t c = 0; c < count; c++) TRY(read_codes(doc_next(&array), model, c));
    return format_version(model) == 2 ? STAVE_OK : bad_value("version");
}

static stave_status read_set(doc_value value, forest *model, forest_node *node) {
    const doc_object entry = doc_members(value);
    const bool left = doc_get(&entry, "left").type;
    const doc_value list = doc_get(&entry, left ? "left" : "right");
    if (!doc_is_array(list) || entry.count != 1) return bad_value("sets");
    TRY(forest_add_set(model, node->column, &node->set));
    uint32_t *set = model->sets + node->set;
    const int64_t count = forest_category_count(model, node->column);
    int64_t code = -1;
    doc_cursor codes = doc_items(list);
    for (doc_value item; (item = doc_next(&codes)).type;) {
        if (!read_whole(item, code + 1, count - 1, &code)) return bad_value("sets");
        set_add(set, code);
    }
    if (!left) set_invert(set, count);
    return STAVE_OK;
}

static stave_status read_sets(const doc_object *tree, forest *model, forest_node *nodes,
                              int64_t count) {
    doc_cursor array;
    int64_t length;
    TRY(find_array(tree, "sets", &array, &length));
    for (int64_t i = 0; i < count; i++)
        if (forest_splits_by_set(model, &nodes[i]))
            TRY(read_set(doc_next(&array), model, &nodes[i]));
    return doc_next(&array).type ? bad_value("sets") : STAVE_OK;
}

static bool read_node_field(doc_value item, node_field field, const forest *model,
                            forest_node *node) {
    double value;
    if (!read_number(item, format_kind(model, field), &value)) return false;
    node_field_set(node, field, value);
    // The checksum ignores a field that has no meaning at this node, so it must be exactly 0.
    return double_bits(node_field_get(model, node, field)) == double_bits(value);
}

static stave_status read_field(const doc_object *tree, node_field field, const forest *model,
                               forest_node *nodes, int64_t count) {
    const char *key = field_formats[field].key;
    doc_cursor array = doc_items(doc_get(tree, key));
    int64_t done = 0, length;
    while (done < count && read_node_field(doc_next(&array), field, model, &nodes[done])) done++;
    if (done == count && !doc_next(&array).type) return STAVE_OK;
    TRY(find_array(tree, key, &array, &length));
    if (length == count) return bad_value(key);
    return INVALID("\"%s\" has %lld items for %lld nodes", key, (long long)length,
                   (long long)count);
}

static stave_status read_tree(const doc_object *tree, forest *model) {
    doc_cursor columns;
    int64_t count;
    TRY(find_array(tree, field_formats[FIELD_COLUMN].key, &columns, &count));
    if (!count && model->part.kind != PART_FEATURE_PARTY) return INVALID("it has no nodes");
    forest_node *nodes;
    TRY(forest_add_tree(model, count, &nodes));
    double *rate = &model->learning_rates[model->trees - 1];
    if (!read_number(doc_get(tree, "learning_rate"), NUMBER_DOUBLE, rate))
        return bad_value("learning_rate");
    int keys = OTHER_TREE_KEYS;
    for (int f = 0; f < NODE_FIELDS; f++) {
        if (!format_has_field(model, f)) continue;
        TRY(read_field(tree, (node_field)f, model, nodes, count));
        keys++;
    }
    TRY(read_sets(tree, model, nodes, count));
    return tree->count == keys ? STAVE_OK : INVALID("it has an unknown key");
}

static stave_status read_trees(doc_value list, forest *model) {
    if (!doc_is_array(list)) return bad_value("trees");
    TRY(forest_reserve_nodes(model, (list.end - list.begin) / LEAST_NODE_BYTES));
    doc_cursor trees = doc_items(list);
    for (doc_value item; (item = doc_next(&trees)).type;) {
        const long long index = model->trees;
        const doc_object tree = doc_members(item);
        const stave_status status = read_tree(&tree, model);
        if (status) return FAIL(status, "tree %lld: %s", index, status_message());
    }
    return STAVE_OK;
}

stave_status format_read_stave(const doc_object *root, forest **model) {
    int64_t version;
    bool is_part;
    TRY(read_version(root, &version, &is_part));
    TRY(create_model(root, model));
    TRY(read_parameters(root, *model));
    TRY(read_classes_and_columns(root, *model));
    if ((version >= 2 || is_part) && doc_get(root, "variants").type)
        TRY(read_variants(root, *model));
    if (doc_get(root, "targets").type) TRY(read_targets(root, *model));
    TRY(read_categories(root, *model));
    const doc_value party = doc_get(root, "party");
    TRY(read_party(party, *model));
    TRY(read_rules(root, *model));
    const doc_object part = doc_members(doc_get(root, "part"));
    if (is_part) TRY(read_part(&part, *model));
    const stave_status added = version >= 2 ? read_version_2(root, *model) : STAVE_OK;
    if (added) return FAIL(added, "it has format version 2, but %s", status_message());
    TRY(read_trees(doc_get(root, "trees"), *model));
    int64_t checksum;
    if (!read_whole(doc_get(root, "checksum"), 0, UINT32_MAX, &checksum))
        return bad_value("checksum");
    const int keys = MODEL_KEYS + is_part + forest_has_targets(*model) + (party.type != 0) +
                     ((*model)->variants != NULL) + 2 * ((*model)->rules != RULES_STAVE) +
                     (version >= 2 ? VERSION_2_KEYS : 0);
    if (root->count != keys) return INVALID("it has an unknown key");
    TRY(forest_check(*model));
    if (checksum != forest_checksum(*model))
        return INVALID("its checksum does not match, so it was altered after it was written");
    return STAVE_OK;
}
