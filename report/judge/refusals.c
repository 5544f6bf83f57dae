/* One forgotten child makes a chain of releases fail. The first refusal is the finding. It names the
 * children, and the later refusals are related to it. */
#include <errno.h>

#include "base/text.h"
#include "judge/histories.h"

enum {
    MAX_NAMED = 16
};

/* A refusal, and those of its blockers that one test acquired. */
struct cause {
    struct history *refused;
    lt_ref scope;
    struct list blockers, consequences; /* histories */
};

static int by_refusal(const void *left, const void *right)
{
    uint64_t a = ((const struct history *)left)->events[LT_RELEASE_FAILED]->moment.time,
             b = ((const struct history *)right)->events[LT_RELEASE_FAILED]->moment.time;

    return (a > b) - (a < b);
}

static bool was_orphaned_before(const struct history *history, uint64_t time)
{
    return history->events[LT_PARENT_RELEASED] && history->events[LT_PARENT_RELEASED]->moment.time < time;
}

/* The test at fault is the one that left the child behind. */
static void add_blocker(struct list *causes, struct map *by_scope, struct history *refused,
                        struct history *blocker)
{
    lt_ref scope =
        blocker->record->acquired.scope ? blocker->record->acquired.scope : refused->record->acquired.scope;
    struct cause *cause = map_object(by_scope, &scope, sizeof scope, sizeof *cause);

    if (!cause->refused)
        list_add(causes, cause);
    cause->refused = refused;
    cause->scope = scope;
    list_add(&cause->blockers, blocker);
    blocker->cause = refused->cause = cause;
}

static void explain(const struct handles *handles, struct list *causes, struct history *refused)
{
    uint64_t time = refused->events[LT_RELEASE_FAILED]->moment.time;
    struct cause *earlier = NULL;
    struct map by_scope = {0};
    struct history *blocker;

    /* It is already named as a blocker itself, or has a worse problem. */
    if (refused->cause || was_orphaned_before(refused, time)) {
        if (refused->cause)
            list_add(&refused->cause->consequences, refused);
        return;
    }
    FOR_EACH(blocker, refused->blockers) {
        if (blocker->cause)
            earlier = blocker->cause;
        else if (is_chargeable(handles, blocker->record) && !was_orphaned_before(blocker, time))
            add_blocker(causes, &by_scope, refused, blocker);
    }
    if (!refused->cause && earlier) {
        refused->cause = earlier;
        list_add(&earlier->consequences, refused);
    }
}

static const char *kinds_among(const struct list *histories)
{
    size_t counts[LT_KIND_COUNT] = {0};
    const struct history *history;
    struct list parts = {0};

    FOR_EACH(history, *histories)
        counts[history->record->kind]++;
    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        if (counts[kind])
            list_add(&parts, format("%zu %s", counts[kind], lt_kind_name(kind)));
    return join(&parts, parts.count, ", ");
}

static void relate_refusal(const struct handles *handles, struct finding *finding,
                           const struct history *history, const char *subject)
{
    const struct lt_event_record *event = history->events[LT_RELEASE_FAILED];

    relate(handles->account, finding, format("%s failed with %s", subject, error_text(event->error)),
           &event->moment);
}

static void charge(const struct handles *handles, const struct cause *cause)
{
    const struct lt_event_record *orphaned = cause->refused->events[LT_PARENT_RELEASED];
    struct finding finding = finding_for(handles, cause->refused);
    struct history *history;

    finding.problem = FAILED_RELEASE;
    relate_refusal(handles, &finding, cause->refused, "its release");
    FOR_EACH(history, cause->blockers) {
        struct related *related = history_at < MAX_NAMED ? relate(handles->account, &finding, "blocked by",
                                                                  &history->record->acquired)
                                                         : NULL;

        if (related) {
            related->kind = intern(lt_kind_name(history->record->kind));
            related->detail = intern(describe_handle(handles, history->record));
        }
        list_add(&finding.blockers, account_stack(handles->account, history->record->acquired.stack));
    }
    FOR_EACH(history, cause->consequences)
        if (history_at < MAX_NAMED)
            relate_refusal(handles, &finding, history,
                           format("then the release of a%s %s",
                                  *lt_kind_name(history->record->kind) == 'i' ? "n" : "",
                                  lt_kind_name(history->record->kind)));
    if (orphaned && (history = history_of(handles, orphaned->other)))
        relate(handles->account, &finding,
               format("then its %s was released", lt_kind_name(history->record->kind)), &orphaned->moment);
    if (submit_handle(handles, cause->refused, &finding, cause->scope,
                      format("; blocked by %s", kinds_among(&cause->blockers))))
        return;
    /* Suppressing the parent's finding must not hide the children. */
    FOR_EACH(history, cause->blockers)
        history->cause = NULL;
}

void charge_refusals(const struct handles *handles)
{
    struct list refused = {0}, causes = {0};
    const struct cause *cause;
    struct history *history;

    FOR_EACH(history, handles->histories)
        if (history->blockers.count && history->events[LT_RELEASE_FAILED] &&
            lt_kind_in(&handles->dump->header->kinds, history->record->kind))
            list_add(&refused, history);
    list_sort(&refused, by_refusal);
    FOR_EACH(history, refused)
        explain(handles, &causes, history);
    FOR_EACH(cause, causes)
        charge(handles, cause);
}
