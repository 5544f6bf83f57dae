/* What needs special hardware, another API, or a driver that survives it. Only the stand-in runs this. */
#include "routes.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static CUdeviceptr memory;

static void others_objects(void)
{
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC signals = {.type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD};
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC source = {.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD};
    CUmemGenericAllocationHandle group;
    CUexternalSemaphore semaphore;
    CUexternalMemory external;
    CUmipmappedArray levels;
    CUmemoryPool pool;
    int fd;

    leaktrail_test_begin("imports");
    for (int tidy = 0; tidy < 2; tidy++) {
        source.handle.fd = NULL_FD();
        signals.handle.fd = NULL_FD();
        CU(cuImportExternalMemory, &external, &source);               /* expect: leak cu_external_mem */
        CU(cuImportExternalSemaphore, &semaphore, &signals);          /* expect: leak cu_external_semaphore */
        CU(cuExternalMemoryGetMappedBuffer, &memory, external, NULL); /* expect: leak cu_mem */
        CU(cuExternalMemoryGetMappedMipmappedArray, &levels, external, NULL); /* expect: leak cu_array */
    }
    CU(cuMemFree, memory), CU(cuMipmappedArrayDestroy, levels);
    CU(cuDestroyExternalMemory, external), CU(cuDestroyExternalSemaphore, semaphore);
    leaktrail_test_end();

    leaktrail_test_begin("shares");
    CU(cuMemPoolImportFromShareableHandle, &pool, NULL, 1, 0);  /* expect: leak cu_mem_pool */
    CU(cuMemPoolImportPointer, &memory, pool, NULL);            /* expect: leak cu_mem */
    CU(cuMulticastCreate, &group, NULL);                        /* expect: leak cu_mem_handle */
    CU(cuMemGetHandleForAddressRange, &fd, memory, PAGE, 1, 0); /* expect: leak fd */
    leaktrail_test_end();
}

static void files_and_graphs(void)
{
    CUgraphNodeParams node = {.type = CU_GRAPH_NODE_TYPE_GRAPH};
    CUresult (*add_node)(CUgraphNode *, CUgraph, void *, size_t, void *) = looked_up("cuGraphAddNode", 12020);
    CUgraph parent, body;
    CUlibrary library;
    CUmodule module;
    CUstream stream;

    leaktrail_test_begin("files");
    CU(cuModuleLoad, &module, "a.cubin"); /* expect: leak cu_module count=2 */
    CU(cuModuleLoadFatBinary, &module, "");
    CU(cuLibraryLoadFromFile, &library, "a", NULL, NULL, 0, NULL, NULL, 0); /* expect: leak cu_library */
    leaktrail_test_end();

    leaktrail_test_begin("child_graphs");
    CU(cuGraphCreate, &parent, 0);
    CU(cuGraphCreate, &node.graph.graph, 0); /* expect: leak cu_graph */
    CU(cuGraphAddNode, NULL, parent, NULL, NULL, 0, &node);
    node.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
    CU(cuGraphCreate, &node.graph.graph, 0);
    CU(cuGraphAddNode, NULL, parent, NULL, NULL, 0, &node);
    CU(cuGraphCreate, &node.graph.graph, 0);
    CHECK(add_node(NULL, parent, NULL, 0, &node) == CUDA_SUCCESS);
    CU(cuStreamCreate, &stream, 0);
    body = (CUgraph)&node; /* as of a conditional node, which owns it */
    CU(cuStreamBeginCaptureToGraph, stream, body, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuStreamEndCapture, stream, &body);
    CU(cuStreamDestroy, stream), CU(cuGraphDestroy, parent);
    leaktrail_test_end();
}

static void wrong_orders(void)
{
    CUmemGenericAllocationHandle handle;
    CUgreenCtx green;
    CUstream stream;
    void *pinned;

    CU(cuMemCreate, &handle, PAGE, &shareable, 0);
    leaktrail_test_begin("still_mapped");
    CU(cuMemAddressReserve, &memory, 8 * PAGE, 0, 0, 0); /* expect: failed-release cu_address_range */
    CU(cuMemMap, memory + PAGE, PAGE, 0, handle, 0);
    REFUSED(cuMemAddressFree, memory, 8 * PAGE);
    leaktrail_test_end();

    leaktrail_test_begin("gaps");
    CU(cuMemAddressReserve, &memory, 8 * PAGE, 0, 0, 0);
    CU(cuMemMap, memory + PAGE, PAGE, 0, handle, 0), CU(cuMemMap, memory + 3 * PAGE, PAGE, 0, handle, 0);
    CU(cuMemUnmap, memory, 8 * PAGE), CU(cuMemAddressFree, memory, 8 * PAGE);
    leaktrail_test_end();
    CU(cuMemRelease, handle);

    leaktrail_test_begin("wrong_call");
    CU(cuMemAllocHost, &pinned, 1); /* expect: failed-release cu_host_mem */
    REFUSED(cuMemFree, (CUdeviceptr)pinned);
    leaktrail_test_end();

    leaktrail_test_begin("green");
    CU(cuGreenCtxCreate, &green, NULL, 0, 0); /* expect: leak cu_green_context */
    CU(cuGreenCtxCreate, &green, NULL, 0, 0);
    CU(cuGreenCtxStreamCreate, &stream, green, 0, 0); /* expect: leak cu_stream */
    CU(cuGreenCtxDestroy, green);
    leaktrail_test_end();
}

static void contexts(void)
{
    CUresult (*create_2)(CUcontext *, unsigned, CUdevice) = looked_up("cuCtxCreate", 11000);
    CUresult (*create_3)(CUcontext *, void *, int, unsigned, CUdevice) = looked_up("cuCtxCreate", 12000);
    CUcontext context;

    leaktrail_test_begin("attached");
    CHECK(create_2(&context, 0, 1) == CUDA_SUCCESS);
    CU(cuCtxAttach, &context, 0);
    CU(cuMemAlloc, &memory, 1);
    CU(cuCtxDetach, context), CU(cuCtxDetach, context);
    CHECK(create_3(&context, NULL, 0, 0, 1) == CUDA_SUCCESS);
    CU(cuCtxAttach, &context, 0), CU(cuCtxDestroy, context);
    CHECK(create_2(&context, 0, 1) == CUDA_SUCCESS);
    CU(cuCtxAttach, &context, 0); /* expect: leak cu_context */
    CU(cuMemAlloc, &memory, 2);   /* expect: leak cu_mem */
    CU(cuCtxDetach, context);
    leaktrail_test_end();

    leaktrail_test_begin("after_its_context");
    CHECK(create_3(&context, NULL, 0, 0, 1) == CUDA_SUCCESS);
    CU(cuMemAlloc, &memory, 3); /* expect: double-release cu_mem */
    CU(cuCtxDestroy, context);
    REFUSED(cuMemFree, memory);
    leaktrail_test_end();

    leaktrail_test_begin("two_devices");
    CU(cuDevicePrimaryCtxRetain, &context, 1); /* expect: leak cu_primary_context */
    CU(cuCtxSetCurrent, context);
    CU(cuMemAlloc, &memory, 4); /* expect: leak cu_mem */
    CU(cuDevicePrimaryCtxRetain, &context, 0), CU(cuDevicePrimaryCtxReset, 0),
        CU(cuDevicePrimaryCtxRelease, 0);
    leaktrail_test_end();

    leaktrail_test_begin("after_a_fault");
    CU(cuMemAlloc, &memory, 5);
    CU(cuMemsetD8, 0, 0, 1);
    REFUSED(cuMemFree, memory);
    leaktrail_test_end();
}

int main(void)
{
    CUcontext context;

    CU(cuInit, 0);
    CU(cuCtxCreate, &context, NULL, 0, 0); /* expect: leak cu_context test=- */
    others_objects();
    files_and_graphs();
    wrong_orders();
    contexts();
    return 0;
}
