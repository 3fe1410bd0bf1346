// Reads --metric and --eval-at into a list of metrics.
#include "metric/list.h"

#include <stdio.h>

#include "base/number.h"
#include "base/spelling.h"

enum { WORD_BYTES = 48, DEFAULT_CUTOFF = 10 };

double metric_finish(const metric *measure, double mean) {
    return definition_of(measure)->takes_root ? sqrt(mean) : mean;
}

int metric_find_kind(const char *name) {
    for (int kind = 0; kind < metric_count; kind++)
        if (spelling_listed(name, metric_table[kind]->spellings)) return kind;
    return -1;
}

// The metric as it is without "@".
static metric plain_metric(int kind, const stave_options *options) {
    const metric_parameter *parameter = &metric_table[kind]->parameter;
    const char *spellings = metric_table[kind]->spellings;
    metric measure = {
        .kind = kind, .parameter = parameter->fallback, .distribution = options->aft_distribution};
    if (parameter->option) measure.parameter = options_number(options, parameter->option);
    (void)snprintf(measure.name, sizeof measure.name, "%.*s", (int)strcspn(spellings, " "),
                   spellings);
    return measure;
}

static void extend_name(metric *measure, const char *mark, const char *text) {
    const size_t used = strlen(measure->name);
    (void)snprintf(measure->name + used, sizeof measure->name - used, "%s%s", mark, text);
}

static void set_parameter(metric *measure, double value) {
    char text[NUMBER_BYTES];
    if (definition_of(measure)->parameter.whole)
        number_format_whole((int64_t)value, text);
    else
        number_format(value, text);
    measure->parameter = value;
    extend_name(measure, "@", text);
}

bool metric_of_objective(const stave_options *options, metric *measure) {
    const char *name = objective_info_of(options->objective)->metric;
    const int kind = name ? metric_find_kind(name) : -1;
    if (kind < 0) return false;
    *measure = plain_metric(kind, options);
    if (metric_is_by_query(measure) && !options->eval_at) set_parameter(measure, DEFAULT_CUTOFF);
    return true;
}

// `option` is the one that the text comes from, for the message.
static stave_status read_parameter(metric *measure, const char *option, const char *text) {
    const metric_parameter *allowed = &definition_of(measure)->parameter;
    const char *end = text + strlen(text);
    double value;
    const bool valid = allowed->wanted && number_parse(text, end, &value) == end &&
                       value >= allowed->least && value <= allowed->most &&
                       (!allowed->whole || value == floor(value));
    if (!valid)
        return FAIL(STAVE_ERROR_USAGE, "--%s: %s takes %s, not \"%s\"", option, measure->name,
                    allowed->wanted ? allowed->wanted : "no parameter", text);
    set_parameter(measure, value);
    return STAVE_OK;
}

// Copies the list's next word, truncated if it is too long. Returns false at the end of the list.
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

// A ranking metric without a cut-off of its own is added once for each of `cutoffs`, if not NULL.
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

static stave_status refuse_name(const char *name) {
    nearest_spelling nearest = {0};
    for (int kind = 0; kind < metric_count; kind++)
        spelling_consider(name, metric_table[kind]->spellings, &nearest);
    // Metrics of XGBoost and LightGBM.
    if (spelling_listed(name, "rmsle auc_mu pre kullback_leibler kldiv cross_entropy_lambda"))
        return FAIL(STAVE_ERROR_USAGE, "--metric %s is not supported", name);
    if (!nearest.text) return FAIL(STAVE_ERROR_USAGE, "--metric: unknown metric \"%s\"", name);
    return FAIL(STAVE_ERROR_USAGE, "--metric: unknown metric \"%s\"; did you mean %.*s?", name,
                nearest.length, nearest.text);
}

static stave_status check_survival(const metric *measure, objective_kind objective) {
    const int suited = definition_of(measure)->survival;
    const int own = (int)objective_info_of(objective)->survival;
    if (own ? suited & own : !suited) return STAVE_OK;
    if (!own)
        return FAIL(STAVE_ERROR_USAGE,
                    "--metric %s is for survival models, and the objective is %s", measure->name,
                    objective_name(objective));
    return FAIL(STAVE_ERROR_USAGE, "--metric %s does not apply to %s; use %s or concordance",
                measure->name, objective_name(objective), objective_info_of(objective)->metric);
}

// Reads "name", "name@parameter", or either of them with a closing "-".
static stave_status read_metric(char *word, const stave_options *options, metric *measure) {
    char *last = word + strlen(word) - 1;
    const bool minus = *last == '-';
    if (minus) *last = '\0';
    char *parameter = word;
    const int kind = metric_find_kind(strsep(&parameter, "@"));
    if (kind < 0) return refuse_name(word);
    *measure = plain_metric(kind, options);
    TRY(check_survival(measure, options->objective));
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
        return FAIL(STAVE_ERROR_USAGE, "--eval-at has no effect here; it gives cut-offs to ndcg or "
                                       "map where --metric names them without @");
    return STAVE_OK;
}
