/* CU(function, arguments...) calls the driver, and checks that it succeeded. With LOADED defined the driver
 * is not linked, and the variable ROUTE says how to find its functions: dlsym, lookup or old-lookup. */
#ifndef ROUTES_H
#define ROUTES_H

#include <cuda.h>
#include <dlfcn.h>

#include "support.h"

#define MEGABYTES(count) ((size_t)(count) << 20)
#define TEXT(word) #word

typedef CUresult look_up(const char *, void **, int, cuuint64_t, CUdriverProcAddressQueryResult *);

static inline void *exported(const char *symbol)
{
    static void *driver;

    driver = driver ? driver : dlopen("libcuda.so.1", RTLD_NOW);
    return dlsym(driver, symbol);
}

/* As the runtime does, this first asks the function for itself. */
static inline void *looked_up(const char *name, int version)
{
    const char *route = getenv("ROUTE");
    int old = route && strcmp(route, "old-lookup") == 0, flags = CU_GET_PROC_ADDRESS_DEFAULT;
    void *function = exported(old ? "cuGetProcAddress" : "cuGetProcAddress_v2");

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
#endif
    CHECK(function && !((look_up *)function)("cuGetProcAddress", &function, old ? 11030 : 12000, 0, NULL));
    CHECK(!((look_up *)function)(name, &function, version, flags, NULL) && function);
    return function;
}

static inline void *function_for(const char *name, const char *symbol)
{
    const char *route = getenv("ROUTE");

    return route && strcmp(route, "dlsym") == 0 ? exported(symbol) : looked_up(name, CUDA_VERSION);
}

#define SYMBOL(function) TEXT(function)
#ifdef LOADED
#define FUNCTION(name, function) ((__typeof__(function) *)function_for(name, SYMBOL(function)))
#else
#define FUNCTION(name, function) function
#endif
#define CU(function, ...)                                                                                    \
    check(FUNCTION(#function, function)(__VA_ARGS__) == CUDA_SUCCESS, #function, __LINE__)
#define REFUSED(function, ...)                                                                               \
    check(FUNCTION(#function, function)(__VA_ARGS__) != CUDA_SUCCESS, #function, __LINE__)

static const CUmemAllocationProp shareable = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .requestedHandleTypes =
                                                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                              .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
static const CUmemPoolProps shareable_pool = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .handleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                              .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
static const char ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";

#endif
