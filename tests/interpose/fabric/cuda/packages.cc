// With FRAMEWORK, a library whose functions have the names of PyTorch's caches. Otherwise a program that uses
// them, in the way that its first argument names.
#include <cuda.h>

#include <cstdlib>
#include <cstring>

#include "interpose/leaktrail.h"

namespace c10::cuda::CUDACachingAllocator::Native
{
struct DeviceCachingAllocator {
    static CUdeviceptr alloc_block();
};
CUdeviceptr uncached_allocate();
} // namespace c10::cuda::CUDACachingAllocator::Native

namespace at::cuda
{
CUevent getCurrentCUDABlasHandle();
}

#ifdef FRAMEWORK
CUdeviceptr c10::cuda::CUDACachingAllocator::Native::DeviceCachingAllocator::alloc_block()
{
    CUdeviceptr segment = 0;
    cuMemAlloc(&segment, 2 << 20);
    return segment;
}

CUdeviceptr c10::cuda::CUDACachingAllocator::Native::uncached_allocate()
{
    CUdeviceptr memory = 0;
    cuMemAlloc(&memory, 512);
    return memory;
}

CUevent at::cuda::getCurrentCUDABlasHandle()
{
    CUevent event = nullptr;
    cuEventCreate(&event, 0);
    return event;
}
#endif

#ifdef PROGRAM
static void release()
{
    cuDevicePrimaryCtxRelease(0);
}

int main(int, char **argv)
{
    CUcontext context;
    CUdeviceptr memory;

    cuInit(0);
    leaktrail_test_begin("first_use");
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    leaktrail_test_end();
    leaktrail_test_begin("second");
    if (strcmp(argv[1], "caches") == 0) {
        c10::cuda::CUDACachingAllocator::Native::DeviceCachingAllocator::alloc_block();
        at::cuda::getCurrentCUDABlasHandle();
        c10::cuda::CUDACachingAllocator::Native::uncached_allocate();
    } else {
        cuMemAlloc(&memory, 4096);
    }
    if (strcmp(argv[1], "fault") == 0 && cuMemsetD8(0, 0, strtoul(argv[2], nullptr, 10)) == CUDA_SUCCESS)
        cuMemFree(memory);
    leaktrail_test_end();
    if (strcmp(argv[1], "in-main") == 0)
        release();
    else
        atexit(release);
}
#endif
