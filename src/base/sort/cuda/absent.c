// Stands in for the GPU's sorting in a build without CUDA, where no GPU can be opened.
#include "base/sort/sort.h"

const sort_ops sort_cuda = {0};
