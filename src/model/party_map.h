// The "party" key of a model file, which says that the model is one party's part of a federated
// model, and which columns each party has.
#pragma once

#include "base/portable.h"
#include "data/table/column_span.h"

BEGIN_C

// It is all zeros for a whole model.
typedef struct {
    int count;             // of parties
    int rank;              // of the party whose part this is
    int holder;            // the rank of the label holder, whose part has the leaf values
    int64_t *first_column; // of each party, and then the number of all columns; from malloc
} party_map;

// The columns of the party whose part this is, or all `columns` of a whole model.
static inline column_span party_span(const party_map *map, int64_t columns) {
    if (!map->count) return (column_span){0, columns};
    const int64_t *first = map->first_column + map->rank;
    return (column_span){first[0], first[1] - first[0]};
}

// The rank of the party that has this column.
static inline int party_of_column(const party_map *map, int64_t column) {
    int party = 0;
    while (column >= map->first_column[party + 1]) party++;
    return party;
}

END_C
