#include <fcntl.h>

#include "core/ledger.h"
#include "core/pool.h"
#include "kinds/heap/annotations.h"
#include "kinds/heap/heap.h"
#include "kinds/heap/sort.h"
#include "os/libc.h"
#include "record/globals.h"
#include "scan/nodes.h"
#include "scan/pages.h"
#include "scan/python_arenas.h"
#include "scan/scan.h"
#include "scan/ways.h"
#include "stack/context.h"

/* A leader is a lost node that is reported. A node that only lost nodes point to is counted behind a leader,
 * and its mark is the leader's index plus FIRST_LEADER. */
enum mark {
    UNSEEN,
    REACHABLE,
    LOST,
    FIRST_LEADER
};

enum {
    SPARSE_SIZE = 256 * 1024, /* from this size on, pages that were never touched are skipped */
    SMALLEST_PAGE = 4096,
    CHUNK_HEADER = 16,
    HEADER_REACH = 64, /* covers array cookies, base classes, string headers and alignment */
};

static struct lt_nodes nodes;
static struct lt_range bounds;
static struct lt_maps maps;
static uint32_t *marks,
    *pending; /* the second is a queue, so that the shortest way to a node is found first */
static size_t pending_first, pending_count;
static uint32_t colour;
static const struct lt_scope_record *leading_test; /* that of the leader whose colour it is */
static int pagemap;

static struct lt_mapping *mapping_of(size_t node)
{
    uint32_t site = nodes.items[node].site;

    return site & LT_NODE_MAPPING ? nodes.mappings[site & ~LT_NODE_MAPPING] : NULL;
}

/* Returns nodes.count if there is none. A block of size zero still has its address. */
static size_t node_at(uintptr_t address)
{
    if (!lt_within(bounds, address))
        return nodes.count;
    size_t after = lt_nodes_after(&nodes, address);
    uint64_t offset = address - nodes.items[after - 1].address;
    return offset == 0 || offset < nodes.items[after - 1].size ? after - 1 : nodes.count;
}

bool lt_is_scanned_memory(uintptr_t address)
{
    return node_at(address) < nodes.count;
}

static bool was_reached(uintptr_t address)
{
    size_t node = marks ? node_at(address) : nodes.count;

    return node < nodes.count && marks[node] == REACHABLE;
}

static bool was_allocated_by_glibc(const struct lt_heap_total_record *total)
{
    const struct lt_stack_record *stack = lt_stack_record_at(total->stack);
    const struct link_map *map =
        stack && lt_frame_count(stack) && LT_FRAME_TAG(lt_frame_at(stack, 0)) < LT_FRAME_HOOK
            ? lt_dso_at(LT_FRAME_VALUE(lt_frame_at(stack, 0)))
            : NULL;

    return lt_is_glibc(map) || lt_is_loader(map);
}

static bool is_in_reached_block(const struct lt_handle_record *record, uint64_t value, size_t size)
{
    for (size_t node = 0; marks && node < nodes.count; node++) {
        const struct lt_heap_total_record *total =
            marks[node] != REACHABLE || mapping_of(node) ? NULL : lt_heap_total(nodes.items[node].site);

        if (total && total->owner == record->owner &&
            lt_stacks_are_near(total->stack, record->acquired.stack) &&
            lt_count_words(nodes.items[node].address, nodes.items[node].size, value, size) &&
            !(record->kind == LT_TLS_KEY && was_allocated_by_glibc(total)))
            return true;
    }
    return false;
}

static bool is_pointed_into(struct lt_range range)
{
    for (size_t node = 0; marks && node < nodes.count; node++) {
        const struct lt_mapping *mapping = mapping_of(node);
        const struct lt_heap_total_record *total = mapping ? NULL : lt_heap_total(nodes.items[node].site);

        if (marks[node] == REACHABLE && (mapping ? mapping->by_interpreter : total != NULL) &&
            lt_count_words_within(nodes.items[node].address, nodes.items[node].size, range, sizeof(void *)) &&
            !(total && was_allocated_by_glibc(total)))
            return true;
    }
    return false;
}

const struct lt_reached lt_reached = {was_reached, is_in_reached_block, is_pointed_into};

static void visit(size_t node)
{
    if (marks[node] == UNSEEN)
        pending[pending_count++] = (uint32_t)node;
    /* An earlier leader that this one points to is no leader after all. */
    if (marks[node] == UNSEEN || (marks[node] == LOST && colour != node + FIRST_LEADER))
        marks[node] = colour;
}

/* A pointer to one piece of a reservation is how a program finds the others. */
static void visit_other_pieces(size_t node)
{
    uint64_t reservation = mapping_of(node)->reservation;

    for (size_t at = node + 1; at < nodes.count && mapping_of(at) && marks[at] == UNSEEN; at++) {
        if (mapping_of(at)->reservation != reservation)
            break;
        visit(at);
    }
    for (size_t at = node; at-- > 0 && mapping_of(at) && marks[at] == UNSEEN;) {
        if (mapping_of(at)->reservation != reservation)
            break;
        visit(at);
    }
}

/* A chunk's header overlaps the last 8 bytes of the block before it. */
static bool is_next_chunk(size_t node, uintptr_t address)
{
    uint64_t offset = address - nodes.items[node].address;

    return !mapping_of(node) && offset && offset % CHUNK_HEADER == 0 && nodes.items[node].size - offset <= 8;
}

static bool is_near_start(size_t node, uintptr_t address)
{
    return address - nodes.items[node].address <= HEADER_REACH;
}

/* NULL for a node from a fixture or from outside all scopes, which may own or belong to any test's. */
static const struct lt_scope_record *test_of(size_t node)
{
    const struct lt_mapping *mapping = mapping_of(node);
    const struct lt_heap_total_record *total = mapping ? NULL : lt_heap_total(nodes.items[node].site);
    const struct lt_handle_record *handle = mapping ? mapping->handle.record : NULL;
    const struct lt_scope_record *scope = lt_ledger_at(total    ? total->scope
                                                       : handle ? handle->acquired.scope
                                                                : 0);

    return scope && scope->type == LT_TEST ? scope : NULL;
}

static bool ended_before(const struct lt_scope_record *a, const struct lt_scope_record *b)
{
    return a->ended && a->ended <= b->began;
}

/* Whether both are tests, and neither ran inside the other. */
static bool are_apart(const struct lt_scope_record *a, const struct lt_scope_record *b)
{
    return a && b && a != b && (a->thread != b->thread || ended_before(a, b) || ended_before(b, a));
}

/* A lost block is often uninitialised, or points to what has been freed, and so is full of stale pointers to
 * anywhere in the heap. Folding by those would make counts vary from run to run, and hide one test's leak
 * under another's. */
static bool is_plausible_owner(size_t node, uintptr_t address)
{
    return (mapping_of(node) || (is_near_start(node, address) && !is_next_chunk(node, address))) &&
           !are_apart(leading_test, test_of(node));
}

/* The top 16 bits of a pointer may hold a counter or a type. Most words with such bits are no pointers, so
 * only a node's beginning is believed. */
static size_t node_behind_tag(uintptr_t word)
{
    uintptr_t address = word << 16 >> 16;
    size_t node = address == word ? nodes.count : node_at(address);

    return node < nodes.count && is_near_start(node, address) && !is_next_chunk(node, address) ? node
                                                                                               : nodes.count;
}

static bool is_followed(size_t node, uintptr_t word, enum lt_reading reading)
{
    return !(reading == LT_READ_ALLOCATOR && is_next_chunk(node, word)) &&
           !(reading == LT_READ_LOADER && mapping_of(node)) &&
           !(reading == LT_READ_PYTHON_SCALAR && !is_near_start(node, word));
}

static void mark_readable_words(uintptr_t start, uintptr_t end, enum lt_reading reading)
{
    for (uintptr_t at = (start + 7) & ~(uintptr_t)7; at + 8 <= end; at += 8) {
        uintptr_t word = *(const volatile uintptr_t *)at;
        size_t node = node_at(word);

        if (node == nodes.count && colour == REACHABLE)
            node = node_behind_tag(word);
        if (node == nodes.count || !is_followed(node, word, reading))
            continue;
        if (colour == REACHABLE && marks[node] == UNSEEN)
            lt_ways_reach(node, at);
        if (colour == REACHABLE || is_plausible_owner(node, word))
            visit(node);
    }
}

static void mark_words(uintptr_t start, uintptr_t end, enum lt_reading reading)
{
    for (uintptr_t next; start < end; start = next) {
        next = (start | (SMALLEST_PAGE - 1)) + 1;
        if (lt_page_is_readable(start))
            mark_readable_words(start, next < end ? next : end, reading);
    }
}

static void mark_python_object(uintptr_t start, uintptr_t end, bool is_scalar)
{
    mark_words(start, end, is_scalar ? LT_READ_PYTHON_SCALAR : LT_READ_ANY);
}

/* A page that userfaultfd has yet to fill would wait for a thread that is stopped. Reading a huge reservation
 * would take hours, and the page tables for it would take gigabytes. */
static void mark_used_pages(uintptr_t start, uintptr_t end)
{
    static uint64_t entries[2048];
    const uint64_t present_or_swapped = UINT64_C(3) << 62;
    size_t page = lt_page_size();

    while (start < end) {
        size_t wanted = ((end - 1) / page - start / page + 1) * sizeof *entries;
        long size = lt_read_at(pagemap, entries, wanted < sizeof entries ? wanted : sizeof entries,
                               start / page * sizeof *entries);

        if (size < (long)sizeof *entries)
            break;
        for (size_t i = 0; i < (size_t)size / sizeof *entries && start < end; i++) {
            uintptr_t next = (start | (page - 1)) + 1;

            if (entries[i] & present_or_swapped)
                mark_words(start, next < end ? next : end, LT_READ_ANY);
            start = next;
        }
    }
    mark_words(start, end, LT_READ_ANY);
}

static void mark_range(uintptr_t start, uintptr_t end, enum lt_reading reading)
{
    const struct lt_area *area;

    for (; start < end && (area = lt_maps_from(&maps, start)) && area->range.start < end;
         start = area->range.end) {
        uintptr_t from = start > area->range.start ? start : area->range.start;
        uintptr_t to = end < area->range.end ? end : area->range.end;

        if (!area->readable || (reading == LT_READ_ANONYMOUS && !area->anonymous))
            continue;
        if (area->anonymous && (reading == LT_READ_ANONYMOUS || to - from >= SPARSE_SIZE))
            mark_used_pages(from, to);
        else
            mark_words(from, to, reading);
    }
}

void lt_mark_from(const void *start, size_t size)
{
    mark_range((uintptr_t)start, (uintptr_t)start + size, LT_READ_ANY);
}

void lt_mark_reading(const void *start, size_t size, enum lt_reading reading)
{
    mark_range((uintptr_t)start, (uintptr_t)start + size, reading);
}

static void follow_pending(void)
{
    while (pending_first < pending_count) {
        size_t node = pending[pending_first++];
        uintptr_t start = nodes.items[node].address;
        const struct lt_mapping *mapping = mapping_of(node);

        lt_ways_leave_node(node);
        if (mapping)
            visit_other_pieces(node);
        if (!mapping || !mapping->by_interpreter ||
            !lt_python_visit_arena(mapping->range, mark_python_object))
            mark_range(start, start + nodes.items[node].size, mapping ? LT_READ_ANONYMOUS : LT_READ_ANY);
    }
}

static bool is_judged(size_t node)
{
    const struct lt_mapping *mapping = mapping_of(node);

    return mapping ? mapping->handle.record && mapping->handle.record->flags & LT_MEMORY
                   : lt_heap_total(nodes.items[node].site) != NULL;
}

static bool is_python_frame_stack(size_t node)
{
    const struct lt_mapping *mapping = mapping_of(node);

    return mapping && mapping->by_interpreter && lt_readable(mapping->range.start) &&
           lt_python_is_frame_stack(mapping->range);
}

/* The order in which lost nodes may become leaders. In a cycle any block could lead, and going by site keeps
 * the choice the same from run to run. The tests' nodes come last, since a node from outside the tests may
 * lead those of any test. */
static uint64_t leader_order(size_t node)
{
    return (uint64_t)(test_of(node) != NULL) << 32 | nodes.items[node].site;
}

static bool find_leaders(void)
{
    struct lt_block *order;
    size_t count = 0;

    for (size_t node = 0; node < nodes.count; node++)
        count += marks[node] == UNSEEN;
    if (!(order = lt_alloc((count + 1) * sizeof *order)))
        return false;
    count = 0;
    for (size_t node = 0; node < nodes.count; node++)
        if (marks[node] == UNSEEN)
            order[count++] = (struct lt_block){.address = leader_order(node), .site = (uint32_t)node};
    lt_sort_blocks(order, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t node = order[i].site;

        if (marks[node] != UNSEEN)
            continue;
        marks[node] = LOST;
        colour = node + FIRST_LEADER;
        leading_test = test_of(node);
        pending[pending_count++] = node;
        follow_pending();
    }
    return true;
}

static size_t leader_of(size_t node)
{
    size_t leader = node;

    while (marks[leader] >= FIRST_LEADER)
        leader = marks[leader] - FIRST_LEADER;
    for (size_t next; marks[node] >= FIRST_LEADER; node = next) {
        next = marks[node] - FIRST_LEADER;
        marks[node] = (uint32_t)leader + FIRST_LEADER;
    }
    return leader;
}

static void add(struct lt_amount *amount, size_t node)
{
    amount->count++;
    amount->bytes += nodes.items[node].size;
}

static void write_result(size_t node)
{
    size_t leader = leader_of(node);
    const struct lt_mapping *mapping = mapping_of(node), *leading_mapping = mapping_of(leader);
    struct lt_heap_total_record *total = leading_mapping ? NULL : lt_heap_total(nodes.items[leader].site);

    if (marks[node] == REACHABLE && !(total && total->reachable.count))
        lt_ways_record(node);
    if (total)
        add(leader != node ? &total->behind : marks[node] == LOST ? &total->lost : &total->reachable, node);
    if (!mapping)
        return;
    if (marks[node] == REACHABLE)
        mapping->handle.record->flags |= LT_REACHABLE;
    else if (!leading_mapping || leading_mapping->reservation != mapping->reservation)
        mapping->handle.record->flags |= LT_INDIRECT;
}

static bool mark_all(lt_root_marker *mark_roots)
{
    pagemap = lt_open("/proc/thread-self/pagemap", O_RDONLY); /* without it, every page is read */
    colour = REACHABLE;
    mark_roots(&maps);
    follow_pending();
    /* What is not judged here counts as a root. A library's own file or shared mapping is a leak unless this
     * reached it. */
    for (size_t node = 0; node < nodes.count; node++)
        if (marks[node] == REACHABLE && mapping_of(node) && mapping_of(node)->handle.record)
            mapping_of(node)->handle.record->flags |= LT_REACHABLE;
    for (size_t node = 0; node < nodes.count; node++)
        if (!is_judged(node) || is_python_frame_stack(node) || lt_site_is_ignored(nodes.items[node].site))
            visit(node);
    follow_pending();
    bool done = find_leaders();
    if (pagemap >= 0)
        lt_close(pagemap);
    return done;
}

static bool scan(lt_root_marker *mark_roots)
{
    if (!lt_nodes_collect(&nodes))
        return false;
    if (!nodes.count)
        return true;
    const struct lt_block *last = &nodes.items[nodes.count - 1];
    bounds = (struct lt_range){nodes.items[0].address, last->address + (uint64_t)last->size + 1};
    marks = lt_alloc(nodes.count * sizeof *marks);
    pending = lt_alloc(nodes.count * sizeof *pending);
    if (!marks || !pending || !lt_ways_begin(&nodes) || !lt_maps_read(&maps) || !mark_all(mark_roots))
        return false;
    for (size_t node = 0; node < nodes.count; node++)
        if (is_judged(node))
            write_result(node);
    return true;
}

bool lt_scan(lt_root_marker *mark_roots)
{
    lt_python_arenas_bind();
    lt_blocks_lock();
    bool done = scan(mark_roots);
    lt_blocks_unlock();
    return done;
}
