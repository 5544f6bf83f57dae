/* Reads the calling thread's own frames. They cannot change while it is in native code, so this works with
 * or without the GIL. */
#include "stack/python/frames.h"
#include "core/index.h"
#include "core/ledger.h"
#include "stack/python/lines.h"

enum {
    RELEASE_CANDIDATE = 0xc, /* from which on a version's structures are fixed */
    WIDTH_BITS = 7,
    IS_COMPACT = 8,
    IS_ASCII = 16,
};

static struct {
    const char *(*this_thread)(void);
    const char *(*running_thread)(void);
    int (*is_finalizing)(void);
    volatile bool usable;
} api;

static struct lt_python_layout layout;
static struct lt_index frames, frames_by_place;
static atomic_uint readers; /* threads that are hashing their frames without the GIL */

static const char *pointer_at(const char *structure, size_t offset)
{
    return *(const char *const *)(structure + offset);
}

static size_t size_at(const char *structure, size_t offset)
{
    return *(const size_t *)(structure + offset);
}

static int int_at(const char *structure, size_t offset)
{
    return *(const int *)(structure + offset);
}

static unsigned interpreter_version(void)
{
    const unsigned long *version = lt_python_symbol("Py_Version");

    /* That came with 3.11, and the other with 3.10. */
    if (!version)
        return lt_python_symbol("Py_NewRef") ? LT_PY_3_10 : 0;
    return (*version >> 4 & 0xf) >= RELEASE_CANDIDATE ? *version >> 16 : 0;
}

static bool find_layout(void)
{
    const char *code_type = lt_python_symbol("PyCode_Type");
    unsigned version = interpreter_version();

    for (size_t i = 0; code_type && i < LT_COUNT(lt_python_layouts); i++) {
        layout = lt_python_layouts[i];
        if (layout.version == version &&
            size_at(code_type, layout.object.basic_size) == layout.object.code_size)
            return true;
    }
    return false;
}

/* 3.13 made these functions public, under new names. */
static void *either_symbol(const char *name, const char *old_name)
{
    void *symbol = lt_python_symbol(name);

    return symbol ? symbol : lt_python_symbol(old_name);
}

void lt_python_frames_bind(void)
{
    api.usable = false;
    if (!find_layout())
        return;
    api.this_thread = lt_python_symbol("PyGILState_GetThisThreadState");
    api.running_thread = either_symbol("PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet");
    api.is_finalizing = either_symbol("Py_IsFinalizing", "_Py_IsFinalizing");
    api.usable = api.this_thread && api.running_thread && api.is_finalizing;
}

uintptr_t lt_python_code_address(void)
{
    return (uintptr_t)api.this_thread;
}

static bool is_native(const char *frame)
{
    return layout.frame.owner && frame[layout.frame.owner] >= LT_PY_FIRST_NATIVE_OWNER;
}

/* NULL for a frame that runs something else. */
static const char *code_of(const char *frame)
{
    const char *code = (const char *)(size_at(frame, layout.frame.code) & ~(size_t)LT_PY_REFERENCE_TAGS);

    return code && size_at(pointer_at(code, layout.object.type), layout.object.basic_size) ==
                       layout.object.code_size
               ? code
               : NULL;
}

/* Negative before the first. */
static ptrdiff_t instruction_index(const char *frame, const char *code)
{
    const char *start = code + layout.object.code_size;
    size_t copy = layout.frame.copy ? (size_t)int_at(frame, layout.frame.copy) : 0;

    if (layout.version == LT_PY_3_10)
        return int_at(frame, layout.frame.instruction);
    /* Another thread may be replacing the array, so what it gives is only ever a number. */
    if (copy)
        start = pointer_at(pointer_at(code, layout.code.copies), (1 + copy) * sizeof(void *));
    return (ptrdiff_t)(size_at(frame, layout.frame.instruction) - (size_t)start) / LT_PY_INSTRUCTION_SIZE;
}

/* Python's own tracebacks leave out the same frames: the evaluator's, and those that have not begun. */
static bool is_shown(const char *frame)
{
    const char *code = is_native(frame) ? NULL : code_of(frame);

    return code && (layout.version == LT_PY_3_10 || frame[layout.frame.owner] == LT_PY_OWNED_BY_GENERATOR ||
                    instruction_index(frame, code) >= int_at(code, layout.code.first_traceable));
}

static uintptr_t next_native_frame(const char *frame)
{
    while (frame && !is_native(frame))
        frame = pointer_at(frame, layout.frame.previous);
    return frame ? (uintptr_t)frame : UINTPTR_MAX;
}

static void step(struct lt_python_cursor *cursor)
{
    const char *frame = cursor->frame;

    cursor->frame = pointer_at(frame, layout.frame.previous);
    if (is_native(frame))
        cursor->position = next_native_frame(cursor->frame);
    else if (layout.cframe.previous && cursor->position &&
             (!layout.frame.is_entry || frame[layout.frame.is_entry]))
        cursor->position = size_at((const char *)cursor->position, layout.cframe.previous);
}

static void skip_hidden(struct lt_python_cursor *cursor)
{
    while (cursor->frame && !is_shown(cursor->frame))
        step(cursor);
}

static inline void find_first_frame(struct lt_python_cursor *cursor, const char *thread, bool has_gil)
{
    const char *cframe, *frame;

    cursor->frame = NULL;
    if (!thread)
        return;
    cframe = layout.thread.cframe ? pointer_at(thread, layout.thread.cframe) : NULL;
    frame = layout.thread.frame ? pointer_at(thread, layout.thread.frame) : NULL;
    /* Finalization frees the states of the other threads while they may still be running. So what was just
     * read counts only if that has not begun. */
    if (!has_gil && api.is_finalizing())
        return;
    cursor->frame = !layout.thread.frame && cframe ? pointer_at(cframe, layout.cframe.frame) : frame;
    cursor->position = layout.cframe.previous ? (uintptr_t)cframe : next_native_frame(cursor->frame);
}

void lt_python_first_frame(struct lt_python_cursor *cursor)
{
    const char *thread = api.usable ? api.this_thread() : NULL;

    find_first_frame(cursor, thread, thread && api.running_thread() == thread);
    skip_hidden(cursor);
}

/* Another code object may come to lie at the same address, but hardly with the same name, file and line. A
 * string's hash follows its length. */
static inline uint64_t hash_place(const char *frame, const char *code)
{
    uint64_t name = size_at(pointer_at(code, layout.code.name), layout.object.size + sizeof(size_t));
    uint64_t instruction = (unsigned)int_at(frame, layout.frame.instruction);

    return (instruction << 32 | (unsigned)int_at(code, layout.code.first_line)) *
               UINT64_C(0xbf58476d1ce4e5b9) +
           ((uintptr_t)code + name) * UINT64_C(0x94d049bb133111eb) + size_at(code, layout.code.file);
}

uint64_t lt_python_hash_frames(uintptr_t *evaluator)
{
    struct lt_python_cursor cursor = {.position = UINTPTR_MAX};
    const char *thread = api.usable ? api.this_thread() : NULL;
    bool has_gil = !thread || api.running_thread() == thread;
    uint64_t hash = 0;

    if (!has_gil)
        readers++;
    find_first_frame(&cursor, thread, has_gil);
    const char *frame = cursor.frame;
    for (unsigned depth = 0; frame && depth < LT_MAX_FRAMES;
         frame = pointer_at(frame, layout.frame.previous)) {
        const char *code = is_native(frame) ? NULL : code_of(frame);

        if (code) {
            hash = lt_mix(hash, hash_place(frame, code)) | 1;
            depth++;
        }
    }
    if (!has_gil)
        readers--;
    *evaluator = hash ? cursor.position : UINTPTR_MAX;
    return hash;
}

void lt_python_wait_for_readers(void)
{
    /* A signal handler may have parked one for good. */
    for (int i = 0; readers && i < 1000 && api.usable && api.is_finalizing(); i++)
        lt_sleep(LT_MILLISECOND);
}

const struct lt_python_layout *lt_python_layout(void)
{
    return api.usable ? &layout : NULL;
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
    unsigned state = (unsigned char)string[layout.text.kind_byte] >> layout.text.kind_shift;
    size_t length = size_at(string, layout.object.size), width = state & WIDTH_BITS;
    char *out = text;

    if (!(state & IS_COMPACT) || width > sizeof(uint32_t))
        return lt_ledger_constant("?");
    if (state & IS_ASCII)
        return lt_ledger_string(string + layout.text.ascii_data);
    for (size_t i = 0; i < length && out < text + sizeof text - 5; i++) {
        uint32_t point = 0;

        memcpy(&point, string + layout.text.compact_data + i * width, width);
        out = add_utf8(out, point);
    }
    *out = '\0';
    return lt_ledger_string(text);
}

static uint32_t line_of(const char *frame, const char *code)
{
    const char *bytes = pointer_at(code, layout.code.line_table);
    struct lt_python_lines lines = {(const uint8_t *)bytes + layout.text.bytes_data,
                                    size_at(bytes, layout.object.size), int_at(code, layout.code.first_line)};

    return layout.version == LT_PY_3_10 ? lt_python_old_line(lines, instruction_index(frame, code))
                                        : lt_python_line(lines, instruction_index(frame, code));
}

lt_ref lt_python_store_frame(struct lt_python_frame_record record)
{
    uint64_t key = lt_hash(0, &record, sizeof record) | 1;
    lt_ref ref = (lt_ref)lt_index_get(&frames, key);

    if (!ref) {
        lt_ledger_append(LT_PYTHON_FRAME, &record, sizeof record, &ref);
        lt_index_put(&frames, key, ref);
    }
    return ref;
}

static lt_ref store_running(const char *frame, const char *code)
{
    return lt_python_store_frame((struct lt_python_frame_record){
        .file = store_string(pointer_at(code, layout.code.file)),
        .function = store_string(pointer_at(code, layout.code.name)),
        .line = line_of(frame, code),
        .first_line = layout.version == LT_PY_3_10 ? (uint32_t)int_at(code, layout.code.first_line) : 0,
    });
}

lt_ref lt_python_take_frame(struct lt_python_cursor *cursor)
{
    const char *code = code_of(cursor->frame);
    uint64_t place = cursor->trusts_hash ? lt_mix(0, hash_place(cursor->frame, code)) | 1 : 0;
    lt_ref ref = place ? (lt_ref)lt_index_get(&frames_by_place, place) : 0;

    if (!ref && (ref = store_running(cursor->frame, code)) && place)
        lt_index_put(&frames_by_place, place, ref);
    step(cursor);
    skip_hidden(cursor);
    return ref;
}

void lt_python_after_fork(void)
{
    lt_index_abandon(&frames);
    lt_index_abandon(&frames_by_place);
    readers = 0;
}
