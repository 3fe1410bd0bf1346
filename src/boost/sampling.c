// Turns the sampling options into each round's sample of rows, on any back end.
#include "boost/sampling.h"

stave_status sampling_open(row_sample *sample, device *dev, const void *owner,
                           const stave_options *options, int64_t rows, int64_t weighted_rows) {
    *sample = (row_sample){.probability = options->subsample, .amplification = 1};
    if (options->sampling != SAMPLING_GOSS) return STAVE_OK;
    if (options->goss_top + options->goss_other >= 1)
        return FAIL(STAVE_ERROR_USAGE, "--goss-top and --goss-other must add up to less than 1");
    sample->probability = options->goss_other / (1 - options->goss_top);
    sample->amplification = saturate(1 / sample->probability);
    TRY(DEVICE_ALLOCATE(dev, owner, sample->sizes, rows));
    TRY(quantiles_open(&sample->threshold, dev, owner, rows, 1));
    sample->threshold.keys = sample->sizes;
    // The threshold is the size of the last row that is kept.
    const double kept = fmax(1, round(options->goss_top * (double)weighted_rows));
    sample->threshold.share = ((double)rows - kept + 0.5) / (double)rows;
    return STAVE_OK;
}

void sampling_queue(row_sample *sample, device *dev, const gradient_pass *pass,
                    const stave_options *options, int64_t round) {
    const int64_t draw = sample->sizes ? round : round - round % options->subsample_every;
    sample->key = random_key((uint64_t)options->seed, RANDOM_ROW_SAMPLE, (uint64_t)draw);
    const sampling_ops *ops = dev->kind == DEVICE_CUDA ? &sampling_cuda : &sampling_cpu;
    if (sample->sizes) {
        ops->measure(dev, pass, sample->sizes);
        quantiles_find(dev, sample->threshold, false);
    }
    ops->apply(dev, pass, sample);
}
