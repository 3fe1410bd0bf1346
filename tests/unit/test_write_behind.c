// Writing goes on behind the caller, in order, and its failures reach the caller.
#include <stdlib.h>
#include <unistd.h>

#include "base/file/write_behind.h"
#include "base/memory.h"
#include "harness.h"

static char *numbered_bytes(int64_t count) {
    char *bytes;
    ASSERT_OK(ALLOCATE(bytes, count));
    for (int64_t i = 0; i < count; i++) bytes[i] = (char)(i % 101);
    return bytes;
}

// Nothing reads the pipe until the adding has returned.
START_TEST(the_caller_goes_on_while_the_file_is_blocked) {
    enum { REST = 1000, BYTES = WRITE_BEHIND_BYTES + REST };
    char *sent = numbered_bytes(BYTES), *got, name[32];
    ASSERT_OK(ALLOCATE(got, BYTES));
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    (void)snprintf(name, sizeof name, "/dev/fd/%d", ends[1]);
    output_file file;
    ASSERT_OK(output_file_open(&file, name));
    close(ends[1]);
    write_behind writer = {.file = &file};
    ASSERT_OK(write_behind_add(&writer, sent, 7));
    ASSERT_OK(write_behind_add(&writer, sent + 7, BYTES - 7));

    FILE *reader = fdopen(ends[0], "r");
    ck_assert_ptr_nonnull(reader);
    const size_t first = fread(got, 1, WRITE_BEHIND_BYTES - BUFSIZ, reader);
    ASSERT_OK(output_file_close(&file, write_behind_close(&writer, STAVE_OK)));
    ck_assert_uint_eq(first + fread(got + first, 1, BYTES - first, reader), BYTES);
    ck_assert_int_eq(memcmp(sent, got, BYTES), 0);
    ck_assert_int_eq(fclose(reader), 0);
    free(sent);
    free(got);
}
END_TEST

START_TEST(a_failure_of_the_thread_is_the_callers) {
    char *bytes = numbered_bytes(WRITE_BEHIND_BYTES);
    output_file file;
    ASSERT_OK(output_file_open(&file, "/dev/full"));
    write_behind writer = {.file = &file};
    ASSERT_OK(write_behind_add(&writer, bytes, WRITE_BEHIND_BYTES));
    const stave_status added = _i ? write_behind_add(&writer, bytes, WRITE_BEHIND_BYTES) : STAVE_OK;
    ck_assert_int_eq(added, _i ? STAVE_ERROR_IO : STAVE_OK);
    const stave_status closed = write_behind_close(&writer, added);
    ASSERT_FAILS(closed, STAVE_ERROR_IO, "cannot write /dev/full: No space");
    ck_assert_int_eq(output_file_close(&file, closed), STAVE_ERROR_IO);
    free(bytes);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_caller_goes_on_while_the_file_is_blocked);
    tcase_add_loop_test(tests, a_failure_of_the_thread_is_the_callers, 0, 2);
}
