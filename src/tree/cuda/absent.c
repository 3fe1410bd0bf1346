// An empty table of GPU operations for a build without CUDA, where no GPU can be opened.
#include "tree/grow_ops.h"

const grow_ops grow_cuda = {0};
