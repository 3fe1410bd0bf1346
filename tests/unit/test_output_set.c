// The files of a set of outputs appear together or not at all.
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "whole_file.h"

static stave_status write_text(const char *name, const char *text) {
    return stave_file_write(test_path(name), text, strlen(text));
}

static void assert_no_temporaries(void) {
    glob_t found;
    ck_assert_int_eq(glob(test_path(".stave-*"), 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

START_TEST(files_appear_when_they_are_committed_and_not_before) {
    put_file_text(test_path("old"), "earlier");
    stave_outputs *outputs, *second;
    ASSERT_OK(stave_outputs_open(&outputs));
    ASSERT_FAILS(stave_outputs_open(&second), STAVE_ERROR_USAGE, "already has a set");
    ASSERT_OK(write_text("old", "one"));
    ASSERT_OK(write_text("new", "two"));
    ck_assert_str_eq(file_text(test_path("old")), "earlier");
    ck_assert_int_ne(access(test_path("new"), F_OK), 0);
    ASSERT_OK(stave_outputs_commit(outputs, NULL));
    ASSERT_OK(write_text("old", "never committed"));
    stave_outputs_free(outputs);
    ck_assert_str_eq(file_text(test_path("old")), "one");
    ck_assert_str_eq(file_text(test_path("new")), "two");
    assert_no_temporaries();

    ASSERT_OK(write_text("old", "at once"));
    ck_assert_str_eq(file_text(test_path("old")), "at once");
}
END_TEST

START_TEST(a_rename_that_fails_undoes_those_before_it) {
    put_file_text(test_path("replaced"), "earlier");
    stave_outputs *outputs;
    ASSERT_OK(stave_outputs_open(&outputs));
    const char *const names[] = {"replaced", "created", "blocked", "unreached"};
    for (int i = 0; i < 4; i++) ASSERT_OK(write_text(names[i], "later"));
    ck_assert_int_eq(mkdir(test_path("blocked"), 0700), 0);
    ASSERT_FAILS(stave_outputs_commit(outputs, NULL), STAVE_ERROR_IO, "blocked: Is a directory");
    stave_outputs_free(outputs);
    ck_assert_str_eq(file_text(test_path("replaced")), "earlier");
    ck_assert_int_ne(access(test_path("created"), F_OK), 0);
    ck_assert_int_ne(access(test_path("unreached"), F_OK), 0);
    assert_no_temporaries();
}
END_TEST

START_TEST(one_output_cannot_replace_another) {
    ck_assert_int_eq(symlink("target", test_path("link")), 0);
    stave_outputs *outputs;
    ASSERT_OK(stave_outputs_open(&outputs));
    ASSERT_OK(write_text("target", "one"));
    ASSERT_FAILS(write_text("link", "two"), STAVE_ERROR_USAGE, "are the same file");
    stave_outputs_free(outputs);
    assert_no_temporaries();
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, files_appear_when_they_are_committed_and_not_before);
    tcase_add_test(tests, a_rename_that_fails_undoes_those_before_it);
    tcase_add_test(tests, one_output_cannot_replace_another);
}
