/* Is linked with runtime.c, and forgets a retain of its own. */
#include <cuda.h>
#include <cuda_runtime_api.h>

int main(void)
{
    CUcontext context;
    void *memory;

    cudaMalloc(&memory, 1);
    cudaFree(memory);
    return cuDevicePrimaryCtxRetain(&context, 0);
}
