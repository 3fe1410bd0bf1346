// An empty table of the GPU's operations, for a build without CUDA, which never opens a GPU.
#include "metric/ops.h"

const metric_ops metric_cuda = {0};
