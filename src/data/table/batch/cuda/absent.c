// Stands in for gathering on the GPU in a build without CUDA, where no GPU can be opened.
#include "data/table/batch/gather.h"

void gather_cuda(device *dev, const batch *view, stave_type type, void *out, gather_notes *notes) {}
