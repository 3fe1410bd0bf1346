// Launching a repeated run of kernels as one CUDA graph.
//
// Each call is compared with the one that had its place the last time. A run that differs is
// launched call by call. So is its first repeat, and the graph is built while the GPU runs that.
// If graphs are discarded before they have repaid their building, more repeats are waited for.
// The graph is not captured from the stream, since a capture makes other threads' CUDA calls fail.
#include <cstring>
#include <new>

#include "base/device/cuda/launch.cuh"

// Enough for a tree of depth 14, with columns of every kind.
constexpr int MOST_CALLS = 256;
constexpr size_t ARGUMENT_BYTES = 256 << 10, ALIGNMENT = 16;
constexpr int64_t REPAYING_LAUNCHES = 4;

struct device_graph {
    device *dev = nullptr;
    kernel_call calls[MOST_CALLS]; // they point into `arguments`
    alignas(ALIGNMENT) char arguments[ARGUMENT_BYTES];
    int count = 0, last_count = 0; // of the calls so far, and of the last run's
    size_t used_bytes = 0;
    bool repeats = false;             // so far, the calls are those of the last run
    bool refused = false;             // CUDA could not build a graph
    int64_t streak = 0, patience = 1; // repeats in a row, and how many it takes to build a graph
    cudaGraphExec_t built = nullptr;  // of the last run, if that was a repeat
};

static thread_local device_graph *begun;

// CUDA 12.0 has no edges for EARLY kernels, and later releases of CUDA 12 add them by another name.
// A build with CUDA 12 therefore has no graphs.
static cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to,
                            launch_time when) {
#if CUDART_VERSION >= 13000
    cudaGraphEdgeData edge = {};
    if (when == EARLY) {
        edge.from_port = cudaGraphKernelNodePortProgrammatic;
        edge.type = cudaGraphDependencyTypeProgrammatic;
    }
    return cudaGraphAddDependencies(graph, &from, &to, &edge, 1);
#else
    return cudaErrorNotSupported;
#endif
}

static cudaError_t add_calls(cudaGraph_t graph, device_graph *run) {
    cudaGraphNode_t before = nullptr;
    for (kernel_call *call = run->calls; call < run->calls + run->count; call++) {
        const cudaKernelNodeParams kernel = {const_cast<void *>(call->kernel), call->shape.grid,
                                             call->shape.block, unsigned(call->shape.shared_bytes),
                                             const_cast<void **>(call->arguments)};
        cudaGraphNode_t node = nullptr;
        cudaError_t error = cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel);
        if (!error && before) error = add_edge(graph, before, node, call->shape.when);
        if (error) return error;
        before = node;
    }
    return cudaSuccess;
}

// A failure, as for lack of memory, costs only speed: the calls are then launched one by one.
static void build(device_graph *run) {
    cudaGraph_t graph = nullptr;
    run->refused = cudaGraphCreate(&graph, 0) || add_calls(graph, run) ||
                   cudaGraphInstantiate(&run->built, graph, 0);
    if (graph) (void)cudaGraphDestroy(graph);
    if (!run->refused) return;
    run->built = nullptr;
    (void)cudaGetLastError();
}

// CUDA lets a launched graph finish first.
static void discard(device_graph *run) {
    if (run->built) (void)cudaGraphExecDestroy(run->built);
    run->built = nullptr;
}

void graph_begin(device *dev, device_graph **graph) {
    if (begun) return; // a signal's handler has started another training
    if (!*graph) *graph = new (std::nothrow) device_graph;
    if (!*graph || (*graph)->refused) return;
    begun = *graph;
    begun->dev = dev;
    begun->count = 0;
    begun->used_bytes = 0;
    begun->repeats = true;
}

static bool same_size(dim3 a, dim3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static bool same_call(const kernel_call &a, const kernel_call &b) {
    bool same = a.kernel == b.kernel && same_size(a.shape.grid, b.shape.grid) &&
                same_size(a.shape.block, b.shape.block) &&
                a.shape.shared_bytes == b.shape.shared_bytes && a.shape.when == b.shape.when;
    for (int i = 0; same && i < a.count; i++)
        same = !memcmp(a.arguments[i], b.arguments[i], a.bytes[i]);
    return same;
}

static size_t padded(size_t bytes) {
    return size_t(round_up(int64_t(bytes), ALIGNMENT));
}

bool graph_holds(device *dev, const kernel_call &call) {
    device_graph *run = begun;
    if (!run || run->dev != dev || run->count == MOST_CALLS) return false;
    size_t end = run->used_bytes;
    for (int i = 0; i < call.count; i++) end += padded(call.bytes[i]);
    if (end > ARGUMENT_BYTES) return false;
    kernel_call &held = run->calls[run->count++];
    run->repeats = run->repeats && run->count <= run->last_count && same_call(held, call);
    if (!run->repeats) {
        held = call;
        for (int i = 0; i < call.count; run->used_bytes += padded(call.bytes[i++]))
            held.arguments[i] =
                memcpy(run->arguments + run->used_bytes, call.arguments[i], call.bytes[i]);
    }
    run->used_bytes = end;
    return true;
}

void graph_end(device *dev) {
    device_graph *run = begun;
    if (!run || run->dev != dev) return;
    begun = nullptr;
    const bool repeats = run->repeats && run->count == run->last_count && run->count > 0;
    run->last_count = run->count;
    if (!repeats && run->built && run->streak < run->patience + REPAYING_LAUNCHES)
        run->patience *= 2;
    if (!repeats) discard(run);
    run->streak = repeats ? run->streak + 1 : 0;
    if (run->built) {
        cuda_check(dev, cudaGraphLaunch(run->built, stream_of(dev)), "launching a graph");
        dev->graph_launches++;
        return;
    }
    for (int i = 0; i < run->count; i++) launch_now(dev, run->calls[i]);
    if (run->streak >= run->patience) build(run);
}

void graph_free(device_graph *graph) {
    discard(graph);
    delete graph;
}
