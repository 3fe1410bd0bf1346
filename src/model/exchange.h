// The exchange: all that the booster, the grower and the predictor need from whoever holds the
// other columns. They call the table of operations that exchange_of() gives them, and do not know
// who answers. exchange.c answers for the ranks of an ordinary job, and src/federated for parties.
//
// An operation is collective if it takes a job, a table or a shard and returns a status.
#pragma once

#include "data/bin/shard.h"
#include "model/forest.h"

BEGIN_C

struct constraints;
struct round_gradients;
struct table_request;

typedef struct exchange_ops {
    // ---- Growing a tree, and walking one ----

    // Gives every rank a round's `count` gradients. A rank with labels has put them in `round`,
    // with the outcome `status`. On any other rank, `round` only points to device memory for them.
    // `from_caller` says that this rank's caller passed gradients of its own.
    stave_status (*share_gradients)(comm *ranks, const forest *model, stave_status status,
                                    bool from_caller, struct round_gradients *round, int64_t count);
    // Starts each of the next two operations, by queuing the zeroing of `count` 64-bit words of
    // device memory. The rank then writes its own share there, so no unwritten byte can be sent.
    void (*begin)(comm *ranks, void *words, int64_t count);
    // The words hold this rank's best split of each node. Queues the filling in of the others'.
    stave_status (*choose_splits)(comm *ranks);
    // The words hold bits that say which way rows go at the splits on this rank's columns. Queues
    // the filling in of the bits for all other splits.
    stave_status (*route_rows)(comm *ranks);
    // `words` is in host memory, and holds the thresholds and category sets of this rank's splits,
    // with zeros for the others. Fills in those that this rank may know.
    stave_status (*finish_model)(comm *ranks, int64_t *words, int64_t count);

    // ---- The rest of training ----

    // Whether this rank has the labels, and so computes margins, gradients and metrics.
    bool (*has_labels)(const shard *training);
    // The job that is made of the ranks that have the labels. Only those ranks may use it.
    comm *(*ranks_with_labels)(comm *ranks);
    // The ranks with labels have started `*model`. Starts it on the others.
    stave_status (*start_model)(const shard *training, const stave_options *options,
                                forest **model);
    // Tells the ranks without labels the largest spread that a round's gradients can have.
    stave_status (*share_max_spread)(comm *ranks, int64_t *max_spread);
    // For early stopping, one rank tells the others whether the latest round improved the metric.
    stave_status (*share_improvement)(comm *ranks, const forest *model, bool *improved);
    // Does the work of shard_build_like().
    stave_status (*bin_validation)(table *source, const shard *training, const forest *model,
                                   shard **out);
    // Does the work of constraints_for_shard(). It is NULL if every rank knows every column's
    // name, and so can read the constraints without the others.
    stave_status (*read_constraints)(const shard *training, const stave_options *options,
                                     struct constraints *out);

    // ---- The rest of prediction ----

    bool shares_leaf_values; // every rank has them, and may be sent predictions
    // The rank that gets a table's results.
    int (*receiver)(const forest *model);
    // A number that is equal on all ranks if their models belong together.
    uint64_t (*model_digest)(const forest *model);
    // Refuses options of prediction that this kind of job does not allow.
    stave_status (*check_prediction)(const stave_options *options);
    // Refuses a table whose rows do not line up between the ranks.
    stave_status (*check_rows)(const table *data, const forest *model);
    // Makes every rank fail if one has, after collective work on the job of a table.
    stave_status (*agree_after_table)(comm *ranks, stave_status status);
    // NULL if each column has a feature contribution of its own. Otherwise a contribution is the
    // total for one rank's columns, and this is the word for it in a file's header.
    const char *contribution_group;
    // Scores a table with the label holder's part of a model trained between organisations. It is
    // NULL unless the job's other parties are servers.
    stave_status (*predict_part)(const struct table_request *request);
} exchange_ops;

// The operations of this job: those given to comm_set_exchange(), or else ordinary ranks'.
const exchange_ops *exchange_of(const comm *ranks);
// Ordinary ranks' operations, for a kind of job that replaces only a few.
const exchange_ops *exchange_of_ordinary_job(void);

// Parties sum splits and bits in the same way as ordinary ranks, with these two.
stave_status exchange_sum_splits(comm *ranks);
stave_status exchange_sum_bits(comm *ranks);

END_C
