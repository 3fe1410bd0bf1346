// Feeds a file's members to zlib, one after another.
#include "data/read/gzip.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"

enum { BUFFER_BYTES = 1 << 18, GZIP_WINDOW = MAX_WBITS + 16 };

struct gzip_stream {
    z_stream zlib;
    int64_t taken, given; // bytes of the file, and inflated ones
    bool between_members;
    Bytef input[BUFFER_BYTES], skipped[BUFFER_BYTES];
};

static stave_status no_memory(const byte_file *file) {
    return FAIL(STAVE_ERROR_MEMORY, "out of host memory to inflate %s", file->path);
}

stave_status gzip_open(byte_file *file) {
    TRY(ALLOCATE(file->gzip, 1));
    return inflateInit2(&file->gzip->zlib, GZIP_WINDOW) == Z_OK ? STAVE_OK : no_memory(file);
}

void gzip_close(gzip_stream *stream) {
    if (stream) (void)inflateEnd(&stream->zlib);
    free(stream);
}

static stave_status refuse(const byte_file *file, const char *fault) {
    return FAIL(STAVE_ERROR_INPUT, "%s: the gzip data is %s", file->path, fault);
}

// Leaves some input at hand, unless the file has ended. Padding may follow a member.
static stave_status refill(byte_file *file) {
    gzip_stream *stream = file->gzip;
    z_stream *zlib = &stream->zlib;
    for (;; zlib->next_in++, zlib->avail_in--) {
        if (!zlib->avail_in) {
            int64_t got;
            TRY(bytes_read_stored(file, stream->taken, BUFFER_BYTES, stream->input, &got));
            stream->taken += got;
            zlib->next_in = stream->input;
            zlib->avail_in = (uInt)got;
        }
        if (!zlib->avail_in || !stream->between_members) return STAVE_OK;
        if (*zlib->next_in == 0x1f) return STAVE_OK;
        if (*zlib->next_in && !strchr(" \r\n", *zlib->next_in))
            return refuse(file, "followed by bytes that are not gzip");
    }
}

stave_status gzip_read(byte_file *file, int64_t offset, int64_t count, void *out, int64_t *got) {
    gzip_stream *stream = file->gzip;
    z_stream *zlib = &stream->zlib;
    if (offset < stream->given) {
        (void)inflateReset(zlib);
        stream->taken = stream->given = zlib->avail_in = 0;
        stream->between_members = false;
    }
    for (*got = 0; *got < count; *got = max_i64(stream->given - offset, 0)) {
        TRY(refill(file));
        if (!zlib->avail_in && stream->between_members) break;
        const bool skips = stream->given < offset;
        const int64_t room = min_i64(skips ? offset - stream->given : count - *got, BUFFER_BYTES);
        zlib->next_out = skips ? stream->skipped : (Bytef *)out + *got;
        zlib->avail_out = (uInt)room;
        const int code = inflate(zlib, Z_NO_FLUSH);
        stream->given += room - zlib->avail_out;
        stream->between_members = code == Z_STREAM_END;
        if (code == Z_MEM_ERROR) return no_memory(file);
        if (code == Z_STREAM_END)
            (void)inflateReset(zlib);
        else if (code != Z_OK)
            return refuse(file, code == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    return STAVE_OK;
}
