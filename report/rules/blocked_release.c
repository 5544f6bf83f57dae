/* One forgotten child makes a chain of releases fail. The first refusal is the finding. It names the
 * children, and the later refusals are related to it. */
#include "account/candidate.h"
#include "base/text.h"
#include "rules/handles.h"

enum {
    MAX_NAMED = 16
};

/* A refusal, and those of its blockers that one test acquired. */
struct cause {
    const struct history *refused;
    lt_ref scope;
    struct list blockers, consequences; /* histories */
};

struct causes {
    struct list all;
    struct map by_history; /* the cause that explains each, so that it is no finding of its own */
};

static uint64_t refusal_time(const void *history)
{
    return ((const struct history *)history)->events[LT_RELEASE_FAILED]->moment.time;
}

static bool was_orphaned_before(const struct history *history, uint64_t time)
{
    return history->events[LT_PARENT_RELEASED] && history->events[LT_PARENT_RELEASED]->moment.time < time;
}

/* The test at fault is the one that left the child behind. */
static void add_blocker(struct causes *causes, struct map *by_scope, const struct history *refused,
                        const struct history *blocker)
{
    lt_ref scope =
        blocker->record->acquired.scope ? blocker->record->acquired.scope : refused->record->acquired.scope;
    struct cause *cause = MAP_OBJECT(by_scope, scope, struct cause);

    if (!cause->refused)
        list_add(&causes->all, cause);
    cause->refused = refused;
    cause->scope = scope;
    list_add(&cause->blockers, blocker);
    *MAP_PLACE(&causes->by_history, blocker) = cause;
    *MAP_PLACE(&causes->by_history, refused) = cause;
}

static void explain(const struct account *account, struct causes *causes, const struct history *refused)
{
    struct cause *own = MAP_GET(&causes->by_history, refused), *earlier = NULL;
    uint64_t time = refusal_time(refused);
    struct map by_scope = {0};

    if (own)
        list_add(&own->consequences, refused);
    /* It is already named as a blocker itself, or has a worse problem. */
    if (own || was_orphaned_before(refused, time))
        return;
    FOR_EACH(const struct history *, blocker, refused->blockers) {
        if (MAP_GET(&causes->by_history, blocker))
            earlier = MAP_GET(&causes->by_history, blocker);
        else if (account_charges(account, blocker->record) && !was_orphaned_before(blocker, time))
            add_blocker(causes, &by_scope, refused, blocker);
    }
    if (earlier && !MAP_GET(&causes->by_history, refused)) {
        *MAP_PLACE(&causes->by_history, refused) = earlier;
        list_add(&earlier->consequences, refused);
    }
}

static const char *kinds_among(const struct list *histories)
{
    size_t counts[LT_KIND_COUNT] = {0};
    struct list parts = {0};

    FOR_EACH(const struct history *, history, *histories)
        counts[history->record->kind]++;
    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        if (counts[kind])
            list_add(&parts, format("%zu %s", counts[kind], lt_kind_name(kind)));
    return text_join(&parts, ", ");
}

static void relate_refusal(const struct account *account, struct finding *finding,
                           const struct history *history, const char *subject)
{
    const struct lt_event_record *event = history->events[LT_RELEASE_FAILED];

    candidate_relate(account, finding, format("%s failed with %s", subject, error_text(event->error)),
                     &event->moment);
}

static struct finding *submit_cause(const struct account *account, const struct cause *cause)
{
    const struct lt_event_record *orphaned = cause->refused->events[LT_PARENT_RELEASED];
    struct finding finding = candidate_for(account, cause->refused);
    const struct history *parent = orphaned ? account_history(account, orphaned->other) : NULL;

    finding.problem = FAILED_RELEASE;
    finding.wrong_call = cause->refused->events[LT_RELEASE_FAILED]->moment.stack;
    relate_refusal(account, &finding, cause->refused, "its release");
    FOR_EACH(const struct history *, history, cause->blockers) {
        if (history_at < MAX_NAMED)
            list_add(&finding.related, related_handle(account, "blocked by", history->record));
        list_add(&finding.blockers, account_stack(account, history->record->acquired.stack));
    }
    FOR_EACH(const struct history *, history, cause->consequences)
        if (history_at < MAX_NAMED)
            relate_refusal(account, &finding, history,
                           format("then the release of a%s %s",
                                  *lt_kind_name(history->record->kind) == 'i' ? "n" : "",
                                  lt_kind_name(history->record->kind)));
    if (parent)
        candidate_relate(account, &finding,
                         format("then its %s was released", lt_kind_name(parent->record->kind)),
                         &orphaned->moment);
    return candidate_submit_handle(account, cause->refused, &finding, cause->scope,
                                   format("; blocked by %s", kinds_among(&cause->blockers)));
}

struct map rule_blocked_release(const struct account *account, struct map *reported)
{
    struct causes causes = {0};
    struct list refused = {0};

    FOR_EACH(const struct history *, history, account->histories)
        if (history->blockers.count && history->events[LT_RELEASE_FAILED] &&
            lt_kind_in(&account->dump->header->kinds, history->record->kind))
            list_add(&refused, history);
    list_sort_by(&refused, refusal_time);
    FOR_EACH(const struct history *, history, refused)
        explain(account, &causes, history);
    FOR_EACH(const struct cause *, cause, causes.all) {
        struct finding *finding = submit_cause(account, cause);

        *MAP_PLACE(reported, cause->refused) = finding;
        /* Suppressing the parent's finding must not hide the children. */
        if (!finding)
            FOR_EACH(const struct history *, history, cause->blockers)
                *MAP_PLACE(&causes.by_history, history) = NULL;
    }
    return causes.by_history;
}
