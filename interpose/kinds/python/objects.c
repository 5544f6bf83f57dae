/* The layouts are those of CPython's Include/object.h and Include/cpython/object.h. */
#include "kinds/python/objects.h"

#include "core/index.h"
#include "core/ledger.h"
#include "stack/python/frames.h"

enum {
    TYPE_AT = 8,                /* in an object */
    FREE_THREADED_TYPE_AT = 24, /* whose objects have no words for the collector */
    LOCAL_COUNT_AT = 12,
    SHARED_COUNT_AT = 16,
    NAME_AFTER_TYPE = 16, /* in a type: ob_type, ob_size and then tp_name */
    FLAGS_AFTER_TYPE = 160,
    DIGITS_AFTER_TYPE = 16, /* in an int */
    DIGIT_BITS = 30,
    /* Before an object may come the words for its dictionary and weak references, and then the collector's.
     */
    PREFIX = 16,
    HAS_MANAGED_WEAKREF = 1 << 3,
    HAS_MANAGED_DICT = 1 << 4,
    HAS_GC = 1 << 14,
    IS_TYPE_SUBCLASS_BIT = 31,
    IMMORTAL_FROM = 1 << 30,
    NO_TYPE = 1,
    A_TYPE = 2,
};

static const char *const leaf_names[] = {"PyUnicode_Type", "PyBytes_Type", "PyLong_Type", "PyFloat_Type"};
static const char *const recycled_names[] = {
    "PyList_Type", "PyDict_Type",   "PyTuple_Type",     "PyFloat_Type",   "PySlice_Type",
    "PyLong_Type", "PyMethod_Type", "PyCFunction_Type", "PyContext_Type", "PyRange_Type"};

static uintptr_t type_of_types, int_type, leaf_types[LT_COUNT(leaf_names)],
    recycled_types[LT_COUNT(recycled_names)];
static size_t type_at;
static unsigned long managed_flags;
static struct lt_index verdicts; /* on whether an address is a type's */

void lt_python_objects_begin(void)
{
    const struct lt_python_layout *layout = lt_python_layout();

    type_at = layout ? layout->object.type : TYPE_AT;
    managed_flags = layout && layout->version > LT_PY_3_10 ? HAS_MANAGED_DICT | HAS_MANAGED_WEAKREF : 0;
    type_of_types = (uintptr_t)lt_python_symbol("PyType_Type");
    int_type = (uintptr_t)lt_python_symbol("PyLong_Type");
    for (size_t i = 0; i < LT_COUNT(leaf_names); i++)
        leaf_types[i] = (uintptr_t)lt_python_symbol(leaf_names[i]);
    for (size_t i = 0; i < LT_COUNT(recycled_names); i++)
        recycled_types[i] = (uintptr_t)lt_python_symbol(recycled_names[i]);
    lt_index_clear(&verdicts);
}

static uintptr_t word_at(uintptr_t address)
{
    return *(const uintptr_t *)address;
}

static bool may_be_type(uintptr_t address)
{
    return address > UINT16_MAX && address % 8 == 0 && lt_readable(address) &&
           lt_readable(address + type_at + FLAGS_AFTER_TYPE);
}

/* A type's type makes types, and a few such steps lead to `type` itself. */
static bool is_type(uintptr_t address)
{
    uint64_t verdict = address ? lt_index_get(&verdicts, address) : NO_TYPE;

    if (verdict)
        return verdict == A_TYPE;
    uintptr_t meta = may_be_type(address) ? word_at(address + type_at) : 0;
    for (int steps = 0; steps < 4 && meta && meta != type_of_types; steps++)
        meta = may_be_type(meta) && word_at(meta + type_at + FLAGS_AFTER_TYPE) >> IS_TYPE_SUBCLASS_BIT & 1
                   ? word_at(meta + type_at)
                   : 0;
    verdict =
        meta == type_of_types && lt_readable(word_at(address + type_at + NAME_AFTER_TYPE)) ? A_TYPE : NO_TYPE;
    lt_index_put(&verdicts, address, verdict);
    return verdict == A_TYPE;
}

static bool is_among(uintptr_t type, const uintptr_t *types, size_t count)
{
    while (count && types[count - 1] != type)
        count--;
    return count;
}

/* From 3.12 on, only the lower half of the first word counts. */
int64_t lt_python_references_to(uintptr_t object)
{
    if (type_at != FREE_THREADED_TYPE_AT)
        return *(const uint32_t *)object;
    return *(const uint32_t *)(object + LOCAL_COUNT_AT) + (*(const int64_t *)(object + SHARED_COUNT_AT) >> 2);
}

/* The word after the type counts the digits. From 3.12 on, it has three bits of flags below that. */
static uintptr_t value_of_int(uintptr_t object, size_t size)
{
    const struct lt_python_layout *layout = lt_python_layout();
    const uint32_t *digits = (const uint32_t *)(object + type_at + DIGITS_AFTER_TYPE);
    size_t count =
        word_at(object + type_at + sizeof object) >> (layout && layout->version >= LT_PY_3_12 ? 3 : 0);

    if (count < 1 || count > 2 || (uintptr_t)(digits + count) > object + size)
        return 0;
    return digits[0] | (count == 2 ? (uintptr_t)digits[1] << DIGIT_BITS : 0);
}

struct lt_python_object lt_python_object_in(const struct lt_python_block *block)
{
    for (size_t offset = 0; block->may_be_object && offset <= 2 * (size_t)PREFIX; offset += PREFIX) {
        uintptr_t object = block->address + offset;

        if (offset + type_at + sizeof object > block->size)
            break;
        uintptr_t type = word_at(object + type_at);
        if (!is_type(type))
            continue;
        unsigned long flags = word_at(type + type_at + FLAGS_AFTER_TYPE);
        bool is_collected = flags & HAS_GC && type_at != FREE_THREADED_TYPE_AT;
        int64_t references = lt_python_references_to(object);
        if (offset != (size_t)PREFIX * (is_collected + !!(flags & managed_flags)))
            continue;
        return (struct lt_python_object){
            object,
            type == int_type ? value_of_int(object, block->size) : 0,
            lt_ledger_string((const char *)word_at(type + type_at + NAME_AFTER_TYPE)),
            is_collected,
            is_among(type, leaf_types, LT_COUNT(leaf_types)),
            is_among(type, recycled_types, LT_COUNT(recycled_types)),
            references <= 0 || references >= IMMORTAL_FROM};
    }
    return (struct lt_python_object){0};
}
