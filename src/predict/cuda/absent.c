// Empty tables of GPU operations for a build without CUDA, where no GPU can be opened.
#include "predict/contrib/contrib.h"
#include "predict/select.h"

const predict_ops *predict_cuda_ops(void) {
    return NULL;
}

const contrib_ops contrib_cuda = {0};
const select_ops select_cuda = {0};
