// What a server answers from: its part of the model, its table's values, and its blinded IDs.
#pragma once

#include "federated/match/blinding.h"
#include "federated/serve/part_rows.h"

// It starts zeroed. Once it is loaded, any number of threads may read it.
typedef struct {
    const forest *part;
    part_rows values;
    int threads;
    // Only rank 0 has the rest.
    blinding_key key;
    uint8_t *listed_ids;  // the start of each blinded ID, ascending, which hides the file's order
    int32_t *listed_rows; // the row of each
} served_table;

// Collective. Reads the table, and blinds its IDs under a new key. Free it after a failure too.
stave_status served_table_load(served_table *served, const forest *part, table *data);
void served_table_free(served_table *served);
