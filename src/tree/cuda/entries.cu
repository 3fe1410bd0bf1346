// Building and subtracting the entry columns' histograms on the GPU.
#include "tree/cuda/segments.cuh"

constexpr int THREADS = 256;

// Clears a task's histogram or, with SUBTRACT, subtracts it from its parent's. A block takes a
// range of one task's bins.
template <bool SUBTRACT>
static __global__ void entry_bins_kernel(GROW_STATE, level_info level, uint32_t parts,
                                         int block_bins) {
    wait_for_previous_kernel();
    histogram_task task;
    if (!find_task(&state.nodes, blockIdx.y, level.first_task + blockIdx.x / parts, &task)) return;
    const int64_t built = entries_at(&state.pool, blockIdx.y, task.slot);
    const int64_t parent = entries_at(&state.pool, blockIdx.y, task.sibling_slot);
    const int64_t from = int64_t(blockIdx.x % parts) * block_bins;
    const int64_t to = min_i64(from + block_bins, state.pool.entry_bins);
    for (int64_t bin = from + threadIdx.x; bin < to; bin += THREADS)
        if (SUBTRACT)
            subtract_entry_bin(&state.pool, parent + bin, built + bin);
        else
            clear_entry_bin(&state.pool, built + bin);
}

// Adds the listed rows' entries to their nodes' histograms. A row has `lanes` adjacent threads. Two
// of them take an entry, one for each sum, so that both atomics go to memory as one request.
static __global__ void entry_rows_kernel(GROW_STATE, level_info level, uint32_t lanes) {
    const int64_t tree = blockIdx.y, thread = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    wait_for_previous_kernel();
    const row_range rows = batch_rows(&state.nodes, level, tree);
    const entry_matrix &matrix = state.binned.by_entry;
    const uint32_t lane = threadIdx.x % lanes;
    for (int64_t i = rows.begin + thread / lanes; i < rows.end;
         i += int64_t(gridDim.x) * (THREADS / lanes)) {
        const int64_t row = level.listed ? state.rows.list[tree * state.rows.count + i].row : i;
        const int32_t slot = node_of(&state.nodes, tree, row_node(&state.rows, tree, row))->slot;
        const int64_t first = entries_at(&state.pool, tree, slot), end = matrix.row_start[row + 1];
        const sums whole = quantized_gradient(&state.rows, tree, row);
        for (int64_t e = matrix.row_start[row] + lane / 2; e < end; e += lanes / 2) {
            const int64_t bin = first + matrix.entries[e];
            sums *total = &state.pool.entry_sums[bin];
            atomic_add(lane % 2 ? &total->h : &total->g, lane % 2 ? whole.h : whole.g);
            if (state.pool.entry_rows && lane % 2) atomicAdd(&state.pool.entry_rows[bin], 1);
        }
    }
}

// Where one digit of a whole histogram fits in shared memory, a block adds up one segment (see
// schedule.h) there. That takes far fewer atomics in global memory.
constexpr int SEGMENT_THREADS = 1024;

// Adds some listed rows to `local`: the gradients' sums, then the hessians', then any counts. A row
// has `lanes` adjacent threads, and each thread has several rows in flight.
static __device__ void add_entries(const grow_state &state, level_info level, int digit,
                                   row_range rows, uint32_t lanes, int *local) {
    constexpr uint32_t UNROLL = 4;
    const entry_matrix &matrix = state.binned.by_entry;
    const uint32_t *words = digit_words(&state.rows, blockIdx.y, digit);
    const listed_row *list = state.rows.list + blockIdx.y * state.rows.count;
    const uint32_t bins = uint32_t(state.pool.entry_bins), step = SEGMENT_THREADS / lanes;
    for (uint32_t at = rows.begin + threadIdx.x / lanes; at < rows.end; at += UNROLL * step) {
        const uint32_t *next[UNROLL];
        uint32_t word[UNROLL];
        int left[UNROLL], most = 0;
#pragma unroll
        for (uint32_t u = 0; u < UNROLL; u++) {
            const uint32_t i = min(at + u * step, rows.end - 1);
            const listed_row item = level.listed ? list[i] : listed_row{i, 0};
            const int64_t first = matrix.row_start[item.row] + threadIdx.x % lanes;
            word[u] = level.listed && !digit ? item.word : words[item.row];
            next[u] = matrix.entries + first;
            left[u] = i == at + u * step ? int(matrix.row_start[item.row + 1] - first) : 0;
            most = max(most, left[u]);
        }
        for (int e = 0; e < most; e += int(lanes)) {
            uint32_t bin[UNROLL];
#pragma unroll
            for (uint32_t u = 0; u < UNROLL; u++) bin[u] = e < left[u] ? __ldg(next[u] + e) : 0;
#pragma unroll
            for (uint32_t u = 0; u < UNROLL; u++) {
                if (e >= left[u]) continue;
                atomicAdd(&local[bin[u]], digit_g(word[u]));
                atomicAdd(&local[bins + bin[u]], int(digit_h(word[u])));
                if (state.pool.entry_rows && !digit) atomicAdd(&local[2 * bins + bin[u]], 1);
            }
        }
    }
}

// Adds `local` to a slot of the pool, and clears it. Two threads take a bin, one for each sum.
static __device__ void drain_entries(const grow_state &state, int32_t slot, int digit, int *local) {
    const int64_t first = entries_at(&state.pool, blockIdx.y, slot);
    const uint32_t bins = uint32_t(state.pool.entry_bins), hessian = threadIdx.x % 2;
    __syncthreads();
    for (uint32_t bin = threadIdx.x / 2; bin < bins; bin += SEGMENT_THREADS / 2) {
        int &sum = local[hessian * bins + bin];
        sums *total = &state.pool.entry_sums[first + bin];
        if (sum)
            atomic_add(hessian ? &total->h : &total->g,
                       (hessian ? int64_t(uint32_t(sum)) : int64_t(sum)) *
                           (int64_t(1) << digit * GRADIENT_DIGIT_BITS));
        sum = 0;
    }
    for (uint32_t bin = threadIdx.x; state.pool.entry_rows && bin < bins; bin += SEGMENT_THREADS) {
        int &count = local[2 * bins + bin];
        if (count) atomicAdd(&state.pool.entry_rows[first + bin], uint32_t(count));
        count = 0;
    }
    __syncthreads();
}

static __host__ __device__ int64_t local_words(const histogram_pool &pool) {
    return pool.entry_bins * (pool.entry_rows ? 3 : 2);
}

static __global__ __launch_bounds__(SEGMENT_THREADS) void entry_segment_kernel(GROW_STATE,
                                                                               level_info level,
                                                                               schedule_shape shape,
                                                                               uint32_t lanes) {
    extern __shared__ int local[];
    for (int i = int(threadIdx.x); i < local_words(state.pool); i += SEGMENT_THREADS) local[i] = 0;
    __syncthreads();
    wait_for_previous_kernel();
    const schedule plan = schedule_of(&state.nodes, level, blockIdx.y, shape);
    row_range rows;
    for (int64_t i = first_task_in(&plan, blockIdx.x); rows_in_segment(&plan, blockIdx.x, i, &rows);
         i++)
        for (int digit = 0; digit < state.rows.digits; digit++)
            for (uint32_t begin = rows.begin; begin < rows.end; begin += DIGIT_SUM_ROWS) {
                add_entries(state, level, digit, {begin, min(rows.end, begin + DIGIT_SUM_ROWS)},
                            lanes, local);
                drain_entries(state, plan.tasks[i].slot, digit, local);
            }
}

// The power of two, up to a warp, that is nearest above `wanted`.
static uint32_t lanes_for(int64_t wanted) {
    uint32_t lanes = 1;
    while (lanes < WARP && lanes < wanted) lanes *= 2;
    return lanes;
}

static void add_rows(const grow_workspace *workspace, level_info level) {
    device *dev = workspace->dev;
    const grow_state &state = workspace->state;
    const size_t bytes = local_words(state.pool) * sizeof(int);
    const int64_t row_entries = max_i64(1, workspace->row_entries);
    // Nodes of few rows would spend longer on draining a histogram than on filling it.
    if (bytes <= dev->shared_bytes &&
        state.rows.count * row_entries >= level.width * state.pool.entry_bins) {
        const int64_t resident = resident_blocks(dev, entry_segment_kernel, SEGMENT_THREADS, bytes);
        const schedule_shape shape = choose_segments(state, level, resident, state.tree_count,
                                                     256 + state.pool.entry_bins / row_entries);
        launch(dev, "adding entries", entry_segment_kernel,
               {dim3(unsigned(shape.segments), state.tree_count), SEGMENT_THREADS, bytes, EARLY},
               state, level, shape, lanes_for(row_entries));
        return;
    }
    const uint32_t lanes = lanes_for(2 * row_entries);
    const int64_t blocks = min_i64(divide_up(state.rows.count * lanes, THREADS),
                                   resident_blocks(dev, entry_rows_kernel, THREADS, 0));
    launch(dev, "adding entries", entry_rows_kernel,
           {dim3(unsigned(blocks), state.tree_count), THREADS, 0, EARLY}, state, level, lanes);
}

void cuda_build_entries(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    // A thread takes several bins only if there are more than enough to fill the GPU.
    const int64_t bins =
        state.pool.entry_bins * (level.end_task - level.first_task) * state.tree_count;
    const int64_t threads =
        THREADS * resident_blocks(workspace->dev, entry_bins_kernel<true>, THREADS, 0);
    const int block_bins = THREADS * int(clamp_i64(bins / threads, 1, 8));
    const uint32_t parts = blocks_for(state.pool.entry_bins, block_bins);
    const launch_shape on_bins = {parts_grid(workspace, level, parts), THREADS, 0, EARLY};
    launch(workspace->dev, "clearing entries' sums", entry_bins_kernel<false>, on_bins, state,
           level, parts, block_bins);
    add_rows(workspace, level);
    if (level.subtract)
        launch(workspace->dev, "subtracting entries' sums", entry_bins_kernel<true>, on_bins, state,
               level, parts, block_bins);
}
