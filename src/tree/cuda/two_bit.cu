// Building the 2-bit columns' histograms on the GPU, subtracting them and searching them.
//
// A block takes one strip of one segment (see schedule.h). If it has all of a task's rows, it
// searches the sums while they are in shared memory. Otherwise it adds them to the pool, and a
// later kernel searches that.
#include "tree/cuda/estimate.cuh"
#include "tree/cuda/segments.cuh"
#include "tree/cuda/strip_sums.cuh"

// Offsets within a strip are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

constexpr int SEARCH_ROWS = 1024; // searching a task is taken to cost as much as adding these

// ---- Using the sums. A thread takes every THREADS-th column of the strip. ----

static __device__ two_bit_histogram bins_from_planes(const plane_sums &planes, bool counted) {
    two_bit_histogram column;
#pragma unroll
    for (int i = 0; i < VALUE_BINS; i++) {
        const auto sum = [&](int quantity) {
            return int64_t(planes[i][quantity] -
                           (i == BOTH_BITS ? 0 : planes[BOTH_BITS][quantity]));
        };
        column.bins[i] = {sum(GRADIENT) - sum(COUNT) * GRADIENT_BIAS, sum(HESSIAN),
                          counted ? sum(COUNT) : 0};
    }
    return column;
}

static __device__ int64_t pool_start(const grow_state &state, const histogram_task &task) {
    return two_bit_at(&state, blockIdx.z, task.slot, int64_t(blockIdx.x) * STRIP_COLUMNS);
}

static __device__ void clear_in_pool(const grow_state &state, const histogram_task &task) {
    const int columns = strip_of(&state.binned.two_bit, blockIdx.x).columns;
    const two_bit_histogram zeros = {};
    for (int c = int(threadIdx.x); c < columns; c += THREADS)
        store_two_bit(&state, pool_start(state, task) + c, &zeros);
}

// The pass for each digit counts the rows again, and only the first pass's counts are kept.
static __device__ void add_to_pool(const grow_state &state, const histogram_task &task,
                                   const strip_pass &pass, const plane_sums *columns) {
    const int64_t place_value = int64_t(1) << pass.digit * GRADIENT_DIGIT_BITS;
    const bool counted = state.pool.two_bit_rows && !pass.digit;
    for (int c = int(threadIdx.x); c < pass.strip.columns; c += THREADS) {
        const two_bit_histogram own = bins_from_planes(columns[c], counted);
#pragma unroll
        for (int i = 0; i < VALUE_BINS; i++) {
            const int64_t at = pool_start(state, task) + c + i * state.binned.two_bit.columns;
            atomic_add(&state.pool.two_bit_sums[at].g, own.bins[i].g * place_value);
            atomic_add(&state.pool.two_bit_sums[at].h, own.bins[i].h * place_value);
            if (counted) atomicAdd(&state.pool.two_bit_rows[at], uint32_t(own.bins[i].rows));
        }
    }
}

// Asks for the strip's histogram in a slot, which the search will read.
static __device__ void prefetch_slot(const grow_state &state, int32_t slot) {
    constexpr int LINE_COLUMNS = 128 / sizeof(sums), LINES = STRIP_COLUMNS / LINE_COLUMNS;
    const int64_t first = two_bit_at(&state, blockIdx.z, slot, int64_t(blockIdx.x) * STRIP_COLUMNS);
    const int columns = strip_of(&state.binned.two_bit, blockIdx.x).columns;
    for (int line = int(threadIdx.x); line < VALUE_BINS * LINES; line += THREADS)
        if (const int c = line % LINES * LINE_COLUMNS; c < columns)
            prefetch_to_l2(state.pool.two_bit_sums + first + c +
                           line / LINES * state.binned.two_bit.columns);
}

// Estimates the scores of the splits that search_two_bit_column() tries.
template <search_kind KIND, bool NARROW, bool MISSING>
static __device__ int estimate_column(const grow_state &state, int32_t local,
                                      const split_evaluator &evaluator,
                                      const two_bit_histogram &column) {
    using sum = std::conditional_t<NARROW, uint32_t, uint64_t>;
    score_estimator<KIND> estimator = {evaluator};
    if (MISSING) estimator.missing = missing_stats(&column, evaluator.node);
    if (KIND == GENERAL) estimator.evaluator.monotone = state.binned.info[local].monotone;
    gradient_stats cumulative = estimator.missing;
#pragma unroll
    for (int i = 0; i < VALUE_BINS - !MISSING; i++) {
        const int before = estimator.best;
        cumulative = stats_add(cumulative, column.bins[i]);
        estimator.template try_bin<NARROW, MISSING>(cumulative);
        if (!sum(column.bins[i].h)) estimator.best = before;
    }
    return estimator.best;
}

// A task's sums of one strip are in `columns` or, if that is NULL, in the pool.
struct strip_search {
    int64_t index; // of the task
    histogram_task task;
    strip_view strip;
    const plane_sums *columns;

    __device__ two_bit_histogram built(const grow_state &state, int c) const {
        return columns ? bins_from_planes(columns[c], state.pool.two_bit_rows)
                       : load_two_bit(&state, pool_start(state, task) + c);
    }
};

constexpr int THREAD_COLUMNS = STRIP_COLUMNS / THREADS;
using column_estimates = int[2][THREAD_COLUMNS][THREADS]; // by side

// The first pass, which also subtracts. Returns the thread's best estimate for each side.
template <search_kind KIND, bool NARROW, bool MISSING>
static __device__ int2 estimate_columns(const grow_state &state, level_info level,
                                        const strip_search &at, column_estimates &estimates) {
    const int tree = int(blockIdx.z);
    const split_rules rules = rules_of(&state.params, tree);
    const split_evaluator evaluators[] = {
        node_evaluator(&state.nodes, tree, at.task.node, rules),
        node_evaluator(&state.nodes, tree, max(at.task.sibling, 0), rules)};
    int2 best = {};
#pragma unroll 1
    for (int step = 0; step < THREAD_COLUMNS; step++) {
        const int c = step * THREADS + int(threadIdx.x);
        const int64_t column = at.strip.first_column + c;
        const int32_t local = int32_t(first_two_bit(&state.binned) + column);
        int2 own = {};
        if (c < at.strip.columns && two_bit_is_sampled(&state, tree, column)) {
            const two_bit_histogram built = at.built(state, c);
            const two_bit_histogram rest =
                subtract_two_bit_column(&state, level, tree, &at.task, column, &built);
            own.x = estimate_column<KIND, NARROW, MISSING>(state, local, evaluators[0], built);
            if (level.subtract)
                own.y = estimate_column<KIND, NARROW, MISSING>(state, local, evaluators[1], rest);
        }
        best.x = max(best.x, estimates[0][step][threadIdx.x] = own.x);
        best.y = max(best.y, estimates[1][step][threadIdx.x] = own.y);
    }
    return best;
}

// The second pass: a warp scores exactly those of its columns that may have a side's best split.
template <search_kind KIND>
static __device__ void score_columns(const grow_state &state, level_info level,
                                     const split_candidates &candidates, const strip_search &at,
                                     int side, int (&estimates)[THREAD_COLUMNS][THREADS],
                                     int seen) {
    const int tree = int(blockIdx.z);
    const int64_t scratch = scratch_index(&state.pool, level, tree, at.index, side);
    const int32_t node = node_on(&at.task, side);
    const int32_t first = int32_t(first_two_bit(&state.binned) + at.strip.first_column);
    int best = 0;
#pragma unroll 1
    for (int step = 0; step < THREAD_COLUMNS; step++) {
        int &estimate = estimates[step][threadIdx.x];
        if (!is_near_best(KIND, estimate, seen) ||
            !may_use_threshold(state, tree, level.depth, node,
                               first + step * THREADS + int(threadIdx.x)))
            estimate = 0;
        best = max(best, estimate);
    }
    seen = raise_best_estimate(&candidates.searches[scratch], best, seen);
    if (!__any_sync(ALL_LANES, is_near_best(KIND, best, seen))) return;
    node_search search = start_search(&state, tree, node);
    if (KIND != GENERAL) search.evaluator.rules.bounded = false;
#pragma unroll 1
    for (int step = 0; step < THREAD_COLUMNS; step++) {
        if (!is_near_best(KIND, estimates[step][threadIdx.x], seen)) continue;
        const int c = step * THREADS + int(threadIdx.x);
        two_bit_histogram column = at.built(state, c);
        if (side) {
            const two_bit_histogram stored = load_two_bit(
                &state, two_bit_at(&state, tree, at.task.sibling_slot, at.strip.first_column + c));
#pragma unroll
            for (int i = 0; i < VALUE_BINS; i++)
                column.bins[i] =
                    level.keep ? stored.bins[i] : stats_subtract(stored.bins[i], column.bins[i]);
        }
        search_two_bit_column(&state, tree, level.depth, first + c, &column, &search);
    }
    if (wins_warp(search.best)) append_candidate(candidates, scratch, search.best);
}

template <search_kind KIND, bool MISSING>
static __device__ void search_task(const grow_state &state, level_info level,
                                   const split_candidates &candidates, int64_t index,
                                   const plane_sums *columns) {
    __shared__ column_estimates estimates;
    const strip_search at = {index, tasks_of(&state.nodes, blockIdx.z)[index],
                             strip_of(&state.binned.two_bit, blockIdx.x), columns};
    const node_search_state *searches =
        &candidates.searches[scratch_index(&state.pool, level, blockIdx.z, index, 0)];
    const bool narrow =
        KIND != GENERAL && at.task.count + at.task.sibling_count <= state.pool.narrow_rows;
    int2 best = narrow
                    ? estimate_columns<KIND, KIND != GENERAL, MISSING>(state, level, at, estimates)
                    : estimate_columns<KIND, false, MISSING>(state, level, at, estimates);
    int2 seen = {best_estimate(searches), best_estimate(searches + 1)};
#pragma unroll 1
    for (int side = 0; side < 2; side++, best.x = best.y, seen.x = seen.y)
        if (__any_sync(ALL_LANES, is_near_best(KIND, best.x, seen.x)))
            score_columns<KIND>(state, level, candidates, at, side, estimates[side], seen.x);
}

// ---- The kernels. The grid is strips by segments by trees. ----

template <bool MISSING, search_kind KIND>
static __global__ __launch_bounds__(THREADS, MISSING ? 3 : 4) void two_bit_kernel(
    GROW_STATE, level_info level, split_candidates candidates, schedule_shape shape) {
    __shared__ strip_memory memory;
    const int64_t segment = blockIdx.y, tree = blockIdx.z;
    wait_for_previous_kernel();
    const schedule plan = schedule_of(&state.nodes, level, tree, shape);
    strip_pass pass = {strip_of(&state.binned.two_bit, blockIdx.x),
                       {},
                       level.listed ? state.rows.list + tree * state.rows.count : nullptr};
    row_range rows;
    for (int64_t i = first_task_in(&plan, segment); rows_in_segment(&plan, segment, i, &rows);
         i++) {
        if (rows.begin == rows.end) continue;
        const bool shared = task_is_shared(&plan, i);
        const bool in_pool =
            shared || state.rows.digits > 1 || rows.end - rows.begin > DIGIT_SUM_ROWS;
        if (!shared && level.subtract) prefetch_slot(state, plan.tasks[i].sibling_slot);
        if (in_pool && !shared) clear_in_pool(state, plan.tasks[i]);
        for (pass.digit = 0; pass.digit < state.rows.digits; pass.digit++)
            for (uint32_t begin = rows.begin; begin < rows.end; begin += DIGIT_SUM_ROWS) {
                pass.rows = {begin, min(rows.end, begin + DIGIT_SUM_ROWS)};
                pass.words = digit_words(&state.rows, tree, pass.digit);
                sum_rows<MISSING>(pass, memory);
                if (in_pool) add_to_pool(state, plan.tasks[i], pass, memory.columns);
            }
        if (!shared)
            search_task<KIND, MISSING>(state, level, candidates, i,
                                       in_pool ? nullptr : memory.columns);
    }
}

// Takes the tasks that several segments share, after two_bit_kernel().
template <bool MISSING, search_kind KIND>
static __global__ __launch_bounds__(THREADS,
                                    4) void two_bit_search_kernel(GROW_STATE, level_info level,
                                                                  split_candidates candidates,
                                                                  schedule_shape shape) {
    wait_for_previous_kernel();
    const schedule plan = schedule_of(&state.nodes, level, blockIdx.z, shape);
    const int64_t index = task_entering(&plan, blockIdx.y + 1);
    if (index < 0) return;
    if (level.subtract) prefetch_slot(state, plan.tasks[index].sibling_slot);
    search_task<KIND, MISSING>(state, level, candidates, index, nullptr);
}

struct strip_kernels {
    void (*build)(grow_state, level_info, split_candidates, schedule_shape);
    decltype(build) search;
};

template <bool MISSING> static strip_kernels kernels_of_kind(search_kind kind) {
    if (kind == GENERAL)
        return {two_bit_kernel<MISSING, GENERAL>, two_bit_search_kernel<MISSING, GENERAL>};
    return {two_bit_kernel<MISSING, COUNTED>, two_bit_search_kernel<MISSING, COUNTED>};
}

static strip_kernels kernels_for(const grow_state &state) {
    return (state.binned.any_missing ? kernels_of_kind<true>
                                     : kernels_of_kind<false>)(search_kind_of(state));
}

schedule_shape strip_segments(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    return choose_segments(state, level,
                           resident_blocks(workspace->dev, kernels_for(state).build, THREADS, 0),
                           strip_count(&state.binned.two_bit) * state.tree_count, SEARCH_ROWS);
}

void cuda_search_two_bits(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    const strip_kernels kernels = kernels_for(state);
    const schedule_shape shape = strip_segments(workspace, level);
    const dim3 segments(unsigned(strip_count(&state.binned.two_bit)), unsigned(shape.segments),
                        state.tree_count);
    const dim3 borders(segments.x, segments.y - 1, segments.z);
    launch(workspace->dev, "building 2-bit histograms", kernels.build,
           {segments, THREADS, 0, EARLY}, state, level, workspace->candidates, shape);
    launch(workspace->dev, "searching 2-bit histograms", kernels.search,
           {borders, THREADS, 0, EARLY}, state, level, workspace->candidates, shape);
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
