/* Reads the calling thread's own frames. They cannot change while it is in native code, so this works with
 * or without the GIL. */
#include "core/index.h"
#include "core/ledger.h"
#include "python/layout.h"
#include "python/python.h"

static struct {
    const char *(*this_thread)(void);
    const char *(*running_thread)(void);
    int (*is_finalizing)(void);
    int (*line_of)(const void *code, int offset);
    volatile bool usable;
} api;

static struct lt_index frames;

void lt_python_frames_bind(void)
{
    const unsigned long *version = lt_python_symbol("Py_Version");

    api.usable = false;
    /* Builds that trace references have a longer object header. */
    if (!version || *version >> 16 != LT_PY_VERSION || lt_python_symbol("PyModule_Create2TraceRefs"))
        return;
    api.this_thread = lt_python_symbol("PyGILState_GetThisThreadState");
    api.running_thread = lt_python_symbol("_PyThreadState_UncheckedGet");
    api.is_finalizing = lt_python_symbol("_Py_IsFinalizing");
    api.line_of = lt_python_symbol("PyCode_Addr2Line");
    api.usable = api.this_thread && api.running_thread && api.is_finalizing && api.line_of;
}

uintptr_t lt_python_code_address(void)
{
    return (uintptr_t)api.line_of;
}

static const char *pointer_at(const char *structure, size_t offset)
{
    return *(const char *const *)(structure + offset);
}

void lt_python_first_frame(struct lt_python_cursor *cursor)
{
    const char *thread = api.usable ? api.this_thread() : NULL, *native;

    cursor->frame = NULL;
    /* Finalization frees the states of the other threads while they may still be running. */
    if (!thread || (api.is_finalizing() && api.running_thread() != thread))
        return;
    if ((native = pointer_at(thread, LT_PY_THREAD_CFRAME))) {
        cursor->position = (uintptr_t)native;
        cursor->frame = pointer_at(native, LT_PY_CFRAME_CURRENT);
    }
}

/* A lone surrogate from U+DC80 up stands for a byte of a file name that was not valid UTF-8. */
static char *add_utf8(char *out, uint32_t point)
{
    int following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        *out++ = (char)point;
        return out;
    }
    *out++ = (char)(0xff80 >> following | point >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (point >> 6 * following & 0x3f));
    return out;
}

static lt_ref store_string(const char *string)
{
    static char text[LT_MAX_STRING + 1];
    unsigned state = (unsigned char)string[LT_PY_STRING_STATE], width = state >> LT_PY_WIDTH_SHIFT & 7;
    size_t length = *(const size_t *)(string + LT_PY_STRING_LENGTH);
    char *out = text;

    if (!(state & LT_PY_IS_COMPACT) || width > sizeof(uint32_t))
        return lt_ledger_constant("?");
    if (state & LT_PY_IS_ASCII)
        return lt_ledger_string(string + LT_PY_ASCII_DATA);
    for (size_t i = 0; i < length && out < text + sizeof text - 5; i++) {
        uint32_t point = 0;

        memcpy(&point, string + LT_PY_COMPACT_DATA + i * width, width);
        out = add_utf8(out, point);
    }
    *out = '\0';
    return lt_ledger_string(text);
}

lt_ref lt_python_take_frame(struct lt_python_cursor *cursor)
{
    const char *frame = cursor->frame, *code = pointer_at(frame, LT_PY_FRAME_CODE);
    int line =
        api.line_of(code, (int)(pointer_at(frame, LT_PY_FRAME_INSTRUCTION) - code) - LT_PY_CODE_INSTRUCTIONS);
    struct lt_python_frame_record record = {
        .file = store_string(pointer_at(code, LT_PY_CODE_FILENAME)),
        .function = store_string(pointer_at(code, LT_PY_CODE_QUALNAME)),
        .line = line < 0 ? 0 : (uint32_t)line,
    };
    uint64_t key = lt_hash(0, &record, sizeof record) | 1;
    lt_ref ref = (lt_ref)lt_index_get(&frames, key);

    if (!ref) {
        lt_ledger_append(LT_PYTHON_FRAME, &record, sizeof record, &ref);
        lt_index_put(&frames, key, ref);
    }
    cursor->frame = pointer_at(frame, LT_PY_FRAME_PREVIOUS);
    if (frame[LT_PY_FRAME_IS_ENTRY] && cursor->position)
        cursor->position = (uintptr_t)pointer_at((const char *)cursor->position, LT_PY_CFRAME_PREVIOUS);
    return ref;
}

void lt_python_after_fork(void)
{
    lt_index_abandon(&frames);
}
