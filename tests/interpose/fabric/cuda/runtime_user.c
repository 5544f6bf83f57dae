/* A user of the runtime API, which also calls the driver itself. */
#include <cuda_runtime_api.h>

#include "routes.h"

int main(void)
{
    cudaStream_t stream;
    CUcontext context;
    void *memory;

    TEST("first_use", CHECK(!cudaMalloc(&memory, 1)), CHECK(!cudaFree(memory)));
    TEST("reset", CHECK(!cudaMalloc(&memory, 2)), CHECK(!cudaDeviceReset()));
    leaktrail_test_begin("leaks");
    CHECK(!cudaMalloc(&memory, 3));    /* expect: leak cu_mem bytes=3 */
    CHECK(!cudaStreamCreate(&stream)); /* expect: leak cu_stream */
    leaktrail_test_end();
    leaktrail_test_begin("twice");
    CHECK(!cudaMalloc(&memory, 4)); /* expect: double-release cu_mem */
    CHECK(!cudaFree(memory) && cudaFree(memory));
    leaktrail_test_end();
    TEST("borrows", CU(cuDevicePrimaryCtxRetain, &context, 0), CU(cuDevicePrimaryCtxRelease, 0));
    return 0;
}
