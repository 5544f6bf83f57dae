#include "judge/diff.h"

#include "base/text.h"
#include "judge/baseline.h"
#include "judge/site.h"

static struct list *list_at(struct map *map, enum problem problem, const char *kind, const char *test,
                            const char *site)
{
    const uintptr_t key[] = {problem, (uintptr_t)kind, (uintptr_t)test, (uintptr_t)site};

    return map_object(map, key, sizeof key, sizeof(struct list));
}

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t job_size(const struct finding *finding)
{
    return finding->ranks.count ? finding->job_size + !finding->job_size : 1;
}

/* A total from a job of another size says little. Each further rank may add as much as the worst one had, and
 * none may have more than that. */
static uint64_t allowance(const struct entry *entry, const struct finding *finding)
{
    uint64_t size = job_size(finding), worst = finding->ranks.count ? finding->per_rank : finding->count;
    uint64_t total = entry->count, added;

    if (!entry->ranks || size == entry->ranks || total == ANY_COUNT)
        return total;
    if (size > entry->ranks && (__builtin_mul_overflow(size - entry->ranks, entry->per_rank, &added) ||
                                __builtin_add_overflow(total, added, &total)))
        total = ANY_COUNT - 1;
    if (worst <= entry->per_rank)
        return total;
    return lesser(lesser(total, entry->per_rank * size), finding->count - (worst - entry->per_rank));
}

/* One of the entry's figures, for a job of the finding's size. */
static double scaled(uint64_t figure, const struct entry *entry, const struct finding *finding)
{
    return (double)figure * (entry->ranks ? (double)job_size(finding) / (double)entry->ranks : 1);
}

/* No more blocks were left unfreed than before. The scan has only told more of them apart, or their sizes
 * differ. */
static bool is_no_more_live(const struct entry *entry, const struct finding *finding)
{
    return finding->live && (double)finding->live <= scaled(entry->live, entry, finding);
}

static uint64_t spare(const struct entry *entry, const struct finding *finding)
{
    uint64_t allowed = allowance(entry, finding);

    /* "any" covers one finding, however large. It must not also cover a second that is only alike. */
    return entry->count == ANY_COUNT && entry->used ? 0 : allowed - lesser(allowed, entry->used);
}

static void accept(struct finding *finding, struct entry *entry)
{
    uint64_t taken = lesser(finding->count - finding->accepted, spare(entry, finding));

    finding->accepted += taken;
    entry->used += taken;
}

static void accept_in_place(struct finding *finding, struct entry *entry)
{
    accept(finding, entry);
    if (!is_no_more_live(entry, finding))
        return;
    entry->used += finding->count - finding->accepted;
    finding->accepted = finding->count;
}

/* Only large heap blocks have Python frames, so a leak whose size varies has two sites. */
static bool differ_in_size(const struct entry *entry, const struct finding *finding)
{
    return entry->native ? !finding->native && entry->native->text == finding->site->text
                         : finding->native && finding->native->text == entry->site->text;
}

/* A baseline from several runs has the highest count for each size, which must not be added up. */
static void match_other_size(struct finding *finding, const struct list *entries)
{
    struct entry *entry;

    FOR_EACH(entry, *entries) {
        double before = scaled(entry->live > entry->count ? entry->live : entry->count, entry, finding);

        if (!differ_in_size(entry, finding))
            continue;
        entry->resized |= (double)finding->live >= before;
        if ((double)finding->live <= before)
            accept_in_place(finding, entry);
    }
}

static void match_alike(struct finding *finding, const struct list *entries)
{
    struct entry *entry;

    FOR_EACH(entry, *entries) {
        if (entry->exact || differ_in_size(entry, finding) || !sites_alike(entry->site, finding->site))
            continue;
        if (entry->used || entry->resized)
            accept(finding, entry);
        else
            accept_in_place(finding, entry);
    }
}

/* Findings come with the failing ones first, so a note never uses up what they need. */
void match_in_place(const struct list *findings, const struct list *entries)
{
    const char *heap = intern(lt_kind_name(LT_HEAP));
    struct map by_site = {0}, by_test = {0};
    struct finding *finding;
    struct entry *entry;

    FOR_EACH(entry, *entries) {
        list_add(list_at(&by_site, entry->problem, entry->kind, entry->test, entry->site->text), entry);
        list_add(list_at(&by_test, entry->problem, entry->kind, entry->test, NULL), entry);
    }
    FOR_EACH(finding, *findings) {
        struct list same =
            *list_at(&by_site, finding->problem, finding->kind, finding->test, finding->site->text);

        FOR_EACH(entry, same) {
            entry->exact = true;
            accept_in_place(finding, entry);
        }
    }
    FOR_EACH(finding, *findings)
        if (finding->kind == heap)
            match_other_size(finding,
                             list_at(&by_test, finding->problem, finding->kind, finding->test, NULL));
    FOR_EACH(finding, *findings)
        if (finding->accepted < finding->count)
            match_alike(finding, list_at(&by_test, finding->problem, finding->kind, finding->test, NULL));
}

static const char *prefix_of(const struct site *site, size_t length)
{
    return intern(join(&site->names, length, " < "));
}

/* The entries that share an acquiring function. */
struct acquirer {
    struct list entries;
    bool in_several_tests, still_in_place;
};

static struct acquirer *acquirer_at(struct map *map, enum problem problem, const char *kind,
                                    const char *prefix)
{
    const uintptr_t key[] = {problem, (uintptr_t)kind, (uintptr_t)prefix};

    return map_object(map, key, sizeof key, sizeof(struct acquirer));
}

static struct acquirer *acquirer_of(struct map *map, const struct finding *finding)
{
    return acquirer_at(map, finding->problem, finding->kind,
                       prefix_of(finding->site, finding->site->acquirer));
}

static const char *first_test(const struct acquirer *acquirer)
{
    return ((const struct entry *)acquirer->entries.items[0])->test;
}

static void try_moving(struct finding *finding, const struct acquirer *acquirer)
{
    struct entry *entry;
    uint64_t room = 0;

    if (!acquirer->entries.count || acquirer->in_several_tests || acquirer->still_in_place)
        return;
    FOR_EACH(entry, acquirer->entries)
        room = room + spare(entry, finding) < room ? ANY_COUNT : room + spare(entry, finding);
    if (room < finding->count)
        return;
    FOR_EACH(entry, acquirer->entries)
        accept(finding, entry);
    finding->status = MOVED;
    finding->moved_from = first_test(acquirer);
}

/* One-time initialisation lands on whichever test comes first, but cannot leave its process. */
static void match_moved(const struct result *result, const struct list *entries)
{
    const struct list *findings = &result->findings;
    struct map acquirers = {0}, ran = tests_that_ran(result);
    struct finding *finding;
    const struct entry *entry;

    FOR_EACH(entry, *entries) {
        if (is_concealed_only(entry))
            continue;
        for (size_t length = 1; length <= entry->site->names.count; length++) {
            struct acquirer *acquirer =
                acquirer_at(&acquirers, entry->problem, entry->kind, prefix_of(entry->site, length));

            list_add(&acquirer->entries, entry);
            acquirer->in_several_tests |= entry->test != first_test(acquirer);
            acquirer->still_in_place |=
                entry->used > 0 || entry->resized ||
                (result->stands_alone && !map_get(&ran, &entry->test, sizeof entry->test));
        }
    }
    FOR_EACH(finding, *findings) {
        struct acquirer *acquirer = acquirer_of(&acquirers, finding);

        acquirer->still_in_place |= acquirer->entries.count && first_test(acquirer) == finding->test;
    }
    FOR_EACH(finding, *findings)
        if (!finding->accepted)
            try_moving(finding, acquirer_of(&acquirers, finding));
}

struct map tests_that_ran(const struct result *result)
{
    const struct test *test;
    struct map ran = {0};

    FOR_EACH(test, result->tests)
        if (!test->only_skipped)
            *map_place(&ran, &test->name, sizeof test->name) = (void *)test;
    return ran;
}

bool was_put_to_test(const struct entry *entry, const struct map *ran, const struct result *result)
{
    return map_get(ran, &entry->test, sizeof entry->test) &&
           lt_kind_in(&result->kinds, kind_named(entry->kind)) &&
           !(entry->ranks > 1 && result->has_part_of_job);
}

static void add_fixed(struct result *result, const struct list *entries)
{
    static const struct list no_stack;
    const struct entry *entry;
    struct map ran = tests_that_ran(result), concealed = {0};
    const struct finding *finding;

    FOR_EACH(finding, result->concealed)
        list_add(list_at(&concealed, finding->problem, finding->kind, finding->test, finding->site->text),
                 finding);
    FOR_EACH(entry, *entries) {
        const struct site *native = entry->native ? entry->native : entry->site;
        struct finding *fixed;

        if (!was_put_to_test(entry, &ran, result)) {
            result->baseline_has_more = true;
            continue;
        }
        if (entry->used || entry->exact || entry->resized || is_concealed_only(entry) ||
            list_at(&concealed, entry->problem, entry->kind, entry->test, native->text)->count)
            continue;
        fixed = NEW(struct finding);
        *fixed = (struct finding){
            entry->problem, entry->kind, entry->test,    "in the baseline, and not seen in this run",
            entry->site,    &no_stack,   .status = FIXED};
        list_add(&result->findings, fixed);
    }
}

void compare_with_baseline(struct result *result, const struct list *entries)
{
    struct finding *finding;

    match_in_place(&result->findings, entries);
    match_moved(result, entries);
    FOR_EACH(finding, result->findings) {
        if (finding->status != MOVED)
            finding->status = finding->accepted == finding->count ? KNOWN
                              : finding->accepted                 ? GROWN
                                                                  : STATUS_NEW;
        finding->fails &= finding->accepted < finding->count;
    }
    /* What was not judged may still be there. */
    if (!result->obstacles.count)
        add_fixed(result, entries);
    result->compared = true;
    sort_findings(result);
}
