/* Offsets in CPython 3.11's structures. A test compiles them against Python's own headers. */
#ifndef LT_PYTHON_LAYOUT_H
#define LT_PYTHON_LAYOUT_H

enum {
    LT_PY_VERSION = 0x030b,
    LT_PY_THREAD_CFRAME = 56,
    LT_PY_CFRAME_CURRENT = 8,
    LT_PY_CFRAME_PREVIOUS = 16,
    LT_PY_FRAME_CODE = 32,
    LT_PY_FRAME_PREVIOUS = 48,
    LT_PY_FRAME_INSTRUCTION = 56,
    LT_PY_FRAME_IS_ENTRY = 68,
    LT_PY_CODE_FILENAME = 112,
    LT_PY_CODE_QUALNAME = 128,
    LT_PY_CODE_INSTRUCTIONS = 184,
    LT_PY_STRING_LENGTH = 16,
    LT_PY_STRING_STATE = 32,
    LT_PY_ASCII_DATA = 48,
    LT_PY_COMPACT_DATA = 72,
    /* In a string's state: */
    LT_PY_WIDTH_SHIFT = 2,
    LT_PY_IS_COMPACT = 1 << 5,
    LT_PY_IS_ASCII = 1 << 6,
};

#endif
