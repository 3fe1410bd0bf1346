// Spells a number in one standard way, so that it can be a category in a column of words.
#include "data/table/category/number_word.h"

#include <stdio.h>

static bool is_integer(double value) {
    return fabs(value) <= 0x1p64 && value == floor(value);
}

static int format_integer(__int128_t value, char *text) {
    if (value >= INT64_MIN && value <= INT64_MAX) return number_format_whole((int64_t)value, text);
    const int length = number_format_whole((int64_t)(value / 10), text);
    text[length] = (char)('0' + (value < 0 ? -value : value) % 10);
    text[length + 1] = '\0';
    return length + 1;
}

number_word number_word_of(double value, int remainder) {
    number_word word = {.value = value};
    if (is_integer(value))
        word.length = format_integer((__int128_t)value + remainder, word.text);
    else if (saturate(value) == value) // so that float32's 0.1 is "0.1"
        word.length = number_format_float((float)value, word.text);
    else
        word.length = number_format(value, word.text);
    return word;
}

bool number_word_read(cell text, number_word *word) {
    static const dialect plain = {.decimal = '.'};
    double value;
    text = trim_cell(text);
    if (cell_value(&plain, text, &value) != CELL_NUMBER) return false;
    *word = number_word_of(value, 0);
    if (fabs(value) < 0x1p53) return true;
    // Here float64 rounds integers, so the text's own digits are taken.
    const char *first = text.begin + (*text.begin == '-' || *text.begin == '+');
    while (first < text.end && *first == '0') first++;
    const char *end = first;
    while (end < text.end && is_digit(*end)) end++;
    const char *rest = end + (end < text.end && *end == '.');
    while (rest < text.end && *rest == '0') rest++;
    if (rest < text.end || end - first > NUMBER_WORD_BYTES - 2) return true;
    word->length = snprintf(word->text, sizeof word->text, "%s%.*s", value < 0 ? "-" : "",
                            (int)(end - first), first);
    return true;
}

bool number_word_merges(const number_word *word) {
    return fabs(word->value) > FLOAT32_INTEGERS && is_integer(word->value) &&
           strcmp(word->text, number_word_of((float)word->value, 0).text) != 0;
}
