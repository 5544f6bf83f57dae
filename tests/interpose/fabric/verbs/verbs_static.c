/* Linked with libibverbs.a, where no hook reaches. */
#include "verbs.h"

int main(void)
{
    return !NEW_PD(open_device());
}
