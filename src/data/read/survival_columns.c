// Reads --label with --event, or the two bounds on a time, as a label of two columns.
#include "data/read/survival_columns.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/column_choice.h"
#include "data/table/survival_names.h"

static stave_status check_options(const stave_options *options) {
    const char *lower = options->label_lower_bound, *upper = options->label_upper_bound;
    if (!lower != !upper)
        return FAIL(STAVE_ERROR_USAGE, "give both --label-lower-bound and --label-upper-bound");
    if (lower && (options->label || options->event))
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s cannot be used with --label-lower-bound and --label-upper-bound, which "
                    "take its place",
                    options->label ? "label" : "event");
    if (options->event && !options->label)
        return FAIL(STAVE_ERROR_USAGE,
                    "--event needs --label, to name the column of times in the same file");
    return STAVE_OK;
}

stave_status survival_list_columns(stave_options *options) {
    TRY(check_options(options));
    const char *first = options->event ? options->label : options->label_lower_bound;
    const char *second = options->event ? options->event : options->label_upper_bound;
    if (!second) return STAVE_OK;
    text_pool list = {0};
    stave_status status = column_list_add(&list, first);
    if (!status) status = column_list_add(&list, second);
    if (!status) list.bytes[list.size - 1] = '\0';
    free(options->label);
    options->label = list.bytes;
    return status;
}

static bool is_column(const char *option, const char *column) {
    return option && !strcmp(option, column);
}

const char *survival_option_of(const stave_options *options, const char *column) {
    if (is_column(options->event, column)) return "event";
    if (is_column(options->label_lower_bound, column)) return "label-lower-bound";
    return is_column(options->label_upper_bound, column) ? "label-upper-bound" : "label";
}

stave_status survival_name_columns(const stave_options *options, row_metadata *metadata) {
    static char *const with_event[] = {TIME_NAME, EVENT_NAME};
    static char *const bounds[] = {LOWER_BOUND_NAME, UPPER_BOUND_NAME};
    table_labels *labels = &metadata->labels;
    if (!labels->values || !(options->event || options->label_upper_bound)) return STAVE_OK;
    if (labels->several != 2)
        return FAIL(STAVE_ERROR_USAGE, "--%s must name a column of the same file as --%s does",
                    options->event ? "event" : "label-upper-bound",
                    options->event ? "label" : "label-lower-bound");
    for (int64_t row = 0; options->event && row < metadata->rows; row++) {
        double *pair = labels->values + 2 * row;
        if (isnan(pair[0]) || isnan(pair[1])) pair[0] = pair[1] = NAN;
    }
    host_free_texts(labels->names, 2);
    labels->names = NULL;
    return host_copy_texts(&labels->names, options->event ? with_event : bounds, 2);
}
