// Taking other rows, such as a validation set's, down the trees that were just grown.
#include "tree/grow.h"

static size_t place_bytes(const growth *state) {
    return short_places(state) ? sizeof(uint16_t) : sizeof(uint32_t);
}

stave_status grower_reserve_validation(grower *trees, int64_t rows) {
    device *dev = trees->work.dev;
    const void *owner = &trees->follower;
    device_release(dev, owner);
    trees->follower.rows = 0;
    TRY(device_allocate(dev, owner, MEMORY_DEVICE, (void *)&trees->follower.places,
                        trees->together * rows, place_bytes(&trees->work.trees)));
    TRY(DEVICE_ALLOCATE(dev, owner, trees->follower.bits,
                        trees->together * round_up(rows, 64) / 16));
    trees->follower.rows = rows;
    return STAVE_OK;
}

stave_status grower_apply_trees(grower *trees, const shard *other, double *margins) {
    if (!other->rows) return STAVE_OK;
    if (other->rows > trees->follower.rows) {
        TRY(comm_wait(trees->data->ranks));
        TRY(grower_reserve_validation(trees, other->rows));
    }
    workspace view = trees->work;
    growth *state = &view.trees;
    state->following = true;
    state->some_idle = false;
    state->rows = other->rows;
    state->by_column = other->by_column;
    state->by_entry = other->by_entry;
    state->any_missing = other->any_missing;
    state->bit_words = round_up(other->rows, 64) / 32;
    state->places = trees->follower.places;
    state->bits = trees->follower.bits;
    device_zero(view.dev, state->places, state->trees * state->rows * place_bytes(state));
    for (int depth = 0; depth < trees->depth; depth++) TRY(route_rows(trees, &view));
    if (margins) trees->ops->add(&view, margins);
    return STAVE_OK;
}
