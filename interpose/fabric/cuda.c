/* The CUDA driver's table, and the look-ups by which the runtime and the bindings reach its functions. */
#include "core/ledger.h"
#include "core/options.h"
#include "fabric/cuda_hooks.h"
#include "os/image.h"

/* These are spelt out so that a build with an old cuda.h serves new drivers too. */
enum {
    KNOWN_VERSION = 13000, /* the rows have every symbol up to this one */
    PER_THREAD_STREAM = 2, /* CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM */
};

enum {
    ROWS = 0
#define HOOK(...) +1 /* NOLINT(bugprone-macro-parentheses) */
#include "fabric/cuda_hooks.def"
#undef HOOK
};

/* The same rows twice, so that a call's row tells by which route it came. */
static struct lt_hook exported[ROWS], looked_up[ROWS];

static const char *noun_of(enum lt_kind kind)
{
    static const char nouns[][24] = {
#define NOUN(kind) [LT_CU_##kind - LT_CU_CONTEXT]
        NOUN(GREEN_CONTEXT) = "green context",
        NOUN(MEM) = "device memory",
        NOUN(HOST_MEM) = "pinned memory",
        NOUN(HOST_REGISTRATION) = "registered memory",
        NOUN(IPC_MEM) = "imported memory",
        NOUN(MEM_POOL) = "memory pool",
        NOUN(MEM_HANDLE) = "allocation handle",
        NOUN(ARRAY) = "array",
        NOUN(TEXTURE) = "texture object",
        NOUN(SURFACE) = "surface object",
        NOUN(STREAM) = "stream",
        NOUN(EVENT) = "event",
        NOUN(MODULE) = "module",
        NOUN(LIBRARY) = "library",
        NOUN(LINK) = "linker state",
        NOUN(GRAPH) = "graph",
        NOUN(GRAPH_EXEC) = "executable graph",
    };
    size_t at = kind - LT_CU_CONTEXT;

    return at < LT_COUNT(nouns) && *nouns[at] ? nouns[at] : "object";
}

/* A release that a shim passes on to the driver must not give up a second reference. */
static uintptr_t keyed(const struct lt_call *call)
{
    bool makes = call->hook->action == LT_CREATES;
    uintptr_t value = call->hook->object == LT_ARG(0) ? call->arguments[0] : lt_cuda_stored(call, 0);

    return value && (makes ? lt_cuda_succeeded(call) : !call->nested) ? lt_cuda_key(call->hook->kind, value)
                                                                      : 0;
}

static uintptr_t unless_nested(const struct lt_call *call)
{
    return call->nested ? 0 : call->arguments[0];
}

static uintptr_t unless_skipped(const struct lt_call *call)
{
    return call->scratch[LT_CUDA_SKIP] ? 0 : lt_cuda_stored(call, 0);
}

static void describe(struct lt_call *call)
{
    enum lt_kind kind = call->hook->kind;
    uintptr_t id = (uintptr_t)call->object;

    lt_cuda_describe_as(call, noun_of(kind), call->hook->identify == keyed ? lt_cuda_key(kind, id) : id);
}

static void describe_file(struct lt_call *call)
{
    struct lt_text text = lt_cuda_describe_as(call, noun_of(call->hook->kind), (uintptr_t)call->object);

    lt_text_add(&text, " from ");
    lt_text_path(&text, lt_argument(call, 1));
}

/* After one of these errors the context, or the whole driver, refuses every call. A release that fails so is
 * no fault of the program's. */
static bool is_fatal_error(int error)
{
    enum {
        TENSOR_MEMORY_LEAK = 721,
        CONTAINED = 226,
        MPS_CLIENT_TERMINATED = 810,
        EXTERNAL_DEVICE = 911,
    };

    return error == CUDA_ERROR_NOT_INITIALIZED || error == CUDA_ERROR_DEINITIALIZED ||
           error == CUDA_ERROR_ECC_UNCORRECTABLE || error == CONTAINED ||
           error == CUDA_ERROR_ILLEGAL_ADDRESS || error == CUDA_ERROR_LAUNCH_TIMEOUT ||
           error == CUDA_ERROR_ASSERT || error == TENSOR_MEMORY_LEAK || error == MPS_CLIENT_TERMINATED ||
           error == EXTERNAL_DEVICE ||
           (error >= CUDA_ERROR_HARDWARE_STACK_ERROR && error <= CUDA_ERROR_LAUNCH_FAILED);
}

/* Whether the end of its context frees the object. The driver never frees a green context's streams. */
static bool is_freed_with_context(const struct lt_object *object)
{
    for (const struct lt_link *link = object->parents; link; link = link->further)
        if (link->parent && !link->parent->handle.record)
            return lt_kind_parent_rule(object->handle.record->kind) == LT_FREED_WITH_CONTEXT;
    return false;
}

static int refusal(const struct lt_call *call)
{
    int error = (int)call->result;

    if (!error || is_fatal_error(error))
        return 0;
    /* The runtime let go of the primary context at exit, before the program's destructors ran. */
    if (error == CUDA_ERROR_CONTEXT_IS_DESTROYED && call->tracked && is_freed_with_context(call->tracked))
        return 0;
    return LT_CUDA_ERRORS - error;
}

/* What follows `name` in a row's symbol, if that is a variant of it; or NULL. */
static const char *variant_of(const struct lt_hook *row, const char *name)
{
    const char *rest = row->name;

    while (*name && *name == *rest)
        name++, rest++;
    return !*name && (!*rest || *rest == '_') ? rest : NULL;
}

static const struct lt_hook *row_for(const char *name, int version, bool per_thread)
{
    const struct lt_hook *best = NULL;

    for (const struct lt_hook *row = looked_up; row < looked_up + ROWS; row++) {
        const char *variant = variant_of(row, name);

        if (variant && row->since <= version && (per_thread || !lt_same_name(variant, "_ptsz")) &&
            (!best || row->since >= best->since))
            best = row;
    }
    return best;
}

/* Whether the driver exports a later version of the row's function, whose arguments could be anything. */
static bool is_superseded(const struct lt_call *call, const struct lt_hook *row, const char *name)
{
    const char *variant = variant_of(row, name);
    char symbol[80];

    lt_format(symbol, sizeof symbol, "%s_v%u", name,
              variant[0] && variant[1] == 'v' ? variant[2] - '0' + 1U : 2);
    return lt_sibling(call, symbol) != NULL;
}

static void called_unknown(struct lt_call *call)
{
    (void)call;
    if (lt_family_in(&lt_options.kinds, LT_FAMILY_CUDA))
        lt_ledger_trouble(LT_TROUBLE_BINDING, 0,
                          "a function of the CUDA driver that is newer than this leaktrail");
}

/* The driver's answer need not be the address of an exported symbol, so the row is chosen as the driver
 * chooses the function. */
static void look_up(struct lt_call *call)
{
    static const struct lt_hook unknown = {"a CUDA function", LT_WORKS_FOR, LT_CU_CONTEXT,
                                           .before = called_unknown, .wide = true};
    const char *name = lt_argument(call, 0);
    void **answer = lt_argument(call, 1);
    int version = (int)call->arguments[2];

    lt_dispatch(call);
    if (!name || !lt_cuda_stored(call, 1) || !lt_enter())
        return;
    const struct lt_hook *row = row_for(name, version, call->arguments[3] & PER_THREAD_STREAM);
    if (row && version > KNOWN_VERSION && is_superseded(call, row, name))
        row = row->action == LT_WORKS_FOR && !row->around ? NULL : &unknown;
    if (row)
        *answer = lt_hooked(row, lt_unhooked(*answer));
    lt_leave();
}

/* As data, the rows would have to be relocated in every process. */
static void fill(void)
{
    struct lt_hook *row = exported;

#define HOOK(...) *row++ = (struct lt_hook){__VA_ARGS__};
#include "fabric/cuda_hooks.def"
#undef HOOK
    for (size_t i = 0; i < ROWS; i++) {
        looked_up[i] = exported[i];
        looked_up[i].looked_up = true;
    }
}

const struct lt_hook_table lt_cuda_hooks = {exported, ROWS, .fill = fill};
