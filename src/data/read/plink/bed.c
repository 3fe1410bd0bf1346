// Checks a .bed against its .bim and .fam, and reads its genotypes as they are packed.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/plink/plink.h"

enum {
    HEADER_BYTES = 3,
    MOST_INFLATED_MIB = 256,
    PROBED_VARIANTS = 256,
    LEAST_TELLING_VARIANTS = 16, // a real sample may well have two copies of A1 at fewer
    GRAIN_BYTES = 1 << 18,       // a thread's share of a long read
};

typedef struct {
    plink_reader *reader;
    const int32_t *fields;
    int64_t first_byte, bytes, stride;
    uint8_t *out;
    stave_status status;
    char message[MESSAGE_BYTES]; // a copy, since a message belongs to its thread
} read_loop;

static stave_status read_bytes(plink_reader *reader, int64_t variant, int64_t first_byte,
                               int64_t bytes, uint8_t *out) {
    const int64_t offset = HEADER_BYTES + variant * reader->variant_bytes + first_byte;
    if (!reader->inflated) return bytes_read_again(&reader->file, offset, bytes, out);
    memcpy(out, reader->inflated + offset, (size_t)bytes);
    return STAVE_OK;
}

// Whole variants that are adjacent, in the file and in `out`, take one read.
static void read_variants(void *context, loop_range range) {
    read_loop *loop = context;
    plink_reader *reader = loop->reader;
    const bool whole = loop->bytes == reader->variant_bytes && loop->stride == loop->bytes;
    for (int64_t i = range.begin, end; i < range.end; i = end) {
        end = i + 1;
        while (whole && end < range.end && loop->fields[end] == loop->fields[end - 1] + 1) end++;
        const stave_status status =
            read_bytes(reader, loop->fields[i] - reader->base.sample_fields, loop->first_byte,
                       loop->bytes * (end - i), loop->out + i * loop->stride);
        if (!status) continue;
        parallel_lock();
        loop->status = status;
        (void)snprintf(loop->message, sizeof loop->message, "%s", status_message());
        parallel_unlock();
        return;
    }
}

stave_status plink_read_packed(plink_reader *reader, const int32_t *fields, int64_t count,
                               int64_t first_byte, int64_t bytes, int64_t stride, uint8_t *out) {
    read_loop loop = {reader, fields, first_byte, bytes, stride, .out = out};
    parallel_for(comm_device(reader->base.ranks)->threads, count,
                 divide_up(GRAIN_BYTES, max_i64(bytes, 1024)), read_variants, &loop);
    return loop.status ? FAIL(loop.status, "%s", loop.message) : bytes_check(&reader->file);
}

// A pass needs a little of every variant at a time, and gzip can only be read from its start.
// `*size` is the inflated size, or one more than `expected` if the file is longer.
static stave_status inflate_bed(plink_reader *reader, int64_t expected, int64_t *size) {
    if (expected > (int64_t)MOST_INFLATED_MIB << 20)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s is compressed, and holds more than the %d MiB that Stave inflates in "
                    "memory; unpack it with gunzip first",
                    reader->base.path, MOST_INFLATED_MIB);
    TRY(ALLOCATE(reader->inflated, expected + 1));
    return bytes_read(&reader->file, 0, expected + 1, reader->inflated, size);
}

// The size of a .bed does not show a .fam that is up to three lines too short or too long. The last
// bytes of the variants do: the bits after the last sample are padding, which does not vary.
static stave_status check_last_samples(plink_reader *reader, int64_t variants) {
    const plink_text *fam = &reader->fam;
    const int shift = (int)((fam->rows - 1) % 4 * 2); // of the last sample
    const int64_t probed = min_i64(variants, PROBED_VARIANTS);
    int first_padding = 0, last_sample = 0;
    for (int64_t i = 0; i < probed; i++) {
        uint8_t last;
        TRY(read_bytes(reader, i * variants / probed, reader->variant_bytes - 1, 1, &last));
        if (!i) first_padding = last >> (shift + 2);
        if (last >> (shift + 2) != first_padding)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s has genotypes of more samples than the %" PRId64
                        " in %s; a line is missing there, or the files do not belong together",
                        reader->base.path, fam->rows, fam->path);
        last_sample |= last >> shift;
    }
    const table_reader *base = &reader->base;
    if (shift && !last_sample && probed >= LEAST_TELLING_VARIANTS && reader_is_root(base))
        comm_warn(base->ranks,
                  "%s: the last sample has two copies of A1 at all of %d variants that were "
                  "checked, as it would if %s had a line too many",
                  base->path, (int)probed, fam->path);
    return STAVE_OK;
}

stave_status plink_check_bed(plink_reader *reader, const char *bim_path, int64_t variants) {
    const int64_t expected = HEADER_BYTES + variants * reader->variant_bytes;
    int64_t size = reader->file.opened.st_size;
    if (reader->file.gzip) TRY(inflate_bed(reader, expected, &size));
    if (size == expected) return check_last_samples(reader, variants);
    return FAIL(STAVE_ERROR_INPUT,
                "%s is %s than the %" PRId64 " bytes that the %" PRId64 " variants of %s and the "
                "%" PRId64 " samples of %s take; %s",
                reader->base.path, size < expected ? "shorter" : "longer", expected, variants,
                bim_path, reader->fam.rows, reader->fam.path,
                size < expected ? "it is cut short, or the three files do not belong together"
                                : "the three files do not belong together");
}
