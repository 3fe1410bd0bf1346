// The targets or quantiles that a model's outputs predict.
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "model/forest.h"

enum { NAME_BYTES = 16 + NUMBER_BYTES };

stave_status forest_set_targets(forest *model, char *const *names) {
    if (names) return host_copy_texts(&model->separate.names, names, model->outputs);
    TRY(ALLOCATE(model->separate.names, model->outputs));
    for (int64_t k = 0; k < model->outputs; k++) {
        char name[NAME_BYTES];
        (void)snprintf(name, sizeof name, "output_%lld", (long long)k);
        TRY(host_copy_text(&model->separate.names[k], name));
    }
    return STAVE_OK;
}

stave_status forest_set_quantiles(forest *model, const double *quantiles) {
    model->parameter = quantiles[0];
    model->sorts_values = true;
    TRY(DUPLICATE(model->separate.quantiles, quantiles, model->outputs));
    TRY(ALLOCATE(model->separate.names, model->outputs));
    for (int64_t k = 0; k < model->outputs; k++) {
        char number[NUMBER_BYTES], name[NAME_BYTES];
        number_format(quantiles[k], number);
        (void)snprintf(name, sizeof name, "quantile_%s", number);
        TRY(host_copy_text(&model->separate.names[k], name));
    }
    return STAVE_OK;
}

forest forest_one_output(const forest *model, int64_t output) {
    // XGBoost's multi-label models load with a class for each output.
    const bool named = !has_output_per_class(model->objective);
    return (forest){.objective = model->objective,
                    .outputs = 1,
                    .base_margin = model->base_margin + output,
                    .classes = model->classes,
                    .class_count = named ? model->class_count : 0};
}
