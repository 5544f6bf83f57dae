/* A library from outside the checkout. SOURCE is the path that its debug information gets. */
#include <unistd.h>

#ifdef SOURCE
#line 1 SOURCE
#endif
int from_library(void)
{
    return dup(0);
}
