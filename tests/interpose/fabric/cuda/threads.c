/* Threads that share reference counts and reuse each other's addresses, on a driver that is safe for that.
 * With DRIVER defined, this is that driver. */
#include <cuda.h>

#include "support.h"

#ifdef DRIVER
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
static _Atomic int taken[64];

static CUresult take(unsigned long long *out)
{
    for (*out = 1; taken[*out] || __atomic_exchange_n((int *)&taken[*out], 1, __ATOMIC_ACQ_REL);)
        *out = *out % 63 + 1;
    *out <<= 32;
    return CUDA_SUCCESS;
}

/* Another thread may get the address before this returns. */
static CUresult give(unsigned long long address)
{
    taken[address >> 32] = 0;
    sched_yield();
    return CUDA_SUCCESS;
}

/* clang-format off */
CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuMemAlloc(CUdeviceptr *out, size_t size) { return take(out); }
CUresult cuMemFree(CUdeviceptr address) { return give(address); }
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *out, void *address) { *out = 1; return CUDA_SUCCESS; }
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return give(0); }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters) */
#else
static void *work(void *unused)
{
    CUmemGenericAllocationHandle handle;
    CUdeviceptr memory;

    for (int i = 0; i < 2000; i++) {
        CHECK(!cuMemAlloc(&memory, 1) && !cuMemRetainAllocationHandle(&handle, NULL));
        CHECK(!cuMemFree(memory) && !cuMemRelease(handle));
    }
    CHECK(!cuMemAlloc(&memory, 1));
    CHECK(!cuMemRetainAllocationHandle(&handle, NULL));
    return unused;
}

int main(void)
{
    pthread_t threads[4];

    leaktrail_test_begin("threads");
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    leaktrail_test_end();
    return 0;
}
#endif
