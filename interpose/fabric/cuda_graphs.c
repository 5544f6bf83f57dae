/* CUDA's graphs: the cases in which a graph, and not the program, owns what a call gives. */
#include "core/index.h"
#include "fabric/cuda_hooks.h"

/* The beginning of a CUgraphNodeParams for a child graph, which an old cuda.h lacks. */
struct child_node {
    int type, reserved[3];
    CUgraph graph;
    int ownership;
};

enum {
    MOVED = 1
};

#if CUDA_VERSION >= 12090
_Static_assert(offsetof(struct child_node, graph) == offsetof(CUgraphNodeParams, graph.graph) &&
                   offsetof(struct child_node, ownership) == offsetof(CUgraphNodeParams, graph.ownership) &&
                   MOVED == (int)CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE,
               "cuda.h has another layout");
#endif

/* From a stream to the existing graph that it is capturing into. */
static struct lt_index destinations;

static CUstream stream_at(const struct lt_call *call, unsigned index)
{
    const char *suffix = strrchr(call->hook->name, '_');

    return !call->arguments[index] && suffix && strcmp(suffix, "_ptsz") == 0 ? CU_STREAM_PER_THREAD
                                                                             : lt_argument(call, index);
}

/* During a capture an allocation only adds a node. Launches make the memory, and may free it again. */
void lt_cuda_unless_captured(struct lt_call *call)
{
    CUstream stream = stream_at(call, call->hook->parent ? 3 : 2);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;

    if (stream && stream != CU_STREAM_LEGACY)
        lt_cuda_ask(call, "cuStreamIsCapturing", (uintptr_t)stream, (uintptr_t)&status, 0);
    call->scratch[LT_CUDA_SKIP] = status != CU_STREAM_CAPTURE_STATUS_NONE;
    lt_dispatch(call);
}

static uint64_t stream_key(const struct lt_call *call)
{
    CUstream stream = stream_at(call, 0);

    return lt_key(LT_CU_STREAM, (uintptr_t)stream, stream == CU_STREAM_PER_THREAD ? lt_self_id() : 0);
}

void lt_cuda_capture_began(struct lt_call *call)
{
    if (lt_cuda_succeeded(call))
        lt_index_put(&destinations, stream_key(call), call->arguments[1]);
}

/* A graph that was there before keeps its owner, which may be a conditional node. */
uintptr_t lt_cuda_captured(const struct lt_call *call)
{
    uintptr_t graph = lt_cuda_stored(call, 1);

    return graph == lt_index_get(&destinations, stream_key(call)) ? 0 : graph;
}

static void disown(const struct lt_call *call, const void *address)
{
    struct lt_object *graph = lt_object_find(address);

    if (graph && graph->handle.record->kind == LT_CU_GRAPH)
        lt_release_implied(graph, call->snapshot, lt_moment_now(call->hook->name));
}

/* cuda.h does not say whether a graph survives a capture that failed, so the program may do either. */
void lt_cuda_capture_ended(struct lt_call *call)
{
    uint64_t graph = lt_index_get(&destinations, stream_key(call));

    if (!graph || call->nested || (CUresult)call->result == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
        return;
    lt_index_put(&destinations, stream_key(call), 0);
    if (!lt_cuda_succeeded(call))
        disown(call, (const void *)graph);
}

void lt_cuda_node_added(struct lt_call *call)
{
    const struct child_node *node = lt_argument(call, strchr(call->hook->name, '_') ? 5 : 4);

    if (lt_cuda_succeeded(call) && node->type == CU_GRAPH_NODE_TYPE_GRAPH && node->ownership == MOVED)
        disown(call, node->graph);
}
