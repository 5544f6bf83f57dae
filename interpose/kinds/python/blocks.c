#include "kinds/python/blocks.h"

#include "core/trouble.h"
#include "kinds/python/allocator.h"
#include "stack/context.h"

enum {
    FIRST_SLOTS = 4096,
    LONGEST_PREFIX = 32,

    /* Another tool may hook the allocator after us, or drop our hooks when it takes its own away. Those that
     * we could not take away stay in its chain, so each installation has a context of its own. */
    CONTEXTS = 32,
};

static struct context {
    struct lt_python_allocator next;
    bool of_objects;
    atomic_bool is_active;
} contexts[CONTEXTS][2];

static unsigned installation;
static lt_mutex mutex;
static struct lt_python_block *table;
static size_t slot_count, used_count;
static uint32_t sequence;
static atomic_uint current_round;
static unsigned latest_round;
static atomic_bool has_stacks;

void lt_python_blocks_lock(void)
{
    if (!lt_single_threaded())
        lt_mutex_lock(&mutex);
}

void lt_python_blocks_unlock(void)
{
    if (atomic_load_explicit(&mutex, memory_order_relaxed))
        lt_mutex_unlock(&mutex);
}

struct lt_python_block *lt_python_blocks(size_t *slots, size_t *used)
{
    *slots = slot_count;
    *used = used_count;
    return table;
}

static size_t home_of(uintptr_t address)
{
    return (address * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (slot_count - 1);
}

static struct lt_python_block *slot_for(uintptr_t address)
{
    size_t at = home_of(address);

    while (table[at].address && table[at].address != address)
        at = (at + 1) & (slot_count - 1);
    return &table[at];
}

static struct lt_python_block *block_at(uintptr_t address)
{
    struct lt_python_block *slot = used_count ? slot_for(address) : NULL;

    return slot && slot->address ? slot : NULL;
}

struct lt_python_block *lt_python_block_of(uintptr_t object)
{
    for (uintptr_t offset = 0; offset <= LONGEST_PREFIX; offset += 16) {
        struct lt_python_block *block = block_at(object - offset);

        if (block && block->size > offset)
            return block;
    }
    return NULL;
}

static bool make_room(void)
{
    struct lt_python_block *old = table, *larger;
    size_t old_count = slot_count, count = old_count ? old_count * 2 : FIRST_SLOTS;

    if (used_count < slot_count / 2)
        return true;
    if (!(larger = lt_map(count * sizeof *table, -1, 0)))
        return false;
    table = larger;
    slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].address)
            *slot_for(old[i].address) = old[i];
    lt_unmap(old, old_count * sizeof *old);
    return true;
}

/* Runs inside the guard. */
static void insert(struct lt_python_block block)
{
    lt_python_blocks_lock();
    bool has_room = make_room();
    if (has_room) {
        struct lt_python_block *slot = slot_for(block.address);

        used_count += !slot->address;
        block.sequence = block.sequence ? block.sequence : ++sequence;
        *slot = block;
    }
    lt_python_blocks_unlock();
    if (!has_room)
        lt_ledger_give_up(LT_TROUBLE_MEMORY, errno, NULL);
}

/* Later entries move up, so that a search ends at the first unused slot. */
static void vacate(size_t hole)
{
    const size_t mask = slot_count - 1;

    for (size_t at = (hole + 1) & mask; table[at].address; at = (at + 1) & mask) {
        if (((at - home_of(table[at].address)) & mask) >= ((at - hole) & mask)) {
            table[hole] = table[at];
            hole = at;
        }
    }
    table[hole].address = 0;
    used_count--;
}

/* Returns the entry, or one without an address. */
static struct lt_python_block forget(const struct context *context, const void *address)
{
    struct lt_python_block block = {0}, *slot;

    if (!address || !context->is_active || !lt_enter_quickly())
        return block;
    lt_python_blocks_lock();
    if ((slot = block_at((uintptr_t)address))) {
        block = *slot;
        vacate((size_t)(slot - table));
    }
    lt_python_blocks_unlock();
    lt_leave();
    return block;
}

LT_INLINE void *note(const struct context *context, void *address, size_t size)
{
    unsigned round = atomic_load_explicit(&current_round, memory_order_relaxed);

    if (!address || !round || !context->is_active || !lt_enter_quickly())
        return address;
    const struct lt_stack *stack = has_stacks ? lt_stack_in_python() : NULL;
    insert((struct lt_python_block){(uintptr_t)address, size, context->of_objects, .round = round,
                                    .stack = stack ? lt_stack_ref(stack) : 0});
    lt_leave();
    return address;
}

static void add_to_balance(const struct context *context, int change)
{
    if (context->is_active && lt_single_threaded())
        atomic_store_explicit(&lt_balance.python_blocks,
                              atomic_load_explicit(&lt_balance.python_blocks, memory_order_relaxed) + change,
                              memory_order_relaxed);
    else if (context->is_active)
        lt_balance.python_blocks += change;
}

/* A small block, or the new end of one, is cleared, or its leftovers would look like pointers to the census.
 */
static void *hooked_malloc(void *own, size_t size)
{
    const struct context *context = own;
    void *block = context->next.malloc(context->next.context, size);

    add_to_balance(context, block != NULL);
    if (block && current_round && size <= lt_page_size())
        memset(block, 0, size);
    return note(context, block, size);
}

static void *hooked_calloc(void *own, size_t count, size_t size)
{
    const struct context *context = own;
    void *block = context->next.calloc(context->next.context, count, size);

    add_to_balance(context, block != NULL);
    return note(context, block, count * size);
}

static void *hooked_realloc(void *own, void *old, size_t size)
{
    const struct context *context = own;
    struct lt_python_block before = forget(context, old);
    void *block = context->next.realloc(context->next.context, old, size);

    add_to_balance(context, block && !old);
    if (block && current_round && (!old || before.address) && size - before.size <= lt_page_size())
        memset((char *)block + before.size, 0, size - before.size);
    if (!block && before.address && lt_enter_quickly()) {
        insert(before);
        lt_leave();
    }
    return note(context, block, size);
}

static void hooked_free(void *own, void *block)
{
    const struct context *context = own;

    forget(context, block);
    add_to_balance(context, -(block != NULL));
    context->next.free(context->next.context, block);
}

static bool install(void)
{
    if (!lt_python_has_allocator_hooks() || installation == CONTEXTS)
        return false;
    for (int domain = LT_DOMAIN_MEM; domain <= LT_DOMAIN_OBJECT; domain++) {
        struct context *context = &contexts[installation][domain - LT_DOMAIN_MEM];

        context->next = lt_python_allocator_get(domain);
        context->of_objects = domain == LT_DOMAIN_OBJECT;
        context->is_active = true;
        lt_python_allocator_set(domain, (struct lt_python_allocator){context, hooked_malloc, hooked_calloc,
                                                                     hooked_realloc, hooked_free});
    }
    return true;
}

static bool is_installed(void)
{
    return installation < CONTEXTS && contexts[installation][0].is_active;
}

static bool is_outermost(int domain)
{
    return lt_python_allocator_get(domain).context == &contexts[installation][domain - LT_DOMAIN_MEM];
}

/* Whether a free still comes by the hooks. If it does not, the table is full of blocks that are gone. */
static bool is_reached(void)
{
    void *(*allocate)(size_t) = lt_python_symbol("PyObject_Malloc");
    void (*release)(void *) = lt_python_symbol("PyObject_Free");
    unsigned round = atomic_exchange(&current_round, 1);
    uint32_t before = sequence;

    release(allocate(1));
    current_round = round;
    return sequence != before;
}

bool lt_python_blocks_follow(unsigned round, bool with_stacks)
{
    if (is_installed() && !is_outermost(LT_DOMAIN_OBJECT) && !is_reached()) {
        lt_python_blocks_stop();
        return false;
    }
    if (!is_installed() && !install())
        return false;
    has_stacks = with_stacks;
    current_round = round;
    latest_round = round ? round : latest_round;
    return true;
}

void lt_python_block_reused(struct lt_python_block *block, lt_ref stack)
{
    block->stack = stack;
    block->round = latest_round;
}

void lt_python_blocks_stop(void)
{
    if (!is_installed())
        return;
    bool can_remove = is_outermost(LT_DOMAIN_MEM) && is_outermost(LT_DOMAIN_OBJECT);
    current_round = 0;
    has_stacks = false;
    for (int domain = LT_DOMAIN_MEM; domain <= LT_DOMAIN_OBJECT; domain++) {
        contexts[installation][domain - LT_DOMAIN_MEM].is_active = false;
        if (can_remove)
            lt_python_allocator_set(domain, contexts[installation][domain - LT_DOMAIN_MEM].next);
    }
    installation += !can_remove;
    if (!lt_enter_memory())
        return;
    lt_python_blocks_lock();
    if (slot_count > FIRST_SLOTS) {
        lt_unmap(table, slot_count * sizeof *table);
        table = NULL;
        slot_count = 0;
    }
    for (size_t i = 0; i < slot_count; i++)
        table[i].address = 0;
    used_count = sequence = 0;
    lt_python_blocks_unlock();
    lt_leave();
}

void lt_python_blocks_after_fork(void)
{
    table = NULL;
    slot_count = used_count = 0;
    current_round = 0;
    has_stacks = false;
}
