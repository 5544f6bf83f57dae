#include "model/identity.h"

#include "base/json.h"
#include "base/text.h"

struct identity identity_of(const struct finding *finding)
{
    return (struct identity){finding->problem, finding->kind, finding->test, finding->site};
}

const char *site_parse(const json_t *object, const char *key, const struct site **site)
{
    const json_t *frames = json_object_get(object, key), *name;
    struct list names = {0};
    size_t index;

    json_array_foreach(frames, index, name)
        if (json_is_string(name))
            list_add(&names, intern(json_string_value(name)));
    if (!names.count || names.count > SITE_NAMES || names.count != json_array_size(frames))
        return format("\"%s\" must be a list of 1 to %d names", key, SITE_NAMES);
    *site = site_from_names(names, 0, json_is_true(json_object_get(object, "loose")));
    return NULL;
}

const char *identity_parse(json_t *object, struct identity *identity)
{
    const char *problem, *kind;
    json_error_t json_error;
    json_t *test, *frames;

    if (json_unpack_ex(object, &json_error, 0, "{s:o, s:s, s:s, s:o}", "test", &test, "problem", &problem,
                       "kind", &kind, "frames", &frames) != 0)
        return format("this names no finding: %s", json_error.text);
    if (!json_is_string(test) && !json_is_null(test))
        return "\"test\" must be a string or null";
    if ((identity->problem = problem_named(problem)) == PROBLEMS)
        return format("'%s' is no problem that leaktrail knows", problem);
    if ((identity->kind = kind_named(kind)) == LT_KIND_COUNT)
        return format("'%s' is no kind; the kinds are %s", kind, kind_names());

    identity->test = intern(json_string_value(test));
    return site_parse(object, "frames", &identity->site);
}

json_t *identity_json(struct identity identity)
{
    return json_pack("{s:s?, s:s, s:s, s:o}", "test", identity.test, "problem",
                     problems[identity.problem].name, "kind", lt_kind_name(identity.kind), "frames",
                     texts_to_json(&identity.site->names));
}

const char *identity_rule(const struct finding *finding)
{
    return json_line(identity_json(identity_of(finding)), JSON_ENSURE_ASCII);
}
