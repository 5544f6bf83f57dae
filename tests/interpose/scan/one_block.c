/* Loses one block of the size given, as the last thing before the top of the heap. */
#include "support.h"

int main(int argc, char **argv)
{
    use(malloc(argc > 1 ? strtoul(argv[1], NULL, 10) : 1));
    return 0;
}
