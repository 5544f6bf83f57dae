/* Calls the release of thing.c that the argument names. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    (*(void (**)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "entry"))();
    return 0;
}
