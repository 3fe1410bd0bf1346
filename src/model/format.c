// Defines the fields of a node in a model file, how numbers are written, and the file's checksum.
#include "model/format.h"

#include <zlib.h>

#include "base/arithmetic.h"

const field_format field_formats[NODE_FIELDS] = {
    [FIELD_COLUMN] = {"column", NUMBER_WHOLE},
    [FIELD_LEFT] = {"left", NUMBER_WHOLE},
    [FIELD_THRESHOLD] = {"threshold", NUMBER_FLOAT},
    [FIELD_MISSING_LEFT] = {"missing_left", NUMBER_WHOLE},
    [FIELD_VALUE] = {"value", NUMBER_FLOAT},
    [FIELD_GAIN] = {"gain", NUMBER_DOUBLE},
    [FIELD_COVER] = {"cover", NUMBER_DOUBLE},
    [FIELD_NUMBER] = {"leaf_number", NUMBER_WHOLE},
    [FIELD_SPLIT] = {"split", NUMBER_WHOLE},
    [FIELD_DEPTH] = {"depth", NUMBER_WHOLE},
};

const char *const rules_names[] = {"stave", "xgboost", "lightgbm"};

double node_field_get(const forest *model, const forest_node *node, node_field field) {
    const bool split = node->column >= 0;
    switch (field) {
    case FIELD_COLUMN:
        return split ? node->column : -1;
    case FIELD_LEFT:
        return split ? node->left : 0;
    case FIELD_THRESHOLD:
        return split && !forest_splits_by_set(model, node) ? node->threshold : 0;
    case FIELD_MISSING_LEFT:
        return split && node->missing_left;
    case FIELD_VALUE:
        return split ? 0 : node->value;
    case FIELD_GAIN:
        return split ? node->gain : 0;
    case FIELD_NUMBER:
        return split ? 0 : node->number;
    case FIELD_SPLIT:
        return node->column >= model->columns ? node->number : 0;
    case FIELD_DEPTH:
        return node->number;
    default:
        return node->cover;
    }
}

void node_field_set(forest_node *node, node_field field, double value) {
    switch (field) {
    case FIELD_COLUMN:
        node->column = (int32_t)value;
        break;
    case FIELD_LEFT:
        node->left = (int32_t)value;
        break;
    case FIELD_THRESHOLD:
        node->threshold = value;
        break;
    case FIELD_MISSING_LEFT:
        node->missing_left = value != 0;
        break;
    case FIELD_VALUE:
        node->value = (float)value;
        break;
    case FIELD_GAIN:
        node->gain = value;
        break;
    case FIELD_NUMBER:
    case FIELD_SPLIT:
    case FIELD_DEPTH:
        node->number = (int32_t)value;
        break;
    default:
        node->cover = value;
    }
}

int format_number(double value, number_kind kind, char text[NUMBER_BYTES]) {
    if (value == 0 && signbit(value)) { // readers that take "-0" for an integer drop its sign
        memcpy(text, "-0.0", sizeof "-0.0");
        return (int)strlen(text);
    }
    if (kind == NUMBER_WHOLE) return number_format_whole((int64_t)value, text);
    if (kind == NUMBER_FLOAT) {
        // For a few floats, such as 7.038531e-26, the shortest text gives another float if it is
        // read as a double and then rounded. Those are written as doubles.
        const int length = number_format_float((float)value, text);
        double read;
        if (number_parse(text, text + length, &read) && (float)read == value) return length;
    }
    return number_format(value, text);
}

// ---- The checksum ----

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the checksum is of little-endian bytes");

static void add_bytes(uLong *sum, const void *data, size_t bytes) {
    *sum = crc32_z(*sum, data, bytes);
}

static void add_number(uLong *sum, double value) {
    add_bytes(sum, &value, sizeof value);
}

static void add_numbers(uLong *sum, const double *values, int64_t count) {
    add_number(sum, (double)count);
    add_bytes(sum, values, (size_t)count * sizeof *values);
}

static void add_text(uLong *sum, const char *text) {
    add_bytes(sum, text, strlen(text) + 1);
}

static void add_texts(uLong *sum, char *const *texts, int64_t count) {
    add_number(sum, (double)count);
    for (int64_t i = 0; i < count; i++) add_text(sum, texts[i]);
}

static void add_categories(uLong *sum, const forest *model) {
    for (int64_t c = 0; model->categories && c < model->columns; c++) {
        const categories *list = &model->categories[c];
        if (!list->count) continue;
        add_number(sum, (double)c);
        add_texts(sum, list->words, list->words ? list->count : 0);
        add_number(sum, list->words ? 0 : (double)list->count);
        for (int64_t i = 0; !list->words && i < list->count; i++) add_number(sum, list->values[i]);
    }
}

static void add_tree(uLong *sum, const forest *model, int64_t tree) {
    const forest_node *nodes = model->nodes + model->tree_start[tree];
    const int64_t count = model->tree_start[tree + 1] - model->tree_start[tree];
    add_number(sum, model->learning_rates[tree]);
    add_number(sum, (double)count);
    for (int64_t i = 0; i < count; i++) {
        double fields[NODE_FIELDS];
        size_t used = 0;
        for (int f = 0; f < NODE_FIELDS; f++)
            if (format_has_field(model, f))
                fields[used++] = node_field_get(model, &nodes[i], (node_field)f);
        add_bytes(sum, fields, used * sizeof *fields);
        if (forest_splits_by_set(model, &nodes[i]))
            add_bytes(sum, model->sets + nodes[i].set,
                      (size_t)forest_set_words(model, nodes[i].column) * sizeof *model->sets);
    }
}

static void add_version_2(uLong *sum, const forest *model) {
    add_number(sum, model->trained_with_margins);
    add_number(sum, model->sorts_values);
    add_number(sum, model->codes ? (double)model->columns : 0);
    for (int64_t c = 0; model->codes && c < model->columns; c++) {
        const library_codes *codes = &model->codes[c];
        add_number(sum, (double)codes->count);
        for (int64_t code = 0; code < codes->count; code++) add_number(sum, codes->places[code]);
    }
}

static void add_part(uLong *sum, const forest *model) {
    const part_info *part = &model->part;
    add_bytes(sum, part->tag, sizeof part->tag);
    add_number(sum, (double)part->first_tree);
    if (part->kind == PART_FEATURE_PARTY) {
        add_number(sum, (double)part->first_column);
        return;
    }
    add_number(sum, part->feature_parties);
    for (int i = 0; i < part->feature_parties; i++) add_number(sum, (double)part->party_columns[i]);
    add_number(sum, model->trained_with_margins);
}

uint32_t forest_checksum(const forest *model) {
    uLong sum = 0;
    add_text(&sum, objective_name(model->objective));
    if (forest_has_quantiles(model))
        add_numbers(&sum, model->separate.quantiles, model->outputs);
    else if (loss_parameter_name(model->objective))
        add_number(&sum, model->parameter);
    if (is_aft(model->objective)) add_text(&sum, forest_distribution_name(model));
    add_numbers(&sum, model->base_margin, model->outputs);
    add_texts(&sum, model->classes, model->class_count);
    if (forest_has_targets(model)) add_texts(&sum, model->separate.names, model->outputs);
    add_number(&sum, (double)model->columns);
    add_texts(&sum, model->names, model->names ? model->columns : 0);
    if (model->variants) add_texts(&sum, model->variants, model->columns);
    add_number(&sum, (double)model->dropped_count);
    for (int64_t i = 0; i < model->dropped_count; i++) add_number(&sum, (double)model->dropped[i]);
    add_categories(&sum, model);
    if (model->rules != RULES_STAVE) {
        add_text(&sum, rules_names[model->rules]);
        for (int64_t c = 0; c < model->columns; c++) add_number(&sum, model->readings[c]);
    }
    const party_map *map = &model->parties;
    if (map->count) {
        add_number(&sum, map->rank);
        add_number(&sum, map->holder);
        add_number(&sum, map->count);
        for (int party = 1; party <= map->count; party++)
            add_number(&sum, (double)map->first_column[party]);
    }
    if (model->part.kind) add_part(&sum, model);
    if (format_version(model) >= 2) add_version_2(&sum, model);
    add_number(&sum, (double)model->trees);
    for (int64_t t = 0; t < model->trees; t++) add_tree(&sum, model, t);
    return (uint32_t)sum;
}
