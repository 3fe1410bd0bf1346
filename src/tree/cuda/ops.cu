// The GPU's table of operations for growing trees.
#include "tree/cuda/ops.cuh"

const grow_ops grow_cuda = {cuda_join,
                            cuda_gather,
                            cuda_start,
                            cuda_plan,
                            cuda_start_batch,
                            cuda_build_tiles,
                            cuda_search_tiles,
                            cuda_build_entries,
                            cuda_search_entries,
                            cuda_search_two_bits,
                            cuda_search_categories,
                            cuda_propose,
                            cuda_select,
                            cuda_decide,
                            cuda_descend,
                            cuda_prune,
                            cuda_value,
                            cuda_restore_monotonicity,
                            cuda_add};
