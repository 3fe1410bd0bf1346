// Dates, timestamps and times of day, to and from text. The local time zone plays no part.
#pragma once

#include "base/portable.h"

BEGIN_C

enum { DATETIME_BYTES = 64 }; // room for the text of any datetime, with its terminator
enum { DATE_ALONE = -1 };     // the precision of a date, below that of whole seconds

typedef struct {
    int64_t days, nanoseconds; // since 1970-01-01, and since midnight
    bool has_date;             // or else it is a time of day
    bool zoned;                // it came with a zone, and is in UTC
} datetime;

// Reads "2024-05-01", "08:30:00" or "2024-05-01 08:30:00.25+02:00", which may have a T for the
// space and a Z for the zone. Returns false for any other text.
bool datetime_parse(const char *begin, const char *end, datetime *out);
// The timestamp that lies `ticks` after the start of 1970, where a day has `ticks_a_day`.
datetime datetime_from_ticks(int64_t ticks, int64_t ticks_a_day);

// The digits that its fraction of a second needs: 0, 3, 6 or 9, or DATE_ALONE at midnight.
int datetime_precision(datetime when);
// Writes it as pandas does in a CSV file, and returns the length. pandas gives all of a column's
// timestamps that have no zone the highest precision among them, which is `column_precision`.
int datetime_format(datetime when, int column_precision, char text[DATETIME_BYTES]);

END_C
