/* A child opens its parent's memory twice and its event once, and closes the memory once. */
#include "routes.h"

static struct {
    CUipcMemHandle memory;
    CUipcEventHandle event;
} message;

static CUcontext start(void)
{
    CUcontext context;

    CU(cuInit, 0);
    CU(cuCtxCreate, &context, NULL, 0, 0); /* expect: leak cu_context test=- */
    return context;
}

static void import(void)
{
    unsigned flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
    CUdeviceptr first, second;
    CUevent event;

    start();
    leaktrail_test_begin("import");
    CU(cuIpcOpenMemHandle, &first, message.memory, flags);
    CU(cuIpcOpenMemHandle, &second, message.memory, flags); /* expect: leak cu_ipc_mem */
    CU(cuIpcOpenEventHandle, &event, message.event);        /* expect: leak cu_event */
    CHECK(first == second);
    CU(cuIpcCloseMemHandle, first);
    leaktrail_test_end();
}

int main(void)
{
    CUdeviceptr memory;
    CUcontext context;
    CUevent event;
    int ends[2];
    pid_t child;

    ok(pipe(ends));
    if ((child = ok(fork())) == 0) {
        close(ends[1]);
        CHECK(read(ends[0], &message, sizeof message) == sizeof message);
        import();
        return 0;
    }
    context = start();
    CU(cuMemAlloc, &memory, MEGABYTES(2));
    CU(cuEventCreate, &event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
    CU(cuIpcGetMemHandle, &message.memory, memory);
    CU(cuIpcGetEventHandle, &message.event, event);
    CHECK(write(ends[1], &message, sizeof message) == sizeof message);
    CHECK(exit_status(child) == 0);
    close(ends[0]);
    close(ends[1]);
    CU(cuCtxDestroy, context);
    return 0;
}
