// Preloaded into a rank, it appends all that the rank hands MPI or NCCL to send to the file
// sent-RANK.bin. Heartbeats, whose number depends on the time, go to heartbeats-RANK.bin.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TAG_HEARTBEAT = 2 };

static void record_in(const char *stem, const void *buffer, int count, MPI_Datatype type) {
    int rank, size;
    char path[32];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Type_size(type, &size);
    (void)snprintf(path, sizeof path, "%s-%d.bin", stem, rank);
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (file < 0 || write(file, buffer, (size_t)count * size) != (ssize_t)count * size) abort();
    close(file);
}

static void record(const void *buffer, int count, MPI_Datatype type) {
    record_in("sent", buffer, count, type);
}

// Stave sums only 64-bit words. They are read once the stream has written them.
int ncclAllReduce(const void *from, void *to, size_t count, int type, int op, void *comm,
                  void *stream) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *words = calloc(count, 8);
    int (*wait)(void *) = dlsym(driver, "cuStreamSynchronize");
    int (*fetch)(void *, const void *, size_t) = dlsym(driver, "cuMemcpyDtoH_v2");
    __typeof__(ncclAllReduce) *sum = dlsym(RTLD_NEXT, "ncclAllReduce");
    if (wait(stream) || fetch(words, from, 8 * count)) abort();
    record(words, (int)count, MPI_UINT64_T);
    free(words);
    return sum(from, to, count, type, op, comm, stream);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    record_in(tag == TAG_HEARTBEAT ? "heartbeats" : "sent", buf, count, datatype);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
               MPI_Request *request) {
    int rank;
    PMPI_Comm_rank(comm, &rank);
    if (rank == root) record(buffer, count, datatype);
    return PMPI_Ibcast(buffer, count, datatype, root, comm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
    record(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, count, datatype);
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

int MPI_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                    MPI_Comm comm, MPI_Request *request) {
    record(sendbuf, sendcount, sendtype);
    return PMPI_Iallgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype,
                            comm, request);
}
