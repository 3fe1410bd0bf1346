// The public functions for binning and training.
#include "api/checks.h"
#include "boost/boost.h"

stave_status stave_shard_build(stave_table *table, const stave_options *options,
                               stave_shard **shard) {
    if (shard) *shard = NULL;
    NEED(table);
    NEED_ON(table->ranks, options);
    NEED_ON(table->ranks, shard);
    TRY(begin_collective(table->ranks, options, false));
    return comm_announce(table->ranks, shard_build(table, options, shard));
}

void stave_shard_free(stave_shard *shard) {
    if (!shard) return;
    device_activate(comm_device(shard->ranks));
    shard_free(shard);
}

stave_status stave_train(stave_shard *shard, const stave_options *options, stave_progress_fn report,
                         void *context, stave_model **model) {
    if (model) *model = NULL;
    NEED(shard);
    NEED_ON(shard->ranks, options);
    NEED_ON(shard->ranks, model);
    TRY(begin_collective(shard->ranks, options, false));
    return comm_announce(shard->ranks, boost_train(shard, options, report, context, model));
}
