// Creating and freeing a predictor, and what it tells its callers about its results.
#include <stdlib.h>

#include "base/memory.h"
#include "model/exchange.h"
#include "predict/predictor.h"
#include "predict/state.h"

stave_status predictor_create(comm *ranks, const forest *model, predictor **out) {
    *out = NULL;
    TRY(forest_check(model));
    // The exchange walks the trees of an organisation's part, so it needs no layout on the device.
    if (model->part.kind && !exchange_of(ranks)->predict_part)
        return forest_check_whole(model, "a job that has no link to a server");
    predictor *scorer;
    TRY(ALLOCATE(scorer, 1));
    device *dev = comm_device(ranks);
    *scorer = (predictor){.turn = PTHREAD_MUTEX_INITIALIZER,
                          .ranks = ranks,
                          .dev = dev,
                          .ops = dev->kind == DEVICE_CUDA ? predict_cuda_ops() : predict_cpu_ops(),
                          .model = model,
                          .most_piece_rows = MAX_ROWS};
    const stave_status status =
        model->part.kind ? STAVE_OK : layout_build(dev, model, &scorer->layout, &scorer->map);
    if (status)
        predictor_free(scorer);
    else
        *out = scorer;
    return status;
}

void predictor_free(predictor *scorer) {
    if (!scorer) return;
    stage_close(&scorer->cells);
    device_release(scorer->dev, &scorer->layout);
    device_release(scorer->dev, scorer);
    device_release(scorer->dev, &scorer->sent);
    sparse_rows_clear(&scorer->read);
    sparse_rows_clear(&scorer->piece);
    device_release(scorer->dev, &scorer->contribs);
    used_features_clear(&scorer->map);
    integer_columns_clear(&scorer->integers);
    lookup_cache_clear(&scorer->lookups);
    predictor_free(scorer->coded);
    forest_free(scorer->coded_model);
    free(scorer);
}

comm *predictor_ranks(const predictor *scorer) {
    return scorer->ranks;
}

bool predictor_receives(const predictor *scorer) {
    return comm_rank(scorer->ranks) == exchange_of(scorer->ranks)->receiver(scorer->model);
}

int64_t predictor_width(const predictor *scorer, stave_output output) {
    const forest *model = scorer->model;
    if (output == STAVE_OUTPUT_CONTRIB)
        return model->outputs *
               (1 + (exchange_of(scorer->ranks)->contribution_group ? forest_part_count(model)
                                                                    : model->columns));
    return output == STAVE_OUTPUT_LEAF ? model->trees : model->outputs;
}
