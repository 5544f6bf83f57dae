/* A library that starts threads and joins none. */
#include "bodies.h"
#include "support.h"

void keep(void)
{
    start_thread(stay, NULL);
}

void forget(void)
{
    start_thread(finish, NULL);
}
