// Stands in for GPU binning in a build without CUDA, where no GPU can be opened.
#include "data/bin/binning.h"

const binning_ops binning_cuda = {0};
