// What every unit test program shares. A program takes its back end, "cpu" or "cuda", as its
// argument. Without a GPU a "cuda" run reports itself skipped, or fails if STAVE_REQUIRE_GPU=1.
#pragma once

#include <check.h>

#include "comm/comm.h"

// Each program defines this, and adds its tests.
void add_tests(TCase *tests);

// The back end under test.
device_kind test_device_kind(void);

// A path in a folder that is removed when the program ends. It is valid until then.
const char *test_path(const char *name);

#define ASSERT_OK(call) ck_assert_msg((call) == STAVE_OK, "%s: %s", #call, status_message())

// The call fails with this status, and its message holds `text`.
#define ASSERT_FAILS(call, status, text) test_failure((call), (status), (text), __FILE__, __LINE__)
void test_failure(stave_status got, stave_status wanted, const char *text, const char *file,
                  int line);
