#include "account/unfreed.h"

#include "account/inner.h"
#include "base/text.h"

enum {
    /* Stale pointers hide few blocks. Where more than one test in four keeps its own, that is meant. */
    LOSING_FOR_EACH_KEEPING = 3
};

/* A call of the allocator, as every process knows it. Names may be as coarse as a module's. */
struct call {
    uintptr_t module, offset;
};

/* The blocks that one call left unfreed, at one native site, in one test. */
struct remains {
    const struct call *call;
    const struct site *site;
    const struct test *test;
    struct list shares;
    bool has_lost, has_kept;
    bool fails; /* some that are lost are in a finding that does */
};

/* What one total adds to them. */
struct share {
    const struct attempt *attempt;
    uint64_t live;
};

/* How many remains fail, and how many only keep their blocks, among some that are alike. */
struct tally {
    size_t tests, losing, keeping;
};

struct unfreed {
    struct list remains;
    struct map losing_calls, by_place;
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

static struct remains *remains_of(struct unfreed *unfreed, const struct account *account,
                                  const struct lt_heap_total_record *total, const struct call *call)
{

    const struct site *site = native_site(account, total->stack);
    const struct test *test = attempt_in(account->process, total->scope)->test;
    const void *const key[] = {call, site->text, test};
    struct remains *remains = MAP_OBJECT(&unfreed->by_place, key, struct remains);

    if (!remains->call) {
        *remains = (struct remains){call, site, .test = test};
        list_add(&unfreed->remains, remains);
    }
    return remains;
}

/* Naming stacks is slow, so only those of calls that lose blocks somewhere are looked at. */
static void add_remains(struct unfreed *unfreed, const struct account *account)
{
    const struct lt_heap_total_record *total;

    FOR_EACH(total, account->dump->records[LT_HEAP_TOTAL]) {
        const struct call *losing;
        struct remains *remains;
        struct call call;

        if (!total->live.count || total->live.count > INT64_MAX)
            continue;
        call = call_of(account->dump, total);
        losing = MAP_GET(&unfreed->losing_calls, call);
        if (!losing || is_inner(account->dump, total->owner, total->stack))
            continue;
        remains = remains_of(unfreed, account, total, losing);
        remains->has_lost |= total->lost.count > 0;
        remains->has_kept |= total->reachable.count > 0;
        list_add(&remains->shares,
                 COPY((struct share){attempt_in(account->process, total->scope), total->live.count}));
    }
}

/* Of the sites that differ from this one at most in one name. The innermost never does, so zero is for none.
 */
static struct tally *tally_at(struct map *tallies, const struct remains *remains, size_t differing)
{
    const void *key[1 + SITE_NAMES] = {remains->call};
    size_t count = remains->site->names.count;

    for (size_t i = 0; i < count; i++)
        key[1 + i] = i && i == differing ? NULL : remains->site->names.items[i];
    return map_object(tallies, key, (1 + count) * sizeof *key, sizeof(struct tally));
}

static void add_to(struct tally *tally, const struct remains *remains)
{
    tally->tests++;
    tally->losing += remains->fails;
    tally->keeping += remains->has_kept && !remains->has_lost;
}

/* A site may have its test's own function in it. Then no other test has that site, and those of the tests
 * that do the same differ from it in one name. Returns how many tallies the remains belong to. */
static size_t tally_count(struct map *tallies, const struct remains *remains)
{
    return tally_at(tallies, remains, 0)->tests == 1 ? remains->site->names.count : 1;
}

static struct map take_tallies(const struct list *all)
{
    const struct remains *remains;
    struct map tallies = {0};

    FOR_EACH(remains, *all)
        add_to(tally_at(&tallies, remains, 0), remains);
    FOR_EACH(remains, *all)
        for (size_t i = 1; i < tally_count(&tallies, remains); i++)
            add_to(tally_at(&tallies, remains, i), remains);
    return tallies;
}

/* Blocks that are neither lost nor kept were folded under another finding. They surely leak, so it is enough
 * that they show by themselves in one test. */
static bool is_concealed(struct map *tallies, const struct remains *remains)
{
    for (size_t i = 0; !remains->has_lost && i < tally_count(tallies, remains); i++) {
        const struct tally *tally = tally_at(tallies, remains, i);

        if (tally->losing >= (remains->has_kept ? LOSING_FOR_EACH_KEEPING * tally->keeping : 1))
            return true;
    }
    return false;
}

/* The sum for a test and a native site, in the shape of a finding. */
static struct finding *sum_at(struct map *sums, const char *test, const struct site *site)
{
    const void *const key[] = {test, site->text};

    return MAP_OBJECT(sums, key, struct finding);
}

/* As with counts, they add up within one run of a test, and over repeated runs the highest stands. */
static void add_live(struct map *by_attempt, struct finding *sum, const struct remains *remains)
{
    const struct share *share;

    FOR_EACH(share, remains->shares) {
        const void *const key[] = {sum, share->attempt};
        uint64_t *live = MAP_OBJECT(by_attempt, key, uint64_t);

        *live += share->live;
        if (*live <= sum->live)
            continue;
        sum->live = *live;
        sum->ranks = share->attempt->ranks;
        sum->job_size = sum->ranks.count;
    }
}

static struct list find_remains(const struct list *accounts, const struct list *losses)
{
    const struct account *account;
    struct unfreed unfreed = {0};
    const struct loss *loss;

    FOR_EACH(loss, *losses) {
        struct call call = call_of(loss->account->dump, loss->total);

        remains_of(&unfreed, loss->account, loss->total, MAP_OBJECT(&unfreed.losing_calls, call, struct call))
            ->fails = true;
    }
    FOR_EACH(account, *accounts)
        if (losses->count && account_judges_heap(account) &&
            would_fail(account->collector->policy, LEAK, account->excuse))
            add_remains(&unfreed, account);
    return unfreed.remains;
}

void count_unfreed(const struct list *accounts, const struct list *losses, struct result *result)
{
    struct list found = find_remains(accounts, losses), all = {0};
    struct map tallies = take_tallies(&found), sums = {0}, by_attempt = {0};
    const struct remains *remains;
    struct finding *finding, *sum;

    FOR_EACH(remains, found) {
        if (!remains->fails && !is_concealed(&tallies, remains))
            continue;
        if (!(sum = sum_at(&sums, remains->test->name, remains->site))->site) {
            *sum = (struct finding){LEAK, LT_HEAP, remains->test->name, .site = remains->site};
            list_add(&all, sum);
        }
        sum->fails |= remains->fails;
        add_live(&by_attempt, sum, remains);
    }
    FOR_EACH(finding, result->findings)
        if (finding->problem == LEAK && finding->kind == LT_HEAP && finding->fails)
            finding->live =
                sum_at(&sums, finding->test, finding->native ? finding->native : finding->site)->live;
    FOR_EACH(sum, all)
        if (!sum->fails)
            list_add(&result->concealed, sum);
}
