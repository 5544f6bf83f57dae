/* The first line of a baseline, which says what its writer was able to find. */
#include "base/json.h"
#include "base/text.h"
#include "baseline/baseline.h"

struct sight sight_of_version_1(void)
{
    static const enum problem known[] = {LEAK,
                                         LATE_RELEASE,
                                         OUTLIVED_PARENT,
                                         FAILED_RELEASE,
                                         DOUBLE_RELEASE,
                                         INVALID_RELEASE,
                                         CLOSED_UNDER_OWNER,
                                         CRASH,
                                         HANG,
                                         RETAINED,
                                         EXEC_INHERITED,
                                         FAILED_ACQUIRE,
                                         UNMAPPED_WHILE_REGISTERED};
    struct sight sight = {.is_limited = true};

    lt_kinds_parse(&sight.kinds,
                   "fd,heap,mapping,thread,process,shm,timer,ibv_*,rdma_*,ucp_*,fi_*,fid_*,cu_*");
    for (size_t i = 0; i < COUNT(known); i++)
        sight.problems |= 1U << known[i];
    return sight;
}

/* Names from a later leaktrail are passed over. Files that were joined have several such lines, and only what
 * all their writers could see counts. */
const char *sight_parse(const json_t *object, struct sight *sight)
{
    const json_t *kinds = json_object_get(object, "kinds"), *names = json_object_get(object, "problems"),
                 *name;
    struct sight own = {true, .inside = json_is_true(json_object_get(object, "inside"))};
    size_t index;

    if (!json_is_array(kinds) || !json_is_array(names))
        return "\"kinds\" and \"problems\" must be lists of names";
    json_array_foreach(kinds, index, name)
        if (json_is_string(name))
            lt_kinds_change(&own.kinds, json_string_value(name), json_string_length(name), true);
    json_array_foreach(names, index, name)
        if (json_is_string(name))
            own.problems |= 1U << problem_named(json_string_value(name));
    for (size_t i = 0; sight->is_limited && i < COUNT(own.kinds.bits); i++)
        own.kinds.bits[i] &= sight->kinds.bits[i];
    own.problems &= sight->is_limited ? sight->problems : ~0U;
    own.inside &= !sight->is_limited || sight->inside;
    *sight = own;
    return NULL;
}

const char *sight_line(const struct sight *sight)
{
    struct list kinds = {0}, names = {0};

    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        if (!sight->is_limited || lt_kind_in(&sight->kinds, kind))
            list_add(&kinds, lt_kind_name(kind));
    for (unsigned problem = 0; problem < PROBLEMS; problem++)
        if (!sight->is_limited || sight->problems & 1U << problem)
            list_add(&names, problems[problem].name);
    return json_line(json_pack("{s:i, s:b, s:o, s:o}", "version", BASELINE_VERSION, "inside",
                               !sight->is_limited || sight->inside, "problems", texts_to_json(&names),
                               "kinds", texts_to_json(&kinds)),
                     0);
}
