#include "kinds/task/thread_start.h"

#include <sys/auxv.h>

#include "core/options.h"
#include "core/pool.h"
#include "kinds/task/tasks.h"
#include "os/arch.h"
#include "os/libc.h"
#include "record/owner.h"
#include "record/scope.h"
#include "record/thread.h"
#include "stack/context.h"

#define LARGEST_MAIN_STACK (UINT64_C(1) << 30)

struct lt_thread_start {
    void *(*function)(void *);
    void *argument;
    size_t stack_size;
    uint64_t time;
    lt_ref owner;
    struct lt_task *task; /* or NULL */
    bool begun, created;  /* it is freed by whichever of the two threads is done with it last */
    struct lt_thread_start *prev, *next;
};

static struct lt_thread_start *starting;

static uintptr_t main_thread_pointer;

/* The kernel puts the program's name at the very top of the stack, and keeps the room below free. */
void lt_main_thread_start(void)
{
    uintptr_t top = getauxval(AT_EXECFN), here = (uintptr_t)__builtin_frame_address(0);
    uint64_t limit = lt_limit(RLIMIT_STACK, 0);

    main_thread_pointer = lt_thread_pointer();
    if (limit > LARGEST_MAIN_STACK)
        limit = LARGEST_MAIN_STACK;
    if (here < top && top - here < limit)
        lt_self.stack = (struct lt_range){top - limit, top & ~(uintptr_t)7};
}

static size_t stack_size(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t size = 0;

    if (!attributes && pthread_attr_init(&defaults) == 0)
        attributes = &defaults;
    if (attributes)
        pthread_attr_getstacksize(attributes, &size);
    return size;
}

static bool starts_detached(const pthread_attr_t *attributes)
{
    int state;

    return attributes && pthread_attr_getdetachstate(attributes, &state) == 0 &&
           state == PTHREAD_CREATE_DETACHED;
}

struct lt_thread_start *lt_thread_prepare(const char *call, void *(*function)(void *), void *argument,
                                          const pthread_attr_t *attributes)
{
    bool watched = lt_kind_in(&lt_options.kinds, LT_THREAD_KIND);
    struct lt_origin origin = {call, 0};
    struct lt_thread_start *start;

    if (!lt_enter())
        return NULL;
    if (watched)
        origin.stack = lt_stack_merged();
    lt_lock();
    if ((start = lt_alloc(sizeof *start))) {
        *start = (struct lt_thread_start){function, argument, stack_size(attributes), lt_now(),
                                          .owner = lt_owner()};
        if (watched)
            start->task = lt_task_begin_thread(origin, starts_detached(attributes), (uintptr_t)function);
        /* pytest sets a fixture up inside the first test that needs it, but its threads are not that test's.
         */
        if (lt_scope_current()->ref && lt_scope_current()->record->type == LT_FIXTURE)
            start->time = 0;
        DL_APPEND(starting, start);
    }
    lt_leave_locked();
    return start;
}

/* Once the thread has begun, it may have freed the place where its name was stored. */
void lt_thread_created(struct lt_thread_start *start, const pthread_t *thread)
{
    if (!lt_enter_locked())
        return;
    if (!thread) {
        DL_DELETE(starting, start);
        if (start->task)
            lt_task_discard(start->task);
    } else if (!start->begun && start->task) {
        lt_task_name_thread(start->task, *thread, 0);
    }
    start->created = true;
    if (!thread || start->begun)
        lt_free(start, sizeof *start);
    lt_leave_locked();
}

static void begin(struct lt_thread_start *start)
{
    if (!lt_enter_locked())
        return;
    lt_thread_record();
    if (start->task)
        lt_task_name_thread(start->task, pthread_self(), lt_self_id());
    DL_DELETE(starting, start);
    start->begun = true;
    if (start->created)
        lt_free(start, sizeof *start);
    lt_leave_locked();
}

void *lt_thread_main(void *start)
{
    const struct lt_thread_start *request = start;
    void *(*function)(void *) = request->function;
    void *argument = request->argument;
    /* Asking glibc for the exact bounds would allocate. A page allows for its rounding. */
    uintptr_t top = lt_thread_pointer(),
              end = LT_TLS_BELOW_POINTER ? top + lt_page_size() : lt_thread_area(top).end;

    if (request->stack_size > end + lt_page_size() - top)
        lt_self.stack = (struct lt_range){end + lt_page_size() - request->stack_size, top};
    lt_self.started = request->time;
    lt_self.owner.stack = request->owner;
    begin(start);
    return function(argument);
}

void lt_threads_visit_roots(lt_root_visitor *visit)
{
    struct lt_range locals = lt_thread_area(main_thread_pointer);
    const struct lt_thread_start *start;

    visit((const void *)locals.start, locals.end - locals.start);
    DL_FOREACH(starting, start)
        visit((const void *)&start->argument, sizeof start->argument);
}
