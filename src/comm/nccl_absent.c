// Stands in for NCCL in a build without CUDA, where no rank has a GPU to use it with.
#include "comm/nccl_link.h"

static stave_status no_nccl(void) {
    return FAIL(STAVE_ERROR_COMM, "this build of Stave has no NCCL transport");
}

stave_status nccl_load(void) {
    return no_nccl();
}

stave_status nccl_make_id(nccl_id *id) {
    return no_nccl();
}

stave_status nccl_start(nccl_link *link, const device *dev, const nccl_id *id, int rank, int size) {
    return no_nccl();
}

stave_status nccl_sum(nccl_link *link, uint64_t *words, int64_t count) {
    return no_nccl();
}

stave_status nccl_poll(nccl_link *link, bool *ready) {
    return no_nccl();
}

void nccl_end(nccl_link *link) {}
