/* timer_create as x86-64 had it before: the oldest version stores an int, and librt's a pointer. */
#include "support.h"

int oldest(int clock, void *event, int *timer);
int from_librt(int clock, void *event, void **timer);
__asm__(".symver oldest, timer_create@GLIBC_2.2.5; .symver from_librt, timer_create@GLIBC_2.3.3");

int main(void)
{
    int small[2] = {-1, -1};
    void *timer;

    TEST("unwatched", CHECK(oldest(0, NULL, small) == 0 && small[1] == -1));
    TEST("watched", ok(from_librt(0, NULL, &timer)));
    return 0;
}
