// Writing and reading a checkpoint file, whatever state it holds.
#include "boost/checkpoint_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

static stave_status write_file(const char *path, const forest *model, checkpoint_state_fn state,
                               void *context) {
    output_file out;
    TRY(output_file_open(&out, path));
    out.at_once = true;
    binary_file file = {.out = &out};
    stave_status status = forest_write(&out, model);
    if (!status) status = output_file_write(&out, "", 1);
    if (!status) status = state(&file, context);
    return output_file_close(&out, status);
}

stave_status checkpoint_file_write(comm *ranks, const char *path, const forest *model,
                                   checkpoint_state_fn state, void *context) {
    return comm_agree(ranks, comm_rank(ranks) ? STAVE_OK : write_file(path, model, state, context));
}

// `size` stays -1 if there is no such file.
static stave_status read_bytes(const char *path, char **bytes, int64_t *size) {
    FILE *in = fopen(path, "re");
    if (!in) return errno == ENOENT ? STAVE_OK : FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    struct stat info;
    stave_status status = fstat(fileno(in), &info) ? FAIL(STAVE_ERROR_IO, "%s", strerror(errno))
                                                   : ALLOCATE(*bytes, info.st_size + 1);
    if (!status) *size = (int64_t)fread(*bytes, 1, (size_t)info.st_size, in);
    if (!status && ferror(in)) status = FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    (void)fclose(in);
    return status;
}

static stave_status parse(char *bytes, int64_t size, checkpoint_state_fn state, void *context,
                          forest **model) {
    const int64_t start = (int64_t)strlen(bytes) + 1;
    if (start >= size) return FAIL(STAVE_ERROR_INPUT, "it is cut short, or is not a checkpoint");
    TRY(forest_parse(bytes, (size_t)start - 1, model));
    binary_file file = {.in = fmemopen(bytes + start, (size_t)(size - start), "r"),
                        .left = size - start};
    if (!file.in) return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
    const stave_status status = state(&file, context);
    (void)fclose(file.in);
    return status;
}

// Collective. Gives every rank the bytes that rank 0 reads.
static stave_status share_bytes(comm *ranks, const char *path, char **bytes, int64_t *size) {
    TRY(comm_agree(ranks, comm_rank(ranks) ? STAVE_OK : read_bytes(path, bytes, size)));
    TRY(comm_broadcast(ranks, size, sizeof *size, 0));
    if (*size < 0) return STAVE_OK;
    if (!*bytes) TRY(ALLOCATE(*bytes, *size + 1));
    return comm_broadcast(ranks, *bytes, *size, 0);
}

stave_status checkpoint_file_read(comm *ranks, const char *path, checkpoint_state_fn state,
                                  void *context, forest **model) {
    char *bytes = NULL;
    int64_t size = -1;
    stave_status status = share_bytes(ranks, path, &bytes, &size);
    if (!status && bytes) status = comm_agree(ranks, parse(bytes, size, state, context, model));
    free(bytes);
    return status;
}
