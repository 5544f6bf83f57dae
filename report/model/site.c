#include "model/site.h"

#include "base/text.h"
#include "interpose/format/known.h"
#include "model/frame.h"

enum {
    MAX_MISSING = 3
};

const char *name_without_comprehensions(const char *name)
{
    static const char *const kinds[] = {"<listcomp>", "<setcomp>", "<dictcomp>"};

    for (size_t i = 0; i < COUNT(kinds); i++) {
        for (const char *found; (found = strstr(name, kinds[i]));) {
            const char *rest = found + strlen(kinds[i]);

            if (!*rest)
                return NULL;
            name = intern(format("%.*s%s", (int)(found - name), name, rest + (*rest == '.')));
        }
    }
    return name;
}

/* Leaves out the names that only some versions of Python have. A baseline's sites come through here a second
 * time, which must change nothing. */
static struct list without_python_version(const struct list *names, size_t *acquirer, bool *loose)
{
    struct list kept = {0};
    bool dropped = false;

    FOR_EACH(const char *, name, *names) {
        const char *plain = name_without_comprehensions(name);

        /* The function around a comprehension may be the one that it calls. */
        if (plain && !(dropped && kept.count && plain == kept.items[kept.count - 1]))
            list_add(&kept, plain);
        dropped = !plain;
        /* In a full site, the comprehension pushed out a caller that the site has without it. */
        *loose |= dropped && names->count == SITE_NAMES;
    }
    while (kept.count > 1 && lt_known(LT_BY_PYTHON_FUNCTION, kept.items[kept.count - 1], LT_IS_EVENT_LOOP))
        kept.count--;
    if (!kept.count)
        kept = *names;
    if (*acquirer > kept.count)
        *acquirer = kept.count;
    return kept;
}

struct site *site_from_names(struct list names, size_t acquirer, bool loose)
{
    names = without_python_version(&names, &acquirer, &loose);
    return COPY((struct site){names, acquirer ? acquirer : names.count, intern(text_join(&names, " < ")),
                              .loose = loose});
}

static bool both_are(const char *a, const char *b, enum lt_known_trait trait)
{
    return lt_known(LT_BY_FUNCTION, a, trait) && lt_known(LT_BY_FUNCTION, b, trait);
}

/* Whether the site's build can have given a function `name`, where another build gives it `other`. With -g1,
 * Pool::grow may be just `grow`. Of what was inlined into a folded function, no other name is left. */
static bool is_renamed_by_build(const struct site *site, const char *name, const char *other)
{
    FOR_EACH(const struct frame *, frame, site->folded)
        if (frame->name == name && (!frame->aliases || list_has(frame->aliases, other)))
            return true;
    return site->build & MINIMAL_DEBUG_INFO &&
           (text_ends(other, format("::%s", name)) || text_ends(name, format("::%s", other)));
}

/* DOCTEST_ANON_FUNC_2::helper may be an earlier build's DOCTEST_ANON_FUNC_4::helper. */
static bool may_be_same(const struct site *one, size_t at, const struct site *other, size_t other_at)
{
    const char *a = one->names.items[at], *b = other->names.items[other_at];

    if (a == b || is_renamed_by_build(one, a, b) || is_renamed_by_build(other, b, a))
        return true;
    if (both_are(a, b, LT_IS_NUMBERED_TEST))
        return strcmp(a + strcspn(a, ":"), b + strcspn(b, ":")) == 0;
    return both_are(a, b, LT_IS_MERGED_TEST);
}

static bool differ_only_in_names(const struct site *a, const struct site *b)
{
    size_t same = 0;

    while (same < a->names.count && same < b->names.count && may_be_same(a, same, b, same))
        same++;
    return same == a->names.count && same == b->names.count;
}

static bool lacks_few_of(const struct site *loose, const struct site *other)
{
    const struct list *fewer = &loose->names, *more = &other->names;
    size_t matched = 0, missing = 0;

    if (!loose->loose)
        return false;
    /* A thread's or a test's whole function may have been one tail call. A site in brackets had no stack. */
    if (lt_known(LT_BY_SITE, loose->text, LT_IS_BARE_CALLER))
        return more->count <= MAX_MISSING && *other->text != '[';

    for (size_t i = 0; i < more->count; i++) {
        if (matched < fewer->count && may_be_same(loose, matched, other, i))
            matched++;
        else
            missing++;
    }
    /* A full site was cut short, so the other may reach callers that it does not show. */
    return matched > 0 && missing <= MAX_MISSING &&
           (matched == fewer->count || (more->count == SITE_NAMES && fewer->count - matched <= missing &&
                                        may_be_same(loose, matched - 1, other, more->count - 1)));
}

bool sites_alike(const struct site *a, const struct site *b)
{
    return differ_only_in_names(a, b) || lacks_few_of(a, b) || lacks_few_of(b, a);
}
