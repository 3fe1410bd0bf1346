// Inflates the members of a gzip file with zlib, one after another.
#include "data/read/gzip.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "data/read/read_at.h"

enum { BUFFER_BYTES = 1 << 18, GZIP_WINDOW = MAX_WBITS + 16 };

struct gzip_stream {
    int descriptor;
    const char *path;
    z_stream zlib;
    int64_t taken, given; // bytes of the file, and inflated ones
    bool between_members;
    Bytef input[BUFFER_BYTES], skipped[BUFFER_BYTES];
};

static stave_status no_memory(const gzip_stream *stream) {
    return FAIL(STAVE_ERROR_MEMORY, "out of host memory to inflate %s", stream->path);
}

stave_status gzip_open(int descriptor, const char *path, gzip_stream **out) {
    TRY(ALLOCATE(*out, 1));
    gzip_stream *stream = *out;
    stream->descriptor = descriptor;
    stream->path = path;
    return inflateInit2(&stream->zlib, GZIP_WINDOW) == Z_OK ? STAVE_OK : no_memory(stream);
}

void gzip_close(gzip_stream *stream) {
    if (stream) (void)inflateEnd(&stream->zlib);
    free(stream);
}

static stave_status refuse(const gzip_stream *stream, const char *fault) {
    return FAIL(STAVE_ERROR_INPUT, "%s: the gzip data is %s", stream->path, fault);
}

// Leaves some input at hand, unless the file has ended. Padding may follow a member.
static stave_status refill(gzip_stream *stream) {
    z_stream *zlib = &stream->zlib;
    for (;; zlib->next_in++, zlib->avail_in--) {
        if (!zlib->avail_in) {
            int64_t got;
            TRY(read_at(stream->descriptor, stream->path, stream->taken, BUFFER_BYTES,
                        stream->input, &got));
            stream->taken += got;
            zlib->next_in = stream->input;
            zlib->avail_in = (uInt)got;
        }
        if (!zlib->avail_in || !stream->between_members) return STAVE_OK;
        if (*zlib->next_in == 0x1f) return STAVE_OK;
        if (*zlib->next_in && !strchr(" \r\n", *zlib->next_in))
            return refuse(stream, "followed by bytes that are not gzip");
    }
}

stave_status gzip_read(gzip_stream *stream, int64_t offset, int64_t count, void *out,
                       int64_t *got) {
    z_stream *zlib = &stream->zlib;
    if (offset < stream->given) {
        (void)inflateReset(zlib);
        stream->taken = stream->given = zlib->avail_in = 0;
        stream->between_members = false;
    }
    for (*got = 0; *got < count; *got = max_i64(stream->given - offset, 0)) {
        TRY(refill(stream));
        if (!zlib->avail_in && stream->between_members) break;
        const bool skips = stream->given < offset;
        const int64_t room = min_i64(skips ? offset - stream->given : count - *got, BUFFER_BYTES);
        zlib->next_out = skips ? stream->skipped : (Bytef *)out + *got;
        zlib->avail_out = (uInt)room;
        const int code = inflate(zlib, Z_NO_FLUSH);
        stream->given += room - zlib->avail_out;
        stream->between_members = code == Z_STREAM_END;
        if (code == Z_MEM_ERROR) return no_memory(stream);
        if (code == Z_STREAM_END)
            (void)inflateReset(zlib);
        else if (code != Z_OK)
            return refuse(stream, code == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    return STAVE_OK;
}
