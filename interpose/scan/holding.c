#include "scan/holding.h"

#include "core/index.h"
#include "core/ledger.h"
#include "kinds/heap/heap.h"
#include "stack/modules.h"

enum {
    MAX_BLOCKS = 200000, /* the search gives up after so many */
    LONGEST_READ = 1 << 20,
};

/* A run of blocks from one stack, such as a linked list, is one step. If there are too many steps, those
 * nearest to the root are kept, and the one that points to the resource. */
void lt_holding_add_block(struct lt_holding_record *holding, lt_ref stack)
{
    lt_ref *blocks = holding->blocks, *last = &blocks[LT_MAX_HOLDING_BLOCKS - 1];

    if (!stack || stack == (*blocks ? *blocks : holding->stack))
        return;
    if (*last)
        holding->flags |= LT_HOLDING_CUT;
    memmove(blocks + 1, blocks, (LT_MAX_HOLDING_BLOCKS - 1 - (*last != 0)) * sizeof *blocks);
    *blocks = stack;
}

struct lt_holding_record *lt_holding_finish(struct lt_holding_record *holding, uintptr_t word,
                                            uint32_t thread)
{
    unsigned module = thread ? 0 : lt_module_tag(word);

    holding->thread = thread;
    if (module && module != LT_FRAME_HOOK)
        holding->global = lt_stack_store(&(uint64_t){LT_FRAME(module, word + 1)}, 1);
    return holding->thread || holding->global ? lt_ledger_append(LT_HOLDING, holding, sizeof *holding, NULL)
                                              : NULL;
}

struct step {
    uintptr_t address, size;
    uintptr_t root; /* the global's word that the way begins with */
    size_t from;    /* the index of the step before, plus one; or zero */
    lt_ref stack;
};

struct wanted {
    lt_ref stack;
    int64_t not_in_globals; /* how many of its level's blocks no global has pointed to yet */
    struct lt_holding_record *holding;
    bool is_found;
    struct wanted *next;
};

/* Other threads go on running, so memory is read through the kernel, and only pointers to the start of a
 * block are followed. */
static struct search {
    lt_ref scope;
    struct wanted *all;
    struct lt_index wanted; /* by a heap block's stack or by a handle's address */
    struct lt_index seen;
    size_t missing;
    struct step *steps;
    size_t count, capacity;
} search;

static uint64_t key_of_stack(lt_ref stack)
{
    return (uint64_t)stack << 1 | 1;
}

static void report(uint64_t key, uintptr_t root, size_t from)
{
    struct wanted *wanted = (struct wanted *)lt_index_get(&search.wanted, key);

    if (!wanted)
        return;
    if (!wanted->is_found) {
        struct lt_holding_record holding = {.stack = wanted->stack, .scope = search.scope};

        for (size_t step = from; step; step = search.steps[step - 1].from)
            lt_holding_add_block(&holding, search.steps[step - 1].stack);
        wanted->holding = lt_holding_finish(&holding, root, 0);
        wanted->is_found = true;
        search.missing--;
    }
    if (!from && --wanted->not_in_globals == 0 && wanted->holding)
        wanted->holding->flags |= LT_HOLDING_ALL_IN_GLOBALS;
}

static void follow(uintptr_t word, uintptr_t root, size_t from)
{
    struct lt_block block;
    struct step *steps;

    if (word % 8 || word <= UINT16_MAX || word >> 48)
        return;
    report(word, root, from);
    if (!lt_heap_tracked || search.count == MAX_BLOCKS || !lt_block_find(word, &block) ||
        lt_index_get(&search.seen, word) ||
        !(steps = lt_grow(search.steps, &search.capacity, search.count + 1, sizeof *steps)))
        return;
    const struct lt_heap_total_record *total = lt_heap_total(block.site);
    search.steps = steps;
    steps[search.count++] = (struct step){word, block.size, root, from, total ? total->stack : 0};
    lt_index_put(&search.seen, word, 1);
    if (total)
        report(key_of_stack(total->stack), root, from);
}

/* `from` is as in a step. */
static void read_words(uintptr_t start, size_t size, size_t from)
{
    static uintptr_t words[1024];
    uintptr_t at = (start + 7) & ~(uintptr_t)7;

    for (size_t got; (search.missing || !from) && at + sizeof at <= start + size; at += got) {
        size_t left = start + size - at;

        if ((got = lt_copy_safely(words, at, left < sizeof words ? left : sizeof words)) < sizeof at)
            return;
        for (size_t i = 0; i < got / sizeof *words; i++)
            follow(words[i], from ? search.steps[from - 1].root : at + i * sizeof at, from);
    }
}

static void read_globals(void)
{
    struct lt_image image;

    for (const struct link_map *map = lt_first_dso(); map; map = map->l_next) {
        if (map == lt_own_dso() || !lt_image_of(map, &image))
            continue;
        for (const Elf64_Phdr *segment = image.segments; segment < image.segments + image.segment_count;
             segment++)
            if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
                read_words(map->l_addr + segment->p_vaddr, segment->p_memsz, 0);
    }
}

void lt_holdings_search(const struct lt_series *series, lt_ref scope)
{
    lt_index_clear(&search.wanted);
    lt_index_clear(&search.seen);
    search.scope = scope;
    search.missing = search.count = 0;
    for (const struct lt_level *level = series->levels; level; level = level->hh.next) {
        unsigned kind = level->source.kind;
        bool has_address = kind == LT_MAPPING || lt_kind_has(kind, LT_LIBRARY_OBJECTS);
        uint64_t key = kind == LT_HEAP ? key_of_stack(level->source.stack) : has_address ? level->example : 0;

        if (!key || level->source.flags || !lt_level_has_risen(series, level) ||
            lt_index_get(&search.wanted, key))
            continue;
        struct wanted *wanted = lt_alloc(sizeof *wanted);
        if (!wanted)
            break;
        *wanted =
            (struct wanted){level->source.stack, kind == LT_HEAP ? level->count : 0, .next = search.all};
        lt_index_put(&search.wanted, key, (uintptr_t)(search.all = wanted));
        search.missing++;
    }
    if (search.missing)
        read_globals();
    for (size_t i = 0; i < search.count && search.missing; i++)
        read_words(search.steps[i].address,
                   search.steps[i].size < LONGEST_READ ? search.steps[i].size : LONGEST_READ, i + 1);
    for (struct wanted *wanted; (wanted = search.all); lt_free(wanted, sizeof *wanted))
        search.all = wanted->next;
}
