// Choosing the scales at which a round's gradients become integers.
#include "tree/grow.h"

// Also converts the options that decide splits to the units of those integers.
static tree_scales choose_scales(const tree_grower *grower, const round_gradients *round,
                                 double min_gain) {
    const grow_state *state = &grower->workspace.state;
    const stave_options *options = grower->options;
    // A sum over all rows must fit 63 bits. With several digits, a negative digit borrows from the
    // next one, which costs a bit.
    const int room = __builtin_clzll((uint64_t)state->rows.count) - 1;
    const int digits = digits_for(round->spread, state->rows.count);
    const int bits = (int)min_i64(room, GRADIENT_DIGIT_BITS * digits - (digits > 1));
    const gradient_scale scale = scale_for(round->range, bits);
    const double min_child_h = ceil(options->min_child_weight * scale.h);
    const split_rules rules = {
        .l1 = options->l1 * scale.g,
        .l2 = options->l2 * scale.h,
        .min_gain = fmax(options->min_gain, min_gain) * (scale.g * scale.g / scale.h),
        .min_child_h = (int64_t)fmax(1, fmin(min_child_h, 0x1p62)),
        .min_child_rows = options->min_leaf_rows > 1 ? options->min_leaf_rows : 0,
        .bounded = grower->monotone || options->max_leaf_step > 0 || options->path_smoothing > 0,
        .max_step = state->params.max_step * (scale.g / scale.h),
        .smoothing = options->path_smoothing};
    return (tree_scales){scale, scale_for(round->range, (int)min_i64(room, DBL_MANT_DIG - 1)),
                         rules};
}

// The least of the minimum gains that --max-leaves suggests for `count` outputs.
static double least_min_gain(const tree_grower *grower, int64_t first_output, int count) {
    double least = INFINITY;
    for (int tree = 0; tree < count; tree++)
        least = fmin(least, budget_min_gain(&grower->budget, first_output + tree));
    return least;
}

// Trees that grow together store as many digits as any of them needs; the others' higher digits are
// zeros. `common` gets the scales with the largest L2, for the GPU to choose its search kernel by.
void set_scales(tree_grower *grower, const round_gradients *round, int64_t first_output,
                bool tries_min_gain) {
    grow_state *state = &grower->workspace.state;
    const round_gradients *own = round->by_output ? round->by_output + first_output : round;
    int spread = own->spread;
    state->params.common = choose_scales(
        grower, own, tries_min_gain ? least_min_gain(grower, first_output, state->tree_count) : 0);
    state->params.by_tree = round->by_output ? grower->scales : NULL;
    state->rows.some_idle = own->some_idle;
    for (int tree = 0; round->by_output && tree < state->tree_count; tree++) {
        const double min_gain =
            tries_min_gain ? budget_min_gain(&grower->budget, first_output + tree) : 0;
        const tree_scales scales = grower->host_scales[tree] =
            choose_scales(grower, &own[tree], min_gain);
        if (scales.rules.l2 > state->params.common.rules.l2) state->params.common = scales;
        spread = (int)max_i64(spread, own[tree].spread);
        state->rows.some_idle |= own[tree].some_idle;
    }
    if (round->by_output)
        device_copy(grower->workspace.dev, grower->scales, grower->host_scales,
                    state->tree_count * sizeof *grower->scales);
    state->rows.digits = digits_for(spread, state->rows.count);
    const bool narrow = state->rows.digits == 1 && grower->workspace.dev->kind == DEVICE_CUDA;
    state->pool.narrow_rows = narrow ? DIGIT_SUM_ROWS : 0;
}

bool grower_scales_suit(const tree_grower *grower, const round_gradients *round) {
    for (int tree = 0; tree < (round->by_output ? grower->workspace.state.tree_count : 1); tree++) {
        const tree_scales wanted =
            choose_scales(grower, round->by_output ? &round->by_output[tree] : round, 0);
        if (memcmp(UNPADDED(&wanted), UNPADDED(scales_of(grower, tree)), sizeof wanted) != 0)
            return false;
    }
    return true;
}
