/* The last thread leaks a block and a descriptor, and exits. */
#include "waiting.h"

static void *last(void *unused)
{
    (void)unused;
    until_first_thread_has_ended();
    use(malloc(7));
    NULL_FD();
    exit(0);
}

int main(void)
{
    use(strerror(-1));
    start_thread(last, NULL);
    pthread_exit(NULL);
}
