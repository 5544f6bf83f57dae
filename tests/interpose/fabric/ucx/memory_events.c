/* Checks that UCX hears of unmapped memory, and forgets one mapping. */
#include <ucm/api/ucm.h>

#include "support.h"

static volatile int unmapped;

static void count(ucm_event_type_t type, ucm_event_t *event, void *unused)
{
    (void)type, (void)event, (void)unused;
    unmapped++;
}

int main(void)
{
    void *ucp = dlopen("libucp.so.0", RTLD_NOW), *large = use(malloc(1 << 26));
    __typeof__(ucm_set_event_handler) *set_handler = dlsym(ucp, "ucm_set_event_handler");

    CHECK(set_handler(UCM_EVENT_VM_UNMAPPED, 0, count, NULL) == UCS_OK);
    unmapped = 0;
    free(large);
    CHECK(unmapped > 0);
    unmapped = 0;
    TEST("t", mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0), munmap(ANONYMOUS(PAGE), PAGE));
    CHECK(unmapped > 0);
    return 0;
}
