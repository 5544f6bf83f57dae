/* Allocates until malloc fails. */
#include "support.h"

int main(void)
{
    while (use(malloc(24)))
        continue;
    puts("survived");
    return 0;
}
