#include "record/provoke.h"

#include <fcntl.h>

#include "core/index.h"
#include "core/ledger.h"
#include "core/options.h"
#include "core/text.h"
#include "os/libc.h"
#include "record/scope.h"
#include "stack/context.h"

bool lt_provoking;
lt_ref lt_failed_stack;
bool lt_has_failed_child;

static struct lt_index seen; /* by stack and call */

uint32_t lt_provoke_start(void)
{
    lt_index_abandon(&seen);
    lt_failed_stack = 0;
    lt_provoking = lt_options.lists_sites || lt_options.fail_at;
    return lt_options.lists_sites ? LT_LISTING_SITES : lt_options.fail_at ? LT_PROVOKED : 0;
}

static const struct link_map *object_of(uint64_t frame)
{
    return LT_FRAME_TAG(frame) < LT_FRAME_HOOK ? lt_dso_at(LT_FRAME_VALUE(frame) - 1) : NULL;
}

static uint64_t add_name(uint64_t key, const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    return lt_hash(key, name, strlen(name));
}

/* Addresses and directories differ between runs. A program may be given a new name for each too. */
static uint64_t key_of(const struct lt_stack_record *stack, const char *call)
{
    uint64_t key = add_name(0, call);

    for (size_t i = 0; i < lt_frame_count(stack); i++) {
        const struct link_map *object = object_of(lt_frame_at(stack, i));
        uint64_t value = LT_FRAME_VALUE(lt_frame_at(stack, i));

        if (LT_FRAME_TAG(lt_frame_at(stack, i)) == LT_FRAME_PYTHON) {
            const struct lt_python_frame_record *frame = lt_ledger_at((lt_ref)value);
            const char *file = frame ? lt_ledger_text(frame->file) : NULL;

            key = frame ? lt_mix(add_name(key, file ? file : ""), frame->line) : key;
        } else if (object) {
            key = lt_mix(add_name(key, object->l_name), value - object->l_addr);
        }
    }
    return key | 1;
}

/* Such as the malloc inside fopen, which is failed as a whole. */
static bool is_part_of_a_hooked_call(const struct lt_stack_record *stack)
{
    size_t at = 0;

    while (at < lt_frame_count(stack) && lt_is_glibc(object_of(lt_frame_at(stack, at))))
        at++;
    return at && at < lt_frame_count(stack) && LT_FRAME_TAG(lt_frame_at(stack, at)) == LT_FRAME_HOOK;
}

/* What Python's interpreter allocates for itself is at no site of the project's, and is nearly all that there
 * is. */
static lt_ref stack_for(enum lt_kind kind)
{
    const struct lt_stack *native = kind == LT_HEAP ? lt_stack_native() : NULL;

    if (!native)
        return lt_stack_merged();
    if (!lt_python_is_loaded())
        return native->ref;
    return lt_python_is_interpreter(lt_dso_at(native->caller)) ? 0 : lt_stack_merged();
}

static int do_nothing(int fd, void *context)
{
    (void)fd, (void)context;
    return 0;
}

/* One call fails in the whole run. Needs lt_lock(). */
static bool is_first_of_run(void)
{
    static char path[PATH_MAX];

    lt_provoking = false;
    lt_format(path, sizeof path, "%s/%s" LT_FAILED_MARK, lt_options.directory, lt_options.prefix);
    return lt_with_file(path, O_WRONLY | O_CREAT | O_EXCL, do_nothing, NULL) == 0;
}

bool lt_provoke_decide(enum lt_kind kind, const char *call, const char *error)
{
    lt_ref stack = !lt_options.lists_sites || lt_kind_in(&lt_options.listed, kind) ? stack_for(kind) : 0;
    uint64_t place = lt_mix(lt_mix(0, stack), (uintptr_t)call) | 1;
    bool fails = false;

    if (!stack || lt_index_get(&seen, place))
        return false;
    lt_lock();
    lt_index_put(&seen, place, 1);
    const struct lt_stack_record *frames = lt_stack_record_at(stack);
    uint64_t key = is_part_of_a_hooked_call(frames) ? 0 : key_of(frames, call);
    if (key && (lt_options.lists_sites || (fails = key == lt_options.fail_at && is_first_of_run()))) {
        const struct lt_scope *test = lt_scope_innermost_test();
        struct lt_site_record record = {
            .key = key,
            .moment = {lt_now(), stack, lt_scope_ref(), lt_self_id(), lt_ledger_constant(call)},
            .test = test ? test->ref : 0,
            .error = lt_ledger_constant(error),
            .kind = kind,
            .was_failed = fails};

        lt_ledger_append(LT_SITE, &record, sizeof record, NULL);
        lt_failed_stack = fails ? stack : 0;
        lt_has_failed_child = fails && kind == LT_PROCESS;
    }
    lt_unlock();
    return fails;
}

bool lt_provoked_outside(enum lt_kind kind, const char *call, const char *error, int number)
{
    if (!lt_enter())
        return false;
    bool fails = lt_provoke_decide(kind, call, error);
    lt_leave();
    if (fails)
        errno = number;
    return fails;
}

/* When main returns, only glibc lies between the handler and _start. */
void lt_provoke_at_exit(void)
{
    const struct lt_stack *native = lt_options.fail_at ? lt_stack_native() : NULL;
    size_t others = 0;

    if (!native)
        return;
    const struct lt_stack_record *stack = lt_stack_record_at(native->ref);
    for (size_t i = 0; i < lt_frame_count(stack); i++)
        others += LT_FRAME_TAG(lt_frame_at(stack, i)) != LT_FRAME_HOOK &&
                  !lt_is_glibc(object_of(lt_frame_at(stack, i)));
    if (others <= 1)
        lt_ledger->flags |= LT_MAIN_RETURNED;
}
