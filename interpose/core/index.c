#include "core/index.h"

#include "core/guard.h"
#include "core/pool.h"

static void insert(struct lt_index_table *table, uint64_t key, uint64_t value)
{
    size_t at = lt_index_home(key) & table->mask;

    while (table->slots[at].key && table->slots[at].key != key)
        at = (at + 1) & table->mask;
    table->count += !table->slots[at].key;
    atomic_store_explicit(&table->slots[at].value, value, memory_order_release);
    atomic_store_explicit(&table->slots[at].key, key, memory_order_release);
}

/* The old table is never freed: a reader may still be in it. */
static struct lt_index_table *enlarged(const struct lt_index_table *old)
{
    size_t size = old ? (old->mask + 1) * 2 : 32;
    struct lt_index_table *table = lt_alloc(sizeof *table + size * sizeof table->slots[0]);

    if (!table)
        return NULL;
    if (old && size * sizeof table->slots[0] > lt_page_size())
        lt_populate(table, size * sizeof table->slots[0]);
    table->mask = size - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i].key)
            insert(table, old->slots[i].key, old->slots[i].value);
    return table;
}

void lt_index_put(struct lt_index *index, uint64_t key, uint64_t value)
{
    struct lt_index_table *table = index->table;

    LT_ASSERT_LOCKED();
    if (!table || table->count > table->mask / 2) {
        if (!(table = enlarged(table)))
            return;
        index->table = table;
    }
    insert(table, key, value);
}

void lt_index_clear(struct lt_index *index)
{
    struct lt_index_table *table = index->table;

    LT_ASSERT_LOCKED();
    if (!table)
        return;
    for (size_t i = 0; i <= table->mask; i++)
        atomic_store_explicit(&table->slots[i].key, 0, memory_order_release);
    table->count = 0;
}
