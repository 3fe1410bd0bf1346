// A failure keeps its id and its flags while callers add to its message.
#include "base/status.h"
#include "harness.h"

static failure_record flagged_failure(void) {
    status_set_message("no such file");
    status_set_flag(FAILURE_SHOWN_ELSEWHERE, true);
    return *status_latest();
}

START_TEST(adding_to_the_message_keeps_the_failure) {
    const failure_record first = flagged_failure();
    status_set_message("tree %d: %s", 3, status_message());
    ck_assert_str_eq(status_message(), "tree 3: no such file");
    ck_assert_int_eq(status_latest()->id, first.id);
    ck_assert_uint_eq(status_latest()->flags, FAILURE_SHOWN_ELSEWHERE);
}
END_TEST

START_TEST(another_failure_with_the_same_text_is_told_apart) {
    const failure_record first = flagged_failure();
    status_set_message("%s", first.message);
    ck_assert_int_ne(status_latest()->id, first.id);
    ck_assert_uint_eq(status_latest()->flags, 0);
    status_restore(&first);
    ck_assert_int_eq(status_latest()->id, first.id);
    ck_assert_uint_eq(status_latest()->flags, FAILURE_SHOWN_ELSEWHERE);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, adding_to_the_message_keeps_the_failure);
    tcase_add_test(tests, another_failure_with_the_same_text_is_told_apart);
}
