/* Pointers are found conservatively, so that it needs to know no type: a NumPy array's data is found in the
 * same way as a list's items. */
#include "scan/census.h"

#include "core/index.h"
#include "core/ledger.h"
#include "kinds/heap/heap.h"
#include "kinds/heap/sort.h"
#include "kinds/python/objects.h"
#include "stack/context.h"

enum {
    HEADER_REACH = 64,      /* how far into a buffer its owner may point */
    LONGEST_READ = 1 << 16, /* of a heap block, which past that is surely data */
    MAX_HEAP_DEPTH = 4096,
    GC_WORDS = 16,
};

struct member {
    struct lt_python_block *block;
    struct lt_python_object object;
    struct member *root; /* itself for a root, and NULL until it is reached */
    struct member *next_pending;
    uint64_t bytes; /* for a root, of all behind it */
};

struct census {
    struct lt_series *series;
    struct member *members, *pending, *root;
    struct lt_block *by_address; /* each one's `site` is its index in `members` */
    size_t count;
    struct lt_block heap_pending[MAX_HEAP_DEPTH];
    size_t heap_pending_count;
};

static struct lt_index seen; /* heap blocks during a census, and objects while references are counted */

static struct member *member_at(const struct census *census, uintptr_t address)
{
    address += address % 8 == 7; /* 3.12 points a byte before the values of an object's attributes */
    size_t after = address % 8 ? 0 : lt_blocks_after(census->by_address, 0, census->count, address);
    const struct lt_block *node = after ? &census->by_address[after - 1] : NULL;
    struct member *member = node ? &census->members[node->site] : NULL;

    if (!member || member->object.is_exempt)
        return NULL;
    if (member->object.address)
        return address == member->object.address ? member : NULL;
    return address - node->address <= HEADER_REACH && address - node->address <= node->size ? member : NULL;
}

/* Takes a block out of the heap's levels, if it is from one of the rounds whose objects are known. */
static bool claim_heap_block(const struct census *census, uintptr_t address, struct lt_block *block)
{
    const struct lt_heap_total_record *total;
    const struct lt_scope_record *scope;

    if (address % 16 || address <= UINT16_MAX || address >> 48 || !lt_heap_tracked ||
        !lt_block_find(address, block) || !(total = lt_heap_total(block->site)) ||
        total->scope <= census->series->first_scope || !(scope = lt_ledger_at(total->scope)) ||
        scope->name != census->series->name || lt_index_get(&seen, address))
        return false;
    struct lt_level share = lt_share_of_total(total);
    share.count = -1;
    share.bytes = -(int64_t)block->size;
    lt_levels_add(census->series, share);
    lt_index_put(&seen, address, 1);
    return true;
}

/* A container that is made anew in each round must not take over the items of earlier ones. */
static void follow(struct census *census, uintptr_t word)
{
    struct member *member = member_at(census, word), *root = census->root;
    struct lt_block block;

    if (member && member->object.address && member->block->round != root->block->round)
        return;
    if (member && !member->root) {
        member->root = root;
        root->bytes += member->block->size;
        LL_PREPEND2(census->pending, member, next_pending);
    } else if (member && member->root == member && member != root) {
        member->root = root;
        root->bytes += member->bytes;
    } else if (!member && claim_heap_block(census, word, &block)) {
        root->bytes += block.size;
        if (census->heap_pending_count < MAX_HEAP_DEPTH)
            census->heap_pending[census->heap_pending_count++] = block;
    }
}

static void follow_member(struct census *census, const struct member *member)
{
    uintptr_t start = member->block->address, end = start + member->block->size;

    for (uintptr_t at = start; at + sizeof at <= end && !member->object.is_leaf; at += sizeof at)
        if (!member->object.is_collected || member->object.address - at - 1 >= GC_WORDS)
            follow(census, *(const uintptr_t *)at);
}

/* Another thread may be freeing it. */
static void follow_heap_block(struct census *census, struct lt_block block)
{
    static uintptr_t words[LONGEST_READ / sizeof(uintptr_t)];
    size_t size = lt_copy_safely(words, block.address, block.size < sizeof words ? block.size : sizeof words);

    for (size_t i = 0; i < size / sizeof *words; i++)
        follow(census, words[i]);
}

/* The oldest object that nothing has reached becomes a root, until a later one turns out to point to it. */
static void grow_tree(struct census *census, struct member *root)
{
    census->root = census->pending = root->root = root;
    root->bytes = root->block->size;
    while (census->pending || census->heap_pending_count) {
        const struct member *member = census->pending;

        if (member) {
            census->pending = member->next_pending;
            follow_member(census, member);
        } else {
            follow_heap_block(census, census->heap_pending[--census->heap_pending_count]);
        }
    }
}

/* The items of a list or a dictionary that is older than the test. Those count by themselves. */
static bool holds_objects(const struct census *census, const struct lt_python_block *block)
{
    for (uintptr_t at = block->address; at + sizeof at <= block->address + block->size; at += sizeof at) {
        const struct member *member = member_at(census, *(const uintptr_t *)at);

        if (member && member->object.address)
            return true;
    }
    return false;
}

static void add_to_levels(const struct census *census, const struct member *member)
{
    struct lt_python_block *block = member->block;
    struct lt_level share = {{block->stack, .kind = LT_HEAP, .flags = LT_CHANGE_OF_PYTHON},
                             .count = 1,
                             .bytes = (int64_t)block->size,
                             .example = block->address};

    block->is_owned = member->root != NULL;
    if (member->root == member) {
        share.source.kind = LT_PY_OBJECT;
        share.source.type = member->object.type;
        share.bytes = (int64_t)member->bytes;
        share.example = member->object.address;
        share.is_recycled = member->object.is_recycled;
        share.is_leaf = member->object.is_leaf;
    } else if (member->root || member->object.address || holds_objects(census, block)) {
        return;
    } else {
        share.call = lt_ledger_constant(block->may_be_object ? "PyObject_Malloc" : "PyMem_Malloc");
    }
    lt_levels_add(census->series, share);
}

/* `order` has room for every block. In it, plain containers come last: they make the least telling roots. */
static void count_members(struct census *census, struct lt_python_block *table, size_t slots,
                          struct lt_block *order)
{
    size_t count = 0;
    struct lt_block large;

    for (struct lt_python_block *block = table; block < table + slots; block++) {
        if (!block->address)
            continue;
        census->members[count] = (struct member){block, .object = lt_python_object_in(block)};
        census->by_address[count] = (struct lt_block){block->address, block->size, (uint32_t)count};
        order[count] = (struct lt_block){
            .address = (uint64_t)census->members[count].object.is_recycled << 32 | block->sequence,
            .site = (uint32_t)count};
        count++;

        claim_heap_block(census, block->address, &large);
    }
    lt_sort_blocks(census->by_address, census->count = count);
    lt_sort_blocks(order, count);
    /* An object's id() goes with the object. A class has one as its key among its base's subclasses. */
    for (struct member *member = census->members; member < census->members + count; member++) {
        struct member *named = member->object.value ? member_at(census, member->object.value) : NULL;

        member->root = named && named->object.address && named != member ? named : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        struct member *member = &census->members[order[i].site];

        if (!member->root && member->object.address && !member->object.is_exempt)
            grow_tree(census, member);
    }
    /* The oldest is a level's example, since it is surely one of those that stay. */
    for (size_t i = 0; i < count; i++)
        add_to_levels(census, &census->members[order[i].site]);
}

void lt_census_take(struct lt_series *series)
{
    static struct census census;
    size_t slots, used;

    lt_python_objects_begin();
    lt_index_clear(&seen);
    lt_python_blocks_lock();
    struct lt_python_block *table = lt_python_blocks(&slots, &used);
    size_t size = (used + 1) * (sizeof(struct member) + 2 * sizeof(struct lt_block));
    census.series = series;

    if ((census.members = lt_alloc(size))) {
        census.by_address = (struct lt_block *)(census.members + used + 1);
        count_members(&census, table, slots, census.by_address + used + 1);
        lt_free(census.members, size);
    }
    lt_python_blocks_unlock();
}

/* What the round before this one left is a measure of what each round leaves for good. */
static void subtract_known_references(unsigned round, int64_t *rises)
{
    size_t slots, used;

    lt_python_blocks_lock();
    const struct lt_python_block *table = lt_python_blocks(&slots, &used);
    for (const struct lt_python_block *block = table; block < table + slots; block++) {
        if (!block->address || block->round != round - 1 || !block->is_owned)
            continue;
        for (uintptr_t at = block->address; at + sizeof at <= block->address + block->size; at += sizeof at) {
            uint64_t place = *(const uintptr_t *)at ? lt_index_get(&seen, *(const uintptr_t *)at) : 0;

            if (place)
                rises[place - 1]--;
        }
    }
    lt_python_blocks_unlock();
}

void lt_census_references(const struct lt_series *series, const uintptr_t *objects, int64_t *counts,
                          int64_t *rises, size_t count)
{
    static int64_t *now;
    static size_t capacity;
    bool is_first = series->rounds <= LT_WARM_UP_ROUNDS, any = false;
    int64_t *larger = lt_grow(now, &capacity, count + 1, sizeof *now);

    if (!larger)
        return;
    now = larger;
    lt_index_clear(&seen);
    for (size_t i = 0; i < count; i++) {
        int64_t references = lt_python_references_to(objects[i]);

        now[i] = references - counts[i];
        counts[i] = references;
        if (is_first)
            rises[i] = INT64_MAX;
        if (is_first || now[i] <= 0 || rises[i] <= 0)
            continue;
        lt_index_put(&seen, objects[i], i + 1);
        any = true;
    }
    if (any)
        subtract_known_references(series->rounds, now);
    for (size_t i = 0; i < count && !is_first; i++)
        rises[i] = now[i] < rises[i] ? now[i] : rises[i];
}

size_t lt_census_recycled(uintptr_t *objects, size_t limit)
{
    size_t slots, used, count = 0;

    lt_python_objects_begin();
    lt_python_blocks_lock();
    const struct lt_python_block *table = lt_python_blocks(&slots, &used);
    for (const struct lt_python_block *block = table; block < table + slots && count < limit; block++) {
        struct lt_python_object object =
            block->address && block->stack ? lt_python_object_in(block) : (struct lt_python_object){0};

        if (object.is_recycled && !object.is_exempt)
            objects[count++] = object.address;
    }
    lt_python_blocks_unlock();
    return count;
}

static const struct lt_python_frame_record *innermost_python_frame(lt_ref ref)
{
    const struct lt_stack_record *stack = lt_stack_record_at(ref);

    for (size_t i = 0; i < lt_frame_count(stack); i++)
        if (LT_FRAME_TAG(lt_frame_at(stack, i)) == LT_FRAME_PYTHON)
            return lt_ledger_at((lt_ref)LT_FRAME_VALUE(lt_frame_at(stack, i)));
    return NULL;
}

void lt_census_move(uintptr_t object, lt_ref stack)
{
    const struct lt_python_frame_record *right = innermost_python_frame(stack);

    lt_python_blocks_lock();
    struct lt_python_block *block = lt_python_block_of(object);
    if (block && right) {
        const struct lt_python_frame_record *known = innermost_python_frame(block->stack);

        if (!known || known->file != right->file || known->line != right->line)
            lt_python_block_reused(block, stack);
    }
    lt_python_blocks_unlock();
}
