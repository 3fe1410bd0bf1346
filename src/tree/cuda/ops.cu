// The GPU's table of operations for growing trees.
#include "tree/cuda/ops.cuh"

const grow_ops grow_cuda = {cuda_prepare_search, cuda_start,  cuda_build,   cuda_search,
                            cuda_select,         cuda_decide, cuda_descend, cuda_plan,
                            cuda_list,           cuda_value,  cuda_add};
