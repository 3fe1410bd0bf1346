// Starts MPI when a launcher has started other ranks, and ends it when the process exits.
#include "comm/mpi/world.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "comm/launcher.h"
#include "comm/mpi/library.h"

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
    const mpi_library *mpi = mpi_find();
    if (getpid() != owner || mpi->is_finalized()) return;
    if (abort_status) {
        (void)fflush(NULL);
        mpi->abort(abort_status == STAVE_ERROR_USAGE ? 2 : 1);
    } else if (!open_jobs) {
        mpi->finalize();
    }
}

static stave_status start_mpi(const mpi_library *mpi) {
    const int code = mpi->start();
    if (code) return mpi->messages->explain(code);
    owner = getpid();
    return atexit(leave_at_exit) ? FAIL(STAVE_ERROR_MEMORY, "cannot add an exit handler")
                                 : STAVE_OK;
}

// A single rank needs no channel.
static stave_status keep_if_several(message_channel channel, message_channel *kept) {
    channel_description about;
    TRY(message_status(channel, channel.ops->describe(channel, &about)));
    if (about.size > 1) *kept = channel;
    return STAVE_OK;
}

stave_status world_join(message_channel *world) {
    *world = (message_channel){0};
    const long tasks = launched_tasks();
    const bool others = tasks ? tasks > 1 : getenv("PMIX_RANK") || getenv("PMI_RANK");
    const mpi_library *mpi = mpi_find();
    if (!others && (!mpi || !mpi->is_started() || mpi->is_finalized())) return STAVE_OK;
    TRY(mpi_load(&mpi));
    if (mpi->is_finalized())
        return FAIL(STAVE_ERROR_USAGE, "cannot join the other ranks: MPI has been finalised");
    if (!mpi->is_started()) TRY(start_mpi(mpi));
    TRY(keep_if_several(mpi->world(), world));
    if (!world->ops && tasks > 1)
        return FAIL(STAVE_ERROR_COMM,
                    "this is one of %ld tasks, but MPI cannot see the others; start them with "
                    "srun --mpi=pmix, or with the mpirun of the MPI that Stave loaded",
                    tasks);
    return STAVE_OK;
}

stave_status launcher_join(void) {
    message_channel world;
    return world_join(&world);
}

stave_status world_adopt(const void *communicator, message_channel *group) {
    *group = (message_channel){0};
    if (!communicator) return STAVE_OK;
    const mpi_library *mpi = mpi_find();
    if (!mpi || !mpi->is_started() || mpi->is_finalized())
        return FAIL(STAVE_ERROR_USAGE, "a communicator was passed, but the MPI library that Stave "
                                       "was built with is not running in this process");
    message_channel given;
    TRY(mpi->adopt(communicator, &given));
    return keep_if_several(given, group);
}

void world_count_job(int change) {
    open_jobs += change;
}

void world_abort_at_exit(stave_status status) {
    abort_status = (int)status;
}
