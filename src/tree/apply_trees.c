// Applying the trees that were just grown to other rows, such as a validation set's.
#include "tree/grow.h"

stave_status grower_reserve_validation(tree_grower *grower, int64_t rows) {
    device *dev = grower->workspace.dev;
    const void *owner = &grower->validation;
    device_release(dev, owner);
    grower->validation.rows = 0;
    const int64_t room = grower->together * round_up(rows, PADDING_ROWS);
    TRY(device_allocate(dev, owner, MEMORY_DEVICE, (void *)&grower->validation.node_ids, room,
                        node_id_bytes(&grower->workspace.state.rows)));
    TRY(DEVICE_ALLOCATE(dev, owner, grower->validation.bits, 2 * room / 32));
    grower->validation.rows = rows;
    return STAVE_OK;
}

stave_status grower_apply_trees(tree_grower *grower, const shard *other, double *margins) {
    if (!other->rows) return STAVE_OK;
    if (other->rows > grower->validation.rows) {
        TRY(comm_wait(grower->data->ranks));
        TRY(grower_reserve_validation(grower, other->rows));
    }
    // The same nodes, with the other shard's columns and rows.
    grow_workspace view = grower->workspace;
    grow_state *state = &view.state;
    state->rows.validation = true;
    state->rows.some_idle = false;
    state->rows.count = other->rows;
    state->binned.by_column = other->by_column;
    state->binned.by_entry = other->by_entry;
    state->binned.two_bit = other->two_bit;
    state->binned.any_missing = other->any_missing;
    state->rows.bit_words = round_up(other->rows, PADDING_ROWS) / 32;
    state->rows.node_ids = grower->validation.node_ids;
    state->rows.bits = grower->validation.bits;
    device_zero(view.dev, state->rows.node_ids,
                state->tree_count * padded_rows(&state->rows) * node_id_bytes(&state->rows));
    if (grower->remote) TRY(grower->remote->ops->start_validation(grower->remote, state, other));
    for (int depth = 0; depth < grower->depth; depth++) TRY(route_rows(grower, &view, 0));
    if (margins) grower->ops->add(&view, margins);
    return STAVE_OK;
}
