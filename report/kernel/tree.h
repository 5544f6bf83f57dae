/* The command's processes and what they hold, as the kernel's events tell it. */
#pragma once

#include "base/map.h"
#include "kernel/code.h"

struct resource {
    struct resource *prev, *next;
    enum lt_kind kind;
    uint64_t id, bytes;
    uint64_t serial;             /* the pieces of a split mapping share one */
    uint64_t acquired, released; /* times */
    uint64_t comparisons;        /* its process's count, when it was acquired */
    int call;                    /* the system call's number, or -1 */
    char detail[sizeof((struct lt_handle_record *)0)->detail];
    size_t bound_at, connected_at; /* where the detail has each of a socket's addresses, or zero */
    uint64_t path_hash;            /* of a mapping's file */
    bool maps_runtime_data;
    /* Most are soon released, so a stack is only walked once its resource is kept. */
    struct snapshot *snapshot;
    struct trace *trace;
};

/* A program in a process, from fork or exec to exec or exit. */
struct image {
    const struct image *parent; /* the one that forked, or called exec */
    struct list started;        /* the images whose parent this is */
    const struct code *program; /* NULL if it cannot be read, or is not for x86-64 */
    const char *path, *test;
    const char *ledger; /* the name of the preload's, if it has made one */
    int32_t pid, parent_pid;
    uint64_t pid_namespace, began, ended;
    bool forked;
    enum lt_end end;
    int status; /* as in a dump's header */
    uint64_t opened, mapped;
    /* What it held at its end, and descriptors that it held while the preload compared. */
    struct list kept;
    /* While it runs: */
    const struct loaded *loaded;
    struct resource **descriptors, *mappings;
    size_t slots;
    uint64_t serial;
    uint64_t comparisons;  /* how often the preload has listed its descriptors */
    struct map remappings; /* for each thread, `serial` when its latest mremap began */
};

struct tree {
    struct list images; /* parents first */
    struct map running; /* by process */
    uint64_t latest;    /* the time of the last event */
};

void tree_follow(struct tree *tree, const struct event *event);
/* Completes `kept`. */
void image_finish(struct image *image);
