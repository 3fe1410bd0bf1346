// Empty tables of the GPU's operations, for a build without CUDA, which never opens a GPU.
#include "objective/ops.h"

const objective_ops objective_cuda = {0};
const ranking_ops ranking_cuda = {0};
