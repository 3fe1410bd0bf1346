// Expands patterns and lists folders.
#include "data/read/file_list.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file/output_file.h"
#include "base/memory.h"
#include "data/read/plink/plink.h"
#include "data/table/word_set.h"

static bool is_pattern(const char *path) {
    struct stat found;
    return strpbrk(path, "*?[") && lstat(path, &found) != 0;
}

bool path_is_folder(const char *path) {
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

bool paths_have_rank(table_paths paths) {
    for (int64_t i = 0; i < paths.count; i++)
        if (strstr(paths.items[i], "{rank}")) return true;
    return false;
}

bool paths_may_be_several(table_paths paths) {
    return paths.count > 1 || is_pattern(paths.items[0]);
}

stave_status paths_describe(table_paths paths, char **text) {
    char several[MESSAGE_BYTES];
    if (paths.count == 1) return host_copy_text(text, paths.items[0]);
    (void)snprintf(several, sizeof several, "%s + %s%s", paths.items[0],
                   paths.count > 2 ? "... + " : "", paths.items[paths.count - 1]);
    return host_copy_text(text, several);
}

static stave_status add_file(file_list *files, const char *path) {
    TRY(RESERVE(files->paths, files->capacity, files->count + 1));
    TRY(host_copy_text(&files->paths[files->count], path));
    files->count++;
    return STAVE_OK;
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void sort_from(file_list *files, int64_t first) {
    if (files->count > first)
        qsort((void *)(files->paths + first), (size_t)(files->count - first), sizeof *files->paths,
              compare_paths);
}

// A folder that cannot be read may hold some of the files, so it must not be passed over.
static int stop_if_unreadable(const char *folder, int error) {
    return error != ENOENT && error != ENOTDIR;
}

static stave_status add_matches(file_list *files, const char *pattern) {
    if (!is_pattern(pattern)) return add_file(files, pattern);
    glob_t found = {0};
    const int outcome = glob(pattern, GLOB_NOSORT | GLOB_TILDE, stop_if_unreadable, &found);
    stave_status status =
        outcome == GLOB_NOMATCH ? FAIL(STAVE_ERROR_IO, "no file matches the pattern %s", pattern)
        : outcome ? FAIL(STAVE_ERROR_IO, "cannot list the files that match %s: %s", pattern,
                         strerror(errno))
                  : STAVE_OK;
    const int64_t first = files->count;
    for (size_t i = 0; !status && i < found.gl_pathc; i++)
        status = add_file(files, found.gl_pathv[i]);
    globfree(&found);
    sort_from(files, first);
    return status;
}

static stave_status keep_first_of_each(const file_list *all, word_set *seen, file_list *files) {
    for (int64_t i = 0; i < all->count; i++) {
        char *real = realpath(all->paths[i], NULL);
        const char *key = real ? real : all->paths[i];
        const stave_status status = word_set_add(seen, key, (int64_t)strlen(key), NULL);
        free(real);
        TRY(status);
        if (seen->count > files->count) TRY(add_file(files, all->paths[i]));
    }
    return STAVE_OK;
}

stave_status file_list_find(file_list *files, table_paths paths, int rank) {
    file_list all = {0};
    word_set seen = {0};
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && i < paths.count; i++) {
        char *own = NULL;
        status = path_for_rank(paths.items[i], rank, &own);
        if (!status) status = add_matches(&all, own);
        free(own);
    }
    if (!status) status = keep_first_of_each(&all, &seen, files);
    word_set_clear(&seen);
    file_list_clear(&all);
    return status;
}

static stave_status add_entries(file_list *files, const char *folder, DIR *listing) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (const struct dirent *entry; errno = 0, entry = readdir(listing);) {
        if (entry->d_name[0] == '_' || entry->d_name[0] == '.') continue;
        char path[PATH_MAX + sizeof entry->d_name];
        (void)snprintf(path, sizeof path, "%s%s%s", folder, slash, entry->d_name);
        TRY(add_file(files, path));
    }
    return errno ? FAIL(STAVE_ERROR_IO, "cannot list %s: %s", folder, strerror(errno)) : STAVE_OK;
}

stave_status file_list_folder(file_list *files, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return FAIL(STAVE_ERROR_IO, "cannot list %s: %s", folder, strerror(errno));
    const int64_t first = files->count;
    const stave_status status = add_entries(files, folder, listing);
    closedir(listing);
    sort_from(files, first);
    return status;
}

void file_list_clear(file_list *files) {
    for (int64_t i = 0; i < files->count; i++) free(files->paths[i]);
    free((void *)files->paths);
    *files = (file_list){0};
}

bool file_is_in_table(const char *file, const char *path) {
    file_list files = {0};
    (void)add_matches(&files, path);
    for (int64_t i = 0, matches = files.count; i < matches; i++)
        if (path_is_folder(files.paths[i])) (void)file_list_folder(&files, files.paths[i]);
    bool found = false;
    for (int64_t i = 0; !found && i < files.count; i++)
        found = output_file_same(file, files.paths[i]) || plink_reads_beside(files.paths[i], file);
    file_list_clear(&files);
    return found;
}
