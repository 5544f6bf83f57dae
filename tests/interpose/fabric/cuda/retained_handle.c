/* A buffer looks up its allocation handle in order to describe itself. That takes a reference, which it never
 * gives up, so the memory outlives its owner's release. With an argument, the mistake is mended. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static const size_t size = 2 << 20;

static void must(CUresult result)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "CUDA error %d\n", result);
        exit(1);
    }
}

static void describe(CUdeviceptr buffer, int mended)
{
    CUmemGenericAllocationHandle handle;

    must(cuMemRetainAllocationHandle(&handle, (void *)buffer));
    printf("the buffer at %llx has the handle %llx\n", buffer, handle);
    if (mended)
        must(cuMemRelease(handle));
}

int main(int count, char **arguments)
{
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle handle;
    CUcontext context;
    CUdeviceptr buffer;

    (void)arguments;
    must(cuInit(0));
    must(cuDevicePrimaryCtxRetain(&context, 0));
    must(cuCtxSetCurrent(context));
    must(cuMemCreate(&handle, size, &properties, 0));
    must(cuMemAddressReserve(&buffer, size, 0, 0, 0));
    must(cuMemMap(buffer, size, 0, handle, 0));

    describe(buffer, count > 1);

    must(cuMemUnmap(buffer, size));
    must(cuMemAddressFree(buffer, size));
    must(cuMemRelease(handle));
    must(cuDevicePrimaryCtxRelease(0));
    return 0;
}
