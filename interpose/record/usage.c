#include "record/usage.h"

#include <fcntl.h>
#include <malloc.h>

#include "core/ledger.h"
#include "core/text.h"
#include "kinds/heap/heap.h"
#include "os/libc.h"

enum {
    SHARE_OF_TIME = 200 /* the allocator's figure may take one part in so many */
};

struct search {
    const char *label;
    uint64_t number;
};

static int read_number(int fd, void *context)
{
    static char text[4096]; /* under the lock */
    struct search *search = context;
    long size = syscall(SYS_read, fd, text, sizeof text - 1);
    const char *at;

    text[size < 0 ? 0 : size] = '\0';
    if ((at = strstr(text, search->label))) {
        at += strlen(search->label);
        at += strspn(at, " \t");
        search->number = lt_parse_number(&at, 10);
    }
    return 0;
}

uint64_t lt_number_in(const char *path, const char *label)
{
    struct search search = {label, 0};

    lt_lock();
    lt_with_file(path, O_RDONLY, read_number, &search);
    lt_unlock();
    return search.number;
}

/* mallinfo2 walks every free list, and takes the allocator's locks. While the heap is tracked, we know that
 * this thread holds none of them. */
static uint64_t kept_by_allocator(bool urgent)
{
    static _Atomic uint64_t spent;
    uint64_t began = lt_now(), kept;

    if (!lt_heap_tracked || REAL(malloc) != LT_LIBC(malloc) ||
        (!urgent && spent > LT_MILLISECOND + (began - lt_ledger->started) / SHARE_OF_TIME))
        return LT_UNKNOWN;
    kept = LT_LIBC(mallinfo2)().fordblks;
    spent += lt_now() - began;
    return kept;
}

struct lt_usage lt_usage_now(bool urgent)
{
    return (struct lt_usage){lt_number_in("/proc/self/statm", " ") * lt_page_size(),
                             kept_by_allocator(urgent)};
}
