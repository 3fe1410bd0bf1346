// Sums each class's weights, and reads --class-weights.
#include "objective/labels/class_weights.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/spelling.h"
#include "model/link.h"
#include "objective/labels/class_finder.h"

typedef struct {
    const labelled_rows *data;
    const float *targets;
    double *parts;
    int64_t stride;
} totals_loop;

static void sum_weights(void *context, loop_range range) {
    const totals_loop loop = *(totals_loop *)context;
    const labelled_rows *data = loop.data;
    for (int64_t part = range.begin; part < range.end; part++)
        for (int64_t row = part_start(data, part); row < part_start(data, part + 1); row++)
            loop.parts[part * loop.stride + (int64_t)loop.targets[row]] += row_weight(data, row);
}

stave_status class_totals(const labelled_rows *data, const float *targets, int64_t classes,
                          double *totals) {
    const int64_t stride = round_up(classes, 16); // so that parts share no cache line
    double *parts;
    TRY(ALLOCATE(parts, ROW_PARTS * stride));
    parallel_for(threads_for(data), ROW_PARTS, grain_for(data->rows / ROW_PARTS), sum_weights,
                 &(totals_loop){data, targets, parts, stride});
    for (int64_t k = 0; k < classes; k++) {
        totals[k] = 0;
        for (int64_t part = 0; part < ROW_PARTS; part++) totals[k] += parts[part * stride + k];
    }
    free(parts);
    return STAVE_OK;
}

// Finds the factors that give every class the same weight, and keep the total unchanged.
static stave_status balance(const labelled_rows *data, const float *targets, int64_t classes,
                            double *factors) {
    TRY(class_totals(data, targets, classes, factors));
    double total = 0, present = 0;
    for (int64_t k = 0; k < classes; k++) {
        total += factors[k];
        present += factors[k] > 0;
    }
    for (int64_t k = 0; k < classes; k++)
        if (factors[k] > 0) factors[k] = total / (present * factors[k]);
    return STAVE_OK;
}

static void trim(const char **begin, const char **end) {
    while (*begin < *end && isspace((unsigned char)**begin)) ++*begin;
    while (*begin < *end && isspace((unsigned char)(*end)[-1])) --*end;
}

// Finds the first colon that is followed by a number, and then by a comma or the end. This lets a
// class's name contain colons and commas. Returns NULL if there is none.
static const char *find_factor(const char *text, double *factor, const char **item_end) {
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        const char *begin = colon + 1, *end = *item_end = strchrnul(begin, ',');
        trim(&begin, &end);
        if (number_parse(begin, end, factor) == end) return colon;
    }
    return NULL;
}

// If an item starts with a name in double quotes, writes that name to `word` and returns the colon
// after it. Otherwise returns NULL. Inside the name, "" stands for one double quote.
static const char *read_quoted(const char *item, char *word) {
    item += strspn(item, " \t");
    if (*item++ != '"') return NULL;
    for (; *item && (item[0] != '"' || item[1] == '"'); item += 1 + (*item == '"')) *word++ = *item;
    *word = '\0';
    if (!*item++) return NULL;
    item += strspn(item, " \t");
    return *item == ':' ? item : NULL;
}

// The labels true and false are read as the classes 1 and 0, so those words name them too.
static int64_t find_class(const class_finder *classes, const char *word) {
    const int64_t k = class_finder_find(classes, word);
    if (k >= 0 || !spelling_listed(word, "true false")) return k;
    return class_finder_find(classes, spelling_listed(word, "true") ? "1" : "0");
}

// `word` has room for a copy of the list.
static stave_status read_items(const char *list, char *word, const forest *model,
                               const class_finder *classes, double *factors) {
    for (const char *name = list, *end = list; name; name = *end ? end + 1 : NULL) {
        double factor;
        const char *colon = read_quoted(name, word);
        const char *name_end = find_factor(colon ? colon : name, &factor, &end);
        if (!name_end)
            return FAIL(STAVE_ERROR_USAGE,
                        "--class-weights takes balanced, or a list such as yes:5,no:1, not %s",
                        quote_text(list).text);
        int64_t k = name_end == colon ? find_class(classes, word) : -1;
        trim(&name, &name_end);
        const quotation quoted = quote_span(name, name_end);
        memcpy(word, name, (size_t)(name_end - name));
        word[name_end - name] = '\0';
        if (k < 0) k = find_class(classes, word);
        if (k < 0)
            return FAIL(STAVE_ERROR_USAGE,
                        "--class-weights names %s, which is not a class; use the labels as they "
                        "are in the table, such as %s",
                        quoted.text, quote_text(model->classes[model->class_count - 1]).text);
        if (factors[k] > 0)
            return FAIL(STAVE_ERROR_USAGE, "--class-weights names %s twice", quoted.text);
        if (!(factor >= FLT_MIN && factor <= FLT_MAX))
            return FAIL(STAVE_ERROR_USAGE,
                        "--class-weights: the factor of %s must be above 0 and within float32",
                        quoted.text);
        factors[k] = factor;
    }
    return STAVE_OK;
}

static stave_status read_factors(const char *list, const forest *model, double *factors) {
    char *copy = NULL;
    class_finder classes;
    stave_status status = class_finder_open(&classes, model);
    if (!status) status = host_copy_text(&copy, list);
    if (!status) status = read_items(list, copy, model, &classes, factors);
    class_finder_close(&classes);
    free(copy);
    return status;
}

stave_status class_factors(const labelled_rows *data, const float *targets, const forest *model,
                           const stave_options *options, double **factors) {
    const char *list = options->class_weights;
    *factors = NULL;
    if (!list && options->positive_weight == 1) return STAVE_OK;
    TRY(ALLOCATE(*factors, model->class_count));
    if (list)
        TRY(strcmp(list, "balanced") ? read_factors(list, model, *factors)
                                     : balance(data, targets, model->class_count, *factors));
    for (int64_t k = 0; k < model->class_count; k++)
        if ((*factors)[k] == 0) (*factors)[k] = 1;
    (*factors)[model->class_count - 1] *= saturate(options->positive_weight);
    return STAVE_OK;
}
