/* Compares findings with a baseline's entries: first within each test, and then across tests. */
#include "base/text.h"
#include "baseline/baseline.h"

/* An entry during one comparison. */
struct slot {
    const struct entry *entry;
    uint64_t used;
    bool exact;   /* some finding has this very site */
    bool resized; /* its blocks are all still there, with the site of another size */
};

/* With a NULL `site`, for all the sites of one test. */
static struct list *list_at(struct map *map, struct identity id, const struct site *site)
{
    const uintptr_t key[] = {id.problem, id.kind, (uintptr_t)id.test, (uintptr_t)(site ? site->text : NULL)};

    return MAP_OBJECT(map, key, struct list);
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
    return MIN(MIN(total, entry->per_rank * size), finding->count - (worst - entry->per_rank));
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

static uint64_t spare(const struct slot *slot, const struct finding *finding)
{
    uint64_t allowed = allowance(slot->entry, finding);

    /* "any" covers one finding, however large. It must not also cover a second that is only alike. */
    return slot->entry->count == ANY_COUNT && slot->used ? 0 : allowed - MIN(allowed, slot->used);
}

static void accept(struct finding *finding, struct slot *slot)
{
    uint64_t room = spare(slot, finding), taken = MIN(finding->count - finding->accepted, room);

    finding->accepted += taken;
    slot->used += taken;
}

static void accept_in_place(struct finding *finding, struct slot *slot)
{
    accept(finding, slot);
    if (!is_no_more_live(slot->entry, finding))
        return;
    slot->used += finding->count - finding->accepted;
    finding->accepted = finding->count;
}

/* Only large heap blocks have Python frames, so a leak whose size varies has two sites. */
static bool differ_in_size(const struct entry *entry, const struct finding *finding)
{
    return entry->native ? !finding->native && entry->native->text == finding->site->text
                         : finding->native && finding->native->text == entry->id.site->text;
}

/* A baseline from several runs has the highest count for each size, which must not be added up. */
static void match_other_size(struct finding *finding, const struct list *slots)
{
    FOR_EACH(struct slot *, slot, *slots) {
        const struct entry *entry = slot->entry;
        double before = scaled(MAX(entry->live, entry->count), entry, finding);

        if (!differ_in_size(entry, finding))
            continue;
        slot->resized |= (double)finding->live >= before;
        if ((double)finding->live <= before)
            accept_in_place(finding, slot);
    }
}

static void match_alike(struct finding *finding, const struct list *slots)
{
    FOR_EACH(struct slot *, slot, *slots) {
        if (slot->exact || differ_in_size(slot->entry, finding) ||
            !sites_alike(slot->entry->id.site, finding->site))
            continue;
        if (slot->used || slot->resized)
            accept(finding, slot);
        else
            accept_in_place(finding, slot);
    }
}

/* Findings come with the failing ones first, so a note never uses up what they need. Returns the slots. */
static struct list match_in_place(const struct list *findings, const struct list *entries)
{
    struct map by_site = {0}, by_test = {0};
    struct list slots = {0};

    FOR_EACH(const struct entry *, entry, *entries) {
        struct slot *slot = COPY((struct slot){.entry = entry});

        list_add(&slots, slot);
        list_add(list_at(&by_site, entry->id, entry->id.site), slot);
        list_add(list_at(&by_test, entry->id, NULL), slot);
    }
    FOR_EACH(struct finding *, finding, *findings) {
        const struct list *same = list_at(&by_site, identity_of(finding), finding->site);

        FOR_EACH(struct slot *, slot, *same) {
            slot->exact = true;
            accept_in_place(finding, slot);
        }
    }
    FOR_EACH(struct finding *, finding, *findings)
        if (finding->kind == LT_HEAP)
            match_other_size(finding, list_at(&by_test, identity_of(finding), NULL));
    FOR_EACH(struct finding *, finding, *findings)
        if (finding->accepted < finding->count)
            match_alike(finding, list_at(&by_test, identity_of(finding), NULL));
    return slots;
}

struct list baseline_accept(const struct list *findings, const struct list *entries)
{
    struct list copies = findings_copy(findings);

    match_in_place(&copies, entries);
    return copies;
}

static bool has_run(const struct result *result, const char *name)
{
    const struct test *test = MAP_GET(&result->tests_by_name, name);

    return test && !test->only_skipped;
}

/* The entries that share an acquiring function. */
struct acquirer {
    struct list slots;
    bool in_several_tests, still_in_place;
};

/* By the first `length` names of the site, in whichever test. */
static struct acquirer *acquirer_at(struct map *map, struct identity id, size_t length)
{
    const uintptr_t key[] = {
        id.problem, id.kind,
        (uintptr_t)intern(text_join(&(struct list){id.site->names.items, length, 0}, " < "))};

    return MAP_OBJECT(map, key, struct acquirer);
}

static struct acquirer *acquirer_of(struct map *map, const struct finding *finding)
{
    return acquirer_at(map, identity_of(finding), finding->site->acquirer);
}

static const char *first_test(const struct acquirer *acquirer)
{
    return ((const struct slot *)acquirer->slots.items[0])->entry->id.test;
}

static void try_moving(struct finding *finding, const struct acquirer *acquirer)
{
    uint64_t room = 0;

    if (!acquirer->slots.count || acquirer->in_several_tests || acquirer->still_in_place)
        return;
    FOR_EACH(struct slot *, slot, acquirer->slots)
        room = room + spare(slot, finding) < room ? ANY_COUNT : room + spare(slot, finding);
    if (room < finding->count)
        return;
    FOR_EACH(struct slot *, slot, acquirer->slots)
        accept(finding, slot);
    finding->status = MOVED;
    finding->moved_from = first_test(acquirer);
}

/* One-time initialisation lands on whichever test comes first, but cannot leave its process. */
static void match_moved(const struct result *result, const struct list *slots)
{
    const struct list *findings = &result->findings;
    struct map acquirers = {0};

    FOR_EACH(const struct slot *, slot, *slots) {
        const struct entry *entry = slot->entry;

        if (entry_is_unfreed_only(entry))
            continue;
        for (size_t length = 1; length <= entry->id.site->names.count; length++) {
            struct acquirer *acquirer = acquirer_at(&acquirers, entry->id, length);

            list_add(&acquirer->slots, slot);
            acquirer->in_several_tests |= entry->id.test != first_test(acquirer);
            acquirer->still_in_place |= slot->used > 0 || slot->resized ||
                                        (result->tests_run_apart && !has_run(result, entry->id.test));
        }
    }
    FOR_EACH(struct finding *, finding, *findings) {
        struct acquirer *acquirer = acquirer_of(&acquirers, finding);

        acquirer->still_in_place |= acquirer->slots.count && first_test(acquirer) == finding->test;
    }
    FOR_EACH(struct finding *, finding, *findings)
        if (!finding->accepted)
            try_moving(finding, acquirer_of(&acquirers, finding));
}

bool entry_was_tested(const struct entry *entry, const struct result *result)
{
    return has_run(result, entry->id.test) && lt_kind_in(&result->kinds, entry->id.kind) &&
           !(entry->ranks > 1 && result->has_part_of_job);
}

static void add_fixed(struct result *result, const struct list *slots)
{
    static const struct list no_stack;
    struct map unfreed = {0};

    FOR_EACH(const struct finding *, finding, result->unfreed)
        list_add(list_at(&unfreed, identity_of(finding), finding->site), finding);
    FOR_EACH(const struct slot *, slot, *slots) {
        const struct entry *entry = slot->entry;
        const struct site *native = entry->native ? entry->native : entry->id.site;

        if (!entry_was_tested(entry, result)) {
            result->baseline_has_more = true;
            continue;
        }
        if (slot->used || slot->exact || slot->resized || entry_is_unfreed_only(entry) ||
            list_at(&unfreed, entry->id, native)->count)
            continue;
        list_add(&result->findings, COPY((struct finding){entry->id.problem, entry->id.kind, entry->id.test,
                                                          "in the baseline, and not seen in this run",
                                                          entry->id.site, &no_stack, .status = FIXED}));
    }
}

/* A leak that is new where another has gone from the same test may be that one under other names. */
static void blame_build(struct result *result, const struct list *slots)
{
    static const char *const traits[] = {"no debug information", "minimal debug information (-g1)",
                                         "link-time optimisation", "identical functions folded"};
    struct list words = {0}, tests = {0};
    struct map gone = {0};
    unsigned build = 0;

    FOR_EACH(const struct slot *, slot, *slots)
        if (!slot->used && !slot->exact)
            list_add(list_at(&gone, slot->entry->id, NULL), slot->entry);
    FOR_EACH(const struct finding *, finding, result->findings) {
        const struct list *entries = list_at(&gone, identity_of(finding), NULL);

        FOR_EACH(const struct entry *, entry, *entries)
            if (finding->fails && finding->site->build &&
                entry->count >= finding->count - finding->accepted) {
                build |= finding->site->build;
                list_add(&tests, finding->test ? finding->test : "no named test");
                break;
            }
    }
    for (size_t i = 0; i < COUNT(traits); i++)
        if (build >> i & 1)
            list_add(&words, traits[i]);
    if (!build)
        return;
    result->warnings = list_copy(&result->warnings);
    remark_add(&result->warnings,
               format("the build is the likely cause of %s, first in %s: the baseline has one like it under "
                      "other names, and this build has %s",
                      text_counted(tests.count, "new finding"), (const char *)tests.items[0],
                      text_join(&words, " and ")),
               "Build as for the baseline, or make a baseline from this build.");
}

struct result baseline_compare(const struct result *result, const struct list *entries)
{
    struct result compared = *result;

    compared.findings = findings_copy(&result->findings);
    struct list slots = match_in_place(&compared.findings, entries);
    match_moved(&compared, &slots);
    FOR_EACH(struct finding *, finding, compared.findings) {
        if (finding->status != MOVED)
            finding->status = finding->accepted == finding->count ? KNOWN
                              : finding->accepted                 ? GROWN
                                                                  : STATUS_NEW;
        finding->fails &= finding->accepted < finding->count;
    }
    blame_build(&compared, &slots);
    /* What was not judged may still be there. */
    if (!result->unjudged.count)
        add_fixed(&compared, &slots);
    compared.compared = true;
    findings_sort(&compared.findings);
    return compared;
}
