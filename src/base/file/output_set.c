// Collects finished files, renames them together, and restores the earlier files after a failure.
#include "base/file/output_set.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

static _Thread_local output_set *current;

// Refuses a file that would replace another of the set.
static stave_status add_to_current(output_file *file) {
    pending_file **end = &current->first, *added;
    for (; *end; end = &(*end)->next)
        if (output_file_same((*end)->file.target, file->target))
            return FAIL(STAVE_ERROR_USAGE, "the outputs %s and %s are the same file",
                        (*end)->file.path, file->path);
    TRY(ALLOCATE(added, 1));
    added->file = *file;
    *file = (output_file){0};
    *end = added;
    return STAVE_OK;
}

stave_status output_set_open(output_set **set) {
    *set = NULL;
    if (current) return FAIL(STAVE_ERROR_USAGE, "this thread already has a set of outputs open");
    TRY(ALLOCATE(*set, 1));
    current = *set;
    output_file_defer_renaming(add_to_current);
    return STAVE_OK;
}

output_set *output_set_current(void) {
    return current;
}

// Backs up the file that is about to be replaced. A hard link does that without the path ever being
// absent. On a file system that has no hard links, the renaming goes ahead but cannot be undone.
static stave_status keep_earlier(pending_file *pending) {
    char name[2 * PATH_MAX];
    (void)snprintf(name, sizeof name, "%s.old", pending->file.temporary);
    pending->replaces = !access(pending->file.target, F_OK);
    if (link(pending->file.target, name)) return STAVE_OK;
    const stave_status status = host_copy_text(&pending->backup, name);
    if (status) unlink(name);
    return status;
}

stave_status output_set_rename(output_set *set) {
    for (pending_file *pending = set->first; pending; pending = pending->next) {
        TRY(keep_earlier(pending));
        if (rename(pending->file.temporary, pending->file.target))
            return output_file_error(pending->file.path, errno);
        pending->renamed = true;
    }
    return STAVE_OK;
}

static bool undo(const pending_file *pending) {
    if (pending->backup) return !rename(pending->backup, pending->file.target);
    return !pending->replaces && !unlink(pending->file.target);
}

stave_status output_set_finish(output_set *set, stave_status status) {
    while (set->first) {
        pending_file *pending = set->first;
        set->first = pending->next;
        if (status && pending->renamed && !undo(pending))
            status_set_message("%s; %s was already written, and the earlier file %s%s",
                               status_message(), pending->file.path,
                               pending->backup ? "is kept as " : "could not be put back",
                               pending->backup ? pending->backup : "");
        else if (pending->backup)
            unlink(pending->backup);
        output_file_release(&pending->file, pending->renamed);
        free(pending->backup);
        free(pending);
    }
    return status;
}

void output_set_unlink(const output_set *set) {
    for (const pending_file *pending = set->first; pending; pending = pending->next)
        unlink(pending->file.temporary);
}

void output_set_free(output_set *set) {
    if (!set) return;
    (void)output_set_finish(set, STAVE_OK);
    if (current == set) {
        current = NULL;
        output_file_defer_renaming(NULL);
    }
    free(set);
}
