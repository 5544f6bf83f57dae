/* The values of --limit and --repeat, which the command checks and the library obeys. */
#pragma once

#include "growth.h"

#define LT_MAX_LIMITS 8

struct lt_limits {
    unsigned count;
    struct lt_limit {
        uint64_t value;
        uint16_t kind;
        bool is_bytes;
    } of[LT_MAX_LIMITS];
};

/* Reads up to 12 digits, and moves past them. */
static inline bool lt_limit_number(const char **text, uint64_t *number)
{
    size_t digits = strspn(*text, "0123456789");

    *number = 0;
    for (size_t i = 0; i < digits; i++)
        *number = *number * 10 + (uint64_t)(*(*text)++ - '0');
    return digits > 0 && digits <= 12;
}

/* Reads one item such as "fd=64", "heap=200M" or "mapping=1GiB". */
static inline bool lt_limit_parse(struct lt_limit *limit, const char *word, size_t size)
{
    static const char units[] = "BKMGbkmg";
    size_t name = strcspn(word, "=");
    const char *at = word + name + 1, *end = word + size, *unit;

    for (limit->kind = 0; name < size && limit->kind < LT_KIND_COUNT; limit->kind++)
        if (strncmp(lt_kind_name(limit->kind), word, name) == 0 && !lt_kind_name(limit->kind)[name])
            break;
    /* Python's objects are counted only between rounds. */
    if (name >= size || limit->kind == LT_KIND_COUNT || limit->kind == LT_PY_OBJECT ||
        !lt_limit_number(&at, &limit->value))
        return false;
    limit->is_bytes = limit->kind == LT_HEAP || at < end;
    if (at == end)
        return true;
    if (!(unit = strchr(units, *at++)))
        return false;
    uint64_t factor = UINT64_C(1) << (unit - units) % 4 * 10;
    at += factor > 1 && at + 1 < end && *at == 'i';
    at += factor > 1 && at < end && (*at == 'B' || *at == 'b');
    return at == end && !__builtin_mul_overflow(limit->value, factor, &limit->value) &&
           limit->value <= INT64_MAX / 2;
}

/* Adds a list such as "heap=200M,fd=64", which replaces earlier limits for its kinds. Returns NULL, or the
 * place of the first word that is wrong. */
static inline const char *lt_limits_parse(struct lt_limits *limits, const char *list)
{
    if (!list[strspn(list, ", ")])
        return list;
    for (const char *word = list; *(word += strspn(word, ", ")); word += strcspn(word, ", ")) {
        struct lt_limit limit;
        unsigned at = 0;

        if (!lt_limit_parse(&limit, word, strcspn(word, ", ")))
            return word;
        while (at < limits->count && limits->of[at].kind != limit.kind)
            at++;
        if (at == LT_MAX_LIMITS)
            return word;
        limits->of[at] = limit;
        limits->count += at == limits->count;
    }
    return NULL;
}

/* Returns zero for a text that is no number of rounds. */
static inline unsigned lt_repeat_parse(const char *text)
{
    uint64_t rounds;

    return lt_limit_number(&text, &rounds) && !*text && rounds <= LT_MAX_REPEAT ? (unsigned)rounds : 0;
}
