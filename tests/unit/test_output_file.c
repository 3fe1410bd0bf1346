// Output files appear whole or not at all.
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file/output_file.h"
#include "whole_file.h"

static stave_status write_text(const char *path, const char *text) {
    output_file file;
    TRY(output_file_open(&file, path));
    return output_file_close(&file, output_file_write(&file, text, strlen(text)));
}

static int temporaries(void) {
    DIR *folder = opendir(test_path("."));
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += strstr(entry->d_name, ".tmp") != NULL;
    closedir(folder);
    return count;
}

START_TEST(nothing_is_at_the_path_until_the_file_is_closed) {
    const char *path = test_path("late");
    output_file file;
    ASSERT_OK(output_file_open(&file, path));
    ASSERT_OK(output_file_write(&file, "whole", 5));
    ck_assert_int_ne(access(path, F_OK), 0);
    ck_assert_int_eq(temporaries(), 1);
    ASSERT_OK(output_file_close(&file, STAVE_OK));
    ck_assert_str_eq(file_text(path), "whole");
    ck_assert_int_eq(temporaries(), 0);
}
END_TEST

START_TEST(a_failed_job_leaves_the_earlier_file) {
    const char *path = test_path("kept");
    put_file_text(path, "earlier");
    output_file file;
    ASSERT_OK(output_file_open(&file, path));
    ASSERT_OK(output_file_write(&file, "later", 5));
    ASSERT_FAILS(output_file_close(&file, FAIL(STAVE_ERROR_INPUT, "bad row")), STAVE_ERROR_INPUT,
                 "bad row");
    ck_assert_str_eq(file_text(path), "earlier");
    ck_assert_int_eq(temporaries(), 0);
}
END_TEST

// A limit on file size stands in for a full disk.
START_TEST(a_failed_write_leaves_the_earlier_file) {
    const char *path = test_path("limited");
    put_file_text(path, "earlier");
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    const stave_status status = write_text(path, "more than four bytes");
    (void)setrlimit(RLIMIT_FSIZE, &usual); // before Check writes to its own file
    ASSERT_FAILS(status, STAVE_ERROR_IO, "limited: File too large");
    ck_assert_str_eq(file_text(path), "earlier");
    ck_assert_int_eq(temporaries(), 0);
}
END_TEST

START_TEST(a_link_is_written_through_and_permissions_are_kept) {
    const char *link = test_path("link"), *target = test_path("target");
    ck_assert_int_eq(symlink("target", link), 0);
    ASSERT_OK(write_text(link, "first"));
    ck_assert_int_eq(chmod(target, 0600), 0);
    ASSERT_OK(write_text(link, "second"));
    ck_assert_str_eq(file_text(target), "second");
    struct stat info;
    ck_assert(lstat(link, &info) == 0 && S_ISLNK(info.st_mode));
    ck_assert(stat(target, &info) == 0 && (info.st_mode & 0777) == 0600);
}
END_TEST

START_TEST(a_pipe_is_written_directly) {
    const char *path = test_path("pipe");
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    ASSERT_OK(output_file_check(path)); // with no reader yet
    const int reader = open(path, O_RDONLY | O_NONBLOCK);
    ck_assert_int_ge(reader, 0);
    ASSERT_OK(write_text(path, "piped"));
    char text[8] = "";
    ck_assert_int_eq(read(reader, text, sizeof text - 1), 5);
    ck_assert_str_eq(text, "piped");
    close(reader);
}
END_TEST

// As /dev/stdout is, when the shell sends it to a file.
START_TEST(a_named_descriptor_is_written_where_it_stands) {
    const char *path = test_path("redirected");
    const int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
    ck_assert_int_ge(descriptor, 0);
    char name[32];
    (void)snprintf(name, sizeof name, "/dev/fd/%d", descriptor);
    ck_assert_int_eq(write(descriptor, "one ", 4), 4);
    ASSERT_OK(write_text(name, "two "));
    ck_assert_int_eq(write(descriptor, "three", 5), 5);
    close(descriptor);
    ck_assert_str_eq(file_text(path), "one two three");
}
END_TEST

START_TEST(a_check_finds_a_bad_path_and_leaves_no_trace) {
    ASSERT_FAILS(output_file_check(test_path("absent/file")), STAVE_ERROR_IO, "No such file");
    ASSERT_FAILS(output_file_check(test_path(".")), STAVE_ERROR_IO, "Is a directory");
    ASSERT_FAILS(output_file_check(""), STAVE_ERROR_IO, "No such file");
    ck_assert_int_eq(symlink("loop", test_path("loop")), 0);
    ASSERT_FAILS(output_file_check(test_path("loop")), STAVE_ERROR_IO, "symbolic links");
    ASSERT_OK(output_file_check(test_path("good")));
    ck_assert_int_ne(access(test_path("good"), F_OK), 0);
    ck_assert_int_eq(temporaries(), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, nothing_is_at_the_path_until_the_file_is_closed);
    tcase_add_test(tests, a_failed_job_leaves_the_earlier_file);
    tcase_add_test(tests, a_failed_write_leaves_the_earlier_file);
    tcase_add_test(tests, a_link_is_written_through_and_permissions_are_kept);
    tcase_add_test(tests, a_pipe_is_written_directly);
    tcase_add_test(tests, a_named_descriptor_is_written_where_it_stands);
    tcase_add_test(tests, a_check_finds_a_bad_path_and_leaves_no_trace);
}
