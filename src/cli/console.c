// Prints messages and progress to stderr, a line at a time, with control characters escaped.
#include "cli/console.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { LINE_BYTES = 4096, ESCAPE_BYTES = 4, DURATION_BYTES = 32 };

static const char erase_line[] = "\r\033[K";

// The length of the UTF-8 character at `text`, or 0 if it must be escaped: it is malformed, is a
// control character, or changes the direction or the line of the text.
static int printable_length(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000}; // 0x80 to 0x9f are controls
    if (text[0] < 0x80) return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc0 || text[0] > 0xf4) return 0;
    const int length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code >= least[length] && !reorders ? length : 0;
}

// Each line is a single write, so that the output of several ranks is not mixed within a line.
static void write_line(console *screen, const char *format, va_list values) {
    char text[LINE_BYTES], line[(size_t)ESCAPE_BYTES * LINE_BYTES];
    (void)vsnprintf(text, sizeof text, format, values);
    size_t used = 0;
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        const int length = printable_length(next);
        if (length)
            memcpy(line + used, next, (size_t)length);
        else
            (void)snprintf(line + used, ESCAPE_BYTES + 1, "\\x%02x", *next);
        used += length ? (size_t)length : ESCAPE_BYTES;
        next += length ? length : 1;
    }
    (void)fprintf(stderr, "%s%.*s\n", screen->line_open ? erase_line : "", (int)used, line);
    screen->line_open = false;
}

void console_print(console *screen, const char *format, ...) {
    va_list values;
    va_start(values, format);
    write_line(screen, format, values);
    va_end(values);
}

void console_info(console *screen, const char *format, ...) {
    if (screen->silent || screen->quiet) return;
    va_list values;
    va_start(values, format);
    write_line(screen, format, values);
    va_end(values);
}

void console_warn(void *screen, const char *message) {
    console_print(screen, "stave: warning: %s", message);
}

void console_log_link(void *screen, const char *line) {
    console_print(screen, "stave: %s", line);
}

static void format_duration(double seconds, char text[DURATION_BYTES]) {
    const long long whole = llround(seconds);
    if (seconds < 59.95)
        (void)snprintf(text, DURATION_BYTES, "%.1f s", seconds);
    else if (whole < 3600)
        (void)snprintf(text, DURATION_BYTES, "%lld min %lld s", whole / 60, whole % 60);
    else
        (void)snprintf(text, DURATION_BYTES, "%lld h %lld min", whole / 3600, whole / 60 % 60);
}

static bool can_redraw(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

// The progress line is cut to this width, because a line that wraps cannot be redrawn in place.
static int terminal_width(void) {
    struct winsize size;
    return !ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col - 1 : LINE_BYTES;
}

void console_name_set(const console *screen, int64_t set, char name[SET_NAME_BYTES]) {
    (void)snprintf(name, SET_NAME_BYTES, screen->valid_sets > 1 ? "valid%lld" : "valid",
                   (long long)set);
}

// Writes each metric followed by a comma, as in "logloss 0.31, valid auc 0.92, ".
static void format_metrics(const console *screen, const stave_progress *progress, char *text,
                           int bytes) {
    text[0] = '\0';
    for (int i = 0, used = 0; i < progress->metric_count && used < bytes; i++) {
        const stave_metric *metric = &progress->metrics[i];
        char set[SET_NAME_BYTES] = "";
        if (metric->set) console_name_set(screen, metric->set, set);
        used += snprintf(text + used, (size_t)(bytes - used), "%s%s%s %.6g, ", set,
                         metric->set ? " " : "", metric->name, metric->value);
    }
}

void console_progress(console *screen, const stave_progress *progress) {
    if (screen->silent || screen->quiet) return;
    const bool first = screen->rounds_seen++ == 0, last = progress->finished, redraw = can_redraw();
    // A terminal is redrawn ten times a second. A log file gets one line a second at first, and
    // then fewer, down to one a minute.
    const double pause = redraw ? 0.1 : fmin(fmax(progress->seconds / 4, 1), 60);
    if (!first && !last && progress->seconds < screen->last_shown + pause) return;
    screen->last_shown = progress->seconds;

    const double to_go = (double)(progress->rounds - progress->round) / (double)screen->rounds_seen;
    char duration[DURATION_BYTES], metrics[LINE_BYTES / 2], line[LINE_BYTES];
    format_duration(last ? progress->seconds : progress->seconds * to_go, duration);
    format_metrics(screen, progress, metrics, sizeof metrics);
    (void)snprintf(line, sizeof line, "round %lld/%lld: %s%s %s", (long long)progress->round,
                   (long long)progress->rounds, metrics, duration, last ? "in all" : "left");
    if (last || !redraw) {
        console_print(screen, "%s", line);
    } else {
        (void)fprintf(stderr, "%s%.*s", erase_line, terminal_width(), line);
        screen->line_open = true;
    }
}
