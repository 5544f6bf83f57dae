#include "life/trackers.h"

const struct lt_tracker *const *lt_trackers = (const struct lt_tracker *const[]){NULL};

void lt_trackers_reconcile_and_lock(void)
{
    LT_EACH_TRACKER(reconcile_unlocked);
    lt_lock();
    LT_EACH_TRACKER(reconcile);
}

void lt_trackers_finish_and_lock(void)
{
    lt_trackers_reconcile_and_lock();
    LT_EACH_TRACKER(at_process_end);
}
