// The quick ways to find records, cells and numbers in text agree with the plain ways.
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "data/table/text/cells.h"
#include "data/table/text/lanes.h"
#include "harness.h"

START_TEST(plain_numbers_are_read_as_the_c_library_reads_them) {
    int wrong = 0;
    for (uint64_t i = 0; i < 20000; i++) {
        char text[64];
        const double number = (double)(int64_t)random_draw(1, i) / (double)(1ULL << i % 64);
        const int length =
            snprintf(text, sizeof text, i % 3 ? "%.*f" : "%.*e", (int)(i % 19), number);
        double value = 0;
        wrong += read_plain_number(text, text + length, '.', &value) != text + length ||
                 value != strtod(text, NULL);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(the_test_for_numerals_sees_a_word_at_any_offset) {
    static const char *const words[] = {"e",  "-",    ".",    "1-2", "1 2",     "n",
                                        "an", "nana", "nan1", "??",  "\xc3\xa9"};
    static const char *const others[] = {"", "-1.5e+07", ".5", " 2", "NA", "nan", "?"};
    const dialect form = {.separator = ','};
    for (int before = 0; before < 36; before++)
        for (int after = 0; after < 36; after += 5)
            for (size_t i = 0; i < sizeof words / sizeof *words + sizeof others / sizeof *others;
                 i++) {
                const bool word = i < sizeof words / sizeof *words;
                const char *cell_text = word ? words[i] : others[i - sizeof words / sizeof *words];
                const char *const commas = ",,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,";
                char text[128];
                const int length = snprintf(text, sizeof text, "%.*s%s%.*s", before, commas,
                                            cell_text, after, commas);
                if (only_numerals(&form, text, text + length) == word) ck_abort_msg("%s", text);
            }
}
END_TEST

// Whether counting, skipping and reading plain cells agree with going cell by cell.
static bool shortcuts_agree(const dialect *form, const record *line, int64_t *quoted_numbers) {
    const char *at = line->begin, *start = at;
    int64_t count = 0;
    for (cell text; next_cell(form, &at, line->end, &text); start = at) {
        if (skip_cells(form, line, line->begin, ++count) != at) return false;
        double quick, slow;
        if (!read_plain_cell(form->separator, '.', &start, line->end, &quick)) continue;
        if (start != at || cell_value(form, text, &slow) != CELL_NUMBER || quick != slow)
            return false;
        *quoted_numbers += text.quoted;
    }
    return count_cells(form, line) == count;
}

START_TEST(shortcuts_find_the_same_cells_among_any_quotes) {
    static const char *const pieces[] = {"\"", "\"", ",", ",",     "\t",  " ",    "\n",
                                         "1",  ".5", "x", "\"7\"", ",\"", "\"\t", "-"};
    int64_t quoted_numbers = 0, hidden = 0;
    for (uint64_t i = 0; i < 40000; i++) {
        const dialect form = {.separator = i % 2 ? ',' : '\t', .quotes = true};
        char text[256], *end = text;
        for (uint64_t k = 0; k <= i % 61; k++)
            end = stpcpy(end, pieces[random_draw(i, k) % (sizeof pieces / sizeof *pieces)]);
        record line;
        for (const char *at = text; next_record(&form, &at, end, &line) && !line.fault;) {
            if (!shortcuts_agree(&form, &line, &quoted_numbers)) ck_abort_msg("%s", text);
            hidden += line.hidden;
        }
    }
    ck_assert_int_gt(quoted_numbers, 100);
    ck_assert_int_gt(hidden, 100);
}
END_TEST

START_TEST(each_lane_gives_its_own_bit) {
    for (uint64_t bits = 0; bits < 1 << LANES; bits++) {
        lanes outcome;
        for (int i = 0; i < LANES; i++) outcome[i] = bits >> i & 1 ? -1 : 0;
        if (lane_bits(outcome) != bits || lane_bits_by_multiplying(outcome) != bits)
            ck_abort_msg("%llx", (unsigned long long)bits);
    }
}
END_TEST

// skip_simple_line(), a byte at a time.
static const char *walk_tidy_line(const dialect *form, const char *end, record *line) {
    record seen = *line;
    bool inside = false;
    const char *at = line->begin;
    for (; at < end && *at && *at != '\n' && *at != '\r'; at++) {
        seen.hidden += inside && *at == form->separator;
        if (*at != '"' || !form->quotes) continue;
        if (!inside && at > line->begin && at[-1] != form->separator && at[-1] != '"')
            return line->begin;
        inside = !inside;
        seen.quoted = true;
    }
    if (inside) return line->begin;
    *line = seen;
    return at;
}

// Mostly tidy cells, of all lengths. It returns the text's end.
static char *draw_line(uint64_t draw, char *end) {
    static const char *const tidy[] = {"7,",
                                       "\"\",",
                                       "\"a,b\",",
                                       "\"a\"\"b\",",
                                       "\"1.5\",",
                                       "\xc3\xa9 word,",
                                       "\",,,,,,,,,,,,,,,,,,,,,\","};
    static const char odd[] = "\"\n\r ,"; // and the zero byte
    char *const begin = end;
    for (uint64_t k = 0; k <= draw % 40; k++)
        end = stpcpy(end, tidy[random_draw(draw, k) % (sizeof tidy / sizeof *tidy)]);
    for (uint64_t k = 100; k < 100 + draw % 3; k++)
        begin[random_draw(draw, k) % (uint64_t)(end - begin)] =
            odd[random_draw(draw, 2 * k) % sizeof odd];
    return end;
}

START_TEST(a_tidy_line_is_passed_wherever_its_quotes_fall) {
    int64_t passed = 0, left = 0;
    for (uint64_t i = 0; i < 60000; i++) {
        const dialect form = {.separator = ',', .quotes = i % 11};
        char drawn[1024];
        const int64_t size = draw_line(i, drawn) - drawn;
        char *text = malloc((size_t)size); // so that AddressSanitizer sees a read past the end
        memcpy(text, drawn, (size_t)size);
        record quick = {.begin = text}, slow = quick;
        const char *stop = skip_simple_line(&form, text + size, &quick);
        if (stop != walk_tidy_line(&form, text + size, &slow) || quick.quoted != slow.quoted ||
            quick.hidden != slow.hidden)
            ck_abort_msg("%s", drawn);
        passed += stop > text + 128 && quick.hidden;
        left += stop == text;
        free(text);
    }
    ck_assert_int_gt(passed, 1000);
    ck_assert_int_gt(left, 1000);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, plain_numbers_are_read_as_the_c_library_reads_them);
    tcase_add_test(tests, the_test_for_numerals_sees_a_word_at_any_offset);
    tcase_add_test(tests, shortcuts_find_the_same_cells_among_any_quotes);
    tcase_add_test(tests, each_lane_gives_its_own_bit);
    tcase_add_test(tests, a_tidy_line_is_passed_wherever_its_quotes_fall);
}
