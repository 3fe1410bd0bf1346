// Empty tables of the GPU's operations, for a build without CUDA, which never opens a GPU.
#include "boost/refit_rows.h"
#include "boost/renewal.h"

const quantile_ops quantile_cuda = {0};
const refit_ops refit_cuda = {0};
const renewal_ops renewal_cuda = {0};
const sampling_ops sampling_cuda = {0};
