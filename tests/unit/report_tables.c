/* The command's containers against plain arrays, and the .def tables against their own rules. */
#include "base/map.h"
#include "base/ranges.h"
#include "check.h"
#include "model/finding.h"

enum {
    ITEMS = 2000
};

static uint64_t tens(const void *item)
{
    return *(const uint64_t *)item / 10;
}

static void check_list_and_map(void)
{
    static uint64_t values[ITEMS];
    static bool seen[ITEMS];
    struct list list = {0};
    struct map set = {0};

    for (size_t i = 0; i < ITEMS; i++) {
        values[i] = next_random() % ITEMS;
        list_add(&list, &values[i]);
        CHECK(MAP_ADD(&set, values[i]) == !seen[values[i]]);
        seen[values[i]] = true;
    }
    for (uint64_t value = 0; value < ITEMS; value++)
        CHECK(!MAP_GET(&set, value) == !seen[value]);

    list_sort_by(&list, tens);
    FOR_EACH(const uint64_t *, item, list) {
        const uint64_t *before = item_at ? list.items[item_at - 1] : NULL;

        if (before && tens(before) == tens(item))
            CHECK(before < item);
        else
            CHECK(list_count_below(&list, tens, tens(item)) == item_at &&
                  (!before || tens(before) < tens(item)));
    }
}

static void check_ranges(void)
{
    struct ranges ranges = {0};

    ranges_add(&ranges, 30, 40, 0, "last");
    ranges_add(&ranges, 10, 20, 1, "public");
    ranges_add(&ranges, 10, 20, 0, "alias");
    ranges_add(&ranges, 0, 50, 0, "discarded");
    CHECK(!ranges_find(&ranges, 9) && !ranges_find(&ranges, 20) && !ranges_find(&ranges, 40));
    CHECK(strcmp(ranges_find(&ranges, 10), "public") == 0 && strcmp(ranges_find(&ranges, 39), "last") == 0);
}

static void check_rows(void)
{
    struct map ranks = {0};

    for (enum problem problem = 0; problem < PROBLEMS; problem++)
        CHECK(problem_named(problems[problem].name) == problem && problems[problem].help &&
              MAP_ADD(&ranks, problems[problem].rank));
    for (enum lt_kind kind = 0; kind < LT_KIND_COUNT; kind++)
        CHECK(kind_named(lt_kind_name(kind)) == kind);
}

int main(void)
{
    check_list_and_map();
    check_ranges();

    check_rows();
    return 0;
}
