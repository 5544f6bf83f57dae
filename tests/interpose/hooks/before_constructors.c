/* Calls hooks before any constructor has run, and later leaks a descriptor. */
#include "support.h"

static void first(void)
{
    free(use(malloc(9)));
    close(NULL_FD());
    CHECK(!dlsym(RTLD_DEFAULT, "absent"));
}

__attribute__((used, section(".preinit_array"))) static void (*entry)(void) = first;

int main(void)
{
    return NULL_FD() < 0;
}
