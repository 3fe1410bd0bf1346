// Runs the steps of the ranking objectives on the CPU.
#include "objective/ranking.h"

#include "base/parallel.h"

typedef struct {
    const ranking *ranker;
    const gradient_pass *pass;
    rank_step step;
} rank_loop;

static void rank_slots(void *context, loop_range range) {
    const rank_loop loop = *(rank_loop *)context;
    for (int64_t slot = range.begin; slot < range.end; slot++)
        take_rank_step(loop.ranker, loop.pass, loop.step, slot);
}

static void take_step(device *dev, const ranking *ranker, const gradient_pass *pass,
                      rank_step step) {
    parallel_for(dev->threads, pass->rows, GRAIN_ROWS, rank_slots,
                 &(rank_loop){ranker, pass, step});
}

const ranking_ops ranking_cpu = {take_step};
