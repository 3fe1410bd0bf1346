// Stands in for the GPU's Paillier arithmetic in a build without CUDA, where no GPU can be opened.
#include "federated/paillier/ops.h"

const paillier_ops paillier_cuda = {0};
