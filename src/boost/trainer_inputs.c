// Gives a trainer its options, its training rows and its validation sets, at any round.
#include <stdlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "boost/trainer.h"
#include "predict/predictor.h"

static stave_status trainer_open(comm *ranks, const stave_options *options, const forest *model,
                                 trainer **out) {
    TRY(ALLOCATE(*out, 1));
    (*out)->ranks = ranks;
    (*out)->first_round = model ? model->trees / model->outputs : 0;
    (*out)->first_checksum = model ? forest_checksum(model) : 0;
    return comm_agree(ranks, settings_open(&(*out)->chosen, options, model));
}

stave_status trainer_create(const shard *data, const stave_options *options, trainer **out) {
    TRY(trainer_open(data->ranks, options, NULL, out));
    const booster_start start = {.outputs = max_i64(options->num_class, 0)};
    return booster_open(&(*out)->work, data, &(*out)->chosen.options, &start);
}

void trainer_free(trainer *run) {
    if (!run) return;
    for (int64_t i = 0; i < run->set_count; i++) {
        evaluator_close(&run->sets[i]->meter);
        scored_rows_close(&run->sets[i]->rows);
        shard_free(run->sets[i]->data);
        free(run->sets[i]);
    }
    evaluator_close(&run->meter);
    booster_close(&run->work);
    device_release(comm_device(run->ranks), &run->own_data);
    shard_free(run->own_data);
    settings_close(&run->chosen);
    free(run->sets);
    free(run->results);
    free(run);
}

stave_status trainer_set_options(trainer *run, const stave_options *options) {
    run->ready = false;
    settings_close(&run->chosen);
    TRY(comm_agree(run->ranks, settings_open(&run->chosen, options, run->work.model)));
    return booster_retune(&run->work, &run->chosen.options);
}

// ---- Other training rows ----

static stave_status check_order(const table *source, const forest *model, const int32_t *found) {
    static const char rule[] = "training goes on only with the model's columns, in their order";
    for (int64_t column = 0; model->names && column < model->columns; column++)
        if (found[column] != column)
            return FAIL(STAVE_ERROR_INPUT, "%s has the column %s in another place; %s",
                        source->meta.origin, quote_text(model->names[column]).text, rule);
    bool same = source->columns == model->columns;
    for (int64_t column = 0; column < model->columns; column++) same &= found[column] == column;
    if (same) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "%s has %lld features and the model has %lld; %s",
                source->meta.origin, (long long)source->columns, (long long)model->columns, rule);
}

// Collective. Gives the table and the model each other's categories.
static stave_status unite_columns(table *source, forest *model) {
    bool *used = NULL;
    int32_t *found = NULL;
    stave_status status = ALLOCATE(used, model->columns);
    if (!status) status = ALLOCATE(found, model->columns);
    if (!status) {
        memset(used, true, (size_t)model->columns);
        status = table_match_columns(source, model->columns, model->names, used, model->dropped,
                                     model->dropped_count, found);
    }
    if (!status) status = comm_agree(source->ranks, check_order(source, model, found));
    if (!status) status = table_extend_categories(source, model->columns, model->categories, found);
    if (!status)
        status = comm_agree(source->ranks, forest_add_categories(model, source->categories));
    free(used);
    free(found);
    return status;
}

// Collective. Opens the booster on the table, from the model that `run->work` holds by itself. The
// model's thresholds need not be among the table's cuts, so its margins come from the raw values.
static stave_status learn_from(trainer *run, table *source) {
    device *dev = comm_device(run->ranks);
    forest *model = run->work.model;
    double *margins;
    TRY(DEVICE_ALLOCATE(dev, &run->own_data, margins, model->outputs * source->rows));
    table_set_quiet(source, true); // the categories that the model lacks are about to be added
    const stave_status status = predict_training_margins(run->ranks, model, source, margins);
    table_set_quiet(source, false);
    TRY(status);
    TRY(unite_columns(source, model));
    TRY(shard_build(source, &run->chosen.options, &run->own_data));
    const booster_start start = {.model = model, .margins = margins};
    TRY(booster_open(&run->work, run->own_data, &run->chosen.options, &start));
    device_release(dev, &run->own_data);
    return STAVE_OK;
}

static stave_status check_may_go_on(const forest *model) {
    TRY(forest_check_own(model, "--init-model"));
    return forest_check_whole(model, "--init-model");
}

stave_status trainer_continue(const forest *model, table *source, const stave_options *options,
                              trainer **out) {
    TRY(trainer_open(table_job(source), options, model, out));
    TRY(comm_agree((*out)->ranks, check_may_go_on(model)));
    TRY(forest_copy(model, &(*out)->work.model));
    return learn_from(*out, source);
}

stave_status trainer_set_table(trainer *run, table *source) {
    run->ready = false;
    TRY(comm_agree(run->ranks, check_may_go_on(run->work.model)));
    TRY(booster_complete(&run->work));
    forest *model = run->work.model;
    run->work.model = NULL;
    booster_close(&run->work);
    run->work = (booster){.model = model};
    shard_free(run->own_data);
    run->own_data = NULL;
    run->digest = 0;
    TRY(learn_from(run, source));
    for (int64_t i = 0; i < run->set_count; i++) {
        validation *set = run->sets[i];
        shard_free(set->data);
        set->data = NULL;
        set->digest = 0;
        TRY(shard_build_like(set->source, run->own_data, &set->data));
    }
    return STAVE_OK;
}

// ---- Validation sets ----

static stave_status open_rows(trainer *run, validation *set) {
    if (booster_lacks_labels(&run->work)) return STAVE_OK;
    if (run->work.data->meta.margins && !set->data->meta.margins)
        return FAIL(STAVE_ERROR_INPUT, "the training rows have starting margins, and %s has none",
                    set->data->meta.origin);
    return scored_rows_open(&set->rows, &set->data->meta, run->work.model);
}

stave_status trainer_add_validation(trainer *run, table *source) {
    run->ready = false;
    TRY(RESERVE(run->sets, run->set_capacity, run->set_count + 1));
    TRY(ALLOCATE(run->sets[run->set_count], 1));
    validation *set = run->sets[run->set_count++];
    set->source = source;
    TRY(exchange_of(run->ranks)
            ->bin_validation(source, run->work.data, run->work.model, &set->data));
    TRY(comm_agree(run->ranks, open_rows(run, set)));
    if (!run->work.model->trees) return STAVE_OK;
    TRY(booster_complete(&run->work));
    return predict_training_margins(run->ranks, run->work.model, source, set->rows.margins);
}
