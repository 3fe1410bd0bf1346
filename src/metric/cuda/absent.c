// Empty tables of the GPU's operations, for a build without CUDA, which never opens a GPU.
#include "metric/ops.h"
#include "metric/survival/ops.h"

const metric_ops metric_cuda = {0};
const survival_ops survival_cuda = {0};
