// Gives a trainer its options, its training rows and its validation sets, at any round.
#include <stdlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "boost/trainer.h"
#include "data/table/variant/alignment.h"
#include "model/schema.h"
#include "predict/predictor.h"

static stave_status allocate(trainer **out) {
    static const trainer_ops ops = {
        trainer_add_validation, trainer_make_ready, trainer_step, trainer_model,
        trainer_save,           trainer_resume,     NULL};
    TRY(ALLOCATE(*out, 1));
    (*out)->ops = &ops;
    return STAVE_OK;
}

static stave_status trainer_open(trainer *training, comm *ranks, const stave_options *options,
                                 const forest *model) {
    training->ranks = ranks;
    training->first_round = model ? model->trees / model->outputs : 0;
    training->first_checksum = model ? forest_checksum(model) : 0;
    return comm_agree(ranks, settings_open(&training->config, options, model));
}

stave_status trainer_start(trainer *training, const shard *data, const stave_options *options,
                           remote_columns *remote) {
    TRY(trainer_open(training, data->ranks, options, NULL));
    const booster_start start = {.outputs = max_i64(options->num_class, 0), .remote = remote};
    return booster_open(&training->boost, data, &training->config.options, &start);
}

stave_status trainer_create(const shard *data, const stave_options *options, trainer **out) {
    TRY(allocate(out));
    (*out)->ranks = data->ranks;
    TRY(comm_agree(data->ranks,
                   shard_check_options(data, options, shard_bins_owner(data)->meta.origin)));
    return trainer_start(*out, data, options, NULL);
}

stave_status trainer_create_beside(trainer *other, const shard *data, trainer **out) {
    TRY(allocate(out));
    TRY(trainer_open(*out, data->ranks, &other->config.options, NULL));
    const booster_start start = {.grower_owner = &other->boost};
    return booster_open(&(*out)->boost, data, &(*out)->config.options, &start);
}

void trainer_free(trainer *training) {
    if (!training) return;
    if (training->ops->close) training->ops->close(training);
    for (int64_t i = 0; i < training->set_count; i++) {
        evaluator_close(&training->sets[i]->eval);
        scored_rows_close(&training->sets[i]->rows);
        shard_free(training->sets[i]->own_data);
        free(training->sets[i]);
    }
    evaluator_close(&training->eval);
    evaluator_close(&training->sorted_loss);
    booster_close(&training->boost);
    device_release(comm_device(training->ranks), &training->own_data);
    shard_free(training->own_data);
    settings_close(&training->config);
    free(training->sets);
    free(training->results);
    free(training);
}

stave_status trainer_set_options(trainer *training, const stave_options *options) {
    training->ready = false;
    settings_close(&training->config);
    TRY(comm_agree(training->ranks,
                   settings_open(&training->config, options, training->boost.model)));
    return booster_retune(&training->boost, &training->config.options);
}

// ---- Other training rows ----

static stave_status check_order(const table *source, const forest *model, const int32_t *found) {
    static const char rule[] =
        "to continue training, the table must have the model's columns, in the same order";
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

// A cohort may lack some variants and have others, but a shard keeps its columns in order.
static stave_status check_variant_order(const table *source, const forest *model,
                                        const int32_t *found) {
    for (int64_t column = 0, previous = -1; column < model->columns; column++) {
        if (found[column] >= source->columns) continue;
        if (found[column] < previous)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s has the column %s in another place; to continue training, the variants "
                        "and any other features must be in the model's order",
                        source->meta.origin, quote_text(model->names[column]).text);
        previous = found[column];
    }
    return STAVE_OK;
}

// Collective. Finds all of the model's columns in the table, and hides its other variants.
static stave_status find_columns(table *source, const forest *model, int32_t *found) {
    bool *used;
    TRY(ALLOCATE(used, model->columns));
    memset(used, true, (size_t)model->columns);
    const stave_status status = table_match_columns(source, MODEL_COLUMNS(model, used), found);
    free(used);
    TRY(status);
    if (!source->variants || !model->variants)
        return comm_agree(source->ranks, check_order(source, model, found));
    TRY(comm_agree(source->ranks, check_variant_order(source, model, found)));
    return comm_agree(source->ranks, table_hide_other_variants(source, model->columns, found));
}

static stave_status add_categories(const table *source, forest *model, const int32_t *found) {
    if (!source->categories) return STAVE_OK;
    categories *more;
    TRY(ALLOCATE(more, model->columns));
    for (int64_t c = 0; c < model->columns; c++)
        if (found[c] < source->columns) more[c] = source->categories[found[c]];
    const stave_status status = forest_add_categories(model, more);
    free(more);
    return status;
}

// Collective.
static stave_status bin_matched(trainer *training, table *source, forest *model, int32_t *found) {
    TRY(find_columns(source, model, found));
    TRY(table_extend_categories(source, model->columns, model->categories, found));
    TRY(comm_agree(source->ranks, add_categories(source, model, found)));
    TRY(shard_build(source, &training->config.options, &training->own_data));
    if (!model->variants) return STAVE_OK;
    return comm_agree(source->ranks, shard_take_model_columns(training->own_data, model, found));
}

// Collective. Adds the table's categories to the model and the model's to the table, and bins it.
static stave_status bin_for_model(trainer *training, table *source, forest *model) {
    int32_t *found;
    TRY(ALLOCATE(found, model->columns));
    const stave_status status = bin_matched(training, source, model, found);
    table_forget_alignment(source);
    free(found);
    return status;
}

// Collective. Opens the booster on the table, to continue the model in `training->boost`, whose
// other fields are zero. The model's thresholds need not be among the table's cuts, so its margins
// come from the raw values.
static stave_status open_booster(trainer *training, table *source) {
    device *dev = comm_device(training->ranks);
    forest *model = training->boost.model;
    double *margins;
    TRY(DEVICE_ALLOCATE(dev, &training->own_data, margins, model->outputs * source->rows));
    table_set_quiet(source, true); // the categories that the model lacks are about to be added
    const stave_status status = predict_training_margins(training->ranks, model, source, margins);
    table_set_quiet(source, false);
    TRY(status);
    TRY(bin_for_model(training, source, model));
    const booster_start start = {.model = model, .margins = margins};
    TRY(booster_open(&training->boost, training->own_data, &training->config.options, &start));
    device_release(dev, &training->own_data);
    return STAVE_OK;
}

static stave_status check_can_continue(const forest *model) {
    TRY(forest_check_own(model, "--init-model"));
    return forest_check_whole(model, "--init-model");
}

stave_status trainer_continue(const forest *model, table *source, const stave_options *options,
                              trainer **out) {
    TRY(allocate(out));
    TRY(trainer_open(*out, table_job(source), options, model));
    TRY(comm_agree((*out)->ranks, check_can_continue(model)));
    TRY(forest_copy(model, &(*out)->boost.model));
    return open_booster(*out, source);
}

static stave_status check_sets_have_tables(const trainer *training) {
    for (int64_t i = 0; i < training->set_count; i++)
        if (!training->sets[i]->source)
            return FAIL(STAVE_ERROR_USAGE, "the training rows cannot change, because a validation "
                                           "set is a view of their shard");
    return STAVE_OK;
}

stave_status trainer_set_table(trainer *training, table *source) {
    training->ready = false;
    TRY(comm_agree(training->ranks, check_can_continue(training->boost.model)));
    TRY(comm_agree(training->ranks, check_sets_have_tables(training)));
    TRY(booster_complete(&training->boost));
    forest *model = training->boost.model;
    training->boost.model = NULL;
    booster_close(&training->boost);
    training->boost = (booster){.model = model};
    shard_free(training->own_data);
    training->own_data = NULL;
    training->digest = 0;
    TRY(open_booster(training, source));
    for (int64_t i = 0; i < training->set_count; i++) {
        validation *set = training->sets[i];
        shard_free(set->own_data);
        set->digest = 0;
        TRY(shard_build_like(set->source, training->own_data, &set->own_data));
        set->data = set->own_data;
    }
    return STAVE_OK;
}

// ---- Validation sets ----

static stave_status open_rows(trainer *training, validation *set) {
    if (booster_lacks_labels(&training->boost)) return STAVE_OK;
    if (training->boost.data->meta.margins && !set->data->meta.margins)
        return FAIL(STAVE_ERROR_INPUT,
                    "the training rows have starting margins, and %s has none; give them to the "
                    "validation set too",
                    set->data->meta.origin);
    return scored_rows_open(&set->rows, &set->data->meta, training->boost.model);
}

static stave_status add_set(trainer *training, validation **set) {
    training->ready = false;
    grower_drop_joined(&booster_with_grower(&training->boost)->grower);
    TRY(RESERVE(training->sets, training->set_capacity, training->set_count + 1));
    TRY(ALLOCATE(*set, 1));
    training->sets[training->set_count++] = *set;
    return STAVE_OK;
}

stave_status trainer_add_validation(trainer *training, table *source) {
    validation *set;
    TRY(add_set(training, &set));
    set->source = source;
    TRY(exchange_of(training->ranks)
            ->bin_validation(source, training->boost.data, training->boost.model, &set->own_data));
    set->data = set->own_data;
    TRY(comm_agree(training->ranks, open_rows(training, set)));
    if (!training->boost.model->trees) return STAVE_OK;
    TRY(booster_complete(&training->boost));
    return predict_training_margins(training->ranks, training->boost.model, source,
                                    set->rows.margins);
}

static stave_status open_view(trainer *training, const shard *view) {
    const shard *data = training->boost.data;
    if (shard_bins_owner(view) != shard_bins_owner(data))
        return FAIL(STAVE_ERROR_USAGE, "the validation rows must be a view of the training shard");
    const labelled_rows *own = &view->meta, *trained = &data->meta;
    if (own->margin_outputs != trained->margin_outputs ||
        (own->margins != trained->margins &&
         memcmp(own->margins, trained->margins,
                (size_t)(own->margin_outputs * own->rows) * sizeof *own->margins) != 0))
        return FAIL(STAVE_ERROR_INPUT, "validation rows that share the training rows' bins must "
                                       "have the same starting margins");
    validation *set;
    TRY(add_set(training, &set));
    set->data = view;
    return scored_rows_open_beside(&set->rows, own, training->boost.model, &training->boost.train);
}

stave_status trainer_add_validation_view(trainer *training, const shard *view) {
    return comm_agree(training->ranks, open_view(training, view));
}
