/* Loads a library, and drops it if malloc fails. Otherwise it keeps it for good, or with an argument closes
 * it. */
#include <dlfcn.h>

#include "support.h"

void *kept;

int main(int count, char **words)
{
    void *library = dlopen("./liba.so", RTLD_NOW), *state = use(malloc(1));

    use(words);
    if (library && state && count > 1)
        dlclose(library);
    else if (state)
        kept = library;
    free(state);
    return 0;
}
