/* A stand-in for the runtime. Like the real one, it looks everything up, asks for the driver's private
 * tables, and keeps the primary context and the program's kernels from its first call until exit. */
#define LOADED
#include <cuda_runtime_api.h>

#include "routes.h"

static CUlibrary library;
static CUmodule module;

static void stop(void)
{
    FUNCTION("cuModuleUnload", cuModuleUnload)(module); /* refused after a reset */
    CU(cuDevicePrimaryCtxRelease, 0);
}

static void start(void)
{
    CUcontext context;
    const void *table;

    if (library)
        return;
    CU(cuInit, 0);
    REFUSED(cuGetExportTable, &table, &(CUuuid){{0}});
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    CU(cuLibraryLoadData, &library, ptx, NULL, NULL, 0, NULL, NULL, 0);
    CU(cuModuleLoadData, &module, ptx);
    atexit(stop);
}

#define FORWARD(function, ...)                                                                               \
    (start(), FUNCTION(#function, function)(__VA_ARGS__) ? cudaErrorInvalidValue : cudaSuccess)

cudaError_t cudaMalloc(void **out, size_t size)
{
    return FORWARD(cuMemAlloc, (CUdeviceptr *)out, size);
}

cudaError_t cudaFree(void *memory)
{
    return FORWARD(cuMemFree, (CUdeviceptr)memory);
}

cudaError_t cudaStreamCreate(cudaStream_t *out)
{
    return FORWARD(cuStreamCreate, out, 0);
}

cudaError_t cudaDeviceReset(void)
{
    return FORWARD(cuDevicePrimaryCtxReset, 0);
}
