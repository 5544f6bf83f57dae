/* The library's tables. Each gets seeded random changes, and must agree with a plain array. */
#include "check.h"
#include "core/index.h"
#include "core/pool.h"
#include "kinds/fd/table.h"
#include "kinds/heap/direct_table.h"
#include "kinds/heap/sort.h"
#include "kinds/mapping/tree.h"
#include "scan/nodes.h"

enum {
    PAGES = 500,
    KEYS = 20000,
    STEPS = 200000,
    PAGE = 4096,
};

static void index_keeps_the_last_value_as_it_grows(void)
{
    static uint64_t model[KEYS];
    static struct lt_index index;

    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t key = 1 + next_random() % (KEYS - 1);

        CHECK(lt_index_get(&index, key << 12) == model[key]);
        lt_index_put(&index, key << 12, model[key] = step);
    }
    lt_index_clear(&index);
    for (uint64_t key = 1; key < KEYS; key++)
        CHECK(lt_index_get(&index, key << 12) == 0);
}

static void pool_gives_zeroed_memory_again(void)
{
    for (size_t size = 1; size < 100000; size = size * 3 / 2 + 1) {
        for (int round = 0; round < 2; round++) {
            char *memory = lt_alloc(size);

            CHECK(memory && !memory[0] && !memory[size / 2] && !memory[size - 1]);
            memset(memory, 0xff, size);
            lt_free(memory, size);
        }
    }
}

/* 100 windows of 64 MB, whose blocks lie close enough to compete for the direct table's slots. */
static uintptr_t block_address(size_t key)
{
    uintptr_t window = 0x154000 + key % 100;
    uintptr_t grain = (key / 100 - lt_window_shift(window)) % LT_SLOTS;

    return (window << LT_SLOT_BITS | grain) << LT_GRAIN_BITS | (key % 2) << 4;
}

static bool same_block(struct lt_block a, struct lt_block b)
{
    return a.address == b.address && a.size == b.size && a.site == b.site;
}

/* Three windows, whose blocks are dense enough to be evicted together. */
static uintptr_t dense_address(size_t key)
{
    return block_address(key / 3 * 100 + key % 3);
}

static void heap_blocks_survive_eviction_from_the_direct_table(uintptr_t (*address_of)(size_t key))
{
    static struct lt_block model[KEYS], listed[KEYS];
    size_t live = 0;

    memset(model, 0, sizeof model);
    for (uint32_t step = 1; step <= STEPS; step++) {
        size_t key = next_random() % KEYS;
        uintptr_t address = address_of(key);
        struct lt_block found;

        CHECK(lt_block_find(address, &found) == (model[key].address != 0));
        if (model[key].address) {
            CHECK(same_block(found, model[key]));
            CHECK(!lt_block_find(address ^ 16, &found));
            CHECK(lt_block_remove(address, &found, (struct lt_freeing){0}) && same_block(found, model[key]));
            CHECK(!lt_block_remove(address, &found, (struct lt_freeing){0}));
            model[key].address = 0;
            live--;
        } else {
            /* Sizes on both sides of what the direct table can hold. */
            model[key] = (struct lt_block){address, next_random() % 4200, step};
            CHECK(!lt_block_insert(model[key]).address);
            live++;
        }
    }
    lt_blocks_lock();
    CHECK(lt_blocks_count() == live);
    lt_blocks_move(listed);
    lt_blocks_unlock();
    for (size_t at = 1; at < live; at++)
        CHECK(listed[at - 1].address < listed[at].address);
    for (size_t key = 0; key < KEYS; key++)
        CHECK(!model[key].address ||
              same_block(listed[lt_blocks_after(listed, 0, live, model[key].address) - 1], model[key]));
}

static void nodes_are_sorted_and_found_however_they_are_spread(size_t count, unsigned spread_bits)
{
    static struct lt_block items[KEYS];
    static bool is_seen[KEYS];
    struct lt_nodes nodes = {.items = items, .count = count};

    for (uint32_t at = 0; at < count; at++) {
        items[at] =
            (struct lt_block){PAGE + (next_random() % 1000 << next_random() % spread_bits), .site = at};
        is_seen[at] = false;
    }
    lt_sort_blocks(items, count);
    CHECK(lt_nodes_index(&nodes));
    for (size_t at = 0; at < count; at++) {
        CHECK(!is_seen[items[at].site] && (!at || items[at - 1].address <= items[at].address));
        is_seen[items[at].site] = true;
    }
    for (size_t at = 0; at < count; at += 1 + count / 200) {
        const uintptr_t start = items[at].address, addresses[] = {start - 1, start, start + 1, start * 3 / 2};

        for (size_t i = 0; i < LT_COUNT(addresses); i++) {
            size_t after = 0;

            while (after < count && items[after].address <= addresses[i])
                after++;
            CHECK(lt_nodes_after(&nodes, addresses[i]) == after);
        }
    }
}

static void a_freed_block_says_who_freed_it(size_t size)
{
    struct lt_block block = {0x7f0000001000, size, 7}, found;
    struct lt_freeing freeing;

    lt_block_insert(block);
    CHECK(lt_block_find_around(block.address + size - 1, &found) && same_block(found, block));
    CHECK(!lt_block_find_around(block.address + size, &found));
    CHECK(lt_block_remove(block.address, &found, (struct lt_freeing){11, 22, true}));
    CHECK(lt_block_find_freed(block.address, &found, &freeing) && same_block(found, block));
    CHECK(freeing.stack == 11 && freeing.scope == 22 && freeing.by_realloc);
    lt_blocks_forget_freed();
    CHECK(!lt_block_find_freed(block.address, &found, &freeing));
}

static void mappings_are_found_by_address(void)
{
    static struct lt_mapping *model[PAGES];

    for (int step = 0; step < STEPS; step++) {
        size_t page = next_random() % PAGES, next = page;

        while (next < PAGES && !model[next])
            next++;
        CHECK(lt_mapping_from(page * PAGE + next_random() % PAGE) == (next < PAGES ? model[next] : NULL));
        if (model[page]) {
            lt_mapping_erase(model[page]);
            model[page] = NULL;
        } else {
            model[page] = lt_alloc(sizeof(struct lt_mapping));
            model[page]->range = (struct lt_range){page * PAGE, (page + 1) * PAGE};
            lt_mapping_insert(model[page]);
        }
    }
}

static void descriptors_are_listed_in_order_and_never_move(void)
{
    static const size_t numbers[] = {0, LT_FD_BLOCK - 1, LT_FD_BLOCK, 1000, 100000};
    const struct lt_descriptor *first = lt_fd_entry(0);
    size_t fd = 0;

    for (size_t i = 0; i < LT_COUNT(numbers); i++)
        lt_fd_entry(numbers[i])->state = LT_FD_INHERITED;
    CHECK(lt_fd_entry(0) == first);
    for (size_t i = 0; i < LT_COUNT(numbers); i++, fd++)
        CHECK(lt_fd_next(&fd) && fd == numbers[i]);
    CHECK(!lt_fd_next(&fd));
}

int main(void)
{
    CHECK(lt_guard_start() && lt_enter_locked());
    index_keeps_the_last_value_as_it_grows();
    pool_gives_zeroed_memory_again();
    lt_direct_enable();
    a_freed_block_says_who_freed_it(40);
    a_freed_block_says_who_freed_it(1 << 20);
    heap_blocks_survive_eviction_from_the_direct_table(block_address);
    heap_blocks_survive_eviction_from_the_direct_table(dense_address);
    for (size_t count = 1; count < KEYS; count *= 3)
        for (unsigned spread_bits = 1; spread_bits <= 37; spread_bits += 12)
            nodes_are_sorted_and_found_however_they_are_spread(count, spread_bits);
    mappings_are_found_by_address();
    descriptors_are_listed_in_order_and_never_move();
    lt_leave_locked();
    return 0;
}
