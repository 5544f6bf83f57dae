/* POSIX timers. What glibc allocates for one, and for the thread that serves them all, is inner to it. */
#include "kinds/timer/timers.h"
#include "os/arch.h"
#include "os/libc.h"
#include "record/owner.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "record/thread.h"

static int create(clockid_t clock, struct sigevent *event, timer_t *id)
{
    LT_PENDING_CALL("timer_create");
    struct lt_owner outer;
    lt_ref stack = lt_owner_push_here(&outer);
    int result = LT_FAILS(LT_TIMER, "timer_create", EAGAIN) ? -1 : REAL(timer_create)(clock, event, id);

    lt_owner_pop(&outer);
    if (result == 0)
        lt_timer_created(*id, clock, event, stack);
    else
        lt_acquire_failed(LT_TIMER, "timer_create", errno, 0);
    return result;
}

static int destroy(timer_t id)
{
    LT_PENDING_CALL("timer_delete");
    struct lt_misuse_record *suspicion = lt_timer_deleting(id);
    int result = REAL(timer_delete)(id);

    lt_timer_deleted(suspicion, result == 0 ? 0 : errno);
    return result;
}

#define TIMER_HOOKS(creator, destroyer)                                                                      \
    LT_EXPORT int creator(clockid_t clock, struct sigevent *event, timer_t *id)                              \
    {                                                                                                        \
        return create(clock, event, id);                                                                     \
    }                                                                                                        \
    LT_EXPORT int destroyer(timer_t id)                                                                      \
    {                                                                                                        \
        return destroy(id);                                                                                  \
    }

TIMER_HOOKS(timer_create, timer_delete)

/* In a version before this one a timer_t is an int. Its callers must not reach the hooks. */
#ifdef LT_LIBRT_TIMER_VERSION
__typeof__(timer_create) lt_librt_timer_create;
__typeof__(timer_delete) lt_librt_timer_delete;
TIMER_HOOKS(lt_librt_timer_create, lt_librt_timer_delete)
__asm__(".symver lt_librt_timer_create, timer_create@" LT_LIBRT_TIMER_VERSION);
__asm__(".symver lt_librt_timer_delete, timer_delete@" LT_LIBRT_TIMER_VERSION);
#endif
