/* Offsets in CPython's structures, for 64-bit builds. tests/programs/python_layout.c works out a row from one
 * version's own headers, and prints it if it is not here. A field that a version lacks is zero. */
#pragma once

#include <stdint.h>

enum {
    LT_PY_3_10 = 0x030a,
    LT_PY_3_12 = 0x030c,
    /* A frame's owner: */
    LT_PY_OWNED_BY_GENERATOR = 1,
    LT_PY_FIRST_NATIVE_OWNER =
        3,                    /* from 3.12 on, each entry to the evaluator has such a frame on its stack */
    LT_PY_REFERENCE_TAGS = 3, /* the low bits of a frame's reference to its code */
    LT_PY_INSTRUCTION_SIZE = 2,
};

struct lt_python_layout {
    uint16_t version;
    /* A build whose objects have another header, or whose code objects have other fields, fails this test. */
    struct {
        uint16_t type, size; /* in any object; the size in one that has it */
        uint16_t basic_size; /* in a type */
        uint16_t code_size;  /* the value of that, in the type of code objects */
    } object;
    struct {
        uint16_t frame, cframe;
    } thread;
    struct {
        uint16_t frame, previous;
    } cframe; /* on the native stack, for each entry to the evaluator */
    struct {
        uint16_t code, previous;
        uint16_t instruction; /* an index in 3.10, and then a pointer */
        uint16_t owner, is_entry;
        uint16_t copy; /* which of the code's `copies` a free-threaded build is running */
    } frame;
    struct {
        uint16_t file, name; /* the name is qualified from 3.11 on */
        uint16_t first_line, line_table, first_traceable, copies;
    } code;
    struct {
        uint16_t kind_byte, kind_shift; /* three bits of width, and then the compact and ASCII bits */
        uint16_t ascii_data, compact_data, bytes_data;
    } text;
};

/* clang-format off */
static const struct lt_python_layout lt_python_layouts[] = {
    {0x030a, {8, 16, 32, 176}, {24, 48}, {0, 8}, {32, 24, 96, 0, 0, 0}, {104, 112, 40, 120, 0, 0}, {32, 2, 48, 72, 32}},
    {0x030b, {8, 16, 32, 184}, {0, 56}, {8, 16}, {32, 48, 56, 69, 68, 0}, {112, 128, 72, 136, 168, 0}, {32, 2, 48, 72, 32}},
    {0x030c, {8, 16, 32, 192}, {0, 56}, {0, 0}, {0, 8, 56, 70, 0, 0}, {112, 128, 68, 136, 176, 0}, {32, 2, 40, 56, 32}},
    {0x030d, {8, 16, 32, 200}, {72, 0}, {0, 0}, {0, 8, 56, 70, 0, 0}, {112, 128, 68, 136, 184, 0}, {32, 2, 40, 56, 32}},
    {0x030e, {8, 16, 32, 208}, {72, 0}, {0, 0}, {0, 8, 56, 74, 0, 0}, {112, 128, 68, 136, 192, 0}, {32, 2, 40, 56, 32}},
    {0x030f, {8, 16, 32, 208}, {72, 0}, {0, 0}, {0, 8, 56, 74, 0, 0}, {112, 128, 68, 136, 192, 0}, {32, 2, 40, 56, 32}},
    /* Free-threaded: */
    {0x030d, {24, 32, 48, 216}, {72, 0}, {0, 0}, {0, 8, 56, 70, 0, 0}, {128, 144, 84, 152, 200, 0}, {48, 2, 56, 72, 48}},
    {0x030e, {24, 32, 48, 232}, {72, 0}, {0, 0}, {0, 8, 56, 78, 0, 72}, {128, 144, 84, 152, 208, 224}, {49, 0, 56, 72, 48}},
};
/* clang-format on */
