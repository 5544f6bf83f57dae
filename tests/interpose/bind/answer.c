/* A library that answers 4. With WRAPS, it answers ten times what the next library does. */
#include <dlfcn.h>

int answer(void)
{
#ifdef WRAPS
    return 10 * ((int (*)(void))dlsym(RTLD_NEXT, "answer"))();
#else
    return 4;
#endif
}
