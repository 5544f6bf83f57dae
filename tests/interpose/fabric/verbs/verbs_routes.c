/* libibverbs, loaded at run time and reached by name, as NCCL does. */
#include <dlfcn.h>

#include "support.h"

static void *library;

static void *call(const char *name, const char *version, void *argument)
{
    void *(*function)(void *) = version ? dlvsym(library, name, version) : dlsym(library, name);

    CHECK(function);
    return use(function(argument));
}

static void leak_a_domain(const char *version)
{
    void **devices = call("ibv_get_device_list", version, NULL),
         *context = call("ibv_open_device", version, devices[0]);

    call("ibv_free_device_list", version, devices);
    CHECK(context && call("ibv_alloc_pd", version, context));
}

int main(void)
{
    CHECK(!dlsym(RTLD_DEFAULT, "ibv_open_device") &&
          (library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_DEEPBIND)));
    TEST("dlsym", leak_a_domain(NULL));
    TEST("dlvsym", leak_a_domain("IBVERBS_1.1"));
    TEST("old", leak_a_domain("IBVERBS_1.0"));
    return 0;
}
