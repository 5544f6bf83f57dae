/* Makes one of each object that any GPU has. With an argument it releases all but the context. */
#include "routes.h"

static int tidy;

static void memory(void)
{
    static char buffer[2 * PAGE] __attribute__((aligned(PAGE)));
    CUdeviceptr plain, managed, pitched;
    void *pinned, *portable;
    size_t pitch;

    leaktrail_test_begin("memory");
    CU(cuMemAlloc, &plain, 1000); /* expect: leak cu_mem count=3 bytes=4536 */
    CU(cuMemsetD8, plain, 0, 1000);
    CU(cuMemAllocManaged, &managed, 2000, CU_MEM_ATTACH_GLOBAL);
    CU(cuMemAllocPitch, &pitched, &pitch, 512, 3, 4);
    CU(cuMemAllocHost, &pinned, 300); /* expect: leak cu_host_mem count=2 bytes=700 */
    CU(cuMemHostAlloc, &portable, 400, 0);
    CU(cuMemHostRegister, buffer, PAGE, 0); /* expect: leak cu_host_registration bytes=4096 */
    if (tidy) {
        CU(cuMemFree, plain), CU(cuMemFree, managed), CU(cuMemFree, pitched);
        CU(cuMemFreeHost, pinned), CU(cuMemFreeHost, portable), CU(cuMemHostUnregister, buffer);
    }
    leaktrail_test_end();
}

static void pools(void)
{
    CUdeviceptr of_default, of_own;
    CUmemoryPool pool;
    int fd, type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

    leaktrail_test_begin("pools");
    CU(cuMemPoolCreate, &pool, &shareable_pool); /* expect: leak cu_mem_pool */
    CU(cuMemAllocAsync, &of_default, 500, NULL); /* expect: leak cu_mem count=2 bytes=1100 */
    CU(cuMemAllocFromPoolAsync, &of_own, 600, pool, NULL);
    CU(cuMemPoolExportToShareableHandle, &fd, pool, type, 0); /* expect: leak fd */
    if (tidy) {
        close(fd);
        CU(cuMemPoolDestroy, pool); /* which may come first */
        CU(cuMemFreeAsync, of_own, NULL), CU(cuMemFree, of_default), CU(cuStreamSynchronize, NULL);
    }
    leaktrail_test_end();
}

static void virtual_memory(void)
{
    CUmemGenericAllocationHandle first, second, again, imported;
    int fd, type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    size_t size = MEGABYTES(2);
    CUdeviceptr range;

    leaktrail_test_begin("virtual_memory");
    CU(cuMemCreate, &first, size, &shareable, 0); /* expect: leak cu_mem_handle count=3 bytes=2097152 */
    CU(cuMemCreate, &second, size, &shareable, 0);
    CU(cuMemAddressReserve, &range, 3 * size, 0, 0, 0); /* expect: leak cu_address_range */
    CU(cuMemMap, range, size, 0, first, 0);             /* expect: leak cu_mapping count=2 */
    CU(cuMemMap, range + size, size, 0, second, 0);
    CU(cuMemRelease, second);
    CU(cuMemRetainAllocationHandle, &again, (void *)range);
    CU(cuMemExportToShareableHandle, &fd, first, type, 0); /* expect: leak fd */
    CU(cuMemImportFromShareableHandle, &imported, (void *)(long)fd, type);
    if (tidy) {
        close(fd);
        CU(cuMemRelease, first), CU(cuMemRelease, again), CU(cuMemRelease, imported);
        CU(cuMemUnmap, range, 2 * size), CU(cuMemAddressFree, range, 3 * size);
    }
    leaktrail_test_end();
}

static void arrays(void)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {8, 8, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
    CUDA_ARRAY_DESCRIPTOR flat_shape = {8, 8, CU_AD_FORMAT_FLOAT, 1};
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC sampling = {0};
    CUmipmappedArray levels;
    CUtexObject texture;
    CUsurfObject surface;
    CUarray flat;

    leaktrail_test_begin("arrays");
    CU(cuArrayCreate, &flat, &flat_shape); /* expect: leak cu_array count=3 */
    CU(cuArray3DCreate, &resource.res.array.hArray, &shape);
    CU(cuMipmappedArrayCreate, &levels, &shape, 2);
    CU(cuTexObjectCreate, &texture, &resource, &sampling, NULL); /* expect: leak cu_texture */
    CU(cuSurfObjectCreate, &surface, &resource);                 /* expect: leak cu_surface */
    if (tidy) {
        CU(cuTexObjectDestroy, texture), CU(cuSurfObjectDestroy, surface),
            CU(cuMipmappedArrayDestroy, levels);
        CU(cuArrayDestroy, flat), CU(cuArrayDestroy, resource.res.array.hArray);
    }
    leaktrail_test_end();
}

static void code(void)
{
    CUmodule module, with_options;
    CUlibrary library;
    CUlinkState link;

    leaktrail_test_begin("code");
    CU(cuModuleLoadData, &module, ptx); /* expect: leak cu_module count=2 */
    CU(cuModuleLoadDataEx, &with_options, ptx, 0, NULL, NULL);
    CU(cuLibraryLoadData, &library, ptx, NULL, NULL, 0, NULL, NULL, 0); /* expect: leak cu_library */
    CU(cuLinkCreate, 0, NULL, NULL, &link);                             /* expect: leak cu_link */
    if (tidy) {
        CU(cuModuleUnload, module), CU(cuModuleUnload, with_options);
        CU(cuLibraryUnload, library), CU(cuLinkDestroy, link);
    }
    leaktrail_test_end();
}

static void work(void)
{
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters = {0};
    CUgraph made, clone, captured, same;
    CUgraphExec exec, other_exec;
    CUstream stream, urgent;
    CUdeviceptr node;
    CUevent event;

    leaktrail_test_begin("work");
    CU(cuStreamCreate, &stream, 0); /* expect: leak cu_stream count=2 */
    CU(cuStreamCreateWithPriority, &urgent, 0, -1);
    CU(cuEventCreate, &event, 0); /* expect: leak cu_event */
    CU(cuGraphCreate, &made, 0);  /* expect: leak cu_graph count=3 */
    CU(cuGraphClone, &clone, made);
    CU(cuStreamBeginCaptureToGraph, stream, made, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuStreamEndCapture, stream, &same);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemAllocAsync, &node, 100, stream); /* no memory until a launch */
    CU(cuStreamEndCapture, stream, &captured);
    CU(cuGraphInstantiateWithFlags, &exec, made, 0); /* expect: leak cu_graph_exec count=2 */
    CU(cuGraphInstantiateWithParams, &other_exec, clone, &parameters);
    if (tidy) {
        CU(cuGraphDestroy, made), CU(cuGraphDestroy, clone), CU(cuGraphDestroy, captured);
        CU(cuGraphExecDestroy, exec), CU(cuGraphExecDestroy, other_exec);
        CU(cuStreamDestroy, stream), CU(cuStreamDestroy, urgent), CU(cuEventDestroy, event);
    }
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    CU(cuStreamBeginCapture, NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemAllocAsync, &node, 100, NULL);
    CU(cuStreamEndCapture, NULL, &captured);
    CU(cuGraphDestroy, captured);
#endif
    leaktrail_test_end();
}

/* The context stays, so that its end cannot stand in for a release that went unseen. */
int main(int count, char **arguments)
{
    CUcontext context;

    (void)arguments;
    tidy = count > 1;
    TEST("first_use", CU(cuInit, 0));
    CU(cuDevicePrimaryCtxRetain, &context, 0); /* expect: leak cu_primary_context test=- */
    CU(cuCtxSetCurrent, context);
    memory();
    pools();
    virtual_memory();
    arrays();
    code();
    work();
    return 0;
}
