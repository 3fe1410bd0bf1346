// Renames an earlier job's checkpoint to FILE.old-1, or to the next such name that is free.
#include "cli/old_checkpoint.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    char path[PATH_MAX], kept[PATH_MAX + 32];
} old_checkpoint;

// False if there is nothing to keep. A symbolic link stays, and the file behind it is renamed.
static bool find_old(const run *work, old_checkpoint *old) {
    const char *path = work->call->checkpoint;
    struct stat info;
    if (!path || !work->writes || work->call->resume || work->checkpoint_saved) return false;
    if (stat(path, &info) || !S_ISREG(info.st_mode) || !info.st_size) return false;
    if (lstat(path, &info) || !S_ISLNK(info.st_mode) || !realpath(path, old->path))
        (void)snprintf(old->path, sizeof old->path, "%s", path);
    int number = 0;
    do (void)snprintf(old->kept, sizeof old->kept, "%s.old-%d", old->path, ++number);
    while (!lstat(old->kept, &info));
    return true;
}

void old_checkpoint_warn(run *work) {
    old_checkpoint old;
    if (find_old(work, &old))
        console_say(work->screen,
                    "stave: warning: the checkpoint %s exists, but without --resume training "
                    "starts again from round 1; the first save will rename the old file to %s",
                    work->call->checkpoint, old.kept);
}

stave_status save_checkpoint(run *work) {
    if (work->checkpoint_saved) return stave_trainer_save(work->trainer, work->call->checkpoint);
    old_checkpoint old;
    char message[COMPLAINT_BYTES] = "";
    const bool found = find_old(work, &old), moved = found && !rename(old.path, old.kept);
    if (found && !moved)
        (void)snprintf(message, sizeof message,
                       "cannot rename the old checkpoint %.900s: %s; move it, or pass --resume",
                       old.path, strerror(errno));
    work->checkpoint_saved = true;
    stave_status status = stave_job_agree(work->job, *message ? STAVE_ERROR_IO : STAVE_OK, message);
    if (!status) status = stave_trainer_save(work->trainer, work->call->checkpoint);
    if (status && moved) (void)rename(old.kept, old.path);
    return status;
}
