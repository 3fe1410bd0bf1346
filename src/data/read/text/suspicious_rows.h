// Warnings of rows that can be read, but perhaps not as their author meant: 1.200 that may mean
// 1200, a stray quote, a repeated header, or a last row of totals.
#pragma once

#include "data/read/csv/sample.h"
#include "data/read/text/text.h"

BEGIN_C

enum { SUSPICIOUS_MARK, SUSPICIOUS_QUOTE, SUSPICIOUS_HEADER, SUSPICIOUS_FOOTER, SUSPICIOUS_KINDS };

typedef struct {
    int64_t line; // or 0 if there is no such row
    int64_t field;
    quotation cell;
} suspicious_row;

// The first of each kind in some rows. It holds no pointers, so ranks can send it.
typedef struct {
    suspicious_row of[SUSPICIOUS_KINDS];
} suspicious_rows;

// Chooses, by the first rows, the columns in which a decimal mark may well group thousands.
stave_status suspicious_watch_columns(text_reader *reader, const sampled_record *rows,
                                      int64_t count);

void suspicious_note_row(const text_reader *reader, const text_slot *slot, const record *line,
                         suspicious_rows *found);
// For a block's last row, which may be the file's.
void suspicious_note_footer(const text_reader *reader, const text_slot *slot, const record *line,
                            suspicious_rows *found);
// Adds those of the next block that has rows.
void suspicious_add(suspicious_rows *all, const suspicious_rows *next);
void suspicious_warn(const text_reader *reader, const suspicious_rows *all);

END_C
