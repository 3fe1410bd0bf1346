// Renames all ranks' output files together, and detects a file that several ranks would write.
#include "comm/outputs.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"

// ---- Counting a file's writers ----
//
// Paths cannot be compared: nodes may have disks of their own, and a rank's paths may be private.
// So each writer adds a byte to a marker file beside the path, and all then read the marker's size.

typedef enum { CLEAR_MARKERS, ADD_BYTES, READ_SIZES, REMOVE_MARKERS } counting_step;

static void take_step(counting_step step, const char *path, bool writes, int *writers) {
    char target[PATH_MAX], marker[PATH_MAX + 16];
    if (!path || !output_file_is_replaced(path, target)) return;
    (void)snprintf(marker, sizeof marker, "%s.stave-writers", target);
    struct stat info;
    if (step == READ_SIZES) {
        if (!stat(marker, &info)) *writers = (int)info.st_size;
    } else if (step == ADD_BYTES) {
        FILE *file = writes ? fopen(marker, "ae") : NULL;
        if (!file) return;
        (void)fputc('.', file);
        (void)fclose(file);
    } else if (step == CLEAR_MARKERS || writes) { // a killed job may have left one
        (void)remove(marker);
    }
}

stave_status comm_count_writers(comm *ranks, const char *const *paths, int count, int written,
                                int *writers) {
    for (int i = 0; i < count; i++) writers[i] = 0;
    stave_status status = STAVE_OK;
    for (counting_step step = CLEAR_MARKERS; !status && step < REMOVE_MARKERS; step++) {
        for (int i = 0; i < count; i++) take_step(step, paths[i], i < written, &writers[i]);
        status = comm_agree(ranks, STAVE_OK);
    }
    for (int i = 0; i < written; i++) take_step(REMOVE_MARKERS, paths[i], true, NULL);
    return status;
}

// ---- Renaming ----

static stave_status refuse_shared(comm *ranks, const output_set *set) {
    int count = 0, *writers = NULL;
    for (const pending_file *each = set->first; each; each = each->next) count++;
    const char **paths = NULL;
    stave_status status = ALLOCATE(paths, count);
    if (!status) status = ALLOCATE(writers, count);
    if (!status) {
        int i = 0;
        for (const pending_file *each = set->first; each; each = each->next)
            paths[i++] = each->file.path;
        status = comm_count_writers(ranks, paths, count, count, writers);
    }
    for (int i = 0; !status && i < count; i++)
        if (writers[i] > 1)
            status = FAIL(STAVE_ERROR_USAGE, "%d ranks would write %s; give each a path of its own",
                          writers[i], paths[i]);
    free((void *)paths);
    free(writers);
    return comm_agree(ranks, status);
}

stave_status comm_commit_outputs(comm *ranks, output_set *set, stave_status status) {
    if (!ranks || comm_size(ranks) == 1)
        return output_set_finish(set, status ? status : output_set_rename(set));
    status = comm_agree(ranks, status);
    if (!status) status = refuse_shared(ranks, set);
    if (!status) status = comm_agree(ranks, output_set_rename(set));
    return output_set_finish(set, status);
}
