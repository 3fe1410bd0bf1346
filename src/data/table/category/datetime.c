// Dates, timestamps and times of day, to and from text.
//
// The C library's gmtime() and timegm() are not used, as they count leap seconds under some TZ.
#include "data/table/category/datetime.h"

#include <inttypes.h>
#include <stdio.h>

#define SECOND ((int64_t)1000000000)
#define DAY (86400 * SECOND)

static int64_t floor_divide(int64_t value, int64_t by) {
    return value / by - (value % by < 0);
}

// Days since 1970-01-01. The count starts years in March, so that a leap day comes last.
static int64_t first_of_month(int64_t year, int64_t month) {
    enum { DAYS_TO_1970 = 719468 };
    year -= month < 3;
    const int64_t leap_days =
        floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return 365 * year + leap_days + (153 * ((month + 9) % 12) + 2) / 5 - DAYS_TO_1970;
}

// ---- Reading ----

typedef struct {
    const char *at, *end;
} cursor;

static bool take(cursor *text, char wanted) {
    const bool found = text->at < text->end && *text->at == wanted;
    text->at += found;
    return found;
}

// Takes exactly `digits` digits, if they make a number up to `most`.
static bool take_number(cursor *text, int digits, int64_t most, int64_t *value) {
    if (text->end - text->at < digits) return false;
    int64_t number = 0;
    for (int i = 0; i < digits; i++) {
        if (text->at[i] < '0' || text->at[i] > '9') return false;
        number = 10 * number + (text->at[i] - '0');
    }
    if (number > most) return false;
    text->at += digits;
    *value = number;
    return true;
}

static bool take_date(cursor *text, int64_t *days) {
    int64_t year, month, day;
    if (!take_number(text, 4, 9999, &year) || !take(text, '-') ||
        !take_number(text, 2, 12, &month) || !take(text, '-') || !take_number(text, 2, 31, &day))
        return false;
    *days = first_of_month(year, month) + day - 1;
    return month && day && *days < first_of_month(year + month / 12, month % 12 + 1);
}

static bool take_time(cursor *text, int64_t *nanoseconds) {
    int64_t hours, minutes, seconds, digit;
    if (!take_number(text, 2, 23, &hours) || !take(text, ':') ||
        !take_number(text, 2, 59, &minutes) || !take(text, ':') ||
        !take_number(text, 2, 59, &seconds))
        return false;
    *nanoseconds = ((hours * 60 + minutes) * 60 + seconds) * SECOND;
    if (!take(text, '.')) return true;
    int64_t unit = SECOND;
    while (unit > 1 && take_number(text, 1, 9, &digit)) *nanoseconds += digit * (unit /= 10);
    return unit < SECOND;
}

// Takes "Z", "+09", "+0530", "+05:30" or "+09:18:59", and converts the time to UTC.
static bool take_zone(cursor *text, datetime *when) {
    when->zoned = true;
    if (take(text, 'Z')) return true;
    const bool west = take(text, '-');
    if (!west && !take(text, '+')) return false;
    int64_t offset = 0;
    for (int64_t unit = 3600, part; unit && (unit == 3600 || text->at < text->end); unit /= 60) {
        if (unit < 3600) take(text, ':');
        if (!take_number(text, 2, 59, &part)) return false;
        offset += part * unit * SECOND;
    }
    const datetime moved = datetime_from_ticks(when->nanoseconds + (west ? offset : -offset), DAY);
    when->days += when->has_date ? moved.days : 0;
    when->nanoseconds = moved.nanoseconds;
    return true;
}

bool datetime_parse(const char *begin, const char *end, datetime *out) {
    cursor text = {begin, end};
    *out = (datetime){.has_date = end - begin > 4 && begin[4] == '-'};
    if (out->has_date && !take_date(&text, &out->days)) return false;
    if (out->has_date && !take(&text, ' ') && !take(&text, 'T')) return text.at == end;
    if (!take_time(&text, &out->nanoseconds)) return false;
    return text.at == end || (take_zone(&text, out) && text.at == end);
}

datetime datetime_from_ticks(int64_t ticks, int64_t ticks_a_day) {
    const int64_t rest = (ticks % ticks_a_day + ticks_a_day) % ticks_a_day;
    return (datetime){floor_divide(ticks, ticks_a_day), rest * (DAY / ticks_a_day), true, false};
}

// ---- Writing ----

int datetime_precision(datetime when) {
    if (when.has_date && !when.zoned && !when.nanoseconds) return DATE_ALONE;
    int digits = 0;
    for (int64_t unit = SECOND; when.nanoseconds % unit; unit /= 1000) digits += 3;
    return digits;
}

static int format_date(int64_t days, char text[DATETIME_BYTES]) {
    enum { DAYS_IN_400_YEARS = 146097 };
    int64_t year = 1971 + floor_divide(days * 400, DAYS_IN_400_YEARS), month = 12;
    while (first_of_month(year, 1) > days) year--;
    while (first_of_month(year, month) > days) month--;
    return snprintf(text, DATETIME_BYTES, "%04" PRId64 "-%02d-%02d", year, (int)month,
                    (int)(days - first_of_month(year, month) + 1));
}

int datetime_format(datetime when, int column_precision, char text[DATETIME_BYTES]) {
    int digits = column_precision;
    if (when.zoned || !when.has_date) { // Python writes these one by one, never with three digits
        digits = datetime_precision(when);
        digits = digits == 3 ? 6 : digits;
    }
    int length = when.has_date ? format_date(when.days, text) : 0;
    if (digits == DATE_ALONE) return length;
    const int seconds = (int)(when.nanoseconds / SECOND);
    length += snprintf(text + length, (size_t)(DATETIME_BYTES - length), "%s%02d:%02d:%02d.%09d",
                       when.has_date ? " " : "", seconds / 3600, seconds / 60 % 60, seconds % 60,
                       (int)(when.nanoseconds % SECOND));
    length -= 9 - digits + !digits;
    return length + snprintf(text + length, (size_t)(DATETIME_BYTES - length), "%s",
                             when.zoned && when.has_date ? "+00:00" : "");
}
