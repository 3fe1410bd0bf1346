// Reads or writes the items of a binary file, and keeps their checksum.
#include "base/file/binary_file.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"

static stave_status damaged(void) {
    return FAIL(STAVE_ERROR_INPUT, "it is cut short or damaged");
}

stave_status binary_expect(const binary_file *file, int64_t count, size_t size) {
    return file->out || (count >= 0 && count <= file->left / (int64_t)size) ? STAVE_OK : damaged();
}

stave_status binary_bytes(binary_file *file, void *data, int64_t bytes) {
    TRY(binary_expect(file, bytes, 1));
    if (!bytes) return STAVE_OK;
    if (file->out)
        TRY(output_file_write(file->out, data, (size_t)bytes));
    else if (fread(data, 1, (size_t)bytes, file->in) != (size_t)bytes)
        return ferror(file->in) ? FAIL(STAVE_ERROR_IO, "%s", strerror(errno)) : damaged();
    file->left -= bytes;
    file->checksum = (uint32_t)crc32_z(file->checksum, data, (size_t)bytes);
    return STAVE_OK;
}

// Writes or reads the byte that says whether the array is present. When reading, allocates the
// array.
static stave_status open_array(binary_file *file, void *pointer, int64_t count, size_t size,
                               uint8_t *present) {
    *present = *(void **)pointer != NULL;
    TRY(BINARY(file, *present));
    if (file->out || !*present) return STAVE_OK;
    TRY(binary_expect(file, count, size));
    return host_allocate(pointer, count, size);
}

stave_status binary_array(binary_file *file, void *pointer, int64_t count, size_t size) {
    uint8_t present;
    TRY(open_array(file, pointer, count, size, &present));
    return present ? binary_bytes(file, *(void **)pointer, count * (int64_t)size) : STAVE_OK;
}

stave_status binary_text(binary_file *file, char **text) {
    int64_t size = file->out ? (int64_t)strlen(*text) + 1 : 0;
    TRY(BINARY(file, size));
    TRY(BINARY_ARRAY(file, *text, size));
    return *text && size && !(*text)[size - 1] ? STAVE_OK : damaged();
}

stave_status binary_texts(binary_file *file, char ***texts, int64_t count) {
    uint8_t present;
    TRY(open_array(file, (void *)texts, count, sizeof(char *), &present));
    for (int64_t i = 0; present && i < count; i++) TRY(binary_text(file, *texts + i));
    return STAVE_OK;
}

stave_status binary_begin(binary_file *file, const char *magic, int64_t version, const char *what) {
    char found[64] = "";
    const size_t length = strlen(magic);
    if (file->out) memcpy(found, magic, length + 1);
    const stave_status status = binary_bytes(file, found, (int64_t)length);
    if (status == STAVE_ERROR_IO) return status;
    if (strcmp(found, magic) != 0) return FAIL(STAVE_ERROR_INPUT, "it is not a %s", what);
    int64_t written = version;
    TRY(BINARY(file, written));
    if (written >= 1 && written <= version) return STAVE_OK;
    // If the file's magic word only starts with this one, the rest of it was read as the version.
    if (written > INT32_MAX)
        return FAIL(STAVE_ERROR_INPUT, "it is damaged, or is another kind of %s", what);
    return FAIL(STAVE_ERROR_INPUT,
                "it has format version %lld, and Stave " STAVE_VERSION " reads up to version %lld",
                (long long)written, (long long)version);
}

stave_status binary_end(binary_file *file) {
    const uint32_t expected = file->checksum;
    uint32_t found = expected;
    TRY(BINARY(file, found));
    return file->out || (found == expected && !file->left) ? STAVE_OK : damaged();
}
