/* Works out a row of interpose/stack/python/layout.h from Python's own headers, and checks that it is there.
 */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 12
#include <internal/pycore_obmalloc.h>
#endif

#include "interpose/stack/python/layout.h"

_Static_assert(offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size), "a string's length");
_Static_assert(sizeof(_Py_CODEUNIT) == LT_PY_INSTRUCTION_SIZE, "an instruction");
#if PY_MINOR_VERSION >= 11
_Static_assert((int)FRAME_OWNED_BY_GENERATOR == LT_PY_OWNED_BY_GENERATOR, "owners");
_Static_assert((int)FRAME_OWNED_BY_FRAME_OBJECT == LT_PY_FIRST_NATIVE_OWNER - 1, "owners");
#endif
#if PY_MINOR_VERSION >= 12 && WITH_PYMALLOC
_Static_assert(POOL_SIZE == 1 << 14 && ARENA_SIZE == 1 << 20 && POOL_OVERHEAD == 48 &&
                   NB_SMALL_SIZE_CLASSES == 32 && offsetof(struct pool_header, szidx) == 36,
               "interpose/scan/python_arenas.c");
#endif
#if PY_MINOR_VERSION >= 14
_Static_assert((int)FRAME_OWNED_BY_INTERPRETER == LT_PY_FIRST_NATIVE_OWNER, "owners");
_Static_assert((Py_TAG_BITS & ~LT_PY_REFERENCE_TAGS) == 0, "tags");
#elif PY_MINOR_VERSION >= 12
_Static_assert((int)FRAME_OWNED_BY_CSTACK == LT_PY_FIRST_NATIVE_OWNER, "owners");
#endif

static void add_frames(struct lt_python_layout *row)
{
#if PY_MINOR_VERSION == 10
    row->thread.frame = offsetof(PyThreadState, frame);
    row->thread.cframe = offsetof(PyThreadState, cframe);
    row->cframe.previous = offsetof(CFrame, previous);
    row->frame.code = offsetof(PyFrameObject, f_code);
    row->frame.previous = offsetof(PyFrameObject, f_back);
    row->frame.instruction = offsetof(PyFrameObject, f_lasti);
#else
    row->frame.previous = offsetof(_PyInterpreterFrame, previous);
    row->frame.owner = offsetof(_PyInterpreterFrame, owner);
#if PY_MINOR_VERSION == 11
    row->cframe.previous = offsetof(_PyCFrame, previous);
    row->frame.is_entry = offsetof(_PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION <= 12
    row->thread.cframe = offsetof(PyThreadState, cframe);
    row->cframe.frame = offsetof(_PyCFrame, current_frame);
    row->frame.code = offsetof(_PyInterpreterFrame, f_code);
    row->frame.instruction = offsetof(_PyInterpreterFrame, prev_instr);
#else
    row->thread.frame = offsetof(PyThreadState, current_frame);
    row->frame.code = offsetof(_PyInterpreterFrame, f_executable);
    row->frame.instruction = offsetof(_PyInterpreterFrame, instr_ptr);
#endif
#endif
}

static void add_code(struct lt_python_layout *row)
{
    row->code.file = offsetof(PyCodeObject, co_filename);
    row->code.first_line = offsetof(PyCodeObject, co_firstlineno);
    row->code.line_table = offsetof(PyCodeObject, co_linetable);
#if PY_MINOR_VERSION == 10
    row->object.code_size = sizeof(PyCodeObject);
    row->code.name = offsetof(PyCodeObject, co_name);
#else
    row->object.code_size = offsetof(PyCodeObject, co_code_adaptive);
    row->code.name = offsetof(PyCodeObject, co_qualname);
    row->code.first_traceable = offsetof(PyCodeObject, _co_firsttraceable);
#endif
#if PY_MINOR_VERSION >= 14 && defined Py_GIL_DISABLED
    _Static_assert(offsetof(_PyCodeArray, entries) == sizeof(void *), "the copies follow their number");
    row->frame.copy = offsetof(_PyInterpreterFrame, tlbc_index);
    row->code.copies = offsetof(PyCodeObject, co_tlbc);
#endif
}

static void add_text(struct lt_python_layout *row)
{
    static const PyASCIIObject string = {.state = {.kind = 5, .compact = 1, .ascii = 0}},
                               ascii = {.state = {.kind = 1, .compact = 0, .ascii = 1}};

    for (size_t byte = 0; byte < sizeof string; byte++) {
        for (int shift = 0; shift < 4; shift++) {
            if (((const uint8_t *)&string)[byte] == 015 << shift &&
                ((const uint8_t *)&ascii)[byte] == 021 << shift) {
                row->text.kind_byte = byte;
                row->text.kind_shift = shift;
            }
        }
    }
    row->text.ascii_data = sizeof(PyASCIIObject);
    row->text.compact_data = sizeof(PyCompactUnicodeObject);
    row->text.bytes_data = offsetof(PyBytesObject, ob_sval);
}

#define PRINT(group) print(&row.group, sizeof row.group)

static void print(const void *group, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint16_t); i++)
        printf("%s%d", i ? ", " : ", {", ((const uint16_t *)group)[i]);
    printf("}");
}

int main(void)
{
    struct lt_python_layout row = {.version = PY_VERSION_HEX >> 16,
                                   .object = {offsetof(PyObject, ob_type), offsetof(PyVarObject, ob_size),
                                              offsetof(PyTypeObject, tp_basicsize), 0}};

    add_frames(&row);
    add_code(&row);
    add_text(&row);
    for (size_t i = 0; i < sizeof lt_python_layouts / sizeof row; i++)
        if (memcmp(&row, &lt_python_layouts[i], sizeof row) == 0)
            return 0;
    printf("{0x%04x", row.version);
    PRINT(object), PRINT(thread), PRINT(cframe), PRINT(frame), PRINT(code), PRINT(text);
    printf("},\n");
    return 1;
}
#endif /* the linter runs without them */
