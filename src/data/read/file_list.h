// Finds the files that a table's paths name: a path may be a pattern, or a folder of Parquet files.
//
// Files are in the order of their names' bytes, except that runs of digits compare as numbers:
// chr2 comes before chr10. It depends on neither the locale nor the file system.
#pragma once

#include "base/status.h"

BEGIN_C

// A table's paths as the user gave them. Each may have "{rank}" in it, or be a pattern.
typedef struct {
    const char *const *items;
    int64_t count;
} table_paths;

// Whether each rank has its own files.
bool paths_have_rank(table_paths paths);
// Whether they may name more than one file of columns.
bool paths_may_be_several(table_paths paths);
// What messages call the table, such as "chr*.bed + covariates.csv". The caller frees it.
stave_status paths_describe(table_paths paths, char **text);

// It starts zeroed, and owns the paths. Clear it after a failure too.
typedef struct {
    char **paths;
    int64_t count, capacity;
} file_list;

// Lists a rank's files, each once. A path that exists is not taken as a pattern, and a folder is
// listed as itself. It fails if a pattern matches nothing.
stave_status file_list_find(file_list *files, table_paths paths, int rank);
// Lists a folder, without the names that start with "_" or ".", such as Spark's _SUCCESS.
stave_status file_list_folder(file_list *files, const char *folder);
void file_list_clear(file_list *files);

bool path_is_folder(const char *path);
// Whether `file` is the table at `path`, matches it as a pattern, lies in it as a folder, or is
// its .bim or .fam.
bool file_is_in_table(const char *file, const char *path);

END_C
