/* The kinds of resource and their families, from kinds.def and families.def, and sets of kinds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum lt_kind {
#define LT_KIND(constant, name, family, parent_rule) LT_##constant,
#include "kinds.def"
#undef LT_KIND
    LT_KIND_COUNT
};

enum lt_family {
#define LT_FAMILY(constant, ...) LT_FAMILY_##constant,
#include "families.def"
#undef LT_FAMILY
    LT_FAMILY_COUNT
};

/* In what order a resource and its parent may be released. */
enum lt_parent_rule {
    LT_INDEPENDENT,        /* in any order */
    LT_NOT_AFTER_PARENT,   /* it may be left behind, but must not be released after the parent */
    LT_BEFORE_PARENT,      /* it must be released first */
    LT_PARENT_WAITS,       /* the parent's release blocks until it is released */
    LT_FREED_WITH_CONTEXT, /* it may be left to its CUDA context, whose end frees it */
};

enum lt_family_trait {
    LT_LIBRARY_OBJECTS = 1,  /* its kinds are a library's objects, and not the system's resources */
    LT_DEVICE_MEMORY = 2,    /* `bytes` counts a device's memory, of which the host's limits say nothing */
    LT_REUSES_ADDRESSES = 4, /* a handle of one kind can have the address that one of another had */
    LT_TAIL_CALLBACKS = 8,   /* the program's callbacks often end in a tail call back into the library */
};

/* How a family's function says why it failed. One that returns a pointer sets errno, except in UCX. */
enum lt_error_style {
    LT_SETS_ERRNO,
    LT_RETURNS_ERRNO,
    LT_RETURNS_NEGATIVE_ERRNO,
    LT_RETURNS_UCS_STATUS,
    LT_RETURNS_CU_RESULT,
    LT_RETURNS_MPI_CODE,
};

struct lt_family_info {
    const char *name, *pattern, *package, *entry;
    enum lt_error_style errors;
    unsigned traits;
};

struct lt_kind_set {
    uint64_t bits[4];
};

static inline const struct lt_family_info *lt_family_info(unsigned family)
{
    static const struct lt_family_info families[] = {
#define LT_FAMILY(constant, ...) {__VA_ARGS__},
#include "families.def"
#undef LT_FAMILY
    };
    return &families[family];
}

struct lt_kind_info {
    char name[30]; /* a pointer would cost each process a relocation, for each file that uses the table */
    uint8_t family, parent_rule;
};

static inline const struct lt_kind_info *lt_kind_info(unsigned kind)
{
    static const struct lt_kind_info kinds[] = {
#define LT_KIND(constant, name, family, parent_rule) {name, LT_FAMILY_##family, LT_##parent_rule},
#include "kinds.def"
#undef LT_KIND
    };
    return &kinds[kind];
}

static inline const char *lt_kind_name(unsigned kind)
{
    return lt_kind_info(kind)->name;
}

static inline enum lt_family lt_kind_family(unsigned kind)
{
    return (enum lt_family)lt_kind_info(kind)->family;
}

static inline enum lt_parent_rule lt_kind_parent_rule(unsigned kind)
{
    return (enum lt_parent_rule)lt_kind_info(kind)->parent_rule;
}

/* Whether the kind's family has the trait. */
static inline bool lt_kind_has(unsigned kind, enum lt_family_trait trait)
{
    return lt_family_info(lt_kind_family(kind))->traits & trait;
}

/* Whether it is still there when its process has ended, and so is judged over the whole run. */
static inline bool lt_kind_outlasts_process(unsigned kind)
{
    return kind == LT_SHM || kind == LT_FILE;
}

/* Whether programs take these once and keep them for good, so that only a lost one or growth is a fault. */
static inline bool lt_kind_is_lasting(unsigned kind)
{
    return kind == LT_WATCH || kind == LT_TLS_KEY || kind == LT_LIBRARY;
}

/* Whether it is a fault to release one after its test has ended. */
static inline bool lt_kind_can_be_late(unsigned kind)
{
    return kind != LT_FILE && !lt_kind_is_lasting(kind);
}

static inline bool lt_kind_in(const struct lt_kind_set *set, unsigned kind)
{
    return set->bits[kind / 64] >> kind % 64 & 1;
}

static inline bool lt_family_in(const struct lt_kind_set *set, unsigned family)
{
    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        if (lt_kind_family(kind) == family && lt_kind_in(set, kind))
            return true;
    return false;
}

/* Sets or clears the kinds that a name, or a prefix and `*`, stands for. Returns false if there are none.
 * A family's own pattern stands for no other's kinds: "fi*" is libfabric, without `file`. */
static inline bool lt_kinds_change(struct lt_kind_set *set, const char *pattern, size_t size, bool on)
{
    bool prefix = size > 0 && pattern[size - 1] == '*', found = false;
    unsigned only = LT_FAMILY_COUNT;

    for (unsigned family = 0; family < LT_FAMILY_COUNT; family++) {
        const char *own = lt_family_info(family)->pattern;

        only = own && strlen(own) == size && strncmp(own, pattern, size) == 0 ? family : only;
    }
    size -= prefix;
    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++) {
        uint64_t bit = UINT64_C(1) << kind % 64, *word = &set->bits[kind / 64];

        if (strncmp(lt_kind_name(kind), pattern, size) != 0 || (!prefix && lt_kind_name(kind)[size]) ||
            (only < LT_FAMILY_COUNT && lt_kind_family(kind) != only))
            continue;
        *word = on ? *word | bit : *word & ~bit;
        found = true;
    }
    return found;
}

/* Reads a list such as "fd,ibv_*" or "-heap". Returns NULL, or the place of the first word that names no
 * kind. A list that leaves nothing selected is wrong as a whole. */
static inline const char *lt_kinds_parse(struct lt_kind_set *set, const char *list)
{
    const struct lt_kind_set none = {{0}};

    *set = none;
    if (list[strspn(list, ", ")] == '-')
        lt_kinds_change(set, "*", 1, true);
    for (const char *word = list; *(word += strspn(word, ", ")); word += strcspn(word, ", ")) {
        bool drop = *word == '-';

        if (!lt_kinds_change(set, word + drop, strcspn(word, ", ") - drop, !drop))
            return word;
    }
    return memcmp(set, &none, sizeof none) ? NULL : list;
}
