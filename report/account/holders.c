#include "account/holders.h"

#include <inttypes.h>

#include "base/text.h"

struct key {
    const struct test *test;
    lt_ref stack, type;
};

static struct key key_of(const struct account *account, lt_ref stack, lt_ref scope, lt_ref type)
{
    return (struct key){process_attempt(account->process, scope)->test, stack, type};
}

/* The first stands, since it is from while the tests were running. */
void holders_index(struct account *account)
{
    FOR_EACH(struct lt_holding_record *, holding, account->dump->records[LT_HOLDING]) {
        struct key key = key_of(account, holding->stack, holding->scope, holding->type);
        void **place = MAP_PLACE(&account->holdings, key);

        *place = *place ? *place : holding;
    }
}

const struct lt_holding_record *holders_find(const struct account *account, lt_ref stack, lt_ref scope,
                                             lt_ref type)
{
    struct key key = key_of(account, stack, scope, type);

    return MAP_GET(&account->holdings, key);
}

static const char *name_of_global(const struct list *stack)
{
    const struct frame *frame = stack->count ? stack->items[stack->count - 1] : NULL;

    if (frame && frame->name)
        return frame->name;
    return frame && frame->module
               ? format("a global at %s+0x%" PRIx64, path_base(frame->module), frame->offset)
               : "a global";
}

/* The project's function that asked for it, if there is one. */
static const char *name_of_block(const struct list *stack)
{
    const struct frame *best = NULL;

    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->name && frame->origin == PROJECT)
            return format("block from %s", frame->name);
        best = best || !frame->name || frame->origin == RUNTIME ? best : frame;
    }
    return best ? format("block from %s", best->name) : "a block";
}

static void add_step(struct list *steps, const char *step)
{
    step = intern(step);
    if (!steps->count || steps->items[steps->count - 1] != step)
        list_add(steps, step);
}

const struct list *holders_steps(const struct account *account, const struct lt_holding_record *holding,
                                 enum lt_kind kind)
{
    struct list *steps = NEW(struct list);
    char *path = holding->path ? format("%s", dump_string(account->dump, holding->path)) : NULL;

    for (const char *step; (step = strsep(&path, "\n"));)
        list_add(steps, intern(step));
    if (!holding->global && !holding->thread)
        return steps;
    add_step(steps, holding->global ? name_of_global(account_stack(account, holding->global))
                    : (int32_t)holding->thread == account->dump->header->pid
                        ? "the main thread"
                        : format("thread %" PRIu32, holding->thread));
    for (size_t i = 0; i < COUNT(holding->blocks) && holding->blocks[i]; i++) {
        if (holding->flags & LT_HOLDING_CUT && i + 1 == COUNT(holding->blocks))
            add_step(steps, "…");
        add_step(steps, name_of_block(account_stack(account, holding->blocks[i])));
    }
    list_add(steps, kind == LT_HEAP ? "this block" : intern(format("this %s", lt_kind_name(kind))));
    return steps;
}
