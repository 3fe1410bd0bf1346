// Renames an earlier job's checkpoint to FILE.old-1, or to FILE.old-2 if that exists, and so on.
#include "cli/old_checkpoint.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    char path[PATH_MAX], kept[PATH_MAX + 32];
} old_checkpoint;

// Finds the old checkpoint and chooses its new name. Returns false if there is none to keep. If the
// path is a symbolic link, the link stays and its target is renamed.
static bool find_old(const run_state *run, old_checkpoint *old) {
    const char *path = run->args->checkpoint;
    struct stat info;
    if (!path || !run->is_writer || run->args->resume || run->checkpoint_saved) return false;
    if (stat(path, &info) || !S_ISREG(info.st_mode) || !info.st_size) return false;
    if (lstat(path, &info) || !S_ISLNK(info.st_mode) || !realpath(path, old->path))
        (void)snprintf(old->path, sizeof old->path, "%s", path);
    int number = 0;
    do (void)snprintf(old->kept, sizeof old->kept, "%s.old-%d", old->path, ++number);
    while (!lstat(old->kept, &info));
    return true;
}

void old_checkpoint_warn(run_state *run) {
    old_checkpoint old;
    if (find_old(run, &old))
        console_print(run->screen,
                      "stave: warning: the checkpoint %s exists, but without --resume training "
                      "starts again from round 1; the first save will rename the old file to %s",
                      run->args->checkpoint, old.kept);
}

stave_status save_checkpoint(run_state *run) {
    if (run->checkpoint_saved) return stave_trainer_save(run->trainer, run->args->checkpoint);
    old_checkpoint old;
    char message[ERROR_BYTES] = "";
    const bool found = find_old(run, &old), moved = found && !rename(old.path, old.kept);
    if (found && !moved)
        (void)snprintf(message, sizeof message,
                       "cannot rename the old checkpoint %.900s: %s; move it, or pass --resume",
                       old.path, strerror(errno));
    run->checkpoint_saved = true;
    stave_status status = stave_job_agree(run->job, *message ? STAVE_ERROR_IO : STAVE_OK, message);
    if (!status) status = stave_trainer_save(run->trainer, run->args->checkpoint);
    if (status && moved) (void)rename(old.kept, old.path);
    return status;
}
