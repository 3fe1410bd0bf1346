// Reading a model file, and trusting nothing in it.
#include <errno.h>
#include <jansson.h>
#include <locale.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "data/table.h"
#include "model/format.h"

#define INVALID(...) FAIL(STAVE_ERROR_INPUT, __VA_ARGS__)

enum { MODEL_KEYS = 12, TREE_KEYS = NODE_FIELDS + 2 };

// ---- The file as JSON ----

typedef struct {
    FILE *stream;
    bool started;
    int error;
} json_input;

// Skips the byte-order mark that some editors add.
static size_t read_more(void *buffer, size_t room, void *context) {
    json_input *input = context;
    size_t bytes = fread(buffer, 1, room, input->stream);
    if (ferror(input->stream)) input->error = errno;
    if (!input->started && bytes >= 3 && memcmp(buffer, "\xef\xbb\xbf", 3) == 0) {
        bytes -= 3;
        memmove(buffer, (char *)buffer + 3, bytes);
    }
    input->started = true;
    return bytes;
}

// jansson reads numbers with strtod(), which follows the thread's locale.
static json_t *parse_in_plain_locale(json_input *input, json_error_t *error) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    json_t *root = json_load_callback(read_more, input,
                                      JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, error);
    uselocale(before);
    if (plain) freelocale(plain);
    return root;
}

static stave_status parse_file(const char *path, json_t **root) {
    json_input input = {.stream = fopen(path, "re")};
    if (!input.stream) return FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    json_error_t error;
    *root = parse_in_plain_locale(&input, &error);
    (void)fclose(input.stream);
    if (input.error) return FAIL(STAVE_ERROR_IO, "%s", strerror(input.error));
    if (*root) return STAVE_OK;
    return INVALID("it is cut short, damaged or not JSON (line %d, column %d: %s)", error.line,
                   error.column, error.text);
}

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

static stave_status check_version(const json_t *root) {
    const char *format = json_string_value(json_object_get(root, "format"));
    if (!format || strcmp(format, FORMAT_NAME) != 0)
        return INVALID("it is not a Stave model: \"format\" is not \"" FORMAT_NAME "\"");
    int64_t version;
    if (!read_whole(json_object_get(root, "version"), 1, INT32_MAX, &version))
        return bad_value("version");
    if (version > FORMAT_VERSION)
        return INVALID("it has format version %lld, and Stave " STAVE_VERSION
                       " reads up to version %d; use a newer Stave",
                       (long long)version, FORMAT_VERSION);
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
    for (int64_t w = 0; !left && w * 32 < count; w++)
        set[w] ^= UINT32_MAX >> (32 - min_i64(32, count - w * 32));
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
    const field_format format = field_formats[field];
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
    if (!count) return INVALID("it has no nodes");
    forest_node *nodes;
    TRY(forest_add_tree(model, count, &nodes));
    double *rate = &model->learning_rates[model->trees - 1];
    if (!read_number(json_object_get(tree, "learning_rate"), NUMBER_DOUBLE, rate))
        return bad_value("learning_rate");
    for (int f = 0; f < NODE_FIELDS; f++) TRY(read_field(tree, (node_field)f, model, nodes, count));
    TRY(read_sets(tree, model, nodes, count));
    return json_object_size(tree) == TREE_KEYS ? STAVE_OK : INVALID("it has an unknown key");
}

static stave_status read_model(const json_t *root, forest **model) {
    TRY(check_version(root));
    TRY(create_model(root, model));
    TRY(read_parameters(root, *model));
    TRY(read_labelling(root, *model));
    TRY(read_categories(root, *model));
    const json_t *trees;
    int64_t count, checksum;
    TRY(find_array(root, "trees", &trees, &count));
    for (int64_t t = 0; t < count; t++) {
        const stave_status status = read_tree(json_array_get(trees, t), *model);
        if (status) return FAIL(status, "tree %lld: %s", (long long)t, status_message());
    }
    if (!read_whole(json_object_get(root, "checksum"), 0, UINT32_MAX, &checksum))
        return bad_value("checksum");
    if (json_object_size(root) != MODEL_KEYS) return INVALID("it has an unknown key");
    TRY(forest_check(*model));
    if (checksum != forest_checksum(*model))
        return INVALID("its checksum does not match, so it was altered after it was written");
    return STAVE_OK;
}

stave_status forest_load(const char *path, forest **out) {
    json_t *root = NULL;
    *out = NULL;
    stave_status status = parse_file(path, &root);
    if (!status) status = read_model(root, out);
    json_decref(root);
    if (!status) return STAVE_OK;
    forest_free(*out);
    *out = NULL;
    return FAIL(status, "cannot load the model %s: %s", path, status_message());
}
