#include "scan/pages.h"

enum {
    PAGE_BITS = 12, /* of the smallest page size */
    GROUP = 64,
};

/* Groups of neighbouring pages, with a bit for each that is known to be readable. */
static struct group {
    uint64_t number, readable;
} groups[1 << 14];

bool lt_page_is_readable(uintptr_t address)
{
    uint64_t page = address >> PAGE_BITS, bit = UINT64_C(1) << page % GROUP;
    struct group *group = &groups[page / GROUP % LT_COUNT(groups)];

    if (group->number != page / GROUP)
        *group = (struct group){page / GROUP, 0};
    if (!(group->readable & bit) && lt_readable(address))
        group->readable |= bit;
    return group->readable & bit;
}

bool lt_pages_are_readable(struct lt_range range)
{
    for (uintptr_t page = range.start >> PAGE_BITS; page << PAGE_BITS < range.end; page++)
        if (!lt_page_is_readable(page << PAGE_BITS))
            return false;
    return true;
}
