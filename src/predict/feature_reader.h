// Reading the features that a model uses from a table, and sending them to the device in pieces.
#pragma once

#include "predict/scoring.h"

// Gathers a piece of rows from the columns of a table that hold some or all of the features.
typedef struct {
    predictor *scorer;
    bool sparse;
    int64_t count;
    int32_t *columns; // the table's columns to read, ascending
    // Each feature's index among `columns`, or -1. NULL if they are all the features, in order.
    int32_t *position;
    int32_t *device_position; // a copy for the device, unless the host reorders the cells
    float *unordered;         // room for a piece before the host reorders it
    int32_t *features;        // for an imported model, the feature of each of `columns`
    bool recoded;             // the table's reader has recoded the values already
    int64_t waiting;          // rows taken and not yet sent
    int64_t on_device;        // how many of those are on the device already
} feature_reader;

// `columns` has each feature's column in the table, all different, or -1 for a feature not to read.
// If `ordered_rows` is not 0, dense pieces may have up to that many rows, and come with their
// features in order. Close the reader even after a failure.
stave_status feature_reader_open(feature_reader *reader, predictor *scorer, const int32_t *columns,
                                 bool sparse, int64_t ordered_rows);
void feature_reader_close(feature_reader *reader);
// Adds some of a view's rows to the piece, which must have room. The buffers must be open.
stave_status feature_reader_take(feature_reader *reader, const batch *view, int64_t first,
                                 int64_t rows);
// Sends the piece to the device. `cells` is valid for work that is queued before the next
// feature_reader_take().
stave_status feature_reader_send(feature_reader *reader, cell_view *cells);
