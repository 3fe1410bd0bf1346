// Rows of text that are read as they stand, but perhaps not as their author meant.
#pragma once

#include "data/read/csv/sample.h"
#include "data/read/text/text.h"

BEGIN_C

enum { DOUBT_MARK, DOUBT_QUOTE, DOUBT_HEADER, DOUBT_FOOTER, DOUBT_KINDS };

typedef struct {
    int64_t line; // or 0 if there is no such row
    int64_t field;
    quotation cell;
} doubt;

// The first of each kind in some rows. It holds no pointers, so ranks can send it.
typedef struct {
    doubt of[DOUBT_KINDS];
} doubts;

// Chooses, by the first rows, the columns in which a decimal mark may well group thousands.
stave_status doubts_watch_columns(text_reader *reader, const sampled_record *rows, int64_t count);

void doubts_note_row(const text_reader *reader, const text_slot *slot, const record *line,
                     doubts *found);
// For a block's last row, which may be the file's.
void doubts_note_footer(const text_reader *reader, const text_slot *slot, const record *line,
                        doubts *found);
// Adds those of the next block that has rows.
void doubts_add(doubts *all, const doubts *next);
void doubts_warn(const text_reader *reader, const doubts *all);

END_C
