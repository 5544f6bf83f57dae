#include "record/blind_spot.h"

#include "core/index.h"
#include "core/ledger.h"

void lt_blind_spot(enum lt_blind_spot_reason reason, enum lt_family family, const char *path)
{
    static struct lt_index noted;
    struct lt_blind_spot_record record = {.path = lt_ledger_string(path), .reason = reason, .family = family};
    uint64_t key = lt_hash(lt_ledger->started, &record, sizeof record) | 1;

    lt_lock();
    if (!lt_index_get(&noted, key))
        lt_ledger_append(LT_BLIND_SPOT, &record, sizeof record, NULL);
    lt_index_put(&noted, key, true);
    lt_unlock();
}
