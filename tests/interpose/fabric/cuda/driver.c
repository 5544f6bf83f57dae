/* A stand-in for libcuda.so.1, with the lifetimes that cuda.h describes and no device. Like the real driver,
 * it keeps descriptors, mappings, heap and a thread for itself. Only one thread may call it at a time. */
#define __CUDA_API_VERSION_INTERNAL /* declares every version of each function */
#include <cuda.h>
#include <sys/eventfd.h>

#include "support.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(bugprone-macro-parentheses,misc-unused-parameters,readability-non-const-parameter) */

enum type {
    NONE,
    CONTEXT,
    GREEN,
    MEMORY,
    HOST,
    REGISTERED,
    IPC,
    POOL,
    HANDLE,
    RANGE,
    MAPPING,
    STREAM,
    EVENT,
    MODULE,
    LIBRARY,
    GRAPH,
    EXEC,
    OTHER
};

static struct object {
    enum type type;
    int references;
    uintptr_t value, size, context, other;
} objects[256];
#define EACH(object) for (struct object *object = objects; (object) < objects + 256; (object)++)

static _Thread_local uintptr_t current;
static int retains[2], broken;
static void *volatile lost;

static uintptr_t primary(CUdevice device)
{
    return 0x7000000 + 0x100 * (uintptr_t)device;
}

static struct object *find(enum type type, uintptr_t value)
{
    EACH(object)
    if (object->type == type && (type == NONE || object->value == value))
        return object;
    return NULL;
}

/* A value is used again as soon as it is free. */
static struct object *add(enum type type, uintptr_t context, size_t size)
{
    struct object *object = find(NONE, 0);

    CHECK(object);
    *object =
        (struct object){type, 1, 0x7e0000000000 + ((uintptr_t)(object - objects) << 28), size, context, 0};
    return object;
}

static CUresult make(void *out, enum type type, uintptr_t context, size_t size)
{
    if (size >> 40)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *(uintptr_t *)out = add(type, context, size)->value;
    return CUDA_SUCCESS;
}

static CUresult house(void *out, enum type type, size_t size)
{
    return current ? make(out, type, current, size) : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult drop(enum type type, uintptr_t value)
{
    struct object *object = find(type, value);

    if (broken)
        return broken;
    if (!object)
        return CUDA_ERROR_INVALID_VALUE;
    if (--object->references == 0)
        object->type = NONE;
    return CUDA_SUCCESS;
}

static CUresult empty(uintptr_t context)
{
    EACH(object)
    if (object->context == context)
        object->type = NONE;
    return CUDA_SUCCESS;
}

static void keep_some(void)
{
    ok(eventfd(0, EFD_CLOEXEC));
    lost = ANONYMOUS(PAGE);
    lost = malloc(100);
    lost = NULL;
}

static void *serve(void *unused)
{
    keep_some();
    for (;;)
        pause();
}

CUresult cuInit(unsigned flags)
{
    static int done;

    if (!done++) {
        ok(syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY | O_CLOEXEC));
        keep_some();
        start_thread(serve, NULL);
    }
    return CUDA_SUCCESS;
}

/* It has no hook. */
CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char value, size_t size)
{
    keep_some();
    /* With no address, `size` may give the error that the context is to keep. */
    if (!address)
        broken = size > 100 ? (int)size : CUDA_ERROR_ILLEGAL_ADDRESS;
    return CUDA_SUCCESS;
}

/* clang-format off */
#define ALIAS(name, target) extern __typeof__(name) name __attribute__((alias(#target)));
#define IS(result) { return result; }
#define STORES(out, value) { *(out) = value; return CUDA_SUCCESS; }
#define DROPS(name, handle, type) CUresult name(handle value) IS(drop(type, (uintptr_t)value))

ALIAS(cuMemsetD8_v2_ptds, cuMemsetD8_v2)
CUresult cuDriverGetVersion(int *version) STORES(version, CUDA_VERSION)
CUresult cuDeviceGet(CUdevice *device, int number) STORES(device, number)
CUresult cuDeviceGetCount(int *count) STORES(count, 2)
CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) STORES(least, *greatest = 0)
CUresult cuGetExportTable(const void **table, const CUuuid *id) IS(CUDA_ERROR_NOT_SUPPORTED)

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device)
{
    struct object *context = add(CONTEXT, 0, 0);

    keep_some();
    context->other = device;
    *out = (CUcontext)(current = context->value);
    return CUDA_SUCCESS;
}
CUresult cuCtxCreate_v3(CUcontext *out, CUexecAffinityParam *affinity, int count, unsigned flags, CUdevice device)
    IS(cuCtxCreate_v2(out, flags, device))
CUresult cuCtxCreate_v4(CUcontext *out, CUctxCreateParams *parameters, unsigned flags, CUdevice device)
    IS(cuCtxCreate_v2(out, flags, device))
CUresult cuCtxDestroy_v2(CUcontext context)
{
    struct object *object = find(CONTEXT, (uintptr_t)context);

    if (!object)
        return CUDA_ERROR_INVALID_CONTEXT;
    object->type = NONE;
    current = current == object->value ? 0 : current;
    broken = 0;
    return empty(object->value);
}
CUresult cuCtxAttach(CUcontext *out, unsigned flags)
{
    find(CONTEXT, current)->references++;
    return cuCtxGetCurrent(out);
}
CUresult cuCtxDetach(CUcontext context)
    IS(--find(CONTEXT, (uintptr_t)context)->references ? CUDA_SUCCESS : cuCtxDestroy_v2(context))
CUresult cuCtxGetCurrent(CUcontext *out) STORES(out, (CUcontext)current)
CUresult cuCtxSetCurrent(CUcontext context) STORES(&current, (uintptr_t)context)
CUresult cuCtxGetDevice(CUdevice *out)
    STORES(out, find(CONTEXT, current) ? (CUdevice)find(CONTEXT, current)->other : current == primary(1))
CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device)
{
    if (!retains[device]++)
        ok(syscall(SYS_eventfd2, 0, EFD_CLOEXEC));
    *out = (CUcontext)primary(device);
    return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device)
    IS(!retains[device] ? CUDA_ERROR_INVALID_CONTEXT : --retains[device] ? CUDA_SUCCESS : empty(primary(device)))
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) IS(cuDevicePrimaryCtxRelease(device))
CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) IS(empty(primary(device)))
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) STORES(active, retains[device] > 0)
CUresult cuGreenCtxCreate(CUgreenCtx *out, CUdevResourceDesc resources, CUdevice device, unsigned flags)
    IS(make(out, GREEN, 0, 0))
DROPS(cuGreenCtxDestroy, CUgreenCtx, GREEN)

CUresult cuMemAlloc_v2(CUdeviceptr *out, size_t size) IS(house(out, MEMORY, size))
CUresult cuMemAllocManaged(CUdeviceptr *out, size_t size, unsigned flags) IS(cuMemAlloc_v2(out, size))
CUresult cuMemAllocPitch_v2(CUdeviceptr *out, size_t *pitch, size_t width, size_t height, unsigned element)
    IS(house(out, MEMORY, (*pitch = (width + 511) & -512UL) * height))
DROPS(cuMemFree_v2, CUdeviceptr, MEMORY)
CUresult cuMemAllocHost_v2(void **out, size_t size) IS(house(out, HOST, size))
CUresult cuMemHostAlloc(void **out, size_t size, unsigned flags) IS(house(out, HOST, size))
DROPS(cuMemFreeHost, void *, HOST)
CUresult cuMemHostRegister_v2(void *start, size_t size, unsigned flags)
    STORES(&add(REGISTERED, current, size)->value, (uintptr_t)start)
DROPS(cuMemHostUnregister, void *, REGISTERED)

/* Every byte of a handle that is passed by value must arrive. */
static CUresult fill(char *handle)
{
    for (int i = 0; i < CU_IPC_HANDLE_SIZE; i++)
        handle[i] = (char)(i + 1);
    return CUDA_SUCCESS;
}
static int is_whole(const char *handle)
{
    char wanted[CU_IPC_HANDLE_SIZE];

    fill(wanted);
    return memcmp(handle, wanted, sizeof wanted) == 0;
}
CUresult cuIpcGetMemHandle(CUipcMemHandle *out, CUdeviceptr address) IS(fill(out->reserved))
CUresult cuIpcGetEventHandle(CUipcEventHandle *out, CUevent event) IS(fill(out->reserved))
CUresult cuIpcOpenEventHandle(CUevent *out, CUipcEventHandle handle)
    IS(is_whole(handle.reserved) ? house(out, EVENT, 0) : CUDA_ERROR_INVALID_HANDLE)
CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags)
{
    if (!is_whole(handle.reserved) || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_HANDLE;
    EACH(object)
        if (object->type == IPC && object->references++)
            STORES(out, object->value)
    return house(out, IPC, 0);
}
DROPS(cuIpcCloseMemHandle, CUdeviceptr, IPC)

CUresult cuMemAllocAsync(CUdeviceptr *out, size_t size, CUstream stream) IS(make(out, MEMORY, 0, size))
CUresult cuMemAllocFromPoolAsync(CUdeviceptr *out, size_t size, CUmemoryPool pool, CUstream stream)
    IS(make(out, MEMORY, 0, size))
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) IS(cuMemFree_v2(address))
CUresult cuMemPoolCreate(CUmemoryPool *out, const CUmemPoolProps *properties) IS(make(out, POOL, 0, 0))
CUresult cuMemPoolExportToShareableHandle(void *out, CUmemoryPool pool, CUmemAllocationHandleType type,
                                          unsigned long long flags) STORES((int *)out, NULL_FD())
CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *out, void *fd, CUmemAllocationHandleType type,
                                            unsigned long long flags) IS(make(out, POOL, 0, 0))
CUresult cuMemPoolImportPointer(CUdeviceptr *out, CUmemoryPool pool, CUmemPoolPtrExportData *data)
    IS(make(out, MEMORY, 0, 0))
DROPS(cuMemPoolDestroy, CUmemoryPool, POOL)

CUresult cuMemCreate(CUmemGenericAllocationHandle *out, size_t size, const CUmemAllocationProp *properties,
                     unsigned long long flags) IS(make(out, HANDLE, 0, size))
CUresult cuMulticastCreate(CUmemGenericAllocationHandle *out, const CUmulticastObjectProp *properties)
    IS(make(out, HANDLE, 0, 0))
DROPS(cuMemRelease, CUmemGenericAllocationHandle, HANDLE)
CUresult cuMemExportToShareableHandle(void *out, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                                      unsigned long long flags) STORES((int *)out, NULL_FD())
CUresult cuMemGetHandleForAddressRange(void *out, CUdeviceptr address, size_t size, CUmemRangeHandleType type,
                                       unsigned long long flags) STORES((int *)out, ok(syscall(SYS_eventfd2, 0, 0)))
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *out, void *fd, CUmemAllocationHandleType type)
    IS(make(out, HANDLE, 0, 0))
CUresult cuMemAddressReserve(CUdeviceptr *out, size_t size, size_t alignment, CUdeviceptr wish,
                             unsigned long long flags) IS(make(out, RANGE, 0, size))
CUresult cuMemAddressFree(CUdeviceptr start, size_t size)
{
    EACH(object)
        if (object->type == MAPPING && object->value - start < size)
            return CUDA_ERROR_INVALID_VALUE;
    return drop(RANGE, start);
}
CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    struct object *mapping = add(MAPPING, 0, size);

    mapping->value = start;
    mapping->other = handle;
    find(HANDLE, handle)->references++;
    return CUDA_SUCCESS;
}
CUresult cuMemUnmap(CUdeviceptr start, size_t size)
{
    CUresult result = CUDA_ERROR_INVALID_VALUE;

    EACH(object) {
        if (object->type == MAPPING && object->value - start < size) {
            object->type = NONE;
            result = drop(HANDLE, object->other);
        }
    }
    return result;
}
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *out, void *address)
{
    *out = find(MAPPING, (uintptr_t)address)->other;
    find(HANDLE, *out)->references++;
    return CUDA_SUCCESS;
}

CUresult cuArrayCreate_v2(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *shape) IS(house(out, OTHER, 0))
CUresult cuArray3DCreate_v2(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape) IS(house(out, OTHER, 0))
DROPS(cuArrayDestroy, CUarray, OTHER)
CUresult cuMipmappedArrayCreate(CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
    IS(house(out, OTHER, 0))
DROPS(cuMipmappedArrayDestroy, CUmipmappedArray, OTHER)
/* These two are small numbers, which may be equal. */
CUresult cuTexObjectCreate(CUtexObject *out, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *texture,
                           const CUDA_RESOURCE_VIEW_DESC *view) STORES(out, add(OTHER, current, 0)->value = 1)
DROPS(cuTexObjectDestroy, CUtexObject, OTHER)
CUresult cuSurfObjectCreate(CUsurfObject *out, const CUDA_RESOURCE_DESC *resource)
    STORES(out, add(OTHER, current, 0)->value = 1)
DROPS(cuSurfObjectDestroy, CUsurfObject, OTHER)
CUresult cuImportExternalMemory(CUexternalMemory *out, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *source)
    IS(house(out, OTHER, 0))
CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *out, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part) IS(house(out, MEMORY, 0))
CUresult cuExternalMemoryGetMappedMipmappedArray(CUmipmappedArray *out, CUexternalMemory memory,
                                                 const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC *part)
    IS(house(out, OTHER, 0))
DROPS(cuDestroyExternalMemory, CUexternalMemory, OTHER)
CUresult cuImportExternalSemaphore(CUexternalSemaphore *out, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *source)
    IS(house(out, OTHER, 0))
DROPS(cuDestroyExternalSemaphore, CUexternalSemaphore, OTHER)

CUresult cuStreamCreate(CUstream *out, unsigned flags) IS(house(out, STREAM, 0))
CUresult cuStreamCreateWithPriority(CUstream *out, unsigned flags, int priority) IS(cuStreamCreate(out, flags))
CUresult cuGreenCtxStreamCreate(CUstream *out, CUgreenCtx context, unsigned flags, int priority)
    IS(make(out, STREAM, 0, 0))
DROPS(cuStreamDestroy_v2, CUstream, STREAM)
/* It crashes on a stream that is capturing, to give a postmortem a call in flight. */
CUresult cuStreamSynchronize(CUstream stream)
{
    if (find(STREAM, (uintptr_t)stream) && find(STREAM, (uintptr_t)stream)->other)
        abort();
    return CUDA_SUCCESS;
}
CUresult cuEventCreate(CUevent *out, unsigned flags) IS(house(out, EVENT, 0))
DROPS(cuEventDestroy_v2, CUevent, EVENT)

CUresult cuModuleLoad(CUmodule *out, const char *path) IS(house(out, MODULE, 0))
CUresult cuModuleLoadData(CUmodule *out, const void *image) IS(house(out, MODULE, 0))
CUresult cuModuleLoadFatBinary(CUmodule *out, const void *image) IS(house(out, MODULE, 0))
CUresult cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values)
    IS(house(out, MODULE, 0))
DROPS(cuModuleUnload, CUmodule, MODULE)
CUresult cuLibraryLoadData(CUlibrary *out, const void *image, CUjit_option *a, void **b, unsigned c,
                           CUlibraryOption *d, void **e, unsigned count) IS(count ? 1 : make(out, LIBRARY, 0, 0))
CUresult cuLibraryLoadFromFile(CUlibrary *out, const char *path, CUjit_option *a, void **b, unsigned c,
                               CUlibraryOption *d, void **e, unsigned count) IS(make(out, LIBRARY, 0, 0))
DROPS(cuLibraryUnload, CUlibrary, LIBRARY)
CUresult cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values, CUlinkState *out)
    IS(house(out, OTHER, 0))
DROPS(cuLinkDestroy, CUlinkState, OTHER)

static uintptr_t *capture_of(CUstream stream)
{
    static _Thread_local uintptr_t per_thread;

    return stream == CU_STREAM_PER_THREAD ? &per_thread : &find(STREAM, (uintptr_t)stream)->other;
}
static CUstream per_thread(CUstream stream) IS(stream ? stream : CU_STREAM_PER_THREAD)
CUresult cuGraphCreate(CUgraph *out, unsigned flags) IS(make(out, GRAPH, 0, 0))
CUresult cuGraphClone(CUgraph *out, CUgraph original) IS(make(out, GRAPH, 0, 0))
DROPS(cuGraphDestroy, CUgraph, GRAPH)
CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) IS(make(capture_of(stream), GRAPH, 0, 0))
CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode)
    IS(cuStreamBeginCapture_v2(per_thread(stream), mode))
CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode)
    STORES(capture_of(stream), (uintptr_t)graph)
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *out) STORES(out, *capture_of(stream) != 0)
CUresult cuStreamEndCapture(CUstream stream, CUgraph *out)
{
    *out = (CUgraph)*capture_of(stream);
    *capture_of(stream) = 0;
    return CUDA_SUCCESS;
}
CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *out) IS(cuStreamEndCapture(per_thread(stream), out))
CUresult cuGraphAddNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count,
                        CUgraphNodeParams *node) IS(CUDA_SUCCESS)
CUresult cuGraphAddNode_v2(CUgraphNode *out, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
                           size_t count, CUgraphNodeParams *node) IS(CUDA_SUCCESS)
CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags)
    IS(house(out, EXEC, 0))
CUresult cuGraphInstantiateWithParams(CUgraphExec *out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
    IS(house(out, EXEC, 0))
DROPS(cuGraphExecDestroy, CUgraphExec, EXEC)

ALIAS(cuMemAllocAsync_ptsz, cuMemAllocAsync)
ALIAS(cuMemAllocFromPoolAsync_ptsz, cuMemAllocFromPoolAsync)
ALIAS(cuMemFreeAsync_ptsz, cuMemFreeAsync)
ALIAS(cuStreamSynchronize_ptsz, cuStreamSynchronize)
ALIAS(cuStreamBeginCaptureToGraph_ptsz, cuStreamBeginCaptureToGraph)
ALIAS(cuGraphInstantiateWithParams_ptsz, cuGraphInstantiateWithParams)
    /* clang-format on */

    /* From a driver of the future. */
    CUresult cuEventCreate_v2(unsigned flags, CUevent *out)
{
    return house(out, EVENT, 0);
}

static const struct entry {
    const char *name;
    int since, per_thread;
    void *function;
} entries[] = {
/* The tests make this from cudaTypedefs.h. */
#if __has_include("entries.inc")
#include "entries.inc"
#endif
    {"cuEventCreate", 99000, 0, (void *)cuEventCreate_v2},
};

/* Each look-up, and where its answer went. */
struct request {
    char name[64];
    void **place;
} stand_in_requests[2048];

CUresult cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    static struct request *next = stand_in_requests;
    const struct entry *best = NULL;

    if (next < stand_in_requests + 2047) {
        snprintf(next->name, sizeof next->name, "%s", name);
        next++->place = out;
    }
    for (const struct entry *entry = entries; entry < entries + sizeof entries / sizeof *entries; entry++)
        if (strcmp(entry->name, name) == 0 && entry->since <= version &&
            (!entry->per_thread || flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            best = entry;
    *out = best ? best->function : NULL;
    if (status)
        *status = best ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **out, int version, cuuint64_t flags)
{
    cuGetProcAddress_v2(name, out, version, flags, NULL);
    return *out ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
/* NOLINTEND(bugprone-macro-parentheses,misc-unused-parameters,readability-non-const-parameter) */
