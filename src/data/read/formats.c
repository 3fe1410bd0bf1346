// The table of file formats, and the choice of one for a file.
#include "data/read/formats.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/file/output_file.h"
#include "base/memory.h"
#include "data/read/file_list.h"
#include "data/read/parquet/folder.h"
#include "data/read/plink/plink.h"
#include "data/read/text/transposed.h"

extern const file_format parquet_file_format, npy_file_format, plink_file_format, vcf_file_format,
    bcf_file_format, bgen_file_format, text_file_format;

// The first that recognises a file reads it. Text takes any file, so it must stay last.
static const file_format *const formats[] = {
    &parquet_file_format, &npy_file_format, &bgen_file_format, &plink_file_format,
    &vcf_file_format,     &bcf_file_format, &text_file_format,
};

stave_status reader_extend(table_reader **reader, size_t size, const reader_ops *ops) {
    table_reader *larger;
    TRY(host_allocate(&larger, 1, size));
    *larger = **reader;
    larger->ops = ops;
    free(*reader);
    *reader = larger;
    return STAVE_OK;
}

// The format is recognised from the file's content, not from its name.
static stave_status open_format(table_reader **out, byte_file *file, const stave_options *options,
                                file_use use) {
    unsigned char start[FINGERPRINT_BYTES];
    int64_t got;
    TRY(plink_check_not_prefix((*out)->path));
    TRY(bytes_open(file, (*out)->path));
    TRY(bytes_read(file, 0, sizeof start, start, &got));
    (*out)->fingerprint[0] = file->opened.st_size;
    (*out)->fingerprint[1] = (int64_t)crc32(0, start, (uInt)got);
    const size_t last = sizeof formats / sizeof formats[0] - 1;
    size_t i = 0;
    while (i < last && !formats[i]->recognise(start, got)) i++;
    // A .bed whose start is damaged must not be read as text.
    if (i == last && plink_has_bim(file->path))
        return plink_file_format.open(out, file, options, use);
    if (i == last && options->transposed) return open_transposed_text(out, file, options, use);
    return formats[i]->open(out, file, options, use);
}

stave_status open_reader(comm *ranks, const char *pattern, const stave_options *options,
                         file_use use, table_reader **out) {
    TRY(ALLOCATE(*out, 1));
    (*out)->ranks = ranks;
    (*out)->shared = use.shared;
    TRY(path_for_rank(pattern, comm_rank(comm_whole(ranks)), &(*out)->path));
    byte_file file = {0};
    const stave_status status = path_is_folder((*out)->path)
                                    ? parquet_open_folder(out, options)
                                    : open_format(out, &file, options, use);
    bytes_close(&file);
    if (status || !options->transposed || (*out)->ops->transposes) return status;
    return FAIL(STAVE_ERROR_USAGE,
                "--transposed is for delimited text and .npy, and %s is a %s file", (*out)->path,
                (*out)->ops->name);
}
