// Sums and running sums over runs of ciphertexts. Runs are cut into short segments, so that a long
// run is shared among many threads.
#include "base/interrupt.h"
#include "federated/paillier/key.h"

// The first pass of a sum does nearly all of the work. The later ones add up its results, in
// shorter segments because they have few. Seven passes bring any batch down to one sum a run.
enum { FIRST_LENGTH = 32, LATER_LENGTH = 8, MOST_PASSES = 7 };

static stave_status check_starts(const int64_t *starts, int64_t runs) {
    bool ordered = starts[0] >= 0;
    for (int64_t run = 0; run < runs; run++) ordered &= starts[run] <= starts[run + 1];
    return ordered ? STAVE_OK : FAIL(STAVE_ERROR_USAGE, "the runs of a sum are out of order");
}

// Longest first. Neighbours on a GPU work in step, so they should have equal lengths.
static void sort_segments(segment *to, const segment *from, int64_t count) {
    int64_t next[FIRST_LENGTH + 1] = {0};
    for (int64_t i = 0; i < count; i++) next[from[i].length]++;
    for (int64_t length = FIRST_LENGTH, taken = 0; length >= 0; length--) {
        const int64_t of_length = next[length];
        next[length] = taken;
        taken += of_length;
    }
    for (int64_t i = 0; i < count; i++) to[next[from[i].length]++] = from[i];
}

// Cuts consecutive runs into segments, and returns their count. Each of the workspace's `lengths`
// becomes its run's count of segments, which is its length in the next pass.
static int64_t cut_runs(workspace *work, int64_t runs, int32_t longest, segment *sorted) {
    int32_t count = 0, begin = 0;
    for (int64_t run = 0; run < runs; run++) {
        const int32_t end = begin + work->lengths[run], first = count;
        do {
            const int32_t length = (int32_t)min_i64(longest, end - begin);
            work->segments[count] = (segment){begin, length, count};
            count++;
            begin += length;
        } while (begin < end);
        work->lengths[run] = count - first;
    }
    sort_segments(sorted, work->segments, count);
    return count;
}

// Sums the runs whose lengths are in the workspace, and whose items are those from `begin` to
// `end`. All that the device needs goes in one buffer, so that the host can prepare the next batch.
static stave_status sum_batch(ciphertexts to, ciphertexts from, const int32_t *indices,
                              int64_t begin, int64_t end) {
    const ring *r = &to.key->r;
    workspace *work = r->work;
    int32_t *list = stage_buffer(&work->lists);
    const int64_t listed = indices ? end - begin : 0;
    if (indices) TRY(workspace_copy_indices(work, list, indices + begin, listed, from.count));
    int64_t counts[MOST_PASSES], passes = 0;
    segment *segments = (segment *)(list + listed);
    do {
        counts[passes] = cut_runs(work, to.count, passes ? LATER_LENGTH : FIRST_LENGTH, segments);
        segments += counts[passes];
    } while (counts[passes++] > to.count);

    const int32_t *sent = stage_send(&work->lists, (char *)segments - (char *)list);
    const segment *sent_segments = (const segment *)(sent + listed);
    operand items = indices ? (operand){.numbers = from.numbers, .indices = sent}
                            : in_order(ring_at(r, from.numbers, begin));
    for (int pass = 0; pass < passes; pass++) {
        char *sums = pass == passes - 1 ? to.numbers : work->scratch[pass % 2];
        work->ops->multiply_segments(&r->form, sums, items, sent_segments, counts[pass], false);
        sent_segments += counts[pass];
        items = in_order(sums);
    }
    return STAVE_OK;
}

stave_status paillier_sum(ciphertexts to, ciphertexts from, const int64_t *starts,
                          const int32_t *indices) {
    const ring *r = &to.key->r;
    workspace *work = r->work;
    TRY(check_starts(starts, to.count));
    TRY(key_check_input(to, from, indices ? 0 : starts[to.count]));
    char *earlier = ring_at(r, work->scratch[0], work->capacity);
    for (int64_t run = 0, end = starts[0]; run < to.count;) {
        TRY(interrupt_check());
        const int64_t first = run, begin = end;
        int64_t runs = 0;
        for (int64_t room = work->capacity; room && run < to.count;) {
            const int64_t length = min_i64(starts[run + 1] - end, room * FIRST_LENGTH);
            work->lengths[runs++] = (int32_t)length;
            room -= max_i64(1, divide_up(length, FIRST_LENGTH));
            end += length;
            run += end == starts[run + 1];
        }
        // The batch before may have ended within this one's first run.
        const bool continues = begin > starts[first];
        const ciphertexts sums = paillier_slice(to, first, runs);
        if (continues) device_copy(work->dev, earlier, sums.numbers, (size_t)r->form.bytes);
        TRY(sum_batch(sums, from, indices, begin, end));
        if (continues) ring_multiply(r, sums.numbers, in_order(sums.numbers), in_order(earlier), 1);
    }
    return device_wait(work->dev);
}

// Each pass takes one segment of every run, which starts at the last sum of the pass before.
static stave_status running_sums_batch(ciphertexts array, const int64_t *starts, int64_t runs) {
    const ring *r = &array.key->r;
    workspace *work = r->work;
    for (int64_t done = 0;; done += FIRST_LENGTH - 1) {
        int64_t count = 0;
        for (int64_t run = 0; run < runs; run++) {
            const int64_t begin = starts[run] + done;
            const int64_t length = min_i64(FIRST_LENGTH, starts[run + 1] - begin);
            if (length > 1)
                work->segments[count++] =
                    (segment){(int32_t)begin, (int32_t)length, (int32_t)begin};
        }
        if (!count) return STAVE_OK;
        TRY(interrupt_check());
        sort_segments(stage_buffer(&work->lists), work->segments, count);
        const segment *sent = stage_send(&work->lists, count * (int64_t)sizeof(segment));
        work->ops->multiply_segments(&r->form, array.numbers, in_order(array.numbers), sent, count,
                                     true);
    }
}

stave_status paillier_running_sums(ciphertexts array, const int64_t *starts, int64_t runs) {
    const workspace *work = &array.key->work;
    TRY(check_starts(starts, runs));
    TRY(key_check_input(array, array, starts[runs]));
    for (int64_t first = 0; first < runs; first += work->capacity)
        TRY(running_sums_batch(array, starts + first, min_i64(work->capacity, runs - first)));
    return device_wait(work->dev);
}
