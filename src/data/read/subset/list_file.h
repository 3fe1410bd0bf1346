// A text file that lists columns or IDs, such as those of PLINK's --extract and --keep.
#pragma once

#include "comm/comm.h"
#include "data/table/text/cells.h"

BEGIN_C

// Clear it after a failure too.
typedef struct {
    char *path;
    text_pool text;
    dialect form;  // its separator is the first line's
    record *lines; // without the blank ones
    int64_t count, capacity;
} list_file;

// Not collective. The path may have "{rank}" in it. A file with no lines is refused.
stave_status list_file_read(list_file *list, comm *ranks, const char *pattern);
void list_file_clear(list_file *list);

enum { WHOLE_LINE = -1 };

// Makes `word` the unquoted text of a line's cell, or of its WHOLE_LINE, with a terminator. It is
// empty if the line has no such cell.
stave_status list_file_word(const list_file *list, int64_t line, int64_t column, text_pool *word);

END_C
