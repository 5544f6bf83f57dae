#include "account/unfreed.h"

#include "account/inner.h"
#include "account/inside.h"
#include "base/text.h"

enum {
    /* Stale pointers hide few blocks. Where more than one test in four keeps its own, that is meant. */
    LOSING_FOR_EACH_KEEPING = 3
};

/* A call of the allocator, by module and offset, which are the same in every process. A stripped module has
 * no names. */
struct call {
    uintptr_t module, offset;
};

/* The blocks that one call left unfreed, at one native site, in one test. */
struct blocks {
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

/* Among tests with sites that are alike: how many lose their blocks, and how many only keep them. */
struct tally {
    size_t tests, losing, keeping;
};

struct unfreed {
    struct list blocks;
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

static struct blocks *blocks_of(struct unfreed *unfreed, const struct account *account,
                                const struct lt_heap_total_record *total, const struct call *call)
{
    const struct site *site = account_native_site(account, total->stack);
    const struct test *test = process_attempt(account->process, total->scope)->test;
    const void *const key[] = {call, site->text, test};
    struct blocks *blocks = MAP_OBJECT(&unfreed->by_place, key, struct blocks);

    if (!blocks->call) {
        *blocks = (struct blocks){call, site, .test = test};
        list_add(&unfreed->blocks, blocks);
    }
    return blocks;
}

/* Naming stacks is slow, so only those of calls that lose blocks somewhere are looked at. */
static void add_blocks(struct unfreed *unfreed, const struct account *account)
{
    FOR_EACH(const struct lt_heap_total_record *, total, account->dump->records[LT_HEAP_TOTAL]) {
        if (!total->live.count || total->live.count > INT64_MAX)
            continue;
        struct call call = call_of(account->dump, total);
        const struct call *losing = MAP_GET(&unfreed->losing_calls, call);
        if (!losing || (inner_by_stack(account->dump, total->owner, total->stack) &&
                        inside_is_folded(account, total->owner, total->stack)))
            continue;
        struct blocks *blocks = blocks_of(unfreed, account, total, losing);
        blocks->has_lost |= total->lost.count > 0;
        blocks->has_kept |= total->reachable.count > 0;
        list_add(&blocks->shares,
                 COPY((struct share){process_attempt(account->process, total->scope), total->live.count}));
    }
}

/* The tally of the sites that differ from this one only in the name at `differing`. Zero means the same site.
 */
static struct tally *tally_at(struct map *tallies, const struct blocks *blocks, size_t differing)
{
    const void *key[1 + SITE_NAMES] = {blocks->call};
    size_t count = blocks->site->names.count;

    for (size_t i = 0; i < count; i++)
        key[1 + i] = i && i == differing ? NULL : blocks->site->names.items[i];
    return map_object(tallies, key, (1 + count) * sizeof *key, sizeof(struct tally));
}

static void add_to(struct tally *tally, const struct blocks *blocks)
{
    tally->tests++;
    tally->losing += blocks->fails;
    tally->keeping += blocks->has_kept && !blocks->has_lost;
}

/* A site may have its test's own function in it. Then no other test has that site, and those of the tests
 * that do the same differ from it in one name. Returns how many tallies the blocks belong to. */
static size_t tally_count(struct map *tallies, const struct blocks *blocks)
{
    return tally_at(tallies, blocks, 0)->tests == 1 ? blocks->site->names.count : 1;
}

static struct map take_tallies(const struct list *all)
{
    struct map tallies = {0};

    FOR_EACH(const struct blocks *, blocks, *all)
        add_to(tally_at(&tallies, blocks, 0), blocks);
    FOR_EACH(const struct blocks *, blocks, *all)
        for (size_t i = 1; i < tally_count(&tallies, blocks); i++)
            add_to(tally_at(&tallies, blocks, i), blocks);
    return tallies;
}

/* Blocks that are neither lost nor kept were folded under another finding. They surely leak, so it is enough
 * that they show by themselves in one test. */
static bool is_masked_leak(struct map *tallies, const struct blocks *blocks)
{
    for (size_t i = 0; !blocks->has_lost && i < tally_count(tallies, blocks); i++) {
        const struct tally *tally = tally_at(tallies, blocks, i);

        if (tally->losing >= (blocks->has_kept ? LOSING_FOR_EACH_KEEPING * tally->keeping : 1))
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
static void add_live(struct map *by_attempt, struct finding *sum, const struct blocks *blocks)
{
    FOR_EACH(const struct share *, share, blocks->shares) {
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

static struct list find_blocks(const struct list *accounts, const struct list *losses)
{
    struct unfreed unfreed = {0};

    FOR_EACH(const struct loss *, loss, *losses) {
        struct call call = call_of(loss->account->dump, loss->total);

        blocks_of(&unfreed, loss->account, loss->total, MAP_OBJECT(&unfreed.losing_calls, call, struct call))
            ->fails = true;
    }
    FOR_EACH(const struct account *, account, *accounts)
        if (losses->count && account_judges_heap(account) &&
            policy_fails(account->collector->policy, LEAK, account->excuse))
            add_blocks(&unfreed, account);
    return unfreed.blocks;
}

void unfreed_count(const struct list *accounts, const struct list *losses, struct result *result)
{
    struct list found = find_blocks(accounts, losses), all = {0};
    struct map tallies = take_tallies(&found), sums = {0}, by_attempt = {0};

    FOR_EACH(const struct blocks *, blocks, found) {
        struct finding *sum;

        if (!blocks->fails && !is_masked_leak(&tallies, blocks))
            continue;
        if (!(sum = sum_at(&sums, blocks->test->name, blocks->site))->site) {
            *sum = (struct finding){LEAK, LT_HEAP, blocks->test->name, .site = blocks->site};
            list_add(&all, sum);
        }
        sum->fails |= blocks->fails;
        add_live(&by_attempt, sum, blocks);
    }
    FOR_EACH(struct finding *, finding, result->findings)
        if (finding->problem == LEAK && finding->kind == LT_HEAP && finding->fails)
            finding->live =
                sum_at(&sums, finding->test, finding->native ? finding->native : finding->site)->live;
    FOR_EACH(struct finding *, sum, all)
        if (!sum->fails)
            list_add(&result->unfreed, sum);
}
