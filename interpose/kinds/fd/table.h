/* What is known about each descriptor number. Everything here needs lt_lock(). */
#pragma once

#include "record/handle.h"

enum lt_fd_state {
    LT_FD_CLOSED,
    LT_FD_INHERITED,
    LT_FD_TRACKED,
    LT_FD_UNCONFIRMED, /* open without a hook having seen it, and perhaps only for a moment */
};

struct lt_descriptor {
    struct lt_handle handle;
    uint64_t identity; /* a hash of its file's device and inode; zero until lt_fds_reconcile() has seen it */
    enum lt_fd_state state;
    unsigned in_globals; /* how often its number was among its acquirer's globals before it was opened */
    void (*on_close)(uint64_t serial); /* or NULL */
    /* For kinds/fd/cloexec.c: */
    bool intended;                      /* the program means other programs to inherit it */
    int32_t intended_by;                /* the same, but only for the vfork child with this pid */
    struct lt_fd_origin opening;        /* from the record, which a forked child cannot read */
    struct lt_passed_fd_record *passed; /* or NULL */
};

/* In blocks, because handles are linked to each other and must not move. */
struct lt_fd_table {
    struct lt_descriptor **blocks;
    size_t block_count;
    uint64_t started; /* this and `pid` are from its ledger's header */
    int32_t pid;
    const struct lt_fd_table *older; /* the parent's, as it was at the fork */
};

enum {
    LT_FD_BLOCK = 32
};

extern struct lt_fd_table lt_fds;

static inline struct lt_descriptor *lt_fd_in(const struct lt_fd_table *table, size_t fd)
{
    return fd / LT_FD_BLOCK < table->block_count && table->blocks[fd / LT_FD_BLOCK]
               ? &table->blocks[fd / LT_FD_BLOCK][fd % LT_FD_BLOCK]
               : NULL;
}

/* Makes the entry if need be. NULL if recording has stopped. */
struct lt_descriptor *lt_fd_entry(size_t fd);
/* The first entry in use at or after *fd, whose number it leaves there. */
struct lt_descriptor *lt_fd_next(size_t *fd);
/* Starts afresh, for a new ledger. */
void lt_fd_table_begin(void);

/* Whether the table has as many as are open. False if the kernel does not say. */
bool lt_fds_are_all_known(void);
/* Gives `state` to each open descriptor that the table lacks. */
void lt_fds_add_open(enum lt_fd_state state);
/* Zero if the descriptor is not open. */
uint64_t lt_fd_identify(int fd);

/* Replaces a record's detail with the descriptor's present target and state. */
void lt_fd_describe(struct lt_handle_record *record);
