/* Ways to reach a function through the loader. */
#include "cases.h"

#define GLIBC(name) ((__typeof__(name) *)dlsym(glibc, #name))

/* From answer.c, in the case that is linked with it. */
int answer(void) __attribute__((weak));

CASE(own_handle)
{
    void *glibc = dlopen("libc.so.6", RTLD_NOW);

    TEST("frees", GLIBC(free)(strdup(use("text"))));
    TEST("leaks", GLIBC(malloc)(9), GLIBC(dup)(0));
    TEST("first use of a hook", fclose(GLIBC(tmpfile)()));
}

CASE(loaded_answer)
{
    exit(((int (*)(void))dlsym(dlopen("libplugin.so", RTLD_NOW), "answer"))());
}

CASE(linked_answer)
{
    exit(answer());
}
