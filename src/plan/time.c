// Estimates a job's time: each rank's own work at assumed rates, plus a LogP model of the
// allreduces.
#include "plan/plan.h"
#include "tree/split.h"

static const double SMALLER_CHILDREN = 0.37; // their share of a level's rows
static const double LEVEL_SECONDS = 60e-6;   // of launching a level's kernels
enum { LEVEL_ROW_BYTES = 16, TREE_ROW_BYTES = 60, SPLIT_BIN_BYTES = 28 };

// An allreduce goes up and down two binary trees: one of the ranks in a node, and one of the nodes.
double plan_exchange_seconds(const stave_options *options, int64_t ranks, int64_t calls,
                             int64_t bytes) {
    if (ranks == 1) return 0;
    const double near = (double)min_i64(ranks, options->node_ranks),
                 nodes = (double)divide_up(ranks, options->node_ranks);
    const double latency = options->call_overhead + 2 * ceil(log2(near)) * options->node_latency +
                           2 * ceil(log2(nodes)) * options->network_latency;
    const double bandwidth = nodes > 1 ? options->network_bandwidth : options->node_bandwidth;
    return (double)calls * latency * 1e-6 +
           2 * (1 - 1 / (double)ranks) * (double)bytes / (bandwidth * 1e9);
}

void plan_time(const planned_job *job, rank_plan *plan) {
    const stave_options *options = job->options;
    const int64_t rows = job->columns->rows, trees = options->rounds * job->outputs;
    const int64_t steps = options->rounds * divide_up(job->outputs, plan->together) * plan->levels;
    const double used = options->sampling == SAMPLING_GOSS ? options->goss_top + options->goss_other
                                                           : options->subsample;
    const double visits =
        1 + (double)(plan->levels - 1) * (plan->in_batches ? 1 : SMALLER_CHILDREN);
    const double bytes = (double)rows * (double)(plan->levels * LEVEL_ROW_BYTES + TREE_ROW_BYTES) +
                         (double)plan->splits / 2 * (double)plan->bins * SPLIT_BIN_BYTES;
    plan->compute_seconds =
        (double)trees * (visits * used * (double)plan->cells / (options->cell_rate * 1e9) +
                         bytes / (options->memory_rate * 1e9)) +
        (double)steps * LEVEL_SECONDS;
    if (plan->ranks == 1) return;
    const int64_t bit_bytes = round_up(rows, 64) / 8 * (job->columns->any_missing ? 2 : 1);
    plan->collectives = 2 * steps;
    plan->exchanged_bytes =
        trees * (plan->levels * bit_bytes + plan->splits * plan->ranks * (int64_t)sizeof(split));
    plan->exchange_seconds =
        plan_exchange_seconds(options, plan->ranks, plan->collectives, plan->exchanged_bytes);
}
