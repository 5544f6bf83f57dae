/* The ledger's layout, and the few conventions that the library and the command must agree on.
 * docs/reference/formats.md describes the same for readers of dumps.
 *
 * A ledger is a header followed by records, in the machine's byte order. Records are appended and never
 * move. Each becomes visible by one store to `used`; a reused handle record by one store to its `state`. */
#pragma once

#include "compat.h"
#include "growth.h"
#include "hash.h"
#include "postmortem.h"
#include "processes.h"
#include "provoke.h"
#include "resources.h"
#include "scopes.h"
#include "stacks.h"

static inline uint64_t lt_checksum_header(const struct lt_header *header)
{
    struct lt_header copy = *header;

    copy.checksum = 0;
    return lt_hash(0, &copy, sizeof copy);
}

/* Other threads update `live` and their own records without a lock up to the last instant, so those are left
 * out. */
static inline uint64_t lt_checksum_record(uint64_t sum, const struct lt_record *record)
{
    size_t live = offsetof(struct lt_heap_total_record, live), rest = live + sizeof(struct lt_amount);

    if (record->type == LT_THREAD)
        return lt_hash(sum, record, sizeof *record);
    if (record->type != LT_HEAP_TOTAL)
        return lt_hash(sum, record, record->size);
    return lt_hash(lt_hash(sum, record, live), (const char *)record + rest, record->size - rest);
}
