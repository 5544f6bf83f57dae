/* A site whose live resources rose in every counted round of a test. */
#include "account/candidate.h"
#include "account/holders.h"
#include "account/inner.h"
#include "account/inside.h"
#include "account/rounds.h"
#include "base/text.h"
#include "interpose/format/known.h"
#include "rules/rules.h"
#include "symbols/fingerprint.h"
#include "symbols/origin.h"

struct rise {
    int64_t count, bytes;
};

/* The changes of one kind, type and site. They may come from several stacks. */
struct group {
    const struct lt_change_record *example; /* from the last round */
    struct rise *rises;                     /* for each counted round */
};

static bool is_rise(struct rise rise)
{
    return rise.count > 0 || (rise.count == 0 && rise.bytes > 0);
}

/* A damaged dump must not overflow a sum. */
static int64_t sum_of(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static struct list groups_of(const struct account *account, const struct series *series)
{
    const struct round *last = series->counted.items[series->counted.count - 1];
    struct map by_site = {0};
    struct list groups = {0};

    FOR_EACH(const struct round *, round, series->counted) {
        FOR_EACH(const struct lt_change_record *, change, round->changes) {
            const struct lt_source *source = &change->source;
            const uintptr_t key[] = {
                source->kind, source->flags, source->type, source->owner != 0,
                (uintptr_t)site_inside(account_stack(account, source->stack), NULL)->text};
            struct group *group = MAP_OBJECT(&by_site, key, struct group);

            if (!group->rises) {
                group->rises = memory_allocate(series->counted.count * sizeof *group->rises);
                list_add(&groups, group);
            }
            struct rise *rise = &group->rises[round_at];
            *rise = (struct rise){sum_of(rise->count, change->count), sum_of(rise->bytes, change->bytes)};
            if (round == last &&
                (!group->example || change->count > group->example->count ||
                 (change->count == group->example->count && change->bytes > group->example->bytes)))
                group->example = change;
        }
    }
    return groups;
}

/* What one round adds at least. In the first rounds, Python's objects have no stacks, and only their sum is
 * known to have risen. */
static bool least_rise(const struct series *series, const struct group *group, struct rise *least)
{
    bool any = false;

    FOR_EACH(const struct round *, round, series->counted) {
        struct rise rise = group->rises[round_at];

        if (group->example->source.flags & LT_CHANGE_OF_PYTHON &&
            !(round->record->flags & LT_ROUND_PLACES_PYTHON))
            continue;
        if (!is_rise(rise))
            return false;
        rise = (struct rise){rise.count / round->span, MAX(rise.bytes, 0) / round->span};
        /* Python's memory may have only two such rounds. A dictionary's table can appear in one, and be
         * enlarged in the next. */
        if (any && group->example->source.flags & LT_CHANGE_OF_PYTHON && !group->example->source.type &&
            !rise.count != !least->count)
            return false;
        /* What is behind an object varies a little from round to round, and may do so upwards a few times. */
        if (any && group->example->source.type && (!rise.count || !least->count) &&
            rise.bytes != least->bytes)
            return false;
        if (!any || rise.count < least->count || (rise.count == least->count && rise.bytes < least->bytes))
            *least = rise;
        any = true;
    }
    return any;
}

static bool is_standard_library(const char *file)
{
    return (lt_known(LT_BY_PYTHON_FILE, file, LT_IS_PYTHON_LIBRARY) ||
            lt_known(LT_BY_PYTHON_FILE, file, LT_IS_SYSTEM)) &&
           !lt_known(LT_BY_PATH, file, LT_IS_PYTHON_PACKAGE) && origin_of_python(file) != PROJECT;
}

/* Whether the runner acquired it by itself, and not for a test, a fixture or a plugin. The adapter's frames
 * are left out, so its own objects have none. */
static bool is_runners_own(const struct list *stack, const struct lt_source *source)
{
    bool reaches_runner = !stack->count && source->flags & LT_CHANGE_OF_PYTHON;

    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->origin == PROJECT || (!reaches_runner && frame->origin == DEPENDENCY &&
                                         !(frame->python && is_standard_library(frame->file))))
            return false;
        reaches_runner |= frame->origin == RUNNER;
    }
    return reaches_runner;
}

/* A running thread's own variables are out of the search's sight, and the interpreter has a state for each.
 */
static bool comes_with_thread(const struct account *account, const struct series *series,
                              const struct lt_source *source)
{
    const struct round *last = series->counted.items[series->counted.count - 1];
    const struct list *stack = account_stack(account, source->stack);

    if (source->kind != LT_PY_OBJECT &&
        !(source->kind == LT_HEAP && stack->count && ((const struct frame *)stack->items[0])->python))
        return false;
    FOR_EACH(const struct lt_change_record *, change, last->changes)
        if (change->source.kind == LT_THREAD_KIND && change->count > 0)
            return true;
    return false;
}

/* The directory of a dependency's top package, or one name for all of the standard library. */
static const char *package_of(const char *file)
{
    const char *packages = strstr(file, "-packages/");

    if (is_standard_library(file))
        return intern("the standard library");
    if (!packages || origin_of_python(file) == PROJECT)
        return NULL;
    packages += strlen("-packages/");
    return intern(text_copy(file, (size_t)(packages - file) + strcspn(packages, "/")));
}

/* A dependency has made the object and keeps it in a global of its own, which it calls a cache. Its bound
 * cannot be seen, and the project could not empty it. */
static bool is_in_dependencys_cache(const struct account *account, const struct lt_change_record *change,
                                    const struct lt_holding_record *holding)
{
    const char *path = dump_string(account->dump, holding->path);
    const char *package = holding->file ? package_of(dump_string(account->dump, holding->file)) : NULL;

    if (!package || !lt_known(LT_BY_HOLDING_PATH, text_copy(path, strcspn(path, "[\n")), LT_IS_CACHE))
        return false;
    FOR_EACH(const struct frame *, frame, *account_stack(account, change->source.stack))
        if (frame->python)
            return package_of(frame->file) == package;
    return false;
}

/* As NumPy keeps a few small buffers of each size. */
static bool is_in_dependencys_table(const struct account *account, const struct lt_holding_record *holding)
{
    const struct list *global = holding && holding->flags & LT_HOLDING_ALL_IN_GLOBALS
                                    ? account_stack(account, holding->global)
                                    : NULL;

    return global && global->count && ((const struct frame *)global->items[0])->origin != PROJECT;
}

static enum excuse excuse_for(const struct account *account, const struct series *series,
                              const struct lt_change_record *change, const struct lt_holding_record *holding)
{
    const char *path = holding ? dump_string(account->dump, holding->path) : NULL;

    if (is_in_dependencys_table(account, holding))
        return EXCUSE_BOUNDED_CACHE;
    if (!path && comes_with_thread(account, series, &change->source))
        return EXCUSE_WITH_THREAD;
    if ((!path || (holding->file && is_standard_library(dump_string(account->dump, holding->file)))) &&
        is_runners_own(account_stack(account, change->source.stack), &change->source))
        return EXCUSE_RUNNER_KEEPS;
    if (!path)
        return NO_EXCUSE;
    if (holding->flags & LT_HOLDING_BOUNDED)
        return EXCUSE_BOUNDED_CACHE;
    if (holding->flags & LT_HOLDING_RUNNER)
        return EXCUSE_RUNNER_KEEPS;
    return is_in_dependencys_cache(account, change, holding) ? EXCUSE_DEPENDENCY_CACHE : NO_EXCUSE;
}

static bool is_lost(const struct account *account, const struct lt_change_record *change)
{
    FOR_EACH(const struct lt_heap_total_record *, total, account->dump->records[LT_HEAP_TOTAL])
        if (total->stack == change->source.stack && total->scope == change->scope && total->lost.count)
            return true;
    return false;
}

static const char *detail_of(const struct account *account, const struct lt_change_record *change,
                             struct rise rise)
{
    const struct lt_source *source = &change->source;
    const char *type = dump_string(account->dump, source->type),
               *growing = rise.count ? "" : ", which is larger each time";

    if (type)
        return source->flags & LT_CHANGE_OF_REFERENCES ? type : format("%s object%s", type, growing);
    FOR_EACH(const struct history *, history, account->histories)
        if (history->record->acquired.stack == source->stack &&
            history->record->acquired.scope == change->scope && history->record->kind == source->kind)
            return handle_text(account, history->record);
    return format("%s%s",
                  change->call ? acquisition_text(account->dump, source->kind, "", change->call)
                               : lt_kind_name(source->kind),
                  growing);
}

/* What a library acquires inside a resource grows with that resource, which is the finding. */
static bool grows_with_owner(const struct series *series, lt_ref owner)
{
    const struct round *last = series->counted.items[series->counted.count - 1];

    FOR_EACH(const struct lt_change_record *, change, last->changes)
        if (owner && change->source.stack == owner && change->count > 0)
            return true;
    return false;
}

static void charge(const struct account *account, const struct series *series,
                   const struct lt_change_record *change, struct rise rise)
{
    static const struct list nothing;
    const struct lt_source *source = &change->source;
    const struct lt_holding_record *holding =
        holders_find(account, source->stack, change->scope, source->type);
    struct finding finding = {GROWTH,
                              source->kind,
                              .count = (uint64_t)MAX(rise.count, 1),
                              .bytes = (uint64_t)rise.bytes,
                              .type = intern(dump_string(account->dump, source->type)),
                              .rounds = series->last->number - LT_WARM_UP_ROUNDS,
                              .is_memory = source->kind == LT_HEAP,
                              .excuse = excuse_for(account, series, change, holding)};

    if (inner_by_call(account->dump, source->owner, source->stack, change->call) &&
        (grows_with_owner(series, source->owner) || !inside_mark(account, &finding, source->stack)))
        return;
    if (holding && finding.excuse != EXCUSE_WITH_THREAD)
        finding.held_by = holders_steps(account, holding, source->kind);
    else if (source->kind == LT_HEAP && is_lost(account, change))
        finding.held_by = &nothing;
    candidate_submit(
        account, &finding, target_named(detail_of(account, change, rise)),
        &(struct lt_moment){.stack = source->stack, .scope = change->scope, .call = change->call}, "");
}

/* A block from a round without stacks may hold another object by now. */
static bool is_placed(const struct lt_source *source)
{
    return source->stack || !(source->flags & LT_CHANGE_OF_PYTHON);
}

void rule_growth(const struct account *account)
{
    const struct list all = series_of(account);
    struct rise rise = {0};

    FOR_EACH(const struct series *, series, all) {
        if (!series_is_complete(series) || series->last->flags & LT_ROUND_SETTLED)
            continue;
        const struct list groups = groups_of(account, series);
        FOR_EACH(const struct group *, group, groups)
            if (group->example && is_placed(&group->example->source) &&
                lt_kind_in(&account->dump->header->kinds, group->example->source.kind) &&
                least_rise(series, group, &rise))
                charge(account, series, group->example, rise);
    }
}
