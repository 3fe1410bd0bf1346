// The public functions for serving another organisation, and for the IDs by which it asks.
#include "api/checks.h"
#include "federated/match/match_rows.h"
#include "federated/serve/server.h"

stave_status stave_table_set_ids(stave_table *table, const char *const *ids, int64_t rows,
                                 const stave_options *options) {
    NEED(table);
    comm *job = table_job(table);
    if (rows) NEED_ON(job, ids);
    NEED_ON(job, options);
    USE_DEVICE(comm_device(job));
    TRY(begin_collective(job, options, false));
    return comm_announce(job, linked_table_set_ids(table, ids, rows, options));
}

stave_status stave_serve(const stave_model *part, stave_table *table,
                         const stave_options *options) {
    NEED(table);
    comm *job = table_job(table);
    NEED_ON(job, part);
    NEED_ON(job, options);
    USE_DEVICE(comm_device(job));
    TRY(begin_collective(job, options, false));
    return comm_announce(job, serve_table(part, table, options));
}
