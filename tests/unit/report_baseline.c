/* Baseline matching, on results and entries that are made up here. */
#include "base/text.h"
#include "baseline/baseline.h"
#include "check.h"

struct gate {
    struct result result;
    struct list entries;
};

/* `text` is as in "open_log main". A "?" before it says that tail calls may have removed names. */
static struct identity leak_at(const char *test, const char *text)
{
    char *rest = format("%s", text + (*text == '?'));
    struct list names = {0};

    for (const char *name; (name = strsep(&rest, " "));)
        list_add(&names, intern(name));
    return (struct identity){LEAK, LT_FD, intern(test), site_from_names(names, 1, *text == '?')};
}

static void ran(struct gate *gate, const char *test)
{
    test = intern(test);
    MAP_OBJECT(&gate->result.tests_by_name, test, struct test)->name = test;
    lt_kinds_parse(&gate->result.kinds, "*");
}

static struct finding *found(struct gate *gate, const char *test, const char *site, uint64_t count)
{
    struct identity id = leak_at(test, site);
    struct finding *finding =
        COPY((struct finding){id.problem, id.kind, id.test, .site = id.site, .count = count, .fails = true});

    ran(gate, test);
    list_add(&gate->result.findings, finding);
    return finding;
}

static struct entry *accepted(struct gate *gate, const char *test, const char *site, uint64_t count)
{
    struct entry *entry = COPY((struct entry){leak_at(test, site), .count = count});

    list_add(&gate->entries, entry);
    return entry;
}

/* Whether the statuses are these, those that fail first. It empties the gate for the next case. */
static bool gives(struct gate *gate, const char *expected)
{
    struct result compared = baseline_compare(&gate->result, &gate->entries);
    struct list statuses = {0};

    FOR_EACH(const struct finding *, finding, compared.findings) {
        CHECK(finding->fails == !status_is_accepted(finding->status));
        list_add(&statuses, status_name(finding->status));
    }
    FOR_EACH(const struct finding *, input, gate->result.findings)
        CHECK(input->fails && input->status == NOT_COMPARED && !input->accepted);
    *gate = (struct gate){0};
    return strcmp(text_join(&statuses, " "), expected) == 0;
}

static void check_counts(struct gate *gate)
{
    for (int round = 0; round < 200; round++) {
        uint64_t before = 1 + next_random() % 4, now = 1 + next_random() % 4;

        accepted(gate, "a", "open_log main", before);
        found(gate, "a", "open_log main", now);
        CHECK(gives(gate, now > before ? "grown" : "known"));
    }
    accepted(gate, "a", "open_log main", ANY_COUNT);
    found(gate, "a", "open_log main", 1000000);
    CHECK(gives(gate, "known"));

    accepted(gate, "a", "open_log main", 1)->id.kind = LT_MAPPING;
    found(gate, "a", "open_log main", 1);
    CHECK(gives(gate, "new fixed"));

    accepted(gate, "a", "open_log main", 1)->id.problem = LATE_RELEASE;
    found(gate, "a", "open_log main", 1);
    CHECK(gives(gate, "new fixed"));
}

static void check_fixed(struct gate *gate)
{
    accepted(gate, "a", "open_log main", 1);
    accepted(gate, "not_run", "open_db main", 1);
    ran(gate, "a");
    CHECK(gives(gate, "fixed"));

    accepted(gate, "a", "open_log main", 1);
    ran(gate, "a");
    remark_add(&gate->result.unjudged, "a dump is damaged", "Record it again.");
    CHECK(gives(gate, ""));
}

static void check_moved(struct gate *gate)
{
    accepted(gate, "a", "init first_user", 1);
    found(gate, "b", "init second_user", 1);
    CHECK(gives(gate, "moved"));

    accepted(gate, "a", "init first_user", 1);
    found(gate, "b", "init second_user", 2);
    CHECK(gives(gate, "new"));

    /* It has spread, which is no move. */
    accepted(gate, "a", "init first_user", 2);
    found(gate, "a", "init first_user", 1);
    found(gate, "b", "init second_user", 1);
    CHECK(gives(gate, "new known"));

    /* What two tests leaked was no one-time initialisation. */
    accepted(gate, "a", "init first_user", 1);
    accepted(gate, "b", "init second_user", 1);
    found(gate, "c", "init third_user", 1);
    CHECK(gives(gate, "new"));
}

static void check_alike(struct gate *gate)
{
    accepted(gate, "a", "open_log start main", 1);
    found(gate, "a", "?open_log main", 1);
    CHECK(gives(gate, "known"));

    accepted(gate, "a", "open_log start main", ANY_COUNT);
    found(gate, "a", "open_log start main", 1);
    found(gate, "a", "?open_log main", 1);
    CHECK(gives(gate, "new known"));

    accepted(gate, "a", "?open_log main", ANY_COUNT);
    found(gate, "a", "open_log start main", 1);
    found(gate, "a", "open_log stop main", 1);
    CHECK(gives(gate, "new known"));
}

/* The baseline is from two ranks that leaked one each. */
static bool on_four_ranks(struct gate *gate, uint64_t count, uint64_t per_rank, const char *expected)
{
    struct entry *entry = accepted(gate, "a", "open_log main", 2);
    struct finding *finding = found(gate, "a", "open_log main", count);

    entry->ranks = 2;
    entry->per_rank = 1;
    list_add(&finding->ranks, AS_ITEM(0));
    finding->job_size = 4;
    finding->per_rank = per_rank;
    return gives(gate, expected);
}

int main(void)
{
    struct gate gate = {0};

    check_counts(&gate);
    check_fixed(&gate);
    check_moved(&gate);
    check_alike(&gate);
    CHECK(on_four_ranks(&gate, 4, 1, "known"));
    CHECK(on_four_ranks(&gate, 2, 2, "grown"));
    return 0;
}
