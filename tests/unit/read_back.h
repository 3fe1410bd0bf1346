// Opens a table from text, and writes what its passes give as text again.
#pragma once

#include <stdarg.h>

#include "data/read/formats.h"
#include "whole_file.h"

// The options that follow are names and values in turn.
#define WITH(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_OPTIONS ((const char *const[]){NULL})

enum { SMALL_BLOCK = 23 }; // bytes, so that even a short table is divided between ranks

static inline stave_status open_in_blocks(const char *path, const char *const *settings,
                                          int64_t block_bytes, table **out) {
    stave_options options = test_options();
    for (; *settings; settings += 2) ASSERT_OK(options_set(&options, settings[0], settings[1]));
    const stave_status status = table_open_in_blocks(test_comm(), path, &options, block_bytes, out);
    options_clear(&options);
    return status;
}

// Writes a file in this rank's folder, and returns its path.
static inline const char *file_of(const char *name, const char *text) {
    const char *path = test_path(name);
    put_file_text(path, text);
    return path;
}

static inline table *open_text(const char *text, const char *const *settings) {
    table *data;
    ASSERT_OK(open_in_blocks(file_of("t.csv", text), settings, SMALL_BLOCK, &data));
    return data;
}

__attribute__((format(printf, 2, 3))) static inline void print_to(text_pool *text,
                                                                  const char *format, ...) {
    char piece[256];
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(piece, sizeof piece, format, values);
    va_end(values);
    if (pool_add_text(text, piece, length)) abort();
    text->size--;
}

typedef struct {
    const table *data;
    const int32_t *columns;
    text_pool text;
} transcript;

static inline stave_status transcribe(void *context, const batch *view, int64_t first) {
    transcript *out = context;
    const table *data = out->data;
    float row[64];
    ck_assert_int_le(view->columns, 64);
    for (int64_t r = 0; r < view->rows; r++) {
        const double label = data->meta.labels.values ? data->meta.labels.values[first + r] : 0;
        if (data->meta.labels.words)
            print_to(&out->text, "%s:", data->meta.labels.words[(int64_t)label]);
        else if (data->meta.labels.values)
            print_to(&out->text, "%g:", label);
        batch_read(view, r, 1, 1, row);
        for (int64_t c = 0; c < view->columns; c++) {
            char **words = data->categories ? data->categories[out->columns[c]].words : NULL;
            if (isnan(row[c]))
                print_to(&out->text, " _");
            else if (words)
                print_to(&out->text, " <%s>", words[(int64_t)row[c]]);
            else
                print_to(&out->text, " %g", row[c]);
        }
        print_to(&out->text, ";");
    }
    return STAVE_OK;
}

// The held columns' rows, as in "label: 1.5 <word> _;", or else the failure's message. It is valid
// until the next call.
static inline const char *rows_of(table *data) {
    static char text[1 << 16];
    int32_t columns[64];
    const selection cells = {.columns = columns, .column_count = data->end_held - data->first_held};
    ck_assert_int_le(cells.column_count, 64);
    for (int64_t c = 0; c < cells.column_count; c++) columns[c] = (int32_t)(data->first_held + c);
    transcript out = {.data = data, .columns = columns};
    const stave_status status = table_scan(data, &cells, transcribe, &out);
    (void)snprintf(text, sizeof text, "%s",
                   status          ? status_message()
                   : out.text.size ? out.text.bytes
                                   : "");
    free(out.text.bytes);
    return text;
}

// The same for a file that is opened as for training.
static inline const char *read_back(const char *path, const char *const *settings,
                                    int64_t block_bytes) {
    table *data = NULL;
    const bool ready =
        !open_in_blocks(path, settings, block_bytes, &data) && !table_find_categories(data);
    const char *text = ready ? rows_of(data) : status_message();
    table_free(data);
    return text;
}

// A file's text, options for it, and its rows or, after "!", a part of the message that refuses it.
typedef struct {
    const char *text, *settings[7], *wanted;
} reading;

static inline void check_text(const char *got, const char *wanted) {
    const bool right = *wanted == '!' ? strstr(got, wanted + 1) != NULL : strcmp(got, wanted) == 0;
    ck_assert_msg(right, "wanted\n%s\nbut got\n%s", wanted, got);
}

static inline void check_readings(const reading *cases, size_t count) {
    for (const reading *one = cases; one < cases + count; one++) {
        const char *path = file_of("t.csv", one->text);
        check_text(read_back(path, one->settings, 5), one->wanted);
        check_text(read_back(path, one->settings, TEXT_BLOCK_BYTES), one->wanted);
    }
}

#define CHECK_READINGS(cases) check_readings((cases), sizeof(cases) / sizeof *(cases))

// This rank's name for "NAME-{rank}", whose file gets `text`.
static inline const char *own_file(const char *name, const char *text) {
    char own[64];
    (void)snprintf(own, sizeof own, "%s-%d", name, comm_rank(test_comm()));
    file_of(own, text);
    (void)snprintf(own, sizeof own, "%s-{rank}", name);
    return test_path(own);
}
