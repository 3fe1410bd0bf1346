// Stands in for the GPU's metrics in a build without CUDA, where no GPU can be opened.
#include "metric/ops.h"

const metric_ops metric_cuda = {0};
