/* Exits with 7 if the header's calls leave errno alone. It is also compiled as C99 and as C++. */
#include "interpose/leaktrail.h"

int main(void)
{
    errno = 7;
    leaktrail_test_begin("t");
    leaktrail_test_end();
    return errno;
}
