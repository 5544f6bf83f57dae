#include "record/scope.h"

#include "core/ledger.h"
#include "core/pool.h"

static struct lt_scope *open_scopes; /* the one entered last comes first */
static struct lt_scope outside;
static uint64_t last_id;

atomic_uint lt_scope_version;

static struct lt_scope *innermost(bool tests_only)
{
    struct lt_scope *scope, *of_process = NULL;

    DL_FOREACH(open_scopes, scope) {
        if (!scope->entered_by || (tests_only && scope->record->type != LT_TEST))
            continue;
        if (scope->entered_by == lt_self_id())
            return scope;
        if (!of_process)
            of_process = scope;
    }
    return of_process;
}

struct lt_scope *lt_scope_current(void)
{
    struct lt_scope *scope = innermost(false);

    return scope ? scope : &outside;
}

struct lt_scope *lt_scope_innermost_test(void)
{
    return innermost(true);
}

void lt_scope_refresh(void)
{
    lt_lock();
    lt_self.scope = lt_scope_current()->ref;
    lt_self.scope_version = lt_scope_version;
    lt_unlock();
}

struct lt_scope *lt_scope_by_ref(lt_ref ref)
{
    struct lt_scope *scope;

    DL_SEARCH_SCALAR(open_scopes, scope, ref, ref);
    return ref ? scope : &outside;
}

struct lt_scope *lt_scope_by_id(uint64_t id)
{
    struct lt_scope *scope;

    DL_SEARCH_SCALAR(open_scopes, scope, id, id);
    return scope;
}

struct lt_scope *lt_scope_begin(const char *name, enum lt_scope_type type)
{
    struct lt_scope *scope = lt_alloc(sizeof *scope);
    struct lt_scope_record record = {
        .began = lt_now(),
        .name = lt_ledger_string(name),
        .thread = lt_self_id(),
        .type = type,
    };

    if (!scope)
        return NULL;
    scope->id = ++last_id;
    scope->record = lt_ledger_append(LT_SCOPE, &record, sizeof record, &scope->ref);
    DL_PREPEND(open_scopes, scope);
    lt_scope_set_entered(scope, true);
    return scope;
}

void lt_scope_set_entered(struct lt_scope *scope, bool entered)
{
    scope->entered_by = entered ? lt_self_id() : 0;
    if (entered) {
        DL_DELETE(open_scopes, scope);
        DL_PREPEND(open_scopes, scope);
    }
    lt_scope_version++;
}

void lt_scope_end(struct lt_scope *scope, enum lt_outcome outcome)
{
    scope->record->outcome = outcome;
    __atomic_store_n(&scope->record->ended, lt_now(), __ATOMIC_RELEASE);
    DL_DELETE(open_scopes, scope);
    lt_free(scope, sizeof *scope);
    lt_scope_version++;
}

void lt_scope_count(struct lt_scope *scope, enum lt_kind kind)
{
    if (!scope->tallies[kind]) {
        struct lt_tally_record record = {.scope = scope->ref, .kind = kind};

        scope->tallies[kind] = lt_ledger_append(LT_TALLY, &record, sizeof record, NULL);
    }
    scope->tallies[kind]->count++;
}

void lt_scopes_after_fork(void)
{
    open_scopes = NULL;
    outside = (struct lt_scope){0};
    lt_scope_version++;
}
