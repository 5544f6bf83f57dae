/* What the programs in the kernel tell the command, and the state that the two share. */
#pragma once

#include <linux/types.h>

enum {
    EVENT_PATH = 2048,
    EVENT_NAME = 256,
    EVENT_DATA = 16384,
    MAX_WATCHED = 32768, /* processes at one time */
};

/* x86-64's registers, as DWARF numbers them. */
enum {
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTERS
};

/* A table is the bitmap of a process's open descriptors. */
enum event_type {
    /* type            values                                        path         data */
    EVENT_FORKED,   /* parent, pid, pid namespace                                 table */
    EVENT_EXECUTED, /* entry point, the loader's address             program      environment */
    EVENT_INHERITS, /*                                                            table */
    EVENT_ENDED,    /* wait status                                                table */
    EVENT_OPENED,   /* number, file system, socket family and type   target       stack */
    EVENT_ADDRESS,  /* number                                                     socket address */
    EVENT_MAPPED,   /* address, size, flags, protection, offset      file         stack */
    /* These have only a head. */
    EVENT_CLOSED,    /* first and last number */
    EVENT_UNMAPPED,  /* address, size */
    EVENT_REMAPPING, /* the call has begun */
    EVENT_REMAPPED,  /* old address and size, new address and size, flags */
};

struct event_head {
    __u32 type;
    __u32 process; /* its id in the first pid namespace, like `thread` and a parent */
    __u32 thread;
    __s32 call; /* the system call's number */
    __u64 time;
    __u64 values[5];
};

struct event {
    struct event_head head;
    __u64 registers[REGISTERS];
    __u32 path_size, data_size;
    char path[EVENT_PATH + EVENT_NAME]; /* its components, last first, each ended by a zero */
    char data[EVENT_DATA];              /* only `data_size` bytes are sent */
};

struct watch_state {
    __u64 launcher, pid_namespace; /* the command is the child of this pid, in this namespace */
    __u64 root, root_mount;        /* the launcher's, at which paths end */
    __u64 dropped, unfollowed; /* events without room in the buffer, and processes without room in the tree */
};
