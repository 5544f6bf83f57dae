/* The guard keeps errno and is not entered twice. In the debug build, breaking a rule ends the process. */
#include <fcntl.h>
#include <sys/wait.h>

#include "check.h"
#include "core/guard.h"
#include "core/pool.h"

static lt_mutex shards[2];

static void keep_the_rules(void)
{
    lt_lock();
    lt_alloc(1);
    lt_shard_mutex_lock(&shards[0]);
    lt_shard_mutex_lock(&shards[1]);
    lt_shard_mutex_unlock(&shards[0]);
    lt_shard_mutex_unlock(&shards[1]);
    lt_close(lt_open("/dev/null", O_RDONLY));
    lt_leave_locked();
}

static void lock_after_a_shard(void)
{
    lt_shard_mutex_lock(&shards[0]);
    lt_lock();
}

static void lock_shards_downwards(void)
{
    lt_shard_mutex_lock(&shards[1]);
    lt_shard_mutex_lock(&shards[0]);
}

static void lock_outside_the_guard(void)
{
    lt_leave();
    lt_lock();
}

static void leave_with_the_lock(void)
{
    lt_lock();
    lt_leave();
}

static void leave_with_a_descriptor(void)
{
    lt_open("/dev/null", O_RDONLY);
    lt_leave();
}

static void allocate_without_the_lock(void)
{
    lt_alloc(1);
}

/* The exit status of a child that runs the function inside the guard. */
static int status_after(void (*function)(void))
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        close(STDERR_FILENO);
        CHECK(lt_guard_start() && lt_enter());
        function();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

int main(void)
{
    void (*const breaches[])(void) = {lock_after_a_shard,      lock_shards_downwards,
                                      lock_outside_the_guard,  leave_with_the_lock,
                                      leave_with_a_descriptor, allocate_without_the_lock};

    CHECK(!lt_enter());
    CHECK(lt_guard_start());
    errno = EDOM;
    CHECK(lt_enter() && !lt_enter() && !lt_enter_quickly());
    errno = ERANGE;
    lt_leave();
    CHECK(errno == EDOM);

    CHECK(status_after(keep_the_rules) == 0);
    for (size_t i = 0; i < LT_COUNT(breaches); i++)
        CHECK(status_after(breaches[i]) == (LT_DEBUG ? 70 : 0));
    return 0;
}
