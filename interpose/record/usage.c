#include "record/usage.h"

#include "core/ledger.h"
#include "core/proc.h"
#include "os/libc.h"
#include "stack/trace.h"

enum {
    SHARE_OF_TIME = 200 /* the allocator's figure may take one part in so many */
};

bool lt_usage_may_ask_allocator;

uint64_t lt_number_in(const char *path, const char *label)
{
    static char text[4096]; /* under the lock */

    lt_lock();
    lt_read_file(path, text, sizeof text);
    uint64_t number = lt_number_after(text, label, 10);
    lt_unlock();
    return number;
}

/* mallinfo2 walks every free list, and takes the allocator's locks. A signal may have arrived in a function
 * that holds them and has no hook, such as malloc_trim(). */
static uint64_t kept_by_allocator(bool urgent)
{
    static _Atomic uint64_t spent;
    uint64_t began = lt_now(), kept;

    if (!lt_usage_may_ask_allocator ||
        (!urgent && spent > LT_MILLISECOND + (began - lt_ledger->started) / SHARE_OF_TIME) ||
        lt_walk_passes(NULL))
        return LT_UNKNOWN;
    kept = lt_allocator_spare_bytes();
    spent += lt_now() - began;
    return kept;
}

struct lt_usage lt_usage_now(bool urgent)
{
    return (struct lt_usage){lt_number_in("/proc/self/statm", " ") * lt_page_size(),
                             kept_by_allocator(urgent)};
}
