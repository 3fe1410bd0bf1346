// Stands in for prediction on the GPU in a build without CUDA, where no such device can be opened.
#include "predict/ops.h"

const predict_ops *predict_cuda_ops(void) {
    return NULL;
}
