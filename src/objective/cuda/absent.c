// Stands in for the GPU's objectives in a build without CUDA, where no GPU can be opened.
#include "objective/objective_ops.h"

const objective_ops objective_cuda = {0};
