/* JUnit XML, in the dialect of Jenkins's schema. A case has at most one failure: many readers keep no more.
 */
#include <ctype.h>

#include "base/text.h"
#include "render/prose.h"
#include "render/words.h"

#define OWN_CLASS "leaktrail"

struct test_case {
    const struct test *test; /* or NULL */
    const char *name;
    struct list failing, others; /* findings */
};

struct suite {
    FILE *out;
    const struct result *result;
    const struct view *view;
    struct checkout checkout;
    struct map identities;
};

struct case_name {
    const char *classname, *name;
};

static const char *last_before(const char *text, const char *end, const char *separator)
{
    const char *last = NULL;

    while ((text = strstr(text, separator)) && text < end)
        last = text++;
    return last;
}

/* "tests/test_db.py::Queries" is "tests.test_db.Queries", as in pytest's own XML. */
static const char *dotted(const char *owner)
{
    char *text = memory_allocate(strlen(owner) + 1), *end = text;

    while (*owner) {
        if (text_starts(owner, ".py::") || strcmp(owner, ".py") == 0) {
            owner += strlen(".py");
        } else if (*owner == '/' || text_starts(owner, "::")) {
            owner += *owner == '/' ? 1 : 2;
            *end++ = '.';
        } else {
            *end++ = *owner++;
        }
    }
    return text;
}

/* Whether the dot parts a suite from its test, and is not that of a sentence or of a script's name. */
static bool ends_suite(const char *name, const char *dot)
{
    for (const char *at = name; at < dot; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_./-", *at) && !(*at & 0x80))
            return false;
    return *name != '.' && dot[1] && dot[1] != ' ' && strcmp(dot, ".py") != 0 && strcmp(dot, ".sh") != 0;
}

/* pytest's names have "::". Those of unittest and GoogleTest have a dot. Parameters may hold either. */
static struct case_name split_name(const char *name)
{
    const char *split = last_before(name, name + strcspn(name, "["), "::");

    if (split && split > name && split[2])
        return (struct case_name){dotted(text_copy(name, (size_t)(split - name))), split + 2};
    split = last_before(name, name + strcspn(name, "[( "), ".");
    if (split && ends_suite(name, split))
        return (struct case_name){text_copy(name, (size_t)(split - name)), split + 1};
    return (struct case_name){OWN_CLASS, *name ? name : "(empty name)"};
}

static void print_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    markup_print(out, text_printable(value));
    fputc('"', out);
}

static size_t *uses_of(struct suite *suite, const char *classname, const char *name)
{
    const char *key = format("%s\n%s", text_printable(classname), text_printable(name));

    return map_object(&suite->identities, key, strlen(key), sizeof(size_t));
}

/* Of two cases with one identity, readers may drop the one that fails. */
static void begin_case(struct suite *suite, struct case_name identity)
{
    const char *name = identity.name;
    size_t *uses = uses_of(suite, identity.classname, name), *latest = uses;

    while (*latest) {
        name = format("%s (%zu)", identity.name, ++*uses);
        latest = uses_of(suite, identity.classname, name);
    }
    *latest = 1;
    fputs("    <testcase", suite->out);
    print_attribute(suite->out, "classname", identity.classname);
    print_attribute(suite->out, "name", name);
    fputs(" time=\"0\">\n", suite->out);
}

static void print_fault(FILE *out, const char *element, const char *type, const char *message,
                        const char *text)
{
    fprintf(out, "      <%s", element);
    print_attribute(out, "type", type);
    print_attribute(out, "message", message);
    fputc('>', out);
    markup_print(out, text);
    fprintf(out, "</%s>\n", element);
}

static void print_output(FILE *out, int indent, const struct list *texts)
{
    if (!texts->count)
        return;
    fprintf(out, "%*s<system-out>", indent, "");
    markup_print(out, text_join(texts, ""));
    fputs("</system-out>\n", out);
}

static const char *remark_text(const char *label, const struct remark *remark)
{
    return format("%s: %s\n  Remedy: %s\n", label, text_printable(remark->cause),
                  text_printable(remark->remedy));
}

static void print_unjudged(struct suite *suite, const struct remark *remark)
{
    begin_case(suite, (struct case_name){OWN_CLASS, "could not judge"});
    print_fault(suite->out, "error", "unjudged", remark->cause, remark_text("Cause", remark));
    fputs("    </testcase>\n", suite->out);
}

/* Why a case neither passes nor fails, or NULL. */
static const char *why_skipped(const struct result *result, const struct test_case *item)
{
    if (item->failing.count)
        return NULL;
    if (result->unjudged.count)
        return "The run could not be judged.";
    return item->test && item->test->only_skipped ? "The runner skipped it." : NULL;
}

static void print_failure(struct suite *suite, const struct list *failing)
{
    const struct finding *first = failing->items[0];
    const char *title = finding_title(&suite->checkout, first);
    struct list texts = {0};

    FOR_EACH(const struct finding *, finding, *failing)
        list_add(&texts, finding_text(&suite->checkout, suite->view, finding));
    print_fault(suite->out, "failure", problems[first->problem].name,
                failing->count > 1
                    ? format("%s, and %s", title, text_counted(failing->count - 1, "more finding"))
                    : title,
                text_join(&texts, ""));
}

static void print_case(struct suite *suite, const struct test_case *item)
{
    const char *skipped = why_skipped(suite->result, item);
    struct list texts = {0};
    size_t minor = 0;

    begin_case(suite, item->name ? split_name(item->name) : (struct case_name){OWN_CLASS, test_text(NULL)});
    if (skipped)
        fprintf(suite->out, "      <skipped>%s</skipped>\n", skipped);
    if (item->failing.count)
        print_failure(suite, &item->failing);
    if (item->test && item->test->outcome == LT_FAILED)
        list_add(&texts, "The test itself failed. This case is only about its resources.\n");
    FOR_EACH(const struct finding *, finding, item->others) {
        if (finding_is_minor(finding) && !suite->view->all)
            minor++;
        else
            list_add(&texts, finding_text(&suite->checkout, suite->view, finding));
    }
    if (minor)
        list_add(&texts, format("Not shown without --all: %s.\n", text_counted(minor, "note")));
    print_output(suite->out, 6, &texts);
    fputs("    </testcase>\n", suite->out);
}

static struct test_case *case_named(struct map *by_name, struct list *cases, const char *name)
{
    struct test_case *item = MAP_GET(by_name, name);

    if (!item)
        list_add(cases, item = *MAP_PLACE(by_name, name) = COPY((struct test_case){.name = name}));
    return item;
}

/* A fixture is a case only if it has findings. What lies outside the tests always is one, so that it is seen
 * to pass again. */
static struct list gather_cases(const struct result *result)
{
    struct list tests = tests_as_run(result), findings = findings_urgent_first(&result->findings),
                cases = {0};
    struct map by_name = {0};

    FOR_EACH(const struct test *, test, tests)
        if (!test->is_fixture)
            case_named(&by_name, &cases, test->name)->test = test;
    FOR_EACH(const struct finding *, finding, findings) {
        struct test_case *item = case_named(&by_name, &cases, finding->test);

        list_add(finding->fails ? &item->failing : &item->others, finding);
    }
    return cases;
}

static void print_summary(const struct suite *suite)
{
    const struct result *result = suite->result;
    const char *not_failing = result_not_failing(result);
    struct list texts = {0};

    list_add(&texts, format("leaktrail: %s\n", text_printable(result_headline(result))));
    if (not_failing)
        list_add(&texts, format("Not failing: %s.\n", not_failing));
    if (result->has_postmortems) {
        list_add(&texts, result_text(result, suite->view));
    } else {
        FOR_EACH(const struct remark *, remark, result->unwatched)
            list_add(&texts, remark_text("Unwatched", remark));
        FOR_EACH(const struct remark *, remark, result->warnings)
            list_add(&texts, remark_text("Warning", remark));
        FOR_EACH(const struct remark *, remark, result->unused)
            list_add(&texts, remark_text("Unused", remark));
    }
    print_output(suite->out, 4, &texts);
}

void render_junit(FILE *out, const struct result *result, const struct view *view)
{
    struct suite suite = {out, result, view, .checkout = checkout_find(result)};
    struct list cases = gather_cases(result);
    size_t failures = 0, skipped = 0;

    FOR_EACH(const struct test_case *, item, cases) {
        failures += item->failing.count > 0;
        skipped += why_skipped(result, item) != NULL;
    }
    const char *totals = format("name=\"leaktrail\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"0\"",
                                cases.count + result->unjudged.count, failures, result->unjudged.count);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s skipped=\"%zu\">\n",
            totals, totals, skipped);
    FOR_EACH(const struct remark *, remark, result->unjudged)
        print_unjudged(&suite, remark);
    FOR_EACH(const struct test_case *, item, cases)
        print_case(&suite, item);
    print_summary(&suite);
    fputs("  </testsuite>\n</testsuites>\n", out);
}
