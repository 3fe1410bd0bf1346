// Lines of text that have no values, which may be rows of missing values or may be stray.
//
// Predictions are matched to a table by their order. So in a table that has neither labels nor IDs,
// an empty line above the last row is a row. Any other is skipped, as spreadsheets save many.
#pragma once

#include "data/read/text/text.h"

BEGIN_C

// The empty lines of some adjacent blocks. It holds no pointers, so ranks can send it.
typedef struct {
    int64_t count, first_line;
    int64_t trailing;             // those below the last row
    int64_t last_block, rows_end; // of the last row, and the offset of its end; 0 without rows
} empty_lines;

// Notes a record that was not taken for a row.
void empty_lines_note(const text_reader *reader, const text_slot *slot, const record *line,
                      empty_lines *found);
// Notes a block's last row.
void empty_lines_note_last_row(const text_reader *reader, const text_slot *slot, const record *line,
                               empty_lines *found);
// Adds those of the next block.
void empty_lines_add(empty_lines *all, const empty_lines *next);

// Decides from the whole file's empty lines whether they are rows, and warns of them. It returns
// true if they are, and the first pass must then be run again.
bool empty_lines_decide(text_reader *reader, const empty_lines *all);

END_C
