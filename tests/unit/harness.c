// The main function of every unit test program.
#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static device_kind back_end;
static comm *job;
static char folder[] = "/tmp/stave-test-XXXXXX";
static char **paths;
static int64_t path_count, path_capacity;

void test_range(const char *variable, int64_t *first, int64_t *count) {
    char *chosen = getenv(variable);
    if (!chosen) return;
    *first = strtoll(chosen, &chosen, 10);
    *count = *chosen ? strtoll(chosen + 1, NULL, 10) : 1;
}

void add_chosen_cases(TCase *tests, const TTest *test, int begin, int end) {
    static int64_t number;
    int64_t first = 0, count = INT32_MAX;
    test_range("STAVE_CASES", &first, &count);
    for (int i = begin; i < end; i++, number++)
        if (number >= first && number - first < count) _tcase_add_test(tests, test, 0, 0, i, i + 1);
}

device_kind test_device_kind(void) {
    return back_end;
}

stave_options test_options(void) {
    stave_options options;
    options_init(&options);
    options.device = back_end == DEVICE_CUDA ? WANT_CUDA : WANT_CPU;
    const char *transport = getenv("STAVE_TEST_COMM");
    if (transport) ASSERT_OK(options_set(&options, "comm", transport));
    return options;
}

comm *test_comm(void) {
    if (!job) {
        const stave_options options = test_options();
        ASSERT_OK(comm_open(&options, &job));
        // Grids are then sized for a smaller card, whose fewer blocks each loop more often.
        const char *fewer = getenv("STAVE_TEST_MULTIPROCESSORS");
        if (fewer) comm_device(job)->multiprocessors = (int)strtol(fewer, NULL, 10);
        const char *less = getenv("STAVE_TEST_SHARED_KB");
        device *dev = comm_device(job);
        if (less)
            dev->shared_bytes = min_i64((int64_t)dev->shared_bytes, strtol(less, NULL, 10) << 10);
    }
    return job;
}

device *test_device(void) {
    return comm_device(test_comm());
}

const char *test_path(const char *name) {
    ASSERT_OK(RESERVE(paths, path_capacity, path_count + 1));
    ck_assert_int_gt(asprintf(&paths[path_count], "%s/%s", folder, name), 0);
    return paths[path_count++];
}

void test_failure(stave_status got, stave_status wanted, const char *text, const char *file,
                  int line) {
    ck_assert_msg(got == wanted && strstr(status_message(), text),
                  "%s:%d: wanted status %d with \"%s\", got %d with \"%s\"", file, line, wanted,
                  text, got, got ? status_message() : "");
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
    return remove(path);
}

int main(int argc, char **argv) {
    back_end = argc > 1 && strcmp(argv[1], "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU;
    bool unusable;
    if (back_end == DEVICE_CUDA && !gpu_count(&unusable)) {
        const char *required = getenv("STAVE_REQUIRE_GPU");
        printf("No GPU: %s\n", status_message());
        return required && strcmp(required, "1") == 0 ? EXIT_FAILURE : EXIT_SKIPPED;
    }
    if (!mkdtemp(folder)) return EXIT_FAILURE;
    Suite *suite = suite_create(basename(argv[0]));
    TCase *tests = tcase_create(back_end == DEVICE_CUDA ? "cuda" : "cpu");
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK); // CUDA and MPI do not survive a fork
    srunner_run_all(runner, CK_ENV);
    const bool failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner);
    srunner_free(runner);
    // The other ranks may be in a collective that a failed test left, so let the launcher end them.
    if (job && (!failed || comm_size(job) == 1)) comm_close(job);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    host_free_texts(paths, path_count);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
