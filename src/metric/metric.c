// Each metric's spellings, and the reading of --metric.
#include "metric/metric.h"

#include <stdio.h>

#include "base/number.h"
#include "base/spelling.h"

enum { WORD_BYTES = 48, DEFAULT_CUTOFF = 10 };

#define WHOLE_QUERY ((double)INT32_MAX)

typedef struct {
    const char *spellings; // the first is the name that results have
    metric_kind kind;
    objective_kind loss;
} metric_entry;

// An objective's own metric is the first that has its loss.
static const metric_entry ENTRIES[] = {
    {"rmse l2_root root_mean_squared_error", METRIC_ROOT_LOSS, OBJECTIVE_SQUARED_ERROR},
    {"mse l2 mean_squared_error regression regression_l2", METRIC_LOSS, OBJECTIVE_SQUARED_ERROR},
    {"mae l1 mean_absolute_error regression_l1", METRIC_LOSS, OBJECTIVE_ABSOLUTE_ERROR},
    {"mape mean_absolute_percentage_error", METRIC_LOSS, OBJECTIVE_MAPE},
    {"huber", METRIC_LOSS, OBJECTIVE_HUBER},
    {"mphe pseudo-huber", METRIC_LOSS, OBJECTIVE_PSEUDO_HUBER},
    {"fair", METRIC_LOSS, OBJECTIVE_FAIR},
    {"quantile", METRIC_LOSS, OBJECTIVE_QUANTILE},
    {"poisson-deviance poisson poisson-nloglik", METRIC_LOSS, OBJECTIVE_POISSON},
    {"gamma-deviance gamma gamma-nloglik", METRIC_LOSS, OBJECTIVE_GAMMA},
    {"tweedie-deviance tweedie tweedie-nloglik", METRIC_LOSS, OBJECTIVE_TWEEDIE},
    {"logloss binary_logloss binary cross_entropy xentropy", METRIC_LOSS, OBJECTIVE_CROSS_ENTROPY},
    {"mlogloss multi_logloss multiclass softmax", METRIC_LOSS, OBJECTIVE_SOFTMAX},
    {"ova-logloss", METRIC_LOSS, OBJECTIVE_ONE_AGAINST_ALL},
    {"error binary_error", METRIC_ERROR, OBJECTIVE_CUSTOM},
    {"merror multi_error", METRIC_ERROR, OBJECTIVE_CUSTOM},
    {"auc", METRIC_AUC, OBJECTIVE_CUSTOM},
    {"average-precision aucpr", METRIC_AVERAGE_PRECISION, OBJECTIVE_CUSTOM},
    {"ndcg lambdarank rank_xendcg xendcg", METRIC_NDCG, OBJECTIVE_LAMBDARANK},
    {"map mean_average_precision", METRIC_MAP, OBJECTIVE_CUSTOM},
};
enum { ENTRY_COUNT = sizeof ENTRIES / sizeof *ENTRIES };

static metric plain_metric(const metric_entry *entry, const stave_options *options) {
    metric measure = {.kind = entry->kind, .loss = entry->loss};
    measure.parameter = metric_is_by_query(&measure) ? WHOLE_QUERY
                        : entry->kind == METRIC_ERROR
                            ? 0.5
                            : loss_rule_for(entry->loss, options).parameter;
    (void)snprintf(measure.name, sizeof measure.name, "%.*s", (int)strcspn(entry->spellings, " "),
                   entry->spellings);
    return measure;
}

static void extend_name(metric *measure, const char *mark, const char *text) {
    const size_t used = strlen(measure->name);
    (void)snprintf(measure->name + used, sizeof measure->name - used, "%s%s", mark, text);
}

static void set_parameter(metric *measure, double value) {
    char text[NUMBER_BYTES];
    if (metric_is_by_query(measure))
        number_format_whole((int64_t)value, text);
    else
        number_format(value, text);
    measure->parameter = value;
    extend_name(measure, "@", text);
}

bool metric_of_objective(const stave_options *options, metric *measure) {
    const objective_kind kind = options->objective;
    if (kind == OBJECTIVE_CUSTOM) return false;
    const objective_kind loss = kind == OBJECTIVE_LOGISTIC ? OBJECTIVE_CROSS_ENTROPY
                                : is_ranking(kind)         ? OBJECTIVE_LAMBDARANK
                                                           : kind;
    const metric_entry *entry = ENTRIES;
    while (entry->loss != loss) entry++;
    *measure = plain_metric(entry, options);
    if (is_ranking(kind) && !options->eval_at) set_parameter(measure, DEFAULT_CUTOFF);
    return true;
}

// What may follow "@", or NULL if `value` may.
static const char *parameter_fault(const metric *measure, double value) {
    if (metric_is_by_query(measure))
        return value >= 1 && value <= WHOLE_QUERY && value == floor(value)
                   ? NULL
                   : "a whole cut-off, 1 or more";
    if (measure->kind == METRIC_ERROR || measure->loss == OBJECTIVE_QUANTILE)
        return value > 0 && value < 1 ? NULL : "a number above 0 and below 1";
    if (measure->loss == OBJECTIVE_TWEEDIE)
        return value >= 1 && value <= 2 ? NULL : "a power from 1 to 2";
    if (measure->loss == OBJECTIVE_HUBER || measure->loss == OBJECTIVE_PSEUDO_HUBER ||
        measure->loss == OBJECTIVE_FAIR)
        return value > 0 && isfinite(value) ? NULL : "a number above 0";
    return "no parameter";
}

static stave_status read_parameter(metric *measure, const char *option, const char *text) {
    const char *end = text + strlen(text);
    double value;
    if (number_parse(text, end, &value) != end) value = NAN;
    const char *wanted = parameter_fault(measure, value);
    if (wanted)
        return FAIL(STAVE_ERROR_USAGE, "--%s: %s takes %s, not \"%s\"", option, measure->name,
                    wanted, text);
    set_parameter(measure, value);
    return STAVE_OK;
}

// Copies the list's next word, cut short if it is long. False at the end.
static bool next_word(const char **list, char word[WORD_BYTES]) {
    *list += strspn(*list, ", ");
    const size_t length = strcspn(*list, ", ");
    (void)snprintf(word, WORD_BYTES, "%.*s", (int)min_i64((int64_t)length, WORD_BYTES), *list);
    *list += length;
    return length > 0;
}

static stave_status append(metric_list *list, metric measure) {
    if (measure.empty_is_zero) extend_name(&measure, "-", "");
    for (int i = 0; i < list->count; i++)
        if (!strcmp(list->items[i].name, measure.name)) return STAVE_OK;
    if (list->count == MAX_METRICS)
        return FAIL(STAVE_ERROR_USAGE, "--metric names more than %d metrics", MAX_METRICS);
    list->items[list->count++] = measure;
    return STAVE_OK;
}

// A metric of queries that has no cut-off of its own takes each of `cutoffs`, if there are any.
static stave_status append_at(metric_list *list, metric measure, const char *cutoffs, bool *used) {
    if (!cutoffs || !metric_is_by_query(&measure) || strchr(measure.name, '@'))
        return append(list, measure);
    for (char word[WORD_BYTES]; next_word(&cutoffs, word); *used = true) {
        metric cut = measure;
        TRY(read_parameter(&cut, "eval-at", word));
        TRY(append(list, cut));
    }
    return STAVE_OK;
}

static stave_status find_entry(const char *name, const metric_entry **entry) {
    nearest_spelling nearest = {0};
    for (*entry = ENTRIES; *entry < ENTRIES + ENTRY_COUNT; ++*entry) {
        if (spelling_listed(name, (*entry)->spellings)) return STAVE_OK;
        spelling_consider(name, (*entry)->spellings, &nearest);
    }
    if (spelling_listed(name, "rmsle auc_mu r2 pre kullback_leibler kldiv cross_entropy_lambda "
                              "cox-nloglik aft-nloglik interval-regression-accuracy"))
        return FAIL(STAVE_ERROR_USAGE, "--metric %s is not supported", name);
    if (!nearest.text) return FAIL(STAVE_ERROR_USAGE, "--metric: unknown metric \"%s\"", name);
    return FAIL(STAVE_ERROR_USAGE, "--metric: unknown metric \"%s\"; did you mean %.*s?", name,
                nearest.length, nearest.text);
}

// Reads "name", "name@parameter", or either of them with a closing "-".
static stave_status read_metric(char *word, const stave_options *options, metric *measure) {
    char *last = word + strlen(word) - 1;
    const bool minus = *last == '-';
    if (minus) *last = '\0';
    char *parameter = word;
    const metric_entry *entry;
    TRY(find_entry(strsep(&parameter, "@"), &entry));
    *measure = plain_metric(entry, options);
    measure->empty_is_zero = minus;
    if (minus && !metric_is_by_query(measure))
        return FAIL(STAVE_ERROR_USAGE, "--metric: only ndcg and map may end in \"-\"");
    return parameter ? read_parameter(measure, "metric", parameter) : STAVE_OK;
}

stave_status metrics_choose(const stave_options *options, metric_list *list) {
    list->count = 0;
    bool named = false, cutoffs_used = false;
    metric measure;
    const char *names = options->metric ? options->metric : "";
    for (char word[WORD_BYTES]; next_word(&names, word); named = true) {
        if (spelling_listed(word, "none na null custom")) continue;
        TRY(read_metric(word, options, &measure));
        TRY(append_at(list, measure, options->eval_at, &cutoffs_used));
    }
    if (!named && metric_of_objective(options, &measure))
        TRY(append_at(list, measure, options->eval_at, &cutoffs_used));
    if (options->eval_at && !cutoffs_used)
        return FAIL(STAVE_ERROR_USAGE,
                    "--eval-at has no effect without an ndcg or map that lacks a cut-off");
    return STAVE_OK;
}
