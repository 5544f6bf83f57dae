/* Starts the real runtime over the stand-in driver, and then calls through the addresses that it has stored.
 * It prints the runtime's verdict, and each name that it asked for with the file that the answer lies in. */
#include <cuda_runtime_api.h>

#include "routes.h"

static const struct request {
    char name[64];
    void **place;
} * requests;

static void *stored(const char *name)
{
    const struct request *request = requests;

    while (request->place && strcmp(request->name, name) != 0)
        request++;
    CHECK(request->place);
    return *request->place;
}

int main(void)
{
    CUcontext context;
    CUdeviceptr memory;
    Dl_info where;
    int count;

    requests =
        exported("stand_in_requests"); /* first, since the runtime closes the driver when it gives up */
    TEST("start", printf("%s\n", cudaGetErrorName(cudaGetDeviceCount(&count))));
    for (const struct request *request = requests; request->place; request++)
        if (*request->name && dladdr(request->place, &where)) /* and not on a stack */
            printf("%s %s\n", request->name, dladdr(*request->place, &where) ? where.dli_fname : "-");
    leaktrail_test_begin("through_its_table");
    CHECK(!((__typeof__(cuDevicePrimaryCtxRetain) *)stored("cuDevicePrimaryCtxRetain"))(&context, 0));
    CHECK(!((__typeof__(cuCtxSetCurrent) *)stored("cuCtxSetCurrent"))(context));
    CHECK(!((__typeof__(cuMemAlloc) *)stored("cuMemAlloc"))(&memory, 100));
    leaktrail_test_end();
    return 0;
}
