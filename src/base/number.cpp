// Wraps C++'s <charconv> for C. The C library cannot write a number's shortest exact form, and its
// conversions depend on the locale.
#include "base/number.h"

#include <charconv>
#include <clocale>
#include <cstdlib>
#include <string>

const char *number_parse(const char *begin, const char *end, double *value) {
    if (end - begin > 1 && begin[0] == '+' && begin[1] != '-') begin++;
    const std::from_chars_result read = std::from_chars(begin, end, *value);
    if (read.ec == std::errc::invalid_argument) return nullptr;
    if (read.ec == std::errc::result_out_of_range) { // overflow or underflow: strtod tells which
        static locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
        *value = strtod_l(std::string(begin, read.ptr).c_str(), nullptr, plain);
    }
    return read.ptr;
}

template <typename Real> static int format(Real value, char *text) {
    char *end = std::to_chars(text, text + NUMBER_BYTES - 1, value).ptr;
    *end = '\0';
    return static_cast<int>(end - text);
}

int number_format(double value, char text[NUMBER_BYTES]) {
    return format(value, text);
}

int number_format_float(float value, char text[NUMBER_BYTES]) {
    return format(value, text);
}

int number_format_whole(int64_t value, char text[NUMBER_BYTES]) {
    return format(value, text);
}

int number_format_short(double value, char text[NUMBER_BYTES]) {
    char *end =
        std::to_chars(text, text + NUMBER_BYTES - 1, value, std::chars_format::general, 6).ptr;
    *end = '\0';
    return static_cast<int>(end - text);
}
