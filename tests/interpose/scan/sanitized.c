/* Tells LeakSanitizer to ignore its blocks. With an argument, it names other addresses. */
#include "support.h"

void __lsan_ignore_object(const void *address);

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < 99; i++)
        __lsan_ignore_object((char *)use(malloc(9)) + (argc > 1 ? 99999 : 0));
    return 0;
}
