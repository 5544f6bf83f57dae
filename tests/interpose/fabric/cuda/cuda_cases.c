/* Small programs for the stand-in driver. */
#include "cases.h"
#include "routes.h"

/* The stand-in crashes when a stream that is being captured is synchronized. */
CASE(crash_in_a_call)
{
    CUcontext context;
    CUstream stream;

    CU(cuCtxCreate, &context, NULL, 0, 0);
    CU(cuStreamCreate, &stream, 0);
    CU(cuStreamBeginCapture, stream, 0);
    CU(cuStreamSynchronize, stream);
}

/* Looks up a version from the future, and calls it if there is an argument. */
CASE(newer_function)
{
    int (*create)(unsigned, CUevent *);
    CUcontext context;
    CUevent event;

    CU(cuCtxCreate, &context, NULL, 0, 0);
    create = looked_up("cuEventCreate", 99000);
    if (arguments[0]) {
        CHECK(!create(0, &event));
        CU(cuEventDestroy, event);
    }
    CU(cuCtxDestroy, context);
}
