// Stands in for the GPU's refitting in a build without CUDA, where no GPU can be opened.
#include "boost/refit_rows.h"

const refit_ops refit_cuda = {0};
