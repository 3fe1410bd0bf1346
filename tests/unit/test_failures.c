// How whole jobs start and end. Each test launches scenes.c, which on the GPU uses NCCL.
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "harness.h"

enum { RANKS = 3 };

static struct {
    int status;
    double seconds; // from the fateful round to the end
    char text[1 << 15];
} outcome;

static bool on_gpu(void) {
    return test_device_kind() == DEVICE_CUDA;
}

// Ranks have an eighth of this to choose which of them prints, and a busy machine needs that long.
static int timeout_seconds(void) {
    return on_gpu() ? 6 : 4;
}

// Open MPI gives processes a second or two between asking them to end and killing them. Only
// native runs are held to a tight time: a sanitizer makes each start of NCCL take most of a minute.
static int launcher_seconds(void) {
    return getenv("STAVE_SANITIZER") ? 300 : 3;
}

static int occurrences(const char *text) {
    int count = 0;
    for (const char *at = outcome.text; (at = strstr(at, text)); at++) count++;
    return count;
}

#define ASSERT_SAID(wanted, times)                                                                 \
    ck_assert_msg(occurrences(wanted) == (times), "wanted \"%s\" %d times in:\n%.3000s", wanted,   \
                  times, outcome.text)

static bool is_running(long process) {
    char path[64], line[256] = "";
    (void)snprintf(path, sizeof path, "/proc/%ld/stat", process);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    const bool running = fgets(line, sizeof line, file) && !strstr(line, ") Z ");
    (void)fclose(file);
    return running;
}

static void assert_no_process_is_left(void) {
    const double deadline = clock_seconds() + launcher_seconds();
    for (const char *at = outcome.text; (at = strstr(at, "process ")); at++) {
        const long process = strtol(at + strlen("process "), NULL, 10);
        while (is_running(process) && clock_seconds() < deadline) usleep(10000);
        ck_assert_msg(!is_running(process), "process %ld is left", process);
    }
}

static void run(char *command) {
    const char *log = test_path("log");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&files, 1, 2);
    char self[PATH_MAX] = "";
    ck_assert_int_gt(readlink("/proc/self/exe", self, sizeof self - 1), 0);
    posix_spawn_file_actions_addchdir_np(&files, dirname(self));
    pid_t child;
    int state;
    char *arguments[] = {"sh", "-c", command, NULL};
    ck_assert_int_eq(posix_spawnp(&child, "sh", &files, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&files);
    ck_assert_int_eq(waitpid(child, &state, 0), child);
    outcome.status = WEXITSTATUS(state);

    FILE *file = fopen(log, "re");
    ck_assert_ptr_nonnull(file);
    outcome.text[fread(outcome.text, 1, sizeof outcome.text - 1, file)] = '\0';
    (void)fclose(file);
    const char *fateful = strstr(outcome.text, "fateful ");
    outcome.seconds = fateful ? clock_seconds() - strtod(fateful + strlen("fateful "), NULL) : 0;
    assert_no_process_is_left();
}

static void launch_with_timeout(const char *launcher, const char *scene, int timeout) {
    setenv("OMPI_MCA_orte_tmpdir_base", test_path("mpi"), 1); // concurrent mpiruns race for it
    setenv("OMPI_MCA_pml", "ob1", 1);                         // probing for fast networks is slow
    char command[512];
    (void)snprintf(command, sizeof command,
                   "ASAN_OPTIONS=detect_leaks=0 timeout %d %s ./scenes %s %s %s %d",
                   100 + launcher_seconds(), launcher, scene, on_gpu() ? "cuda" : "cpu",
                   on_gpu() ? "nccl" : "mpi", timeout);
    run(command);
}

static void launch(const char *launcher, const char *scene) {
    launch_with_timeout(launcher, scene, timeout_seconds());
}

#define MPIRUN "mpirun --allow-run-as-root --oversubscribe --bind-to none "

static void play(const char *scene) {
    launch(MPIRUN "-np 3 ./shared_card.sh", scene);
}

// For a scene that waits for no timeout. With the usual one, ranks have longer to choose which of
// them prints, and the job must still end as soon.
static void play_with_the_usual_timeout(const char *scene) {
    launch_with_timeout(MPIRUN "-np 3 ./shared_card.sh", scene, 60);
}

static void assert_succeeded(int jobs) {
    ASSERT_SAID("finished on 3 ranks", jobs * RANKS);
    ASSERT_SAID("error", 0);
    ck_assert_int_eq(outcome.status, 0);
}

static void assert_failed(int status, const char *message) {
    ASSERT_SAID(message, 1);
    ASSERT_SAID("\nerror: ", 1); // NCCL's own words may have "error: " too
    ck_assert_int_eq(outcome.status, status);
    ck_assert_double_lt(outcome.seconds, timeout_seconds() + launcher_seconds());
}

static void assert_failed_tidily(int status, const char *message) {
    assert_failed(status, message);
    ASSERT_SAID("MPI_ABORT", 0);
}

START_TEST(a_lone_process_does_not_start_mpi) {
    launch("env SLURM_NTASKS=4 SLURM_PROCID=0", "healthy"); // as in a batch script
    ASSERT_SAID("finished on 1 ranks", 1);
    ASSERT_SAID("MPI was not started", 1);
}
END_TEST

START_TEST(one_of_several_tasks_never_works_alone) {
    launch("env SLURM_STEP_NUM_TASKS=4 OMPI_MCA_ess_singleton_isolated=1", "healthy");
    assert_failed(1, "this is one of 4 tasks");
}
END_TEST

START_TEST(a_program_may_open_jobs_in_turn) {
    play("twice");
    assert_succeeded(2);
}
END_TEST

START_TEST(a_program_may_start_and_end_mpi_itself) {
    play("hosted");
    assert_succeeded(2);
}
END_TEST

START_TEST(ranks_that_ask_for_different_transports_are_refused) {
    launch(MPIRUN "-np 1 ./scenes healthy cpu auto 2 : -np 1", "healthy");
    assert_failed_tidily(2, "error: comm is auto on rank 0 but mpi on rank 1\n");
}
END_TEST

START_TEST(a_rank_that_is_slower_than_the_timeout_is_waited_for) {
    play("slow");
    assert_succeeded(1);
}
END_TEST

START_TEST(a_job_that_is_suspended_as_a_whole_goes_on) {
    play("suspended");
    assert_succeeded(1);
}
END_TEST

START_TEST(an_agreed_failure_is_shown_once) {
    play("agreed");
    assert_failed_tidily(1, "error: rank 1: disk 1 is full\n");
}
END_TEST

START_TEST(an_announced_failure_ends_the_others_waits_and_a_new_job_can_follow) {
    play("announced");
    ASSERT_SAID("error: rank 1: no such column\n", 1);
    ASSERT_SAID("error: ", 1);
    ASSERT_SAID("finished on 3 ranks", RANKS);
    ASSERT_SAID("MPI_ABORT", 0);
    ck_assert_int_eq(outcome.status, 2);
}
END_TEST

START_TEST(a_failure_that_all_ranks_announce_names_no_rank) {
    play_with_the_usual_timeout("alike");
    assert_failed_tidily(1, "error: the table is empty\n");
}
END_TEST

START_TEST(a_failure_does_not_wait_for_a_busy_rank) {
    play("busy");
    assert_failed(2, "error: rank 1: no such column\n");
}
END_TEST

START_TEST(a_failure_that_the_others_never_come_to_agree_on_is_announced) {
    play("agreeing-alone");
    assert_failed_tidily(1, "error: rank 1: no such file\n");
}
END_TEST

START_TEST(a_killed_rank_ends_the_job) {
    play("killed");
    ck_assert_int_gt(occurrences("rank 1"), 0);
    ASSERT_SAID("finished on", 0);
    ck_assert_int_ne(outcome.status, 0);
    ck_assert_double_lt(outcome.seconds, timeout_seconds() + launcher_seconds());
}
END_TEST

START_TEST(a_stopped_rank_is_named_within_the_timeout) {
    play("stopped");
    assert_failed(1, "error: rank 1 on ");
    ASSERT_SAID("stopped answering", 1);
}
END_TEST

START_TEST(without_threads_a_wait_has_a_plain_deadline) {
    play("stopped-without-threads");
    assert_failed(1, "s for the other ranks");
}
END_TEST

START_TEST(ranks_that_all_wait_for_each_other_give_up) {
    play("out-of-step");
    assert_failed_tidily(1, "every rank is alive but has waited");
}
END_TEST

START_TEST(a_broken_nccl_connection_ends_the_job) {
    play("severed");
    ASSERT_SAID("finished on", 0);
    assert_failed(1, "NCCL failed: ");
}
END_TEST

START_TEST(a_rank_that_closes_the_job_early_is_named) {
    play_with_the_usual_timeout("gone");
    ASSERT_SAID("finished on", 0);
    assert_failed_tidily(1, "error: rank 1 closed the job");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_program_may_open_jobs_in_turn);
    tcase_add_test(tests, an_announced_failure_ends_the_others_waits_and_a_new_job_can_follow);
    tcase_add_test(tests, a_killed_rank_ends_the_job);
    tcase_add_test(tests, a_stopped_rank_is_named_within_the_timeout);
    tcase_add_test(tests, ranks_that_all_wait_for_each_other_give_up);
    if (on_gpu()) tcase_add_test(tests, a_broken_nccl_connection_ends_the_job);
    if (on_gpu()) return; // the rest do not depend on the device
    tcase_add_test(tests, a_lone_process_does_not_start_mpi);
    tcase_add_test(tests, one_of_several_tasks_never_works_alone);
    tcase_add_test(tests, a_program_may_start_and_end_mpi_itself);
    tcase_add_test(tests, ranks_that_ask_for_different_transports_are_refused);
    tcase_add_test(tests, a_rank_that_is_slower_than_the_timeout_is_waited_for);
    tcase_add_test(tests, a_job_that_is_suspended_as_a_whole_goes_on);
    tcase_add_test(tests, an_agreed_failure_is_shown_once);
    tcase_add_test(tests, a_failure_that_all_ranks_announce_names_no_rank);
    tcase_add_test(tests, a_failure_does_not_wait_for_a_busy_rank);
    tcase_add_test(tests, a_failure_that_the_others_never_come_to_agree_on_is_announced);
    tcase_add_test(tests, without_threads_a_wait_has_a_plain_deadline);
    tcase_add_test(tests, a_rank_that_closes_the_job_early_is_named);
}
