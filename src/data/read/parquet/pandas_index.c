// Warns when a Parquet file's feature is the named row index of the pandas frame that was saved.
//
// Such a column stays in the table, as it does in the frame's CSV file, so that --id can name it.
#include <jansson.h>
#include <stdio.h>

#include "data/read/parquet/parquet.h"

static void warn_if_feature(const table_reader *base, const char *name) {
    for (int64_t c = 0; name && c < base->use.feature_count; c++)
        if (strcmp(base->names[base->use.features[c]], name) == 0)
            comm_warn(base->ranks,
                      "%s: column %s was the row index in pandas, and is learnt as a feature; if "
                      "it only names the rows, leave it out with --ignore, or name it with --id",
                      base->path, quote_text(name).text);
}

static stave_status take_metadata(void *context, const engine_column *columns, int64_t rows) {
    if (!rows) return STAVE_OK;
    const cell text = engine_text(columns[0], 0);
    json_t *metadata = json_loadb(text.begin, (size_t)(text.end - text.begin), 0, NULL);
    const json_t *levels = json_object_get(metadata, "index_columns");
    for (size_t i = 0; i < json_array_size(levels);
         i++) // a RangeIndex has no column, and no name here
        warn_if_feature(context, json_string_value(json_array_get(levels, i)));
    json_decref(metadata);
    return STAVE_OK;
}

void parquet_warn_of_index(parquet_reader *reader) {
    if (!reader_is_root(&reader->base)) return;
    char sql[128];
    (void)snprintf(sql, sizeof sql,
                   "SELECT decode(value) FROM parquet_kv_metadata('/proc/self/fd/%d') "
                   "WHERE key = 'pandas'",
                   reader->file.descriptor);
    // Metadata that cannot be read does not keep the table from being used.
    (void)engine_query(reader->database, sql, take_metadata, &reader->base);
}
