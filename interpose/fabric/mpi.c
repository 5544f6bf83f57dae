/* MPI's handles. They are only compared, so this needs no mpi.h, and one build serves every ABI. */
#include "bind/hook.h"
#include "core/pool.h"
#include "format/known.h"
#include "os/image.h"
#include "record/blind_spot.h"

enum abi {
    UNKNOWN_ABI,
    OPEN_MPI, /* pointers, and the predefined ones point into a library's or the program's data */
    STANDARD, /* pointers, and the predefined ones are small numbers */
    MPICH,    /* ints, whose top bit is clear in the null and the predefined ones; but a file is a pointer */
};

enum {
    LOWEST_ADDRESS = 4096,
    FEW_REQUESTS = 16,
};

/* NULL for a profiling tool's function. That calls MPI's own, where the handle is seen. */
static const struct link_map *library_of(const struct lt_call *call)
{
    const struct link_map *library = lt_dso_at((uintptr_t)call->real);

    return library && lt_find_symbol(library, "PMPI_Init") ? library : NULL;
}

static enum abi abi_of(const struct lt_call *call)
{
    const struct link_map *library = library_of(call);

    if (!library)
        return UNKNOWN_ABI;
    if (strstr(library->l_name, lt_mpi_abi_library))
        return STANDARD;
    if (lt_find_symbol(library, lt_mpich_symbol))
        return MPICH;
    /* Open MPI 6 has it in a second library. */
    if (lt_find_symbol(library, lt_open_mpi_symbol) || lt_dso_defining(lt_first_dso(), lt_open_mpi_symbol))
        return OPEN_MPI;
    return UNKNOWN_ABI;
}

static uintptr_t handle_in(enum abi abi, enum lt_kind kind, const void *handles, size_t index)
{
    return abi == MPICH && kind != LT_MPI_FILE ? ((const uint32_t *)handles)[index]
                                               : ((const uintptr_t *)handles)[index];
}

/* Zero for a null or a predefined handle. */
static uintptr_t key_of(enum abi abi, enum lt_kind kind, uintptr_t handle)
{
    bool is_predefined =
        abi == MPICH && kind != LT_MPI_FILE ? !(handle >> 31) : handle < LOWEST_ADDRESS || lt_dso_at(handle);

    return is_predefined ? 0 : lt_key(kind, handle, 0);
}

static uintptr_t key_at(const struct lt_call *call, enum lt_kind kind, unsigned position)
{
    const void *place = lt_argument(call, position);
    enum abi abi = abi_of(call);

    return place && abi ? key_of(abi, kind, handle_in(abi, kind, place, 0)) : 0;
}

static uintptr_t made(const struct lt_call *call)
{
    uintptr_t key = (int)call->result == 0 ? key_at(call, call->hook->kind, call->hook->object & 0xff) : 0;
    const struct link_map *library = key ? NULL : library_of(call);

    if (library && !abi_of(call))
        lt_blind_spot(LT_UNKNOWN_ABI, LT_FAMILY_MPI, library->l_name);
    return key;
}

static uintptr_t freed(const struct lt_call *call)
{
    return key_at(call, call->hook->kind, 0);
}

static int error_code(const struct lt_call *call)
{
    return -(int)call->result;
}

/* The new communicator comes just before the request. */
static void record_communicator(struct lt_call *call)
{
    uintptr_t key = (int)call->result == 0 ? key_at(call, LT_MPI_COMM, (call->hook->object & 0xff) - 1) : 0;

    if (key)
        lt_call_made(call, LT_MPI_COMM, (const void *)key, LT_UNIQUE, NULL);
}

static uintptr_t *room_for(size_t count)
{
    if (!lt_enter_locked())
        return NULL;
    uintptr_t *room = lt_alloc(count * sizeof *room);
    lt_leave_locked();
    return room;
}

/* MPI sets each request that it has freed to MPI_REQUEST_NULL, and leaves a persistent one as it is. That
 * holds for every call that waits or tests, also when it fails. */
static void complete(struct lt_call *call, const void *requests, int count)
{
    enum abi abi = abi_of(call);
    size_t total = abi && requests && count > 0 ? (size_t)count : 0;
    uintptr_t few[FEW_REQUESTS], *before = total <= FEW_REQUESTS ? few : room_for(total);
    bool entered = false;

    for (size_t i = 0; before && i < total; i++)
        before[i] = handle_in(abi, LT_MPI_REQUEST, requests, i);
    lt_dispatch(call);
    for (size_t i = 0; before && i < total; i++) {
        uintptr_t key = before[i] == handle_in(abi, LT_MPI_REQUEST, requests, i)
                            ? 0
                            : key_of(abi, LT_MPI_REQUEST, before[i]);

        if (key && (entered = entered || lt_enter_locked()) && lt_object_find((const void *)key))
            lt_call_consumes(call, LT_MPI_REQUEST, (const void *)key);
    }
    if (before && before != few && (entered = entered || lt_enter_locked()))
        lt_free(before, total * sizeof *before);
    if (entered)
        lt_leave_locked();
}

static void complete_one(struct lt_call *call)
{
    complete(call, lt_argument(call, 0), 1);
}

static void complete_many(struct lt_call *call)
{
    complete(call, lt_argument(call, 1), (int)call->arguments[0]);
}

/* A communicator gives the same group out again, with one more reference. */
#define MAKER(name, kind, position)                                                                          \
    "MPI_" #name, LT_CREATES, LT_MPI_##kind, LT_INT_OUT(position),                                           \
        .identify = made, .wide = (position) >= LT_ARGUMENTS,                                                \
        .sharing = LT_MPI_##kind == LT_MPI_GROUP ? LT_REFERENCED : LT_UNIQUE
#define MAKES(name, kind, position) HOOK(MAKER(name, kind, position))
#define DUPLICATES(name, position) HOOK(MAKER(name, REQUEST, position), .after = record_communicator)
#define FREES(name, kind)                                                                                    \
    HOOK("MPI_" #name, LT_DESTROYS, LT_MPI_##kind, .identify = freed, .refusal = error_code)
#define COMPLETES(name, array)                                                                               \
    HOOK("MPI_" #name, LT_WORKS_FOR, LT_MPI_REQUEST, .around = (array) ? complete_many : complete_one)
#define SETS_UP(name) HOOK("MPI_" #name, LT_CREATES, .kind = LT_MPI_COMM)

enum {
    ROWS = 0
#define HOOK(...) +1 /* NOLINT(bugprone-macro-parentheses) */
#include "fabric/mpi_hooks.def"
#undef HOOK
};

static struct lt_hook hooks[ROWS];

/* As data, the rows would have to be relocated in every process. */
static void fill(void)
{
    struct lt_hook *row = hooks;

#define HOOK(...) *row++ = (struct lt_hook){__VA_ARGS__};
#include "fabric/mpi_hooks.def"
#undef HOOK
}

/* A profiling tool defines the MPI_ names itself, and calls the PMPI_ ones, as Fortran's bindings do. */
static const char *const spellings[] = {"P%s", "%s_c", "P%s_c", NULL};

const struct lt_hook_table lt_mpi_hooks = {hooks, ROWS, fill, spellings};
