#include "load/target.h"

#include "base/text.h"
#include "interpose/format/known.h"

static const char *target_type(const char *target)
{
    const char *socket = strstr(target, "socket");
    size_t length = strlen(target);

    if (text_starts(target, "/memfd:"))
        return "memfd";
    if (text_starts(target, "/dev/") && !text_starts(target, "/dev/shm/")) {
        while (length && strchr("0123456789/", target[length - 1]))
            length--;
        return text_copy(target, length);
    }
    if (*target == '/')
        return "file";
    if (text_starts(target, "anon_inode:")) {
        target += strlen("anon_inode:");
        target += *target == '[';
        return text_copy(target, strcspn(target, "]"));
    }
    if (socket)
        return text_copy(target, (size_t)(socket - target) + strlen("socket"));
    return *target ? text_copy(target, strcspn(target, ":")) : "unknown";
}

struct target target_parse(const char *detail)
{
    const char *after_owner = strstr(detail, ": ");

    return (struct target){detail, target_type(detail), *detail == '/' ? detail : NULL,
                           lt_known(LT_BY_PATH, after_owner ? after_owner + 2 : detail, LT_IS_FD_LISTING)};
}

struct target target_named(const char *text)
{
    return (struct target){text, .type = text};
}
