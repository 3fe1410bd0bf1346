// What every unit test program shares. A program takes its back end, "cpu" or "cuda", as its
// argument. Without a GPU a "cuda" run reports itself skipped, or fails if STAVE_REQUIRE_GPU=1.
//
// A source file with a comment line such as "// Ranks: 2 3" is also run under mpirun on those
// numbers of ranks. STAVE_TEST_COMM, "mpi" or "nccl", then chooses the transport.
#pragma once

#include <check.h>

#include "comm/comm.h"

enum { EXIT_SKIPPED = 77 };

// Each program defines this, and adds its tests.
void add_tests(TCase *tests);

// Where the variable is set, to FIRST,COUNT or to FIRST alone for one, it replaces these two.
void test_range(const char *variable, int64_t *first, int64_t *count);

// These take the place of Check's, so that STAVE_CASES can choose among a program's cases.
void add_chosen_cases(TCase *tests, const TTest *test, int begin, int end);
#undef tcase_add_loop_test
#undef tcase_add_test
#define tcase_add_loop_test add_chosen_cases
#define tcase_add_test(tests, test) add_chosen_cases(tests, test, 0, 1)

// The back end under test.
device_kind test_device_kind(void);
// The default options, with the back end and the transport under test.
stave_options test_options(void);
// A job on that back end, opened by the first call, which is collective, and closed at the end.
comm *test_comm(void);
device *test_device(void);

// A path in this rank's own folder, which is removed when the program ends. It is valid until then.
const char *test_path(const char *name);

#define ASSERT_OK(call) ck_assert_msg((call) == STAVE_OK, "%s: %s", #call, status_message())

// The call fails with this status, and its message holds `text`.
#define ASSERT_FAILS(call, status, text) test_failure((call), (status), (text), __FILE__, __LINE__)
void test_failure(stave_status got, stave_status wanted, const char *text, const char *file,
                  int line);
