/* A tracker follows one kind of resource. It is a folder in kinds/ and a row in main.c. Hooks tell it what
 * the program does, and life/ calls the steps below, in the order of the rows. Any step may be NULL. */
#pragma once

#include "record/scope.h"

typedef void lt_root_visitor(const void *start, size_t size);

/* What the scan found. */
struct lt_reached {
    bool (*address)(uintptr_t address);
    /* Whether a reachable block that was allocated together with the handle has a word of `size` bytes with
     * the value. */
    bool (*number)(const struct lt_handle_record *record, uint64_t value, size_t size);
    /* Whether reachable memory that glibc has not allocated points into the range. */
    bool (*pointer)(struct lt_range range);
};

/* The steps run inside the guard and with lt_lock(), unless they say otherwise. */
struct lt_tracker {
    void (*start)(void);
    /* For locks of the tracker's own, which a fork must not copy while another thread holds them. */
    void (*lock)(void), (*unlock)(void);
    /* In the child, which has a new ledger, and does not answer for what it inherited. */
    void (*after_fork)(void);

    /* Outside the guard, before a scope ends or the process exits: waits for what is about to be released. A
     * `scope_id` of zero is the innermost test. */
    void (*wait)(bool at_exit, uint64_t scope_id);
    /* Whenever the scope changes, and at the end: catches up with what no hook saw. The first may sleep, and
     * runs without the lock. */
    void (*reconcile_unlocked)(void), (*reconcile)(void);
    /* After those: the last chance to describe what the scope, or at exit or exec the process, still holds.
     */
    void (*at_scope_end)(const struct lt_scope *scope), (*at_process_end)(void);
    /* Gives the scan the program's pointers that are only in the tracker's memory. */
    void (*scan_roots)(lt_root_visitor *visit);
    void (*after_scan)(const struct lt_reached *reached);
};
