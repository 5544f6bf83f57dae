/* Findings for acquisitions that failed for lack of resources. */
#include <errno.h>
#include <inttypes.h>

#include "account/candidate.h"
#include "account/largest.h"
#include "base/text.h"
#include "rules/rules.h"

enum {
    MANY_THREADS = 16,
    MAX_GROWERS = 3,
    NOTABLE_GROWTH = 1 << 20,
    STRICT_OVERCOMMIT = 2,
};

static bool is_set(uint64_t limit)
{
    return limit && limit != LT_UNKNOWN;
}

static void add_memory_limits(struct list *parts, const uint64_t *figures)
{
    if (is_set(figures[LT_ADDRESS_SPACE_LIMIT]))
        list_add(parts,
                 format("RLIMIT_AS (ulimit -v) is %s, with %s mapped",
                        size_text(figures[LT_ADDRESS_SPACE_LIMIT]), size_text(figures[LT_ADDRESS_SPACE])));
    if (is_set(figures[LT_DATA_LIMIT]))
        list_add(parts, format("RLIMIT_DATA (ulimit -d) is %s, with %s in use",
                               size_text(figures[LT_DATA_LIMIT]), size_text(figures[LT_DATA])));
    if (figures[LT_OVERCOMMIT_MODE] == STRICT_OVERCOMMIT)
        list_add(parts,
                 format("vm.overcommit_memory is 2, and the machine's CommitLimit is %s, with %s committed",
                        size_text(figures[LT_COMMIT_LIMIT]), size_text(figures[LT_COMMITTED])));
    if (!parts->count)
        list_add(parts, format("the process has %s of private memory mapped, the machine has %s available, "
                               "and vm.max_map_count is %" PRIu64,
                               size_text(figures[LT_DATA]), size_text(figures[LT_AVAILABLE]),
                               figures[LT_MAP_COUNT_LIMIT]));
}

static struct list limits_of(const struct lt_shortage_record *shortage)
{
    const uint64_t *figures = shortage->figures;
    bool is_task = shortage->kind == LT_THREAD_KIND || shortage->kind == LT_PROCESS;
    struct list parts = {0};

    if (lt_kind_has(shortage->kind, LT_DEVICE_MEMORY))
        list_add(&parts, "the driver said CUDA_ERROR_OUT_OF_MEMORY");
    else if (shortage->error == EMFILE)
        list_add(&parts, format("RLIMIT_NOFILE (ulimit -n) is %" PRIu64, figures[LT_FILE_LIMIT]));
    else if (shortage->error == ENFILE)
        list_add(&parts, format("the machine's fs.file-max is %" PRIu64, figures[LT_SYSTEM_FILE_LIMIT]));
    if (parts.count)
        return parts;
    if (is_task && shortage->error == EAGAIN && figures[LT_TASK_LIMIT] != LT_UNKNOWN)
        list_add(&parts, format("RLIMIT_NPROC (ulimit -u) is %" PRIu64 ", and this process has %s",
                                figures[LT_TASK_LIMIT], text_counted(figures[LT_THREADS], "thread")));
    if (is_task && shortage->error == EAGAIN && figures[LT_CGROUP_TASK_LIMIT])
        list_add(&parts, format("the cgroup's pids.max is %" PRIu64, figures[LT_CGROUP_TASK_LIMIT]));
    if (!is_task && (lt_kind_has(shortage->kind, LT_LIBRARY_OBJECTS) || shortage->error == EAGAIN) &&
        figures[LT_LOCKED_LIMIT] != LT_UNKNOWN)
        list_add(&parts, format("RLIMIT_MEMLOCK (ulimit -l) is %s, with %s pinned",
                                size_text(figures[LT_LOCKED_LIMIT]), size_text(figures[LT_PINNED])));
    /* pthread_create gives EAGAIN when there is no room for the stack, too. */
    if (shortage->error == ENOMEM || shortage->kind == LT_THREAD_KIND || !parts.count)
        add_memory_limits(&parts, figures);
    if (shortage->error == ENOMEM && figures[LT_THREADS] >= MANY_THREADS)
        list_add(&parts, format("%s have a stack each, which no holder includes",
                                text_counted(figures[LT_THREADS], "thread")));
    return parts;
}

static void add_largest_tests(const struct account *account, const struct lt_shortage_record *shortage,
                              struct list *clauses)
{
    struct list parts = {0};

    for (const struct lt_holder *holder = shortage->scopes;
         holder < shortage->scopes + COUNT(shortage->scopes); holder++) {
        const char *test = holder->count ? account_test(account, holder->scope) : NULL;

        if (test && holder->bytes >= shortage->scopes->bytes / 100)
            list_add(&parts,
                     format("%s (%s)", test,
                            holder_is_memory(holder) ? size_text(holder->bytes) : holder_amount(holder)));
    }
    if (parts.count)
        list_add(clauses, format("most is held by %s", text_join(&parts, ", ")));
}

static int64_t growth(const struct lt_scope_usage_record *usage)
{
    return (int64_t)(usage->after.resident - usage->before.resident);
}

static int by_growth(const void *a, const void *b)
{
    return COMPARE(growth(b), growth(a));
}

/* Memory that a test freed, and the allocator kept, has no holder. */
static void add_growers(const struct account *account, const struct lt_shortage_record *shortage,
                        struct finding *finding)
{
    struct list growers = {0};

    FOR_EACH(const struct lt_scope_usage_record *, usage, account->dump->records[LT_SCOPE_USAGE])
        if (usage->scope && (const void *)usage < (const void *)shortage && growth(usage) >= NOTABLE_GROWTH)
            list_add(&growers, usage);
    list_sort(&growers, by_growth);
    FOR_EACH(const struct lt_scope_usage_record *, usage, growers) {
        bool kept = usage->after.kept != LT_UNKNOWN && usage->after.kept > usage->before.kept &&
                    usage->after.kept - usage->before.kept >= NOTABLE_GROWTH;

        if (usage_at < MAX_GROWERS)
            candidate_relate(account, finding,
                             format("the process grew by %s%s", size_text((uint64_t)growth(usage)),
                                    kept ? format(", of which %s is free but kept,",
                                                  size_text(usage->after.kept - usage->before.kept))
                                         : ""),
                             &(struct lt_moment){.scope = usage->scope});
    }
}

static void charge(const struct account *account, const struct lt_shortage_record *shortage)
{
    const struct lt_usage *usage = &shortage->usage;
    bool of_memory = shortage->error != EMFILE && shortage->error != ENFILE &&
                     !lt_kind_has(shortage->kind, LT_DEVICE_MEMORY); /* the host's figures would mislead */
    struct finding finding = {FAILED_ACQUIRE, shortage->kind, .count = shortage->count,
                              .always_shown = !account->is_system_or_launcher};
    const char *failure = format(
        "%s%s failed with %s",
        shortage->moment.call ? dump_string(account->dump, shortage->moment.call) : "a call",
        shortage->bytes ? format(" of %s", size_text(shortage->bytes)) : "", error_text(shortage->error));
    struct list reasons = limits_of(shortage);

    largest_relate(account, &finding, "held", shortage->sites, COUNT(shortage->sites));
    if (of_memory) {
        add_growers(account, shortage, &finding);
        list_add(&reasons,
                 format("%s is resident%s", size_text(usage->resident),
                        usage->kept == LT_UNKNOWN
                            ? ""
                            : format(", and %s is free but kept by the allocator", size_text(usage->kept))));
    }
    add_largest_tests(account, shortage, &reasons);
    list_add(&finding.clauses, failure);
    list_add_all(&finding.clauses, &reasons);
    candidate_submit(account, &finding, target_named(failure), &shortage->moment,
                     format("; %s", text_join(&reasons, "; ")));
}

void rule_failed_acquire(const struct account *account)
{
    FOR_EACH(const struct lt_shortage_record *, shortage, account->dump->records[LT_SHORTAGE])
        if (shortage->count && lt_kind_in(&account->dump->header->kinds, shortage->kind))
            charge(account, shortage);
}
