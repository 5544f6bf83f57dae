/* Start-up. This is the one file that knows every part of the library, and hands each what it needs of the
 * layers above it. */
#include "fabric/libraries.h"
#include "hooks/lsan.h"
#include "hooks/operators.h"
#include "hooks/optional.h"
#include "kinds/fd/descriptors.h"
#include "kinds/file/files.h"
#include "kinds/heap/annotations.h"
#include "kinds/heap/heap.h"
#include "kinds/key/keys.h"
#include "kinds/library/libraries.h"
#include "kinds/mapping/mappings.h"
#include "kinds/object/objects.h"
#include "kinds/python/handles.h"
#include "kinds/shm/shm.h"
#include "kinds/task/tasks.h"
#include "kinds/timer/timers.h"
#include "kinds/watch/watches.h"
#include "life/process.h"
#include "os/loaded.h"
#include "runners/gtest_repeat.h"
#include "runners/python.h"

/* Each step of record/tracker.h goes through the rows in this order. */
static const struct lt_tracker *const trackers[] = {
    &lt_python_tracker,     /* Python's objects, tasks and executors */
    &lt_heap_tracker,       /* malloc and its relatives */
    &lt_annotation_tracker, /* what the program told LeakSanitizer */
    &lt_fd_tracker,         /* descriptors */
    &lt_shm_tracker,        /* shared memory, semaphores and queues */
    &lt_mapping_tracker,    /* mmap */
    &lt_object_tracker,     /* RDMA, UCX, libfabric and CUDA */
    &lt_task_tracker,       /* threads and children */
    &lt_timer_tracker,      /* POSIX timers */
    &lt_file_tracker,       /* temporary files and directories */
    &lt_watch_tracker,      /* inotify's watches */
    &lt_key_tracker,        /* pthread keys */
    &lt_library_tracker,    /* dlopen's handles */
    NULL,
};

/* Normally __gmon_start__() gets here before the constructors run. */
__attribute__((constructor)) static void start(void)
{
    static bool started;

    if (started || !environ)
        return;
    started = true;
    lt_fd_on_open = lt_python_opened;
    lt_failure_is_ours = lt_gtest_failed_only_when_repeated;
    lt_become_busy();
    lt_optional_hooks_start();
    lt_lsan_start();
    if (lt_process_start(trackers))
        lt_loader_start(lt_fabric_libraries, lt_operators);
    lt_leave();
}

/* The _init function of every object calls this profiling hook if anything defines it. That is after the
 * object is relocated and before its constructors run, under the loader's lock. */
LT_EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    lt_loaded_changed();
    const struct link_map *map = lt_dso_at((uintptr_t)__builtin_return_address(0));

    start();
    if (map && lt_enter()) {
        lt_loader_loaded(map);
        lt_leave();
    }
}
