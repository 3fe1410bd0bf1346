// A device's memory, and copies to it.
#include <stdlib.h>
#include <string.h>

#include "base/device/staging.h"
#include "base/memory.h"
#include "base/random.h"
#include "harness.h"

START_TEST(a_long_upload_arrives_whole) {
    enum { COUNT = (9 << 20) + 5 };
    device *dev = test_device();
    uint64_t *sent, *arrived;
    ASSERT_OK(ALLOCATE(sent, COUNT));
    for (int64_t i = 0; i < COUNT; i++) sent[i] = random_draw(1, i);
    ASSERT_OK(DEVICE_ALLOCATE(dev, &arrived, arrived, COUNT));
    ASSERT_OK(stage_upload(dev, arrived, sent, COUNT * sizeof *sent));
    memset(sent, 0, COUNT * sizeof *sent);
    device_copy(dev, sent, arrived, COUNT * sizeof *sent);
    ASSERT_OK(device_wait(dev));
    int64_t wrong = 0;
    for (int64_t i = 0; i < COUNT; i++) wrong += sent[i] != random_draw(1, i);
    ck_assert_int_eq(wrong, 0);
    device_release(dev, &arrived);
    free(sent);
}
END_TEST

// There are more blocks, and more bytes, than a process keeps for reuse.
START_TEST(memory_that_is_reused_has_one_owner_at_a_time) {
    enum { BLOCKS = 700, SIZES = 7, LARGE_BYTES = 9 << 20 };
    const memory_kind kind = _i ? MEMORY_PINNED : MEMORY_DEVICE;
    device *dev = test_device();
    char *blocks[BLOCKS];
    int64_t bytes[BLOCKS] = {0};
    for (int turn = 0; turn < 3; turn++) {
        for (int i = 0; i < BLOCKS; i++) {
            bytes[i] = i % 100 == turn ? LARGE_BYTES : 1000 * (1 + (i + turn) % SIZES);
            ASSERT_OK(device_allocate(dev, blocks, kind, (void *)&blocks[i], bytes[i], 1));
            device_copy(dev, blocks[i], &i, sizeof i);
            device_copy(dev, blocks[i] + bytes[i] - sizeof i, &i, sizeof i);
        }
        for (int i = 0; i < BLOCKS; i++) {
            int first, last;
            device_copy(dev, &first, blocks[i], sizeof first);
            device_copy(dev, &last, blocks[i] + bytes[i] - sizeof last, sizeof last);
            ck_assert(first == i && last == i);
        }
        device_release(dev, blocks);
    }
    ASSERT_OK(device_wait(dev));
}
END_TEST

// Each run copies one of the sources through two more places, so it is three kernels on a GPU.
START_TEST(a_graph_does_the_work_of_each_run) {
    enum { SOURCES = 2, RUNS = 40, CHANGE = 20, WAIT = 30 };
    device *dev = test_device();
    device_graph *graph = NULL;
    int64_t *sources, *steps, *result;
    ASSERT_OK(PINNED_ALLOCATE(dev, &graph, sources, SOURCES));
    ASSERT_OK(DEVICE_ALLOCATE(dev, &graph, steps, 2));
    ASSERT_OK(PINNED_ALLOCATE(dev, &graph, result, 1));
    const int64_t before = dev->graph_launches;
    for (int64_t run = 0; run < RUNS; run++) {
        const int source = run >= CHANGE;
        sources[source] = run;
        sources[!source] = *result = -1;
        device_begin_graph(dev, &graph);
        device_copy(dev, steps, &sources[source], sizeof *steps);
        if (run == WAIT) {
            ASSERT_OK(device_wait(dev));
            sources[source] = -1;
        }
        device_copy(dev, steps + 1, steps, sizeof *steps);
        device_copy(dev, result, steps + 1, sizeof *steps);
        device_end_graph(dev);
        ASSERT_OK(device_wait(dev));
        ck_assert_int_eq(*result, run);
    }
    // A graph is built in the second of the runs that are alike: from 0, CHANGE and WAIT + 1 on.
    ck_assert_int_eq(dev->graph_launches - before, dev->has_graphs ? RUNS - 1 - 3 * 2 : 0);
    device_free_graph(dev, graph);
    device_release(dev, &graph);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_long_upload_arrives_whole);
    tcase_add_test(tests, a_graph_does_the_work_of_each_run);
    tcase_add_loop_test(tests, memory_that_is_reused_has_one_owner_at_a_time, 0, 2);
}
