// Warns when using or exporting a model may give other predictions than its user expects.
#include <stdarg.h>
#include <stdio.h>

#include "model/peers/export.h"

#define BEST_ROUNDS_WARNING                                                                        \
    "all %lld rounds are used, as by XGBoost's Booster.predict, but the model's best_iteration "   \
    "makes XGBClassifier and XGBRegressor use the first %lld; choose with --rounds %lld, or "      \
    "model.slice(0, %lld) in Python"
#define BEST_ROUNDS_ARGUMENTS(model)                                                               \
    (long long)((model)->trees / (model)->outputs), (long long)(model)->best_rounds,               \
        (long long)(model)->best_rounds, (long long)(model)->best_rounds

void forest_warn_of_use(const forest *model, const comm *ranks, const char *origin,
                        bool lacks_margins) {
    if (model->best_rounds) comm_warn(ranks, BEST_ROUNDS_WARNING, BEST_ROUNDS_ARGUMENTS(model));
    if (model->trained_with_margins && lacks_margins)
        comm_warn(ranks,
                  "the model was trained with a starting margin for each row, but %s has none, so "
                  "predictions lack that part; give them with --margin or --margin-file, or "
                  "Dataset(margin=...) in Python",
                  origin);
}

// ---- Exports ----

typedef struct {
    stave_warning_fn receive;
    void *context;
} receiver;

__attribute__((format(printf, 2, 3))) static void warn(receiver to, const char *format, ...) {
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    to.receive(to.context, text);
}

static bool is_not_ascii(const char *word) {
    while (*word && (unsigned char)*word <= INT8_MAX) word++;
    return *word;
}

static bool starts_as_date(const char *word) {
    return strspn(word, "0123456789-") == strlen("2024-05-01") && word[4] == '-' && word[7] == '-';
}

// Warns about the first category for which the test is true.
static void warn_of_word(const forest *model, receiver to, bool (*test)(const char *),
                         const char *trouble) {
    for (int64_t c = 0; model->categories && c < model->columns; c++) {
        const categories *list = &model->categories[c];
        for (int64_t i = 0; list->words && i < list->count; i++) {
            if (!test(list->words[i])) continue;
            warn(to, "column %s has the category %s; %s", forest_quote_column(model, c).text,
                 quote_text(list->words[i]).text, trouble);
            return;
        }
    }
}

static void warn_of_integers(const forest *model, receiver to) {
    for (int64_t c = 0; model->categories && c < model->columns; c++)
        if (peer_words_are_integers(&model->categories[c]))
            warn(to,
                 "column %s has integers that are too large to be their own codes in the exported "
                 "model; give XGBoost or LightGBM a DataFrame with these as integer categories, "
                 "and not an array or strings",
                 forest_quote_column(model, c).text);
}

static void warn_of_margins(const forest *model, receiver to, const char *remedy) {
    if (!model->trained_with_margins) return;
    bool based = false;
    for (int64_t k = 0; k < model->outputs; k++) based |= model->base_margin[k] != 0;
    warn(to,
         "the model was trained with a starting margin for each row, which the exported file "
         "cannot record; %s%s",
         remedy,
         based ? ", less the base_margin in Stave's model file, which the exported leaves hold"
               : "");
}

static stave_status warn_for_xgboost(const forest *model, receiver to) {
    int64_t column;
    TRY(xgboost_find_bad_name(model, &column));
    if (column >= 0)
        warn(to,
             "XGBoost refuses the column name %s, so the exported model has no names; give "
             "XGBoost the columns in the order of training",
             quote_text(model->names[column]).text);
    warn_of_word(
        model, to, is_not_ascii,
        "XGBoost misreads a frame's categories that are not ASCII, so use XGBoost 3.4 or later");
    if (forest_has_quantiles(model))
        warn(to, "XGBoost sorts a row's quantiles only from version 3.4 on; with an older one, "
                 "they may cross");
    warn_of_margins(model, to, "give XGBoost those margins as base_margin");
    return STAVE_OK;
}

static void warn_for_lightgbm(const forest *model, receiver to) {
    for (int64_t c = 0; model->names && c < model->columns; c++) {
        if (!strpbrk(model->names[c], LIGHTGBM_BAD_SIGNS)) continue;
        warn(to,
             "LightGBM cannot take a quote or a backslash in a column name, as in %s, so the "
             "exported model has an underscore for each",
             quote_text(model->names[c]).text);
        break;
    }
    warn_of_margins(model, to, "add those margins to LightGBM's raw_score");
}

stave_status forest_warn_of_export(const forest *model, library_rules format,
                                   stave_warning_fn receive, void *context) {
    const receiver to = {receive, context};
    if (model->best_rounds) warn(to, BEST_ROUNDS_WARNING, BEST_ROUNDS_ARGUMENTS(model));
    if (format == RULES_STAVE) return STAVE_OK;
    if (model->variants)
        warn(to,
             "the exported file cannot record the variants' alleles, so nothing will correct "
             "swapped ones; give the other library counts of the same A1 alleles as in training");
    warn_of_integers(model, to);
    warn_of_word(model, to, starts_as_date,
                 "the other library finds dates and times only as text, so give it strings written "
                 "in the same way");
    if (format == RULES_XGBOOST) return warn_for_xgboost(model, to);
    warn_for_lightgbm(model, to);
    return STAVE_OK;
}
