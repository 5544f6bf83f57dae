/* What a context's end frees, reference counts, and wrong releases that any driver refuses. */
#include "routes.h"

static CUdeviceptr memory;

static void fill_context(void)
{
    CUmodule module;
    CUstream stream;
    CUevent event;
    void *pinned;

    CU(cuMemAlloc, &memory, 100);
    CU(cuMemAllocHost, &pinned, 100);
    CU(cuStreamCreate, &stream, 0);
    CU(cuEventCreate, &event, 0);
    CU(cuModuleLoadData, &module, ptx);
}

static void contexts(void)
{
    CUmemGenericAllocationHandle handle;
    CUcontext context, other;

    leaktrail_test_begin("destroy");
    CU(cuCtxCreate, &other, NULL, 0, 0); /* expect: leak cu_context */
    CU(cuMemAlloc, &memory, 1);          /* expect: leak cu_mem count=2 bytes=3 */
    CU(cuCtxCreate, &context, NULL, 0, 0);
    fill_context();
    CU(cuMemAllocAsync, &memory, 2, NULL);
    CU(cuMemCreate, &handle, MEGABYTES(2), &shareable, 0); /* expect: leak cu_mem_handle */
    CU(cuCtxDestroy, context);
    leaktrail_test_end();

    CU(cuCtxCreate, &context, NULL, 0, 0);
    TEST("left_to_a_shared_context", fill_context());
    TEST("late", CU(cuMemAlloc, &memory, 3)); /* expect: late-release cu_mem by=next */
    TEST("next", CU(cuMemFree, memory));
    CU(cuCtxDestroy, context);
}

static void primary_contexts(void)
{
    CUcontext context;

    leaktrail_test_begin("last_release");
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    fill_context();
    CU(cuDevicePrimaryCtxRelease, 0);
    leaktrail_test_end();

    leaktrail_test_begin("reset");
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    fill_context();
    CU(cuDevicePrimaryCtxReset, 0);
    CU(cuDevicePrimaryCtxRelease, 0);
    leaktrail_test_end();

    /* Each release gives up the reference of its own scope, whatever the order. */
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
    leaktrail_test_begin("keeps_a_reference");
    CU(cuDevicePrimaryCtxRetain, &context, 0); /* expect: leak cu_primary_context */
    CU(cuMemAlloc, &memory, 4);                /* expect: leak cu_mem bytes=4 */
    leaktrail_test_end();
    TEST("balanced", CU(cuDevicePrimaryCtxRetain, &context, 0), CU(cuDevicePrimaryCtxRelease, 0));
    CU(cuDevicePrimaryCtxRelease, 0);
}

static NOINLINE void look_at_handle(CUdeviceptr address)
{
    CUmemGenericAllocationHandle handle;

    CU(cuMemRetainAllocationHandle, &handle, (void *)address);
    CU(cuMemRelease, handle);
    use(&handle);
}

static void handles(void)
{
    CUmemGenericAllocationHandle handle;
    size_t size = MEGABYTES(2);
    CUdeviceptr range;

    CU(cuMemAddressReserve, &range, size, 0, 0, 0);
    leaktrail_test_begin("owner_forgets");
    CU(cuMemCreate, &handle, size, &shareable, 0); /* expect: leak cu_mem_handle */
    CU(cuMemMap, range, size, 0, handle, 0);
    look_at_handle(range);
    CU(cuMemUnmap, range, size);
    leaktrail_test_end();
    CU(cuMemAddressFree, range, size);
}

static void misuse(void)
{
    leaktrail_test_begin("twice");
    CU(cuMemAlloc, &memory, 5); /* expect: double-release cu_mem */
    CU(cuMemFree, memory);
    REFUSED(cuMemFree, memory);
    leaktrail_test_end();
    TEST("unknown", REFUSED(cuMemFree, 0x1234000));            /* expect: invalid-release cu_mem */
    TEST("too_much", REFUSED(cuMemAlloc, &memory, 1UL << 44)); /* expect: failed-acquire cu_mem note */
}

int main(void)
{
    CU(cuInit, 0);
    contexts();
    primary_contexts();
    handles();
    misuse();
    return 0;
}
