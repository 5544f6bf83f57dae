/* Names no test. Loads a library and makes a key as many times as its argument says, and keeps neither. */
#include <dlfcn.h>

#include "support.h"

int main(int count, char **words)
{
    for (int i = 0; i < to_int(words[count - 1]); i++) {
        pthread_key_t key;

        CHECK(dlopen("./liba.so", RTLD_NOW) && pthread_key_create(&key, NULL) == 0);
    }
    free(use(malloc(1)));
    return 0;
}
