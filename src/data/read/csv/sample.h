// The first records of delimited text, from which its layout is inferred.
#pragma once

#include "data/table/text/cells.h"
#include "options/options.h"

BEGIN_C

enum { SAMPLE_RECORDS = 256 };

typedef struct {
    record line;
    int64_t cells, reach;    // `reach` counts up to the last cell that is not empty
    int64_t filled, numbers; // cells that are not empty, and those that are numbers
    int64_t words;           // cells that are neither numbers nor missing
} sampled_record;

// Blank records are left out.
typedef struct {
    sampled_record records[SAMPLE_RECORDS];
    int64_t count;
    int64_t cells, reach; // of a typical row
} sample;

typedef struct {
    bool present;
    bool guessed; // the only evidence is that its words do not appear again below it
    bool certain; // the evidence is strong enough to skip lines above it that could be rows
} header_decision;

// Decides whether the first record is a header, or fails where it cannot be told.
stave_status infer_header(const dialect *form, const sampled_record *records, int64_t count,
                          const stave_options *options, const char *path, header_decision *header);

END_C
