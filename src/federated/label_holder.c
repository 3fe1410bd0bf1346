// Finding the label holder, and checking the other parties' rows against its rows.
#include "federated/label_holder.h"

#include "data/table/join/join.h"

stave_status label_holder_find(comm *job, bool is_holder, int *holder) {
    int lowest;
    TRY(join_find_ranks(job, is_holder, &lowest, holder));
    if (lowest == *holder) return STAVE_OK;
    return comm_agree(job, FAIL(STAVE_ERROR_USAGE,
                                "ranks %d and %d both have labels or --lead, but only one party "
                                "can be the label holder; give --label or --lead to that party "
                                "alone, as in mpirun -np 1 COMMAND --lead : -np 1 COMMAND",
                                lowest, *holder));
}

stave_status label_holder_check_rows(const table *data, int holder) {
    comm *job = table_job(data);
    int64_t rows = data->rows;
    TRY(comm_broadcast(job, &rows, sizeof rows, holder));
    stave_status status = STAVE_OK;
    if (rows != data->rows)
        status = FAIL(STAVE_ERROR_INPUT,
                      "%s has %lld rows, but rank %d has %lld; without --id, parties must hold the "
                      "same rows in the same order",
                      data->meta.origin, (long long)data->rows, holder, (long long)rows);
    if (data->lead >= 0 && data->lead != holder) {
        status = FAIL(STAVE_ERROR_USAGE,
                      "rank %d is the label holder, so it must lead the join of %s; give --lead "
                      "to that rank alone",
                      holder, data->meta.origin);
        status_set_flag(FAILURE_NAMES_RANK, true);
    }
    return comm_agree(job, status);
}
