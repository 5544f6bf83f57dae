/* Forgets its memory if the stream cannot be made. */
#include <cuda.h>

#include "support.h"

static NOINLINE CUresult work(void)
{
    CUdeviceptr memory;
    CUstream stream;
    CUresult result;

    if ((result = cuMemAlloc(&memory, 4096)) || (result = cuStreamCreate(&stream, 0)))
        return result;
    cuStreamDestroy(stream);
    return cuMemFree(memory);
}

int main(void)
{
    CUcontext context;

    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    leaktrail_test_begin("works");
    printf("@%d\n", work());
    leaktrail_test_end();
    return 0; /* the context stays, since its end would free the memory */
}
