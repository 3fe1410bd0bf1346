// Reading a model in Stave's format, and trusting nothing in it.
#include <sodium.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "data/table/table.h"
#include "model/format.h"
#include "model/part/part.h"

#define INVALID(...) FAIL(STAVE_ERROR_INPUT, __VA_ARGS__)

enum { MODEL_KEYS = 12, VERSION_2_KEYS = 3, OTHER_TREE_KEYS = 2 };

// ---- Values ----

static bool read_whole(const json_t *item, int64_t least, int64_t most, int64_t *value) {
    const double number = json_real_value(item);
    if (!json_is_real(item) || number < (double)least || number > (double)most) return false;
    *value = (int64_t)number;
    return (double)*value == number;
}

// Several decimals round to one float. All but the one that Stave writes are alterations.
static bool read_float(const json_t *item, double *value) {
    *value = (float)json_real_value(item);
    if (!json_is_real(item) || !isfinite(*value)) return false;
    char text[NUMBER_BYTES];
    const int length = format_number(*value, NUMBER_FLOAT, text);
    double written;
    return number_parse(text, text + length, &written) && written == json_real_value(item);
}

static bool read_number(const json_t *item, number_kind kind, double *value) {
    if (kind == NUMBER_FLOAT) return read_float(item, value);
    int64_t whole;
    *value = json_real_value(item);
    return kind == NUMBER_WHOLE ? read_whole(item, -1, INT32_MAX, &whole) : json_is_real(item);
}

static stave_status bad_value(const char *key) {
    return INVALID("\"%s\" is absent or has been altered", key);
}

static stave_status find_array(const json_t *object, const char *key, const json_t **array,
                               int64_t *count) {
    *array = json_object_get(object, key);
    *count = (int64_t)json_array_size(*array);
    return json_is_array(*array) ? STAVE_OK : bad_value(key);
}

// A string, or an array of bytes.
static stave_status read_text(const json_t *item, const char *key, char **text) {
    if (json_is_string(item)) return host_copy_text(text, json_string_value(item));
    if (!json_is_array(item)) return bad_value(key);
    TRY(ALLOCATE(*text, (int64_t)json_array_size(item) + 1));
    for (size_t i = 0; i < json_array_size(item); i++) {
        int64_t byte;
        if (!read_whole(json_array_get(item, i), 1, UINT8_MAX, &byte)) return bad_value(key);
        (*text)[i] = (char)byte;
    }
    return STAVE_OK;
}

static stave_status read_texts(const json_t *array, const char *key, char ***texts) {
    const size_t count = json_array_size(array);
    if (count) TRY(ALLOCATE(*texts, (int64_t)count));
    for (size_t i = 0; i < count; i++) TRY(read_text(json_array_get(array, i), key, *texts + i));
    return STAVE_OK;
}

// ---- The model ----

static stave_status read_version(const json_t *root, int64_t *version, bool *is_part) {
    const char *format = json_string_value(json_object_get(root, "format"));
    *is_part = format && strcmp(format, PART_FORMAT_NAME) == 0;
    const int highest = *is_part ? PART_FORMAT_VERSION : FORMAT_VERSION;
    if (!*is_part && (!format || strcmp(format, FORMAT_NAME) != 0))
        return INVALID("it is not a Stave model, nor XGBoost's: \"format\" is not \"" FORMAT_NAME
                       "\"");
    if (!read_whole(json_object_get(root, "version"), 1, INT32_MAX, version))
        return bad_value("version");
    if (*version > highest)
        return INVALID("it has format version %lld, and Stave " STAVE_VERSION
                       " reads up to version %d; use a newer Stave",
                       (long long)*version, highest);
    return STAVE_OK;
}

static stave_status create_model(const json_t *root, forest **model) {
    const char *name = json_string_value(json_object_get(root, "objective"));
    objective_kind objective;
    if (!name) return bad_value("objective");
    if (!format_find_objective(name, &objective))
        return INVALID("Stave " STAVE_VERSION " does not know the objective \"%s\"", name);
    int64_t columns, outputs;
    if (!read_whole(json_object_get(root, "columns"), 0, MAX_COLUMNS, &columns))
        return bad_value("columns");
    const json_t *margins;
    TRY(find_array(root, "base_margin", &margins, &outputs));
    TRY(forest_create(objective, outputs, columns, model));
    for (int64_t k = 0; k < outputs; k++)
        if (!read_number(json_array_get(margins, k), NUMBER_DOUBLE, &(*model)->base_margin[k]))
            return bad_value("base_margin");
    return STAVE_OK;
}

static stave_status read_parameters(const json_t *root, forest *model) {
    const json_t *object = json_object_get(root, "parameters");
    const char *name = loss_parameter_name(model->objective);
    if (!json_is_object(object) || json_object_size(object) != (name ? 1 : 0))
        return bad_value("parameters");
    if (name && !read_number(json_object_get(object, name), NUMBER_DOUBLE, &model->parameter))
        return bad_value(name);
    return STAVE_OK;
}

static stave_status read_labelling(const json_t *root, forest *model) {
    const json_t *array;
    int64_t names;
    TRY(find_array(root, "classes", &array, &model->class_count));
    TRY(read_texts(array, "classes", &model->classes));
    TRY(find_array(root, "names", &array, &names));
    if (names && names != model->columns)
        return INVALID("it has %lld names for %lld columns", (long long)names,
                       (long long)model->columns);
    TRY(read_texts(array, "names", &model->names));
    TRY(find_array(root, "dropped", &array, &model->dropped_count));
    TRY(ALLOCATE(model->dropped, model->dropped_count));
    for (int64_t i = 0; i < model->dropped_count; i++)
        if (!read_whole(json_array_get(array, i), 0, INT32_MAX, &model->dropped[i]))
            return bad_value("dropped");
    return STAVE_OK;
}

static stave_status read_category_list(const json_t *entry, categories *list) {
    const bool words = json_object_get(entry, "words") != NULL;
    const json_t *array;
    TRY(find_array(entry, words ? "words" : "numbers", &array, &list->count));
    if (!list->count || json_object_size(entry) != 2) return bad_value("categories");
    if (words) TRY(read_texts(array, "words", &list->words));
    TRY(ALLOCATE(list->values, list->count));
    for (int64_t i = 0; i < list->count; i++) {
        double value = (double)i;
        if (!words && !read_float(json_array_get(array, i), &value)) return bad_value("numbers");
        list->values[i] = (float)value;
    }
    return STAVE_OK;
}

static stave_status read_categories(const json_t *root, forest *model) {
    const json_t *array;
    int64_t count, column = -1;
    TRY(find_array(root, "categories", &array, &count));
    if (count) TRY(ALLOCATE(model->categories, model->columns));
    for (int64_t i = 0; i < count; i++) {
        const json_t *entry = json_array_get(array, i);
        if (!read_whole(json_object_get(entry, "column"), column + 1, model->columns - 1, &column))
            return bad_value("categories");
        TRY(read_category_list(entry, &model->categories[column]));
    }
    return STAVE_OK;
}

static stave_status read_rules(const json_t *root, forest *model) {
    const char *name = json_string_value(json_object_get(root, "rules"));
    for (library_rules rules = RULES_XGBOOST; name && rules <= RULES_LIGHTGBM; rules++)
        if (strcmp(name, rules_names[rules]) == 0) model->rules = rules;
    if (model->rules == RULES_STAVE) return STAVE_OK;
    const json_t *array;
    int64_t count, rule;
    TRY(find_array(root, "readings", &array, &count));
    if (count != model->columns || model->parties.count) return bad_value("readings");
    TRY(ALLOCATE(model->readings, count));
    for (int64_t c = 0; c < count; c++) {
        if (!read_whole(json_array_get(array, c), 0, READING_RULES - 1, &rule))
            return bad_value("readings");
        model->readings[c] = (uint8_t)rule;
    }
    return STAVE_OK;
}

static stave_status read_party(const json_t *party, forest *model) {
    if (!party) return STAVE_OK;
    const json_t *ends;
    int64_t count, rank, holder, *first;
    TRY(find_array(party, "column_ends", &ends, &count));
    if (json_object_size(party) != 3 ||
        !read_whole(json_object_get(party, "rank"), 0, count - 1, &rank) ||
        !read_whole(json_object_get(party, "holder"), 0, count - 1, &holder))
        return bad_value("party");
    TRY(ALLOCATE(first, count + 1));
    model->parties = (party_map){(int)count, (int)rank, (int)holder, first};
    for (int64_t i = 0; i < count; i++)
        if (!read_whole(json_array_get(ends, i), i + 1 < count ? first[i] : model->columns,
                        model->columns, &first[i + 1]))
            return bad_value("column_ends");
    return STAVE_OK;
}

static stave_status read_codes(const json_t *array, const forest *model, int64_t column) {
    library_codes *codes = &model->codes[column];
    if (!json_is_array(array)) return bad_value("codes");
    codes->count = (int64_t)json_array_size(array);
    if (codes->count) TRY(ALLOCATE(codes->places, codes->count));
    for (int64_t code = 0, place; code < codes->count; code++) {
        if (!read_whole(json_array_get(array, code), 0, forest_category_count(model, column) - 1,
                        &place))
            return bad_value("codes");
        codes->places[code] = (int32_t)place;
    }
    return STAVE_OK;
}

static stave_status read_flag(const json_t *root, const char *key, bool *flag) {
    const json_t *item = json_object_get(root, key);
    *flag = json_is_true(item);
    return json_is_boolean(item) ? STAVE_OK : bad_value(key);
}

static stave_status read_holder_part(const json_t *object, forest *model) {
    part_info *part = &model->part;
    const json_t *array;
    int64_t count;
    TRY(find_array(object, "party_columns", &array, &count));
    if (count > MAX_COLUMNS) return bad_value("party_columns");
    TRY(ALLOCATE(part->party_columns, count));
    part->feature_parties = (int)count;
    for (int64_t i = 0; i < count; i++)
        if (!read_whole(json_array_get(array, i), 0, MAX_COLUMNS, &part->party_columns[i]))
            return bad_value("party_columns");
    return read_flag(object, "trained_with_margins", &model->trained_with_margins);
}

static stave_status read_part(const json_t *object, forest *model) {
    part_info *part = &model->part;
    const char *tag = json_string_value(json_object_get(object, "tag"));
    if (!tag || strlen(tag) != 2 * sizeof part->tag || tag[strspn(tag, "0123456789abcdef")] ||
        sodium_hex2bin(part->tag, sizeof part->tag, tag, strlen(tag), NULL, NULL, NULL))
        return bad_value("tag");
    if (!read_whole(json_object_get(object, "first_tree"), 0, INT32_MAX, &part->first_tree))
        return bad_value("first_tree");
    const json_t *offset = json_object_get(object, "first_column");
    part->kind = offset ? PART_FEATURE_PARTY : PART_HOLDER;
    if (json_object_size(object) != (offset ? 3 : 4)) return bad_value("part");
    if (!offset) return read_holder_part(object, model);
    TRY(part_extend(model, 0));
    return read_whole(offset, 0, MAX_COLUMNS, &part->first_column) ? STAVE_OK
                                                                   : bad_value("first_column");
}

static stave_status read_version_2(const json_t *root, forest *model) {
    TRY(read_flag(root, "trained_with_margins", &model->trained_with_margins));
    TRY(read_flag(root, "sorts_values", &model->sorts_values));
    const json_t *array;
    int64_t count;
    TRY(find_array(root, "codes", &array, &count));
    if (count && (count != model->columns || model->rules == RULES_STAVE || !model->categories))
        return bad_value("codes");
    if (count) TRY(ALLOCATE(model->codes, count));
    for (int64_t c = 0; c < count; c++) TRY(read_codes(json_array_get(array, c), model, c));
    return format_version(model) == 2 ? STAVE_OK : bad_value("version");
}

static stave_status read_set(const json_t *entry, forest *model, forest_node *node) {
    const bool left = json_object_get(entry, "left") != NULL;
    const json_t *codes = json_object_get(entry, left ? "left" : "right");
    if (!json_is_array(codes) || json_object_size(entry) != 1) return bad_value("sets");
    TRY(forest_add_set(model, node->column, &node->set));
    uint32_t *set = model->sets + node->set;
    const int64_t count = forest_category_count(model, node->column);
    int64_t code = -1;
    for (size_t i = 0; i < json_array_size(codes); i++) {
        if (!read_whole(json_array_get(codes, i), code + 1, count - 1, &code))
            return bad_value("sets");
        set_add(set, code);
    }
    if (!left) set_invert(set, count);
    return STAVE_OK;
}

static stave_status read_sets(const json_t *tree, forest *model, forest_node *nodes,
                              int64_t count) {
    const json_t *array;
    int64_t length, taken = 0;
    TRY(find_array(tree, "sets", &array, &length));
    for (int64_t i = 0; i < count; i++)
        if (forest_splits_by_set(model, &nodes[i]))
            TRY(read_set(json_array_get(array, taken++), model, &nodes[i]));
    return taken == length ? STAVE_OK : bad_value("sets");
}

static stave_status read_field(const json_t *tree, node_field field, const forest *model,
                               forest_node *nodes, int64_t count) {
    const field_format format = {field_formats[field].key, format_kind(model, field)};
    const json_t *array;
    int64_t length;
    TRY(find_array(tree, format.key, &array, &length));
    if (length != count)
        return INVALID("\"%s\" has %lld items for %lld nodes", format.key, (long long)length,
                       (long long)count);
    for (int64_t i = 0; i < count; i++) {
        double value;
        if (!read_number(json_array_get(array, i), format.kind, &value))
            return bad_value(format.key);
        node_field_set(&nodes[i], field, value);
        // The checksum does not see a field that has no meaning at this node.
        if (double_bits(node_field_get(model, &nodes[i], field)) != double_bits(value))
            return bad_value(format.key);
    }
    return STAVE_OK;
}

static stave_status read_tree(const json_t *tree, forest *model) {
    const json_t *columns;
    int64_t count;
    TRY(find_array(tree, field_formats[FIELD_COLUMN].key, &columns, &count));
    if (!count && model->part.kind != PART_FEATURE_PARTY) return INVALID("it has no nodes");
    forest_node *nodes;
    TRY(forest_add_tree(model, count, &nodes));
    double *rate = &model->learning_rates[model->trees - 1];
    if (!read_number(json_object_get(tree, "learning_rate"), NUMBER_DOUBLE, rate))
        return bad_value("learning_rate");
    size_t keys = OTHER_TREE_KEYS;
    for (int f = 0; f < NODE_FIELDS; f++) {
        if (!format_has_field(model, f)) continue;
        TRY(read_field(tree, (node_field)f, model, nodes, count));
        keys++;
    }
    TRY(read_sets(tree, model, nodes, count));
    return json_object_size(tree) == keys ? STAVE_OK : INVALID("it has an unknown key");
}

stave_status format_read_stave(const json_t *root, forest **model) {
    int64_t version;
    bool is_part;
    TRY(read_version(root, &version, &is_part));
    TRY(create_model(root, model));
    TRY(read_parameters(root, *model));
    TRY(read_labelling(root, *model));
    TRY(read_categories(root, *model));
    const json_t *trees, *party = json_object_get(root, "party");
    TRY(read_party(party, *model));
    TRY(read_rules(root, *model));
    if (is_part) TRY(read_part(json_object_get(root, "part"), *model));
    const stave_status added = version >= 2 ? read_version_2(root, *model) : STAVE_OK;
    if (added) return FAIL(added, "it has format version 2, but %s", status_message());
    int64_t count, checksum;
    TRY(find_array(root, "trees", &trees, &count));
    for (int64_t t = 0; t < count; t++) {
        const stave_status status = read_tree(json_array_get(trees, t), *model);
        if (status) return FAIL(status, "tree %lld: %s", (long long)t, status_message());
    }
    if (!read_whole(json_object_get(root, "checksum"), 0, UINT32_MAX, &checksum))
        return bad_value("checksum");
    const size_t keys = MODEL_KEYS + is_part + (party != NULL) +
                        2 * ((*model)->rules != RULES_STAVE) + (version >= 2 ? VERSION_2_KEYS : 0);
    if (json_object_size(root) != keys) return INVALID("it has an unknown key");
    TRY(forest_check(*model));
    if (checksum != forest_checksum(*model))
        return INVALID("its checksum does not match, so it was altered after it was written");
    return STAVE_OK;
}
