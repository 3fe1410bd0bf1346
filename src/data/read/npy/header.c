// The header of a .npy file, and the types of cell that it can name.
#include "data/read/npy/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "data/table/table.h"

enum { MOST_HEADER_BYTES = 10000 }; // NumPy's own limit

static stave_status damaged(const byte_file *file) {
    return FAIL(STAVE_ERROR_INPUT, "%s: the .npy header is damaged or cut short", file->path);
}

// The text after a key of the header's Python dictionary, or "".
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static stave_status read_type(const byte_file *file, const char *text, npy_header *array) {
    if (!*text) return damaged(file);
    const size_t length = strcspn(text, "'\"");
    if (length == 3 && strchr("<>|=", text[0]) && strchr("1248", text[2])) {
        array->kind = text[1];
        array->size = text[2] - '0';
        array->swapped = text[0] == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>');
        if (strchr("iub", array->kind) || (array->kind == 'f' && array->size >= 4)) return STAVE_OK;
    }
    return FAIL(STAVE_ERROR_INPUT,
                "%s holds %s%s, not float32, float64, integers or booleans; convert it with "
                "astype('float32')",
                file->path, *text == '[' ? "records" : "the type ",
                *text == '[' ? "" : quote_span(text, text + length).text);
}

static stave_status read_shape(const byte_file *file, const char *at, bool one_column,
                               npy_header *array) {
    int64_t shape[2] = {0, 1};
    int dimensions = 0;
    if (*at++ != '(') return damaged(file);
    for (char *end; *at != ')'; at = end + strspn(end, "L, "), dimensions++) {
        const int64_t extent = strtoll(at, &end, 10);
        if (end == at || extent < 0) return damaged(file);
        if (dimensions < 2) shape[dimensions] = extent;
    }
    if (dimensions != 2 && !(dimensions == 1 && one_column))
        return FAIL(STAVE_ERROR_INPUT, "%s has %d dimension%s, but must have %s", file->path,
                    dimensions, dimensions == 1 ? "" : "s",
                    one_column ? "1" : "2: rows and columns");
    array->rows = shape[0];
    array->columns = shape[1];
    if (array->rows <= MAX_ROWS && array->columns <= MAX_COLUMNS) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s is %" PRId64 " by %" PRId64 ", and the limit is %" PRId64 " by %" PRId64,
                file->path, array->rows, array->columns, MAX_ROWS, MAX_COLUMNS);
}

stave_status npy_read_header(byte_file *file, bool one_column, npy_header *array) {
    if (file->gzip)
        return FAIL(STAVE_ERROR_INPUT, "%s is a compressed .npy file; gunzip it first", file->path);
    unsigned char lead[NPY_MAGIC_BYTES + 6] = {0};
    int64_t got, length = 0;
    TRY(bytes_read(file, 0, sizeof lead, lead, &got));
    if (got < (int64_t)sizeof lead) return damaged(file);
    const int version = lead[NPY_MAGIC_BYTES], length_bytes = version == 1 ? 2 : 4;
    if (version < 1 || version > 3)
        return FAIL(STAVE_ERROR_INPUT, "%s is .npy version %d; versions 1 to 3 can be read",
                    file->path, version);
    for (int i = length_bytes; i-- > 0;) length = length << 8 | lead[NPY_MAGIC_BYTES + 2 + i];
    char header[MOST_HEADER_BYTES + 1] = "";
    const int64_t offset = NPY_MAGIC_BYTES + 2 + length_bytes;
    TRY(bytes_read(file, offset, min_i64(length, MOST_HEADER_BYTES), header, &got));
    if (got < length) return damaged(file);
    array->start = offset + length;

    TRY(read_type(file, value_of(header, "descr"), array));
    const char *order = value_of(header, "fortran_order");
    array->fortran = strncmp(order, "True", 4) == 0;
    if (!array->fortran && strncmp(order, "False", 5) != 0) return damaged(file);
    TRY(read_shape(file, value_of(header, "shape"), one_column, array));
    const int64_t bytes = array->start + array->rows * array->columns * array->size;
    if (file->opened.st_size == bytes) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s is %s: it has %" PRId64 " bytes, and its shape calls for %" PRId64, file->path,
                file->opened.st_size < bytes ? "cut short" : "more than one array",
                (int64_t)file->opened.st_size, bytes);
}

static double integer_at(const npy_header *array, const char *bytes) {
    union {
        int8_t i1;
        int16_t i2;
        int32_t i4;
        int64_t i8;
        uint8_t u1;
        uint16_t u2;
        uint32_t u4;
        uint64_t u8;
    } cell;
    const bool is_signed = array->kind == 'i';
    switch (array->size) {
    case 1:
        memcpy(&cell, bytes, 1);
        return is_signed ? (double)cell.i1 : (double)cell.u1;
    case 2:
        memcpy(&cell, bytes, 2);
        return is_signed ? (double)cell.i2 : (double)cell.u2;
    case 4:
        memcpy(&cell, bytes, 4);
        return is_signed ? (double)cell.i4 : (double)cell.u4;
    default:
        memcpy(&cell, bytes, 8);
        return is_signed ? (double)cell.i8 : (double)cell.u8;
    }
}

void npy_decode(const npy_header *array, char *cells, int64_t count, int16_t *remainders) {
    const int64_t size = array->size;
    for (int64_t i = 0; array->swapped && i < count; i++)
        for (char *low = cells + i * size, *high = low + size - 1; low < high; low++, high--) {
            const char byte = *low;
            *low = *high;
            *high = byte;
        }
    for (int64_t i = 0; remainders && i < count; i++) {
        uint64_t bits;
        memcpy(&bits, cells + i * size, sizeof bits);
        remainders[i] = integer_remainder(bits, array->kind == 'i');
    }
    // From the end, since the doubles take more room.
    for (int64_t i = count; array->kind != 'f' && i-- > 0;) {
        const double value = integer_at(array, cells + i * size);
        memcpy(cells + i * (int64_t)sizeof value, &value, sizeof value);
    }
}
