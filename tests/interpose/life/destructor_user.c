/* Uses destructor.c twice: linked, and as the copy that the argument names. */
#include <dlfcn.h>

void keep(void);

int main(int argc, char **argv)
{
    keep();
    ((void (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "keep"))();
    return 0;
}
