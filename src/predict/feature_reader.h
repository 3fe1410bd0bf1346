// Reading the features that a model uses from a table, and sending them to the device in pieces.
#pragma once

#include "predict/scoring.h"

// Gathers a piece of rows from the columns of a table that hold some of the slots.
typedef struct {
    predictor *scorer;
    bool sparse;
    int64_t count;
    int32_t *columns;         // ascending, as a scan takes them
    int32_t *position;        // where each slot is among them, or -1; NULL if they are the slots
    int32_t *device_position; // a copy, unless the host puts the cells in slot order,
    float *unordered;         // for which this has room for a piece
    int32_t *features;        // under another library's rules, the slot of each of the columns
    bool recoded;             // the table's reader has done that
    int64_t waiting;          // rows taken and not yet sent
    int64_t on_device;        // the first of those, which are on the device already
} feature_reader;

// `columns` has each slot's column in the table, all different, or -1 for a slot not to read. With
// `ordered_rows`, dense pieces of up to so many rows come in slot order. Close it even on failure.
stave_status feature_reader_open(feature_reader *reader, predictor *scorer, const int32_t *columns,
                                 bool sparse, int64_t ordered_rows);
void feature_reader_close(feature_reader *reader);
// Adds some of a view's rows to the piece, which must have room. The buffers must be open.
stave_status feature_reader_take(feature_reader *reader, const batch *view, int64_t first,
                                 int64_t rows);
// Sends the piece to the device. The cells are good for work queued before the next take.
stave_status feature_reader_send(feature_reader *reader, cell_view *cells);
