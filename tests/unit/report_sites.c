/* The site fingerprint: what a rebuild or an update may change leaves a site as it is, and nothing else does.
 */
#include "base/text.h"
#include "check.h"
#include "model/frame.h"
#include "symbols/fingerprint.h"
#include "symbols/names.h"

#define FRAME(whose, path, function, ...)                                                                    \
    COPY((struct frame){.site_origin = whose, .module = intern(path), .name = intern(function), __VA_ARGS__})
#define OWN(function) FRAME(PROJECT, "/src/tests", function, .line = __LINE__)
#define LIBC(function) FRAME(RUNTIME, "/usr/lib/libc.so.6", function, )
#define SQLITE(function, symbol)                                                                             \
    FRAME(DEPENDENCY, "/usr/lib/libsqlite3.so.0", function, .exported = intern(symbol))
#define PYTHON(function) FRAME(PROJECT, NULL, function, .python = true, .file = "test_a.py")
#define EVAL FRAME(INTERPRETER, "/usr/bin/python3", "_PyEval_EvalFrameDefault", )
#define AFTER_GAP(function) FRAME(PROJECT, "/src/tests", function, .after_gap = true)
#define SITE(...) site_of(stack_of((const void *[]){__VA_ARGS__, NULL}), NULL)
#define IS(site, expected) CHECK(strcmp((site)->text, expected) == 0)

static const struct list *stack_of(const void **frames)
{
    struct list *stack = NEW(struct list);

    while (*frames)
        list_add(stack, *frames++);
    return stack;
}

static void check_names(void)
{
    const struct site *through_library =
        SITE(SQLITE("unixOpen", NULL), SQLITE("openDatabase", "sqlite3_open"), OWN("connect"), OWN("main"));

    IS(SITE(LIBC("fopen"), OWN("open_log"), OWN("main"), OWN("_start")), "open_log < main");
    IS(SITE(OWN("walk"), OWN("walk"), OWN("walk"), OWN("main")), "walk < main");
    IS(SITE(OWN("leak"), FRAME(RUNNER, "/src/tests", "testing::Test::Run", ), OWN("main")), "leak");
    IS(SITE(OWN("a"), OWN("b"), OWN("c"), OWN("d"), OWN("e"), OWN("f"), OWN("g"), OWN("h"), OWN("i")),
       "a < b < c < d < e < f < g < h");
    IS(SITE(LIBC("start_thread")), "libc");
    IS(site_of(&(struct list){0}, "pipe"), "[pipe]");

    IS(through_library, "sqlite3_open < connect < main");
    CHECK(through_library->acquirer == 2);
    IS(SITE(SQLITE("static_helper", NULL), OWN("connect")), "libsqlite3 < connect");

    IS(SITE(EVAL, PYTHON("load.<locals>.<listcomp>"), EVAL, PYTHON("load"), PYTHON("main"), PYTHON("test_a")),
       "load < main < test_a");
    IS(SITE(OWN("make_row"), EVAL, OWN("main")), "make_row");
}

static void check_blockers(void)
{
    struct list stacks = {0};

    list_add(&stacks, stack_of((const void *[]){OWN("make_qp"), OWN("main"), NULL}));
    list_add(&stacks, stack_of((const void *[]){OWN("add_mr"), NULL}));
    list_add(&stacks, stack_of((const void *[]){OWN("make_qp"), OWN("other"), NULL}));
    IS(site_with_blockers(SITE(OWN("make_pd")), &stacks), "make_pd < [blocked from add_mr, make_qp]");
}

static void check_likeness(void)
{
    const struct site *whole = SITE(OWN("open_log"), OWN("start"), OWN("main")),
                      *after_tail_call = SITE(OWN("open_log"), AFTER_GAP("main"));

    CHECK(after_tail_call->loose && !whole->loose);
    CHECK(sites_alike(whole, after_tail_call) && sites_alike(after_tail_call, whole));
    CHECK(!sites_alike(whole, SITE(OWN("open_log"), OWN("main"))));
    CHECK(!sites_alike(whole, SITE(OWN("open_db"), AFTER_GAP("main"))));
    CHECK(sites_alike(after_tail_call, SITE(OWN("open_log"), OWN("a"), OWN("b"), OWN("c"), OWN("main"))));
    CHECK(!sites_alike(after_tail_call,
                       SITE(OWN("open_log"), OWN("a"), OWN("b"), OWN("c"), OWN("d"), OWN("main"))));

    CHECK(sites_alike(SITE(OWN("DOCTEST_ANON_FUNC_2::helper")), SITE(OWN("DOCTEST_ANON_FUNC_4::helper"))));
    CHECK(!sites_alike(SITE(OWN("DOCTEST_ANON_FUNC_2::helper")), SITE(OWN("DOCTEST_ANON_FUNC_4::other"))));
    CHECK(!sites_alike(SITE(OWN("case_2")), SITE(OWN("case_4"))));
}

static void check_symbols(void)
{
    static const char *const names[][2] = {
        {"parse.isra.0", "parse"},
        {"parse.cold", "parse"},
        {"parse.colder", "parse.colder"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_ZN6Server5startEi", "Server::start"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
        {"_ZN12_GLOBAL__N_14leakEv", "leak"},
        {"_ZN4PoolltERKS_", "Pool::operator<"},
    };

    for (size_t i = 0; i < COUNT(names); i++)
        CHECK(name_plain(name_readable(names[i][0])) == intern(names[i][1]));
    CHECK(module_stem("/x/libfoo-1a2b3c4d.so.1.2") == intern("libfoo"));
    CHECK(module_stem("/x/libfoo-bar.so") == intern("libfoo-bar"));
}

int main(void)
{
    check_names();
    check_blockers();
    check_likeness();
    check_symbols();
    return 0;
}
