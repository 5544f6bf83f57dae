/* A library that calls getenv while the loader is still relocating. */
#include <stdlib.h>

static int one(void)
{
    return 1;
}

__attribute__((used)) static void *resolve(void)
{
    return getenv("NOT_SET") ? NULL : one;
}

int chosen(void) __attribute__((visibility("hidden"), ifunc("resolve")));

int answer(void)
{
    return chosen();
}
