// Infers the layout of delimited text: its separator, its decimal mark and where its table starts.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/text/suspicious_rows.h"
#include "data/table/word_set.h"

enum { MOST_TITLE_LINES = 32 };

static sampled_record sample_record(const dialect *form, record line) {
    sampled_record result = {.line = line};
    cell text;
    for (const char *at = line.begin; next_cell(form, &at, line.end, &text);) {
        result.cells++;
        if (text.begin == text.end) continue;
        double value;
        const cell_kind kind = cell_value(form, text, &value);
        result.reach = result.cells;
        result.filled++;
        result.numbers += kind == CELL_NUMBER || kind == CELL_AMBIGUOUS;
        result.words += kind == CELL_WORD;
    }
    return result;
}

// Finds the width of a typical row from the later half of the sample, which is below any title
// lines.
static void find_usual_width(sample *rows) {
    int64_t most = 0;
    rows->cells = rows->reach = 0;
    for (int64_t i = rows->count / 2; i < rows->count; i++) {
        int64_t alike = 0, reach = 0;
        for (int64_t j = rows->count / 2; j < rows->count; j++) {
            if (rows->records[j].cells != rows->records[i].cells) continue;
            alike++;
            reach = max_i64(reach, rows->records[j].reach);
        }
        if (alike < most || (alike == most && rows->records[i].cells <= rows->cells)) continue;
        most = alike;
        rows->cells = rows->records[i].cells;
        rows->reach = reach;
    }
}

static void take_sample(const dialect *form, const char *at, const char *end, sample *rows) {
    rows->count = 0;
    for (record line; rows->count < SAMPLE_RECORDS && next_record(form, &at, end, &line);) {
        if (line.fault && rows->count) break; // perhaps only cut off by the end of the head
        if (!record_is_blank(form, &line, true))
            rows->records[rows->count++] = sample_record(form, line);
    }
    find_usual_width(rows);
}

// Empty cells at the end do not count.
static bool has_usual_width(const sample *rows, const sampled_record *one) {
    return one->cells >= rows->reach && one->reach <= rows->cells && one->cells > 1;
}

// The separator that splits the most records alike, and then the one that yields the larger share
// of numbers. Spaces are also found inside cells, so they come into it only if nothing else fits.
static char infer_separator(dialect form, const char *at, const char *end, sample *rows) {
    char best = ',';
    double best_score = 0;
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        if (*candidate == ' ' && best_score > 0) break;
        if (!memchr(at, *candidate, (size_t)(end - at))) continue;
        form.separator = *candidate;
        take_sample(&form, at, end, rows);
        int64_t alike = 0, numbers = 0, filled = 0;
        for (int64_t i = 0; rows->cells > 1 && i < rows->count; i++) {
            alike += has_usual_width(rows, &rows->records[i]);
            numbers += rows->records[i].numbers;
            filled += rows->records[i].filled;
        }
        const double score = (double)alike + (double)numbers / (double)(filled + 1);
        if (score <= best_score) continue;
        best = *candidate;
        best_score = score;
    }
    return best;
}

static char infer_decimal_mark(const dialect *form, const sampled_record *records, int64_t count) {
    int64_t points = 0, commas = 0;
    cell text;
    for (int64_t i = 0; i < count; i++)
        for (const char *at = records[i].line.begin;
             next_cell(form, &at, records[i].line.end, &text);) {
            const char mark = cell_decimal_mark(text);
            points += mark == '.';
            commas += mark == ',';
        }
    return (char)(commas > points ? ',' : points ? '.' : 0);
}

// Reads the line "sep=;" that Excel honours.
static void read_separator_line(dialect *form, const char **at, const char *end) {
    const char *text = *at + (**at == '"');
    if (end - text < 6 || strncmp(text, "sep=", 4) != 0 || !text[4] || !strchr(",;|\t ", text[4]))
        return;
    const char rest[] = {text[4], '"', '\0'};
    const char *after = text + 5 + strspn(text + 5, rest);
    if (*after != '\n' && *after != '\r') return;
    if (!form->separator) form->separator = text[4];
    *at = after + 1 + (after[0] == '\r' && after[1] == '\n');
}

// Moves past blank lines and lines that start with #, and returns the last of the latter.
static record skip_comments(const char **at, const char *end) {
    const dialect form = {.separator = ','};
    record line, comment = {0};
    for (const char *next = *at; next_record(&form, &next, end, &line); *at = next) {
        if (*line.begin == '#')
            comment = line;
        else if (!record_is_blank(&form, &line, false))
            break;
    }
    return comment;
}

static bool is_all_names(const sampled_record *one) {
    return !one->numbers && one->filled > 1;
}

// The record that starts the table. Only a header shows that what lies above it is a title: without
// one, a short first row must be reported and not skipped.
static int64_t skip_titles(const sample *rows, const stave_options *options) {
    bool lone_cells = true;
    for (int64_t i = 0; i < min_i64(rows->count, MOST_TITLE_LINES); i++) {
        const sampled_record *one = &rows->records[i];
        const bool full = 2 * one->filled > rows->reach || one->reach == rows->reach;
        if (has_usual_width(rows, one) && full) {
            const bool header = 2 * one->numbers < one->filled &&
                                (is_all_names(one) || options->header == HEADER_YES);
            const bool declared = options->header == HEADER_YES && lone_cells && rows->cells > 2;
            return options->header != HEADER_NO && (header || declared) ? i : 0;
        }
        if (2 * one->numbers > one->filled) break;
        lone_cells = lone_cells && one->filled == 1;
    }
    return 0;
}

// If the header is certain, more kinds of line above it are skipped as titles: a lone year, or a
// line that reaches the last column.
static stave_status find_first_record(const dialect *form, const sample *rows,
                                      const stave_options *options, const sampled_record **first) {
    *first = rows->records + skip_titles(rows, options);
    const sampled_record *const end = rows->records + rows->count, *one = rows->records;
    while (one < end && 2 * one->filled <= rows->reach) one++;
    if (one <= *first || one == end || one - rows->records >= MOST_TITLE_LINES ||
        options->header == HEADER_NO || !has_usual_width(rows, one) || one->words != one->filled)
        return STAVE_OK;
    header_decision header;
    TRY(infer_header(form, one, end - one, options, "", &header));
    if (header.certain) *first = one;
    return STAVE_OK;
}

// Both a comment and the first record below it consist of names. The comment is the header in two
// cases: an option refers to a column by one of its names, or the record's words appear again in
// later rows and the comment has no space in it (prose would have one).
static stave_status comment_is_header(const dialect *form, const sampled_record *comment,
                                      const sample *rows, const stave_options *options,
                                      bool *heads) {
    header_decision above, below; // neither is in question, as both records are all names
    TRY(infer_header(form, comment, 1, options, "", &above));
    TRY(infer_header(form, rows->records, rows->count, options, "", &below));
    const record *line = &comment->line;
    const bool prose = memchr(line->begin, ' ', (size_t)(line->end - line->begin));
    *heads = above.certain ? !below.present || below.guessed : !below.present && !prose;
    return STAVE_OK;
}

// A comment as wide as the table, above rows that have no header, is the header as NumPy writes it,
// or a first row that starts with #.
static stave_status adopt_comment(const dialect *form, record comment, const stave_options *options,
                                  const char *end, sample *rows) {
    if (!comment.begin) return STAVE_OK;
    const char *at = comment.begin + (comment.begin[1] == ' ' ? 2 : 0);
    record line;
    if (!next_record(form, &at, end, &line) || line.fault || line.end > comment.end)
        return STAVE_OK;
    const sampled_record one = sample_record(form, line);
    if (!has_usual_width(rows, &one)) return STAVE_OK;
    const bool spaced = line.begin != comment.begin, names = is_all_names(&one);
    bool adopted = names ? options->header != HEADER_NO : !spaced || options->header == HEADER_YES;
    if (adopted && rows->count && is_all_names(&rows->records[0])) {
        adopted = false;
        if (names) TRY(comment_is_header(form, &one, rows, options, &adopted));
    }
    if (!adopted) return STAVE_OK;
    rows->count = min_i64(rows->count + 1, SAMPLE_RECORDS);
    memmove(rows->records + 1, rows->records, (size_t)(rows->count - 1) * sizeof one);
    rows->records[0] = one;
    return STAVE_OK;
}

// Where the table starts, if the lines from `at` to `body` end in rows that only look like
// comments, as those do that start with #N/A or a colour.
static const char *first_row_starting_with_hash(const dialect *form, const char *at,
                                                const char *body, const stave_options *options,
                                                const sample *rows) {
    const bool headless = options->header == HEADER_NO;
    if (options->header == HEADER_YES || (!headless && is_all_names(&rows->records[0])))
        return body;
    const char *first = NULL;
    for (record line; next_record(form, &at, body, &line);) {
        if (record_is_blank(form, &line, false)) continue;
        const sampled_record one = sample_record(form, line);
        const bool row = !line.fault && line.begin[1] != ' ' && has_usual_width(rows, &one) &&
                         (one.numbers || headless);
        first = !row ? NULL : first ? first : line.begin;
    }
    return first ? first : body;
}

// Samples the table, and moves `*at` to it.
static stave_status find_table(dialect *form, const stave_options *options, const char **at,
                               const char *end, sample *rows) {
    const char *start = *at;
    record comment = skip_comments(at, end);
    const bool all_hashed = *at == end && comment.begin && comment.begin[1] != ' ';
    const char *sampled = all_hashed ? start : *at;
    if (!form->separator) form->separator = infer_separator(*form, sampled, end, rows);
    take_sample(form, sampled, end, rows);
    const char *body =
        rows->count ? first_row_starting_with_hash(form, start, *at, options, rows) : *at;
    if (body != sampled) take_sample(form, body, end, rows);
    if (body != *at) comment = skip_comments(&start, body);
    *at = body;
    return adopt_comment(form, comment, options, end, rows);
}

static stave_status keep_first_row(text_reader *reader, record line) {
    TRY(ALLOCATE(reader->base.first_row, 1));
    cell text;
    for (const char *at = line.begin; next_cell(&reader->form, &at, line.end, &text);) {
        text = trim_cell(text);
        TRY(word_set_add(reader->base.first_row, text.begin, text.end - text.begin, NULL));
    }
    return STAVE_OK;
}

static stave_status read_names(text_reader *reader, const sampled_record *records, int64_t count) {
    // A trailing separator may be on the header, on the rows, or on both.
    int64_t reach = 0, longer = 0;
    for (int64_t i = 0; i < count; i++) reach = max_i64(reach, records[i].reach);
    reader->cells = min_i64(reader->cells, reach);
    for (int64_t i = 1; i < count; i++) longer += records[i].cells > reader->cells;
    reader->extra_empty = records[0].cells > reader->cells || 2 * longer > count - 1;

    TRY(ALLOCATE(reader->base.names, reader->cells));
    reader->base.fields = reader->cells;
    const char *at = records[0].line.begin;
    cell text;
    for (int64_t i = 0;
         i < reader->cells && next_cell(&reader->form, &at, records[0].line.end, &text); i++) {
        text_pool name = {0};
        const stave_status status = pool_add_cell(&name, trim_cell(text));
        reader->base.names[i] = name.bytes;
        TRY(status);
    }
    return STAVE_OK;
}

static stave_status read_layout(text_reader *reader, const stave_options *options, const char **at,
                                const char *end, sample *rows) {
    dialect *form = &reader->form;
    const char *path = reader->base.path;
    read_separator_line(form, at, end);
    const char *const top = *at;
    TRY(find_table(form, options, at, end, rows));
    if (!rows->count) return FAIL(STAVE_ERROR_INPUT, "%s is empty", path);

    const sampled_record *first;
    TRY(find_first_record(form, rows, options, &first));
    const int64_t count = rows->records + rows->count - first;
    if (first->cells > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT, "%s has %" PRId64 " columns, and the limit is %" PRId64,
                    path, first->cells, MAX_COLUMNS);
    reader->base.fields = reader->cells = first->cells;
    form->decimal = infer_decimal_mark(form, first, count);
    header_decision header = {.present = options->header == HEADER_YES};
    if (first->line.fault)
        return FAIL(STAVE_ERROR_INPUT, "%s, in its first row: %s", path, first->line.fault);
    if (options->header == HEADER_INFER)
        TRY(infer_header(form, first, count, options, path, &header));
    if (first->line.begin < *at && *first->line.begin != '#')
        header.guessed = false; // it follows "# ", as no row does
    reader->base.guessed_header = header.guessed;
    if (header.present || first->line.begin < *at) *at = first->line.begin;
    if (header.guessed && (options->label || options->label_file) && reader->rank == 0)
        comm_warn(reader->base.ranks,
                  "%s: line 1 of the table is taken as a header, but may be a row of words; to "
                  "settle it, pass --header yes or --header no",
                  path);
    if (header.present) {
        record line;
        next_record(form, at, end, &line);
        if (is_all_names(first))
            TRY(pool_append(&reader->header, line.begin, line.end - line.begin));
        TRY(read_names(reader, first, count));
    } else if (options->header == HEADER_INFER) {
        TRY(keep_first_row(reader, first->line));
    }
    // The first cells of a lone column may be empty.
    if (!header.present && reader->cells == 1 && top + strspn(top, " \t\r\n") >= *at) *at = top;
    return suspicious_watch_columns(reader, first + header.present, count - header.present);
}

stave_status csv_sniff(text_reader *reader, const stave_options *options, const char **at,
                       const char *end) {
    sample *rows;
    TRY(ALLOCATE(rows, 1));
    const stave_status status = read_layout(reader, options, at, end, rows);
    free(rows);
    return status;
}
