// Chooses between a model's summary and one tree for `stave inspect`, and formats numbers and
// column names for both.
#include "model/describe/describe.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/part/part.h"

numeral short_number(double value) {
    numeral number;
    number_format_short(value, number.text);
    return number;
}

quotation describe_column(const forest *model, int64_t column) {
    const party_map *map = &model->parties;
    quotation name;
    if (map->count && party_of_column(map, column) != map->rank)
        (void)snprintf(name.text, QUOTE_BYTES, "a column of party %d",
                       party_of_column(map, column));
    else if (column >= model->columns)
        (void)snprintf(name.text, QUOTE_BYTES, "a column of feature party %d",
                       part_column_owner(model, column));
    else if (model->names)
        name = quote_text(model->names[column]);
    else
        (void)snprintf(name.text, QUOTE_BYTES, "feature %lld",
                       (long long)(column - party_span(map, 0).first));
    return name;
}

static stave_status describe(FILE *out, const forest *model, const stave_options *options,
                             const summary_section *extra) {
    if (options->format == FORMAT_JSON) return describe_summary(out, model, extra, true);
    forest shown;
    char **names;
    stave_status status = forest_with_unique_names(model, &shown, &names);
    if (!status)
        status = options->tree == OPTION_AUTO
                     ? describe_summary(out, &shown, extra, false)
                     : describe_tree(out, &shown, options->tree, options->format == FORMAT_DOT);
    host_free_texts(names, model->columns);
    return status;
}

stave_status forest_describe(const forest *model, const stave_options *options,
                             const summary_section *extra, char **text) {
    const bool of_tree = options->tree != OPTION_AUTO;
    if (options->format == (of_tree ? FORMAT_JSON : FORMAT_DOT))
        return FAIL(STAVE_ERROR_USAGE,
                    of_tree ? "--tree takes --format text or dot; the model file has it as JSON"
                            : "--format dot needs a --tree");
    size_t size;
    FILE *out = open_memstream(text, &size);
    stave_status status = out ? describe(out, model, options, extra) : STAVE_OK;
    if (!out || fclose(out))
        status = FAIL(STAVE_ERROR_MEMORY, "out of host memory for the description");
    if (!status) return STAVE_OK;
    free(*text);
    *text = NULL;
    return status;
}
