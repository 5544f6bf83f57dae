/* The records that make up stacks. */
#pragma once

#include "header.h"

#define LT_MAX_FRAMES 32
#define LT_MAX_DEEP_FRAMES 128 /* for a stack that begins deep inside a watched library */

enum lt_module_flag {
    LT_MODULE_PROGRAM = 1,
    LT_MODULE_INTERPRETER = 2,
    LT_MODULE_HOOKED = 4,        /* a watched library, whatever its name */
    LT_MODULE_PLUGIN = 8,        /* one that only such a library calls, as a provider of libfabric's */
    LT_MODULE_RUNS_SCRIPTS = 16, /* an interpreter other than Python */
};

struct lt_module_record {
    struct lt_record head;
    uint64_t bias, start, end;
    lt_ref path;
    uint16_t number; /* what frames call it; counts from 1, in file order */
    uint8_t flags;
    uint8_t build_id_size;
    uint8_t build_id[32];
};

struct lt_python_frame_record {
    struct lt_record head;
    lt_ref file, function; /* the qualified name */
    uint32_t line;
    uint32_t first_line; /* if not zero, the name is not qualified, and this is where its definition begins */
};

/* A frame is a 16-bit tag above a 48-bit value. The tag is a module's number, with a return address;
 * zero, with an address outside every module; or one of these. */
enum lt_frame_tag {
    LT_FRAME_HOOK = 0xfffe,   /* the frames before this one ran inside a hooked call */
    LT_FRAME_PYTHON = 0xffff, /* the value refers to a Python frame record */
};
#define LT_FRAME(tag, value) ((uint64_t)(tag) << 48 | (value))
#define LT_FRAME_TAG(frame) ((unsigned)((frame) >> 48))
#define LT_FRAME_VALUE(frame) ((frame) & ((UINT64_C(1) << 48) - 1))

/* The words are frames, innermost first. From version 6, the last may be a link in place of the outer frames,
 * which are then the outermost of an earlier stack, the trunk. The trunk's own link stands for fewer. */
struct lt_stack_record {
    struct lt_record head;
    uint64_t words[];
};

struct lt_stack_parts {
    size_t own, shared; /* frames */
    lt_ref trunk;
};

/* No Python frame's reference is that large. */
#define LT_LINK(trunk, shared) LT_FRAME(LT_FRAME_PYTHON, (uint64_t)(shared) << 32 | (trunk))

static inline struct lt_stack_parts lt_stack_parts(const struct lt_stack_record *stack)
{
    size_t count = stack ? (stack->head.size - sizeof *stack) / sizeof *stack->words : 0;
    uint64_t last = count ? stack->words[count - 1] : 0;

    return last >= LT_LINK(0, 1) ? (struct lt_stack_parts){count - 1, (uint16_t)(last >> 32), (lt_ref)last}
                                 : (struct lt_stack_parts){.own = count};
}

static inline size_t lt_frame_count(const struct lt_stack_record *stack)
{
    return lt_stack_parts(stack).own + lt_stack_parts(stack).shared;
}

/* Pairs a heap block's stack that has Python frames with the one that has the interpreter's in their place.
 * The type is LT_NATIVE_STACK for blocks of 1 MB or more. For smaller ones it is LT_SMALL_BLOCK_STACK, and
 * their sites come from the native stack. */
struct lt_native_stack_record {
    struct lt_record head;
    lt_ref stack, native;
};

/* A stack, with what else is known of the moment. A reference to a stack may refer to one of these instead.
 */
struct lt_stack_context_record {
    struct lt_record head;
    lt_ref stack;     /* zero if no hook saw the call */
    lt_ref outer;     /* the frames beyond a stack that was cut, each of them once; they are only shown */
    lt_ref allowance; /* the innermost one that the thread was in */
    uint32_t unused;
};
