// Warns of files beside a table, such as train.csv.weight, that LightGBM or XGBoost would read
// automatically and Stave does not.
#include <limits.h>
#include <unistd.h>

#include "data/table/reader.h"
#include "data/table/table.h"

typedef enum { HOLDS_MARGINS, HOLDS_WEIGHTS, HOLDS_QUERIES, HOLDS_POSITIONS } side_content;

static const struct {
    const char *suffix, *library;
    side_content content;
    const char *what, *option; // NULL if no option reads it
} side_files[] = {
    {".init", "LightGBM", HOLDS_MARGINS, "starting margins", "margin-file"},
    {".base_margin", "XGBoost", HOLDS_MARGINS, "starting margins", "margin-file"},
    {".weight", "LightGBM or XGBoost", HOLDS_WEIGHTS, "weights", "weight-file"},
    {".group", "XGBoost", HOLDS_QUERIES, "query sizes", "group-file"},
    {".position", "LightGBM", HOLDS_POSITIONS, "positions", NULL},
};

static bool lacks(const table *data, table_use use, side_content content) {
    if (content == HOLDS_MARGINS) return !data->meta.margins;
    if (use == TABLE_SCORED || !data->meta.labels.values) return false;
    if (content == HOLDS_POSITIONS) return data->meta.group_start != NULL;
    return content == HOLDS_WEIGHTS ? !data->meta.weights : !data->meta.group_start;
}

void table_warn_of_unread_files(table *data, table_use use) {
    table_reader *reader = data->reader;
    if (!reader->path || !reader_is_root(reader)) return;
    for (size_t i = 0; i < sizeof side_files / sizeof *side_files; i++) {
        char path[PATH_MAX];
        const int length = snprintf(path, sizeof path, "%s%s", reader->path, side_files[i].suffix);
        if (data->warnings.unread_files >> i & 1 || !lacks(data, use, side_files[i].content) ||
            length >= PATH_MAX || access(path, F_OK) != 0)
            continue;
        data->warnings.unread_files |= 1U << i;
        if (side_files[i].option)
            comm_warn(data->ranks,
                      "%s is not read, although %s would take %s from it; to use them, name the "
                      "file with --%s%s",
                      path, side_files[i].library, side_files[i].what,
                      use == TABLE_VALIDATION ? "valid-" : "", side_files[i].option);
        else
            comm_warn(data->ranks,
                      "%s is not read, although %s would take %s from it; Stave does not correct "
                      "for position bias",
                      path, side_files[i].library, side_files[i].what);
    }
}
