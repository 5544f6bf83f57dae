/* Forgets one copy of an fi_info, through the symbol version that the argument names. */
#include "support.h"

int main(int argc, char **argv)
{
    void *library = dlopen("libfabric.so.1", RTLD_LAZY);
    void *(*duplicate)(void *) = dlvsym(library, "fi_dupinfo", argv[argc - 1]);
    void (*release)(void *) = dlvsym(library, "fi_freeinfo", argv[argc - 1]);
    void *first = duplicate(NULL);

    TEST("t", release(duplicate(first)), duplicate(first));
    release(first);
    return 0;
}
