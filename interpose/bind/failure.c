#include "bind/failure.h"

#include "record/provoke.h"

struct failure {
    intptr_t result;
    const char *name; /* NULL if the call cannot fail */
};

/* As a pointer, a status of UCX's is the same number. An error in MPI ends the job unless the program has
 * asked otherwise, so there is no path to take. */
static const struct failure by_style[] = {
    [LT_SETS_ERRNO] = {-1, "ENOMEM"},
    [LT_RETURNS_ERRNO] = {ENOMEM, "ENOMEM"},
    [LT_RETURNS_NEGATIVE_ERRNO] = {-ENOMEM, "FI_ENOMEM"},
    [LT_RETURNS_UCS_STATUS] = {LT_UCS_ERR_NO_MEMORY, "UCS_ERR_NO_MEMORY"},
    [LT_RETURNS_CU_RESULT] = {LT_CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
    [LT_RETURNS_MPI_CODE] = {0, NULL},
};

static struct failure failure_of(const struct lt_hook *hook)
{
    if ((hook->action != LT_CREATES && hook->action != LT_DELIVERS) || hook->fails == LT_NEVER)
        return (struct failure){0, NULL};
    if (hook->fails == LT_WITH_NULL || hook->object == LT_RESULT)
        return (struct failure){0, "ENOMEM"};
    if (hook->fails == LT_WITH_MINUS_ONE)
        return by_style[LT_SETS_ERRNO];
    return by_style[lt_family_info(lt_kind_family(hook->kind))->errors];
}

bool lt_call_is_failed(struct lt_call *call)
{
    struct failure failure = failure_of(call->hook);

    if (!failure.name || !lt_provoked_outside(call->hook->kind, call->hook->name, failure.name, ENOMEM))
        return false;
    call->result = (uintptr_t)failure.result;
    return true;
}
