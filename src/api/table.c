// The public functions for tables.
#include "data/table/table.h"

#include <string.h>

#include "api/checks.h"
#include "data/read/array/source.h"
#include "data/read/formats.h"
#include "federated/job.h"
#include "federated/link/session.h"
#include "federated/match/match_rows.h"
#include "federated/table.h"

static stave_status open_paths(comm *job, table_paths paths, const stave_options *options,
                               table **out) {
    USE_DEVICE(comm_device(job));
    TRY(begin_collective(job, options, !paths_have_rank(paths)));
    if (session_of(job)) return comm_announce(job, linked_table_open(job, paths, options, out));
    if (job_is_federated(job))
        return comm_announce(job, party_table_open(job, paths, options, out));
    return comm_announce(job, table_open_files(job, paths, options, out));
}

stave_status stave_table_open(stave_job *job, const char *path, const stave_options *options,
                              stave_table **table) {
    if (table) *table = NULL;
    NEED(job);
    NEED_ON(job, path);
    NEED_ON(job, options);
    NEED_ON(job, table);
    return open_paths(job, (table_paths){&path, 1}, options, table);
}

stave_status stave_table_open_files(stave_job *job, const char *const *paths, int64_t count,
                                    const stave_options *options, stave_table **table) {
    if (table) *table = NULL;
    NEED(job);
    NEED_ON(job, paths);
    NEED_ON(job, options);
    NEED_ON(job, table);
    if (count < 1)
        return comm_announce(
            job, FAIL(STAVE_ERROR_USAGE, "stave_table_open_files(): `count` must be 1 or more"));
    for (int64_t i = 0; i < count; i++) NEED_ON(job, paths[i]);
    return open_paths(job, (table_paths){paths, count}, options, table);
}

stave_status stave_table_from_source(stave_job *job, const stave_source *source,
                                     stave_layout layout, stave_table **table) {
    if (table) *table = NULL;
    NEED(job);
    NEED_ON(job, source);
    NEED_ON(job, table);
    USE_DEVICE(comm_device(job));
    const stave_status status = table_from_source(comm_alone(job), source, layout, table);
    return comm_announce(job, party_table_check_layout(job, status, layout, table));
}

stave_status stave_table_from_batch(stave_job *job, const stave_batch *batch,
                                    const char *const *names, stave_layout layout,
                                    stave_table **table) {
    if (table) *table = NULL;
    NEED(job);
    NEED_ON(job, batch);
    NEED_ON(job, table);
    USE_DEVICE(comm_device(job));
    const stave_status status = table_from_batch(comm_alone(job), batch, names, layout, table);
    return comm_announce(job, party_table_check_layout(job, status, layout, table));
}

stave_status stave_table_from_arrow(stave_job *job, struct ArrowArrayStream *stream,
                                    stave_layout layout, stave_table **table) {
    if (table) *table = NULL;
    NEED(job);
    NEED_ON(job, stream);
    NEED_ON(job, table);
    const stave_status status = table_from_arrow(comm_alone(job), stream, layout, table);
    return comm_announce(job, party_table_check_layout(job, status, layout, table));
}

stave_status stave_table_set_words(stave_table *table, const stave_words *lists, int64_t count) {
    NEED(table);
    if (count) NEED_ON(table_job(table), lists);
    return comm_announce(table_job(table), table_set_words(table, lists, count));
}

stave_status stave_table_match_by_value(stave_table *table) {
    NEED(table);
    table_match_by_value(table);
    return STAVE_OK;
}

stave_status stave_table_set_missing(stave_table *table, double missing) {
    NEED(table);
    return table_set_missing(table, missing);
}

stave_status stave_table_set_label_words(stave_table *table, const char *const *labels,
                                         int64_t rows) {
    NEED(table);
    return comm_announce(table_job(table), table_set_label_words(table, labels, rows));
}

stave_status stave_table_set_labels(stave_table *table, const double *labels, int64_t rows) {
    NEED(table);
    return comm_announce(table_job(table), table_set_labels(table, labels, rows));
}

stave_status stave_table_set_label_columns(stave_table *table, const double *labels, int64_t rows,
                                           int64_t columns, const char *const *names) {
    NEED(table);
    return comm_announce(table_job(table),
                         table_set_label_columns(table, labels, rows, columns, names));
}

stave_status stave_table_set_weights(stave_table *table, const double *weights, int64_t rows) {
    NEED(table);
    return comm_announce(table_job(table), table_set_weights(table, weights, rows));
}

stave_status stave_table_set_groups(stave_table *table, const int64_t *sizes, int64_t groups) {
    NEED(table);
    return comm_announce(table_job(table), table_set_groups(table, sizes, groups));
}

stave_status stave_table_set_margins(stave_table *table, const double *margins, int64_t rows,
                                     int64_t outputs) {
    NEED(table);
    return comm_announce(table_job(table), table_set_margins(table, margins, rows, outputs));
}

stave_status stave_table_set_categorical(stave_table *table, const int64_t *columns,
                                         int64_t count) {
    NEED(table);
    if (count) NEED_ON(table_job(table), columns);
    return comm_announce(table_job(table), table_set_categorical(table, columns, count));
}

int64_t stave_table_rows(const stave_table *table) {
    return table ? table->rows : 0;
}

int64_t stave_table_file_rows(const stave_table *table) {
    return table ? table->file_rows : 0;
}

int64_t stave_table_matched_rows(const stave_table *table) {
    return table ? table->matched_rows : 0;
}

int stave_table_lead(const stave_table *table) {
    return table ? table->lead : -1;
}

int stave_table_has_labels(const stave_table *table) {
    return table && table->meta.labels.values;
}

const double *stave_table_labels(const stave_table *table, int64_t *columns) {
    if (columns) *columns = table ? label_columns(&table->meta.labels) : 0;
    return table && !table->meta.labels.words ? table->meta.labels.values : NULL;
}

int64_t stave_table_columns(const stave_table *table) {
    return table ? table->columns : 0;
}

void stave_table_free(stave_table *table) {
    if (table) table_free(table);
}
