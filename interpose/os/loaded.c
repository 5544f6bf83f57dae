#include "os/loaded.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    MAX_OBJECTS = 2048,
    MAX_SEGMENTS = 20,
    MAX_WALKS = 1000,
};

/* glibc's struct dl_find_object, which old headers lack. */
struct loaders_answer {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *map;
    const void *eh_frame;
    uint64_t reserved[7];
};

extern int ask_loader(uintptr_t address, struct loaders_answer *answer) __asm__("_dl_find_object")
    __attribute__((weak));

/* A copy of the loader's list. It only says where to look: an object may be unloaded at any time, also by
 * glibc itself and behind every hook. `version` is odd while a thread rewrites it. */
static struct {
    _Atomic uintptr_t start, end;
    const struct link_map *_Atomic map;
} table[MAX_OBJECTS];
static atomic_size_t count, permanent; /* so many were loaded at start-up, and are never unloaded */
static _Atomic uint64_t last_sum;
static atomic_uint version, loads;

/* Reads what another thread's dlclose may be freeing. */
static bool peek(void *to, const void *from, size_t size, bool is_permanent)
{
    if (!is_permanent) {
        errno = 0;
        if (lt_copy_safely(to, (uintptr_t)from, size) == size)
            return true;
        /* A sandbox may refuse that call. */
        if (!errno || errno == EFAULT || !lt_readable((uintptr_t)from) ||
            !lt_readable((uintptr_t)from + size - 1))
            return false;
    }
    memcpy(to, from, size);
    return true;
}

/* `node` is a copy of `map`. Returns the object's span, which is empty if it is gone, and fills in `found` if
 * it holds the address. The kernel leaves holes between the loader's segments, and other objects are put
 * there. */
static struct lt_range measure(const struct link_map *map, const struct link_map *node, bool is_permanent,
                               uintptr_t address, struct lt_loaded *found)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segments[MAX_SEGMENTS];
    } head;
    const Elf64_Phdr *segments = head.segments;
    struct lt_range range = {UINTPTR_MAX, 0};
    size_t segment_count;

    if (map == _r_debug.r_map) {
        segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
        segment_count = getauxval(AT_PHNUM);
    } else if ((!is_permanent || lt_readable(node->l_addr)) &&
               peek(&head, (const void *)node->l_addr, sizeof head, is_permanent) &&
               memcmp(head.header.e_ident, ELFMAG, SELFMAG) == 0) {
        segment_count = head.header.e_phnum < MAX_SEGMENTS ? head.header.e_phnum : MAX_SEGMENTS;
        if (head.header.e_phoff != sizeof head.header &&
            !peek(head.segments, (const void *)(node->l_addr + head.header.e_phoff),
                  segment_count * sizeof *segments, false))
            segment_count = 0;
    } else {
        segment_count = 0;
    }
    const void *eh_frame = NULL;
    bool holds = false;
    for (const Elf64_Phdr *segment = segments; segment < segments + segment_count; segment++) {
        uintptr_t start = node->l_addr + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type == PT_GNU_EH_FRAME)
            eh_frame = (const void *)start;
        if (segment->p_type != PT_LOAD)
            continue;
        holds |= lt_within((struct lt_range){start, end}, address);
        range =
            (struct lt_range){start < range.start ? start : range.start, end > range.end ? end : range.end};
    }
    if (!range.end || !lt_within(range, (uintptr_t)node->l_ld))
        return (struct lt_range){0};
    if (holds)
        *found = (struct lt_loaded){map, range.start, eh_frame};
    return range;
}

/* A freed node may still look whole, but its neighbour no longer leads to it. */
static bool read_node(const struct link_map *map, struct link_map *node, bool is_permanent)
{
    struct link_map before;

    return peek(node, map, sizeof *node, is_permanent) &&
           (is_permanent || (peek(&before, node->l_prev, sizeof before, false) && before.l_next == map));
}

static uint64_t sum_of(const struct link_map *node, unsigned load_count)
{
    return lt_hash(load_count, node, sizeof *node);
}

/* Returns a sum of the nodes that it passed, or zero if the list changed under it. */
static uint64_t walk(uintptr_t address, struct lt_loaded *found, bool rewrites)
{
    const struct link_map *previous = NULL;
    struct link_map node = {0};
    unsigned load_count = loads;
    bool is_whole = true;
    uint64_t sum = 0;
    size_t at = 0;

    for (const struct link_map *map = _r_debug.r_map; map; previous = map, map = node.l_next, at++) {
        bool is_permanent = !permanent || at < permanent;

        if (!peek(&node, map, sizeof node, is_permanent) || node.l_prev != previous)
            return 0;
        sum = lt_mix(sum, (uintptr_t)map);
        struct lt_range range = measure(map, &node, is_permanent, address, found);
        is_whole &= range.end != 0; /* else it is on its way out, and may come back just as it was */
        if (rewrites && at < MAX_OBJECTS) {
            table[at].start = range.start;
            table[at].end = range.end;
            table[at].map = map;
        }
    }
    if (rewrites) {
        count = at < MAX_OBJECTS ? at : MAX_OBJECTS;
        last_sum = is_whole ? sum_of(&node, load_count) : 0;
        if (!permanent)
            permanent = count;
    }
    return sum | 1;
}

/* Returns whether the table had the answer. New objects join the list at its end, so while the last one is as
 * it was and no load has been announced, an address that the table lacks is in no object. */
static bool look_up(uintptr_t address, struct lt_loaded *found)
{
    unsigned before = version;
    size_t known = count;
    struct link_map node;

    for (size_t at = 0; at < known; at++) {
        const struct link_map *map = table[at].map;

        if (!lt_within((struct lt_range){table[at].start, table[at].end}, address))
            continue;
        if (read_node(map, &node, at < permanent))
            measure(map, &node, at < permanent, address, found);
        if (found->map || at >= permanent)
            return found->map;
    }
    return known && before % 2 == 0 && read_node(table[known - 1].map, &node, known <= permanent) &&
           !node.l_next && sum_of(&node, loads) == last_sum && version == before;
}

void lt_loaded_changed(void)
{
    loads++;
}

bool lt_find_loaded_by_list(uintptr_t address, struct lt_loaded *found)
{
    int saved_errno = errno;

    found->map = NULL;
    if (!look_up(address, found)) {
        unsigned before = version & ~1U;
        bool rewrites = atomic_compare_exchange_strong(&version, &before, before + 1);
        uint64_t sum = 0, earlier;
        int walks = 0;

        /* Nodes that are freed and used again may lead a walk past the object, but hardly twice alike. */
        do {
            if (rewrites)
                last_sum = 0;
            found->map = NULL;
            earlier = sum;
            sum = walk(address, found, rewrites);
        } while (!found->map && (!sum || sum != earlier) && ++walks < MAX_WALKS);
        if (rewrites)
            version++;
    }
    errno = saved_errno;
    return found->map;
}

/* glibc takes the loader for one piece. If the kernel has put the vDSO in a hole between its segments, as it
 * does on aarch64, glibc no longer finds those above. */
static bool find_in_loader(uintptr_t address, struct loaders_answer *answer)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)_r_debug.r_ldbase;

    if (!header || ask_loader(_r_debug.r_brk, answer) != 0)
        return false;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD &&
            address - _r_debug.r_ldbase - segments[i].p_vaddr < segments[i].p_memsz)
            return true;
    return false;
}

bool lt_find_loaded(uintptr_t address, struct lt_loaded *found)
{
    struct loaders_answer answer;

    if (!ask_loader)
        return lt_find_loaded_by_list(address, found);
    if (ask_loader(address, &answer) != 0 && !find_in_loader(address, &answer))
        return false;
    *found = (struct lt_loaded){answer.map, answer.start, answer.eh_frame};
    return true;
}
