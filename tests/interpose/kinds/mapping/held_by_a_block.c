/* Loses one mapping, and keeps another through a heap block. */
#include "support.h"

static void **volatile kept;

int main(void)
{
    TEST("lost", use(ANONYMOUS(PAGE)));
    kept = malloc(8);
    TEST("held", *kept = ANONYMOUS(1));
    return 0;
}
