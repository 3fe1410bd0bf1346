// Opens a folder of Parquet files, as Spark, PyArrow and Dask write them.
#include "data/read/parquet/folder.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"

// A Delta Lake table keeps the files of rows that were deleted, and only its log says which.
static stave_status refuse_delta_table(const char *folder) {
    char log[PATH_MAX];
    (void)snprintf(log, sizeof log, "%s/_delta_log", folder);
    if (access(log, F_OK) != 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s is a Delta Lake table, whose files may hold rows that were since deleted or "
                "changed; write the table to another folder as plain Parquet",
                folder);
}

static stave_status refuse_subfolder(const char *folder, const char *path) {
    if (strchr(strrchr(path, '/'), '='))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has Hive partitions, such as %s, which keep a column in the names of "
                    "folders; write the table without partitioning, or give one partition's folder",
                    folder, path);
    return FAIL(STAVE_ERROR_INPUT,
                "%s is a folder, not a file; a folder is a table only if it holds just Parquet "
                "files, but %s is another folder",
                folder, path);
}

static stave_status add_file(parquet_reader *reader, const char *path) {
    table_reader *base = &reader->base;
    if (path_is_folder(path)) return refuse_subfolder(base->path, path);
    bytes_close(&reader->file);
    TRY(bytes_open(&reader->file, path));
    unsigned char start[FINGERPRINT_BYTES];
    int64_t got;
    TRY(bytes_read(&reader->file, 0, sizeof start, start, &got));
    if (!parquet_file_format.recognise(start, got))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s is a folder, not a file; a folder is a table only if it holds just Parquet "
                    "files, apart from names that start with _ or a dot, but %s is not Parquet",
                    base->path, path);
    base->fingerprint[0] += reader->file.opened.st_size;
    base->fingerprint[1] = (int64_t)crc32((uLong)base->fingerprint[1], start, (uInt)got);
    return parquet_add_piece(reader);
}

stave_status parquet_open_folder(table_reader **out, const stave_options *options) {
    TRY(parquet_start(out, options));
    parquet_reader *reader = (parquet_reader *)*out;
    const char *folder = reader->base.path;
    TRY(refuse_delta_table(folder));
    TRY(file_list_folder(&reader->folder, folder));
    if (!reader->folder.count)
        return FAIL(STAVE_ERROR_IO, "%s is a folder, not a file, and holds no Parquet files",
                    folder);
    TRY(ALLOCATE(reader->pieces, reader->folder.count));
    for (int64_t k = 0; k < reader->folder.count; k++)
        TRY(add_file(reader, reader->folder.paths[k]));
    return STAVE_OK;
}
