// Writes a model in Stave's JSON format.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/file/output_file.h"
#include "model/format.h"
#include "model/part/part.h"

void put(output_file *file, const char *text) {
    (void)output_file_write(file, text, strlen(text));
}

void put_number(output_file *file, int64_t index, double value, number_kind kind) {
    char text[1 + NUMBER_BYTES] = ",";
    format_number(value, kind, text + 1);
    put(file, index ? text : text + 1);
}

// JSON strings are Unicode, so text in another encoding is kept as an array of its bytes.
static void put_bytes(output_file *file, const char *text) {
    put(file, "[");
    for (int64_t i = 0; text[i]; i++) put_number(file, i, (unsigned char)text[i], NUMBER_WHOLE);
    put(file, "]");
}

static stave_status put_text(output_file *file, const char *text) {
    json_t *string = json_string(text);
    if (!string) {
        put_bytes(file, text);
        return STAVE_OK;
    }
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    json_decref(string);
    if (!quoted) return FAIL(STAVE_ERROR_MEMORY, "out of host memory while writing the model");
    put(file, quoted);
    free(quoted);
    return STAVE_OK;
}

stave_status put_texts(output_file *file, char *const *texts, int64_t count) {
    put(file, "[");
    for (int64_t i = 0; i < count; i++) {
        if (i) put(file, ",");
        TRY(put_text(file, texts[i]));
    }
    put(file, "]");
    return STAVE_OK;
}

void put_quantiles(output_file *file, const forest *model) {
    put(file, "[");
    for (int64_t k = 0; k < model->outputs; k++)
        put_number(file, k, model->separate.quantiles[k], NUMBER_DOUBLE);
    put(file, "]");
}

static void put_parameters(output_file *file, const forest *model) {
    const char *name = loss_parameter_name(model->objective);
    if (!name) return;
    put(file, "\"");
    put(file, name);
    put(file, "\":");
    if (forest_has_quantiles(model))
        put_quantiles(file, model);
    else
        put_number(file, 0, model->parameter, NUMBER_DOUBLE);
    if (!is_aft(model->objective)) return;
    put(file, ",\"aft-distribution\":\"");
    put(file, forest_distribution_name(model));
    put(file, "\"");
}

static stave_status put_categories(output_file *file, const forest *model) {
    for (int64_t c = 0, written = 0; model->categories && c < model->columns; c++) {
        const categories *list = &model->categories[c];
        if (!list->count) continue;
        put(file, written++ ? ",\n{\"column\":" : "\n{\"column\":");
        put_number(file, 0, (double)c, NUMBER_WHOLE);
        put(file, list->words ? ",\"words\":" : ",\"numbers\":[");
        if (list->words) TRY(put_texts(file, list->words, list->count));
        for (int64_t i = 0; !list->words && i < list->count; i++)
            put_number(file, i, list->values[i], NUMBER_FLOAT);
        put(file, list->words ? "}" : "]}");
    }
    return STAVE_OK;
}

// Writes a categorical split as the codes that go left or those that go right, whichever are fewer.
static void put_set(output_file *file, const uint32_t *set, int64_t count) {
    int64_t on_left = 0, written = 0;
    for (int64_t w = 0; w * 32 < count; w++) on_left += __builtin_popcount(set[w]);
    const bool left = 2 * on_left <= count;
    put(file, left ? "{\"left\":[" : "{\"right\":[");
    for (int64_t w = 0; w * 32 < count; w++)
        for (uint32_t bits = left ? set[w] : ~set[w]; bits; bits &= bits - 1) {
            const int64_t code = w * 32 + __builtin_ctz(bits);
            if (code < count) put_number(file, written++, (double)code, NUMBER_WHOLE);
        }
    put(file, "]}");
}

static void put_tree(output_file *file, const forest *model, int64_t tree) {
    const forest_node *nodes = model->nodes + model->tree_start[tree];
    const int64_t count = model->tree_start[tree + 1] - model->tree_start[tree];
    put(file, "{\"learning_rate\":");
    put_number(file, 0, model->learning_rates[tree], NUMBER_DOUBLE);
    for (int f = 0; f < NODE_FIELDS; f++) {
        if (!format_has_field(model, f)) continue;
        put(file, ",\"");
        put(file, field_formats[f].key);
        put(file, "\":[");
        for (int64_t i = 0; i < count; i++)
            put_number(file, i, node_field_get(model, &nodes[i], (node_field)f),
                       format_kind(model, f));
        put(file, "]");
    }
    put(file, ",\"sets\":[");
    for (int64_t i = 0, written = 0; i < count; i++) {
        if (!forest_splits_by_set(model, &nodes[i])) continue;
        if (written++) put(file, ",");
        put_set(file, model->sets + nodes[i].set, forest_category_count(model, nodes[i].column));
    }
    put(file, "]}");
}

static void put_rules(output_file *file, const forest *model) {
    put(file, "\n\"rules\":\"");
    put(file, rules_names[model->rules]);
    put(file, "\",\n\"readings\":[");
    for (int64_t c = 0; c < model->columns; c++)
        put_number(file, c, model->readings[c], NUMBER_WHOLE);
    put(file, "],");
}

static void put_party(output_file *file, const party_map *map) {
    put(file, "\n\"party\":{\"rank\":");
    put_number(file, 0, map->rank, NUMBER_WHOLE);
    put(file, ",\"holder\":");
    put_number(file, 0, map->holder, NUMBER_WHOLE);
    put(file, ",\"column_ends\":[");
    for (int party = 0; party < map->count; party++)
        put_number(file, party, (double)map->first_column[party + 1], NUMBER_WHOLE);
    put(file, "]},");
}

static void put_part(output_file *file, const forest *model) {
    const part_info *part = &model->part;
    put(file, "\n\"part\":{\"tag\":\"");
    put(file, part_format_tag(model).text);
    put(file, "\",\"first_tree\":");
    put_number(file, 0, (double)part->first_tree, NUMBER_WHOLE);
    if (part->kind == PART_FEATURE_PARTY) {
        put(file, ",\"first_column\":");
        put_number(file, 0, (double)part->first_column, NUMBER_WHOLE);
    } else {
        put(file, ",\"party_columns\":[");
        for (int i = 0; i < part->feature_parties; i++)
            put_number(file, i, (double)part->party_columns[i], NUMBER_WHOLE);
        put(file, "],\"trained_with_margins\":");
        put(file, model->trained_with_margins ? "true" : "false");
    }
    put(file, "},");
}

static void put_version_2(output_file *file, const forest *model) {
    put(file, "\n\"trained_with_margins\":");
    put(file, model->trained_with_margins ? "true" : "false");
    put(file, ",\n\"sorts_values\":");
    put(file, model->sorts_values ? "true" : "false");
    put(file, ",\n\"codes\":[");
    for (int64_t c = 0; model->codes && c < model->columns; c++) {
        put(file, c ? ",[" : "[");
        for (int64_t code = 0; code < model->codes[c].count; code++)
            put_number(file, code, model->codes[c].places[code], NUMBER_WHOLE);
        put(file, "]");
    }
    put(file, "],");
}

stave_status forest_write(output_file *file, const forest *model) {
    put(file, "{\n\"format\":\"");
    put(file, model->part.kind ? PART_FORMAT_NAME : FORMAT_NAME);
    put(file, "\",\n\"version\":");
    put_number(file, 0, format_version(model), NUMBER_WHOLE);
    put(file, ",\n\"checksum\":");
    put_number(file, 0, forest_checksum(model), NUMBER_WHOLE);
    put(file, ",\n\"objective\":");
    TRY(put_text(file, objective_name(model->objective)));
    put(file, ",\n\"parameters\":{");
    put_parameters(file, model);
    put(file, "},\n\"base_margin\":[");
    for (int64_t k = 0; k < model->outputs; k++)
        put_number(file, k, model->base_margin[k], NUMBER_DOUBLE);
    put(file, "],\n\"classes\":");
    TRY(put_texts(file, model->classes, model->class_count));
    if (forest_has_targets(model)) {
        put(file, ",\n\"targets\":");
        TRY(put_texts(file, model->separate.names, model->outputs));
    }
    put(file, ",\n\"columns\":");
    put_number(file, 0, (double)model->columns, NUMBER_WHOLE);
    put(file, ",\n\"names\":");
    TRY(put_texts(file, model->names, model->names ? model->columns : 0));
    if (model->variants) {
        put(file, ",\n\"variants\":");
        TRY(put_texts(file, model->variants, model->columns));
    }
    put(file, ",\n\"dropped\":[");
    for (int64_t i = 0; i < model->dropped_count; i++)
        put_number(file, i, (double)model->dropped[i], NUMBER_WHOLE);
    put(file, "],\n\"categories\":[");
    TRY(put_categories(file, model));
    put(file, "],");
    if (model->rules != RULES_STAVE) put_rules(file, model);
    if (model->parties.count) put_party(file, &model->parties);
    if (model->part.kind) put_part(file, model);
    if (format_version(model) >= 2) put_version_2(file, model);
    put(file, "\n\"trees\":[");
    for (int64_t t = 0; t < model->trees; t++) {
        put(file, t ? ",\n" : "\n");
        put_tree(file, model, t);
    }
    put(file, "\n]\n}\n");
    return STAVE_OK;
}

stave_status forest_save(const forest *model, const char *path) {
    const stave_status status = forest_check(model);
    if (status) return FAIL(status, "cannot save the model to %s: %s", path, status_message());
    output_file file;
    TRY(output_file_open(&file, path));
    return output_file_close(&file, forest_write(&file, model));
}
