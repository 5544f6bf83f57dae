#include "judge/unfreed.h"

#include "base/text.h"
#include "judge/inner.h"
#include "judge/site.h"

enum {
    /* Stale pointers hide few blocks, so where more remains than one in four are reachable, that is meant. */
    LOSSES_FOR_EACH_CONCEALED = 3
};

/* A call of the allocator, as every process knows it. Names may be as coarse as a module's. */
struct call {
    uintptr_t module, offset;
};

/* The blocks that one call left unfreed, at one site, in one run of a test. */
struct remains {
    const struct call *call;
    const struct site *site;
    const struct attempt *attempt;
    uint64_t live;
    bool has_lost;
    struct finding *finding; /* NULL if none is lost, or those are suppressed */
};

/* How many remains of a call, among those whose sites begin alike, have lost blocks and how many have none.
 */
struct tally {
    size_t lost, kept;
};

static struct call call_of(const struct dump *dump, const struct lt_heap_total_record *total)
{
    const uint64_t *frames;
    uint64_t frame = dump_frames(dump, dump_native_stack(dump, total->stack), &frames) ? frames[0] : 0;
    const struct lt_module_record *module = dump_module(dump, frame);

    return module ? (struct call){(uintptr_t)intern(dump_string(dump, module->path)),
                                  LT_FRAME_VALUE(frame) - module->bias}
                  : (struct call){0, frame};
}

static struct remains *remains_of(const struct account *account, const struct lt_heap_total_record *total,
                                  const struct call *call)
{
    struct unfreed *unfreed = &account->collector->unfreed;
    const struct site *site = site_of_block(account, total->stack);
    const struct attempt *attempt = attempt_in(account->process, total->scope);
    const void *const key[] = {call, site->text, attempt};
    struct remains *remains = map_object(&unfreed->by_place, key, sizeof key, sizeof *remains);

    if (!remains->call) {
        *remains = (struct remains){call, site, .attempt = attempt};
        list_add(&unfreed->remains, remains);
    }
    return remains;
}

void note_scan(const struct account *account)
{
    if (would_fail(account->collector->policy, LEAK, account->excuse))
        list_add(&account->collector->unfreed.dumps, account->dump);
}

void note_loss(const struct account *account, const struct lt_heap_total_record *total,
               struct finding *finding)
{
    struct call call = call_of(account->dump, total);

    if (finding->fails)
        remains_of(account, total,
                   map_object(&account->collector->unfreed.losing_calls, &call, sizeof call, sizeof call))
            ->finding = finding;
}

/* Naming stacks is slow, so only those of calls that lose blocks somewhere are looked at. */
static void add_remains(const struct account *account)
{
    const struct lt_heap_total_record *total;

    FOR_EACH(total, account->dump->records[LT_HEAP_TOTAL]) {
        const struct call *losing;
        struct remains *remains;
        struct call call;

        if (!total->live.count || total->live.count > INT64_MAX)
            continue;
        call = call_of(account->dump, total);
        losing = map_get(&account->collector->unfreed.losing_calls, &call, sizeof call);
        if (!losing || is_inner(account->dump, total->owner, total->stack))
            continue;
        remains = remains_of(account, total, losing);
        remains->live += total->live.count;
        remains->has_lost |= total->lost.count > 0;
    }
}

static struct tally *tally_at(struct map *tallies, const struct remains *remains, size_t depth)
{
    const void *const key[] = {remains->call, site_prefix(remains->site, depth)};

    return map_object(tallies, key, sizeof key, sizeof(struct tally));
}

static struct map take_tallies(const struct list *all)
{
    const struct remains *remains;
    struct map tallies = {0};

    FOR_EACH(remains, *all) {
        for (size_t depth = 1; depth <= remains->site->names.count; depth++) {
            struct tally *tally = tally_at(&tallies, remains, depth);

            tally->lost += remains->finding != NULL;
            tally->kept += !remains->has_lost;
        }
    }
    return tallies;
}

/* Goes by the losses that share the most frames with it, since a wrapper of malloc serves leaks and caches
 * alike. */
static bool is_concealed(struct map *tallies, const struct remains *remains)
{
    for (size_t depth = remains->site->names.count; depth && !remains->has_lost; depth--) {
        const struct tally *tally = tally_at(tallies, remains, depth);

        if (tally->lost)
            return tally->lost >= LOSSES_FOR_EACH_CONCEALED * tally->kept;
    }
    return false;
}

static struct finding **finding_at(struct map *findings, const struct remains *remains)
{
    const void *const key[] = {remains->attempt->test, remains->site->text};

    return (struct finding **)map_place(findings, key, sizeof key);
}

static struct finding *new_concealed(const struct remains *remains, struct result *result)
{
    struct finding *finding = NEW(struct finding);

    *finding = (struct finding){LEAK, intern(lt_kind_name(LT_HEAP)), remains->attempt->test->name,
                                .site = remains->site};
    list_add(&result->concealed, finding);
    return finding;
}

/* As with counts, they add up within one run of a test, and over repeated runs the highest stands. */
static void add_live(struct map *sums, struct finding *finding, const struct remains *remains)
{
    const void *const key[] = {finding, remains->attempt};
    uint64_t *sum = map_object(sums, key, sizeof key, sizeof *sum);

    *sum += remains->live;
    if (*sum <= finding->live)
        return;
    finding->live = *sum;
    if (!finding->count) {
        finding->ranks = remains->attempt->ranks;
        finding->job_size = finding->ranks.count;
    }
}

void count_unfreed(struct collector *collector)
{
    struct unfreed *unfreed = &collector->unfreed;
    struct map tallies, findings = {0}, sums = {0};
    const struct remains *remains;
    const struct dump *dump;

    if (!unfreed->remains.count)
        return;
    FOR_EACH(dump, unfreed->dumps) {
        const struct account account = account_of(collector, dump);

        add_remains(&account);
    }
    tallies = take_tallies(&unfreed->remains);
    FOR_EACH(remains, unfreed->remains)
        if (remains->finding)
            *finding_at(&findings, remains) = remains->finding;
    FOR_EACH(remains, unfreed->remains) {
        struct finding **finding;

        if (!remains->finding && !is_concealed(&tallies, remains))
            continue;
        finding = finding_at(&findings, remains);
        if (!*finding)
            *finding = new_concealed(remains, collector->result);
        add_live(&sums, *finding, remains);
    }
}
