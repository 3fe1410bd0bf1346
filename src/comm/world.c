// Starts MPI when a launcher has started other ranks, and ends it when the process exits.
#include "comm/world.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "comm/launcher.h"

static pid_t owner; // the process that initialised MPI; a forked child must leave MPI alone
static atomic_int open_jobs, abort_status;

// How many tasks the launcher says it started, or 0 if it does not say. mpirun comes first, since
// inside an allocation Slurm's count is that of mpirun's daemons. SLURM_NTASKS is not used, because
// it is also set in a batch script that runs just one process.
static long launched_tasks(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value && *value) return strtol(value, NULL, 10);
    }
    return 0;
}

static bool parent_is_launcher(void) {
    static const char *const launchers[] = {"mpirun",  "mpiexec", "orterun",   "orted",
                                            "prterun", "prted",   "slurmstepd"};
    char path[64], name[32] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/comm", (int)getppid());
    FILE *file = fopen(path, "re");
    if (!file) return false;
    const bool read = fgets(name, sizeof name, file);
    (void)fclose(file);
    for (size_t i = 0; read && i < sizeof launchers / sizeof *launchers; i++)
        if (strncmp(name, launchers[i], strlen(launchers[i])) == 0) return true;
    return false;
}

// A rank can start MPI only once. If the rank is a script, a command in it that needs no other
// ranks must therefore not start MPI. So this is true only for a process that the launcher started
// itself, and that has had no children: a shell runs a script's last command in the shell's own
// process.
bool launcher_mixes_commands(void) {
    const char *commands = getenv("OMPI_NUM_APP_CTX"); // srun does not say how many it was given
    if (launched_tasks() < 2 || !getenv("PMIX_RANK") || (commands && strcmp(commands, "1") == 0))
        return false;
    struct rusage children;
    return parent_is_launcher() && !getrusage(RUSAGE_CHILDREN, &children) && !children.ru_minflt;
}

static void leave_at_exit(void) {
    int finalized;
    if (getpid() != owner || MPI_Finalized(&finalized) || finalized) return;
    if (abort_status) {
        (void)fflush(NULL);
        MPI_Abort(MPI_COMM_WORLD, abort_status == STAVE_ERROR_USAGE ? 2 : 1);
    } else if (!open_jobs) {
        MPI_Finalize();
    }
}

static stave_status start_mpi(void) {
    int level;
    TRY(mpi_status(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level)));
    owner = getpid();
    return atexit(leave_at_exit) ? FAIL(STAVE_ERROR_MEMORY, "cannot add an exit handler")
                                 : STAVE_OK;
}

stave_status world_join(MPI_Comm *world) {
    *world = MPI_COMM_NULL;
    const long tasks = launched_tasks();
    const bool others = tasks ? tasks > 1 : getenv("PMIX_RANK") || getenv("PMI_RANK");
    int started, finalized, size;
    TRY(mpi_status(MPI_Initialized(&started)));
    TRY(mpi_status(MPI_Finalized(&finalized)));
    if (!others && (!started || finalized)) return STAVE_OK;
    if (finalized)
        return FAIL(STAVE_ERROR_USAGE, "cannot join the other ranks: MPI has been finalised");
    if (!started) TRY(start_mpi());
    TRY(mpi_status(MPI_Comm_size(MPI_COMM_WORLD, &size)));
    if (size == 1 && tasks > 1)
        return FAIL(STAVE_ERROR_COMM,
                    "this is one of %ld tasks, but MPI cannot see the others; start them with "
                    "srun --mpi=pmix, or with the mpirun of the MPI that Stave was built with",
                    tasks);
    if (size > 1) *world = MPI_COMM_WORLD;
    return STAVE_OK;
}

stave_status launcher_join(void) {
    MPI_Comm world;
    return world_join(&world);
}

stave_status world_adopt(const void *communicator, MPI_Comm *group) {
    *group = MPI_COMM_NULL;
    if (!communicator) return STAVE_OK;
    int started, finalized, between_groups, size;
    TRY(mpi_status(MPI_Initialized(&started)));
    TRY(mpi_status(MPI_Finalized(&finalized)));
    if (!started || finalized)
        return FAIL(STAVE_ERROR_USAGE, "a communicator was passed, but the MPI library that Stave "
                                       "was built with is not running in this process");
    MPI_Comm given = *(const MPI_Comm *)communicator;
    if (given == MPI_COMM_NULL) return FAIL(STAVE_ERROR_USAGE, "the communicator is MPI_COMM_NULL");
    TRY(mpi_status(MPI_Comm_test_inter(given, &between_groups)));
    if (between_groups) return FAIL(STAVE_ERROR_USAGE, "a job cannot run on an intercommunicator");
    TRY(mpi_status(MPI_Comm_size(given, &size)));
    if (size > 1) *group = given;
    return STAVE_OK;
}

int world_command(void) {
    int *number, known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, (void *)&number, &known);
    return known ? *number : 0;
}

void world_count_job(int change) {
    open_jobs += change;
}

void world_abort_at_exit(stave_status status) {
    abort_status = (int)status;
}

stave_status mpi_status(int code) {
    if (code == MPI_SUCCESS) return STAVE_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return FAIL(STAVE_ERROR_COMM, "MPI failed: %s", text);
}
