#include "commands/wrapper.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "model/finding.h"

enum {
    /* To Automake and Meson this is a failure even in a test that is expected to fail. */
    HARD_ERROR = 99
};

const char *wrapper_test_name(char **command)
{
    const char *given = getenv("LEAKTRAIL_TEST");
    struct list words = {0};

    if (given && *given)
        return format("%s", given);
    for (; *command; command++)
        if (!lt_known(LT_BY_ARGUMENT, *command, LT_IS_REPORT_OPTION))
            list_add(&words, path_base(*command));
    return format("%.*s", LT_MAX_STRING, text_join(&words, " "));
}

bool wrapper_prints(const struct result *result)
{
    FOR_EACH(const struct finding *, finding, result->findings)
        if (finding->always_shown)
            return true;
    return verdict_of(result) != CLEAN || result->warnings.count || result->unwatched.count;
}

int wrapper_end(const struct launch *run, const struct result *result)
{
    sigset_t signals;

    if (run->signal) {
        /* Our core would take the place of the command's. */
        prctl(PR_SET_DUMPABLE, 0);
        signal(run->signal, SIG_DFL);
        sigemptyset(&signals);
        sigaddset(&signals, run->signal);
        sigprocmask(SIG_UNBLOCK, &signals, NULL);
        raise(run->signal);
    }
    return run->status ? run->status : verdict_of(result) == CLEAN ? 0 : HARD_ERROR;
}
