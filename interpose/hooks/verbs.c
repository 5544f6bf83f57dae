#include <infiniband/verbs.h>

#include "bind/hook.h"

static void cq_created(struct lt_call *call)
{
    const struct ibv_cq *cq = call->object; /* an ibv_cq_ex begins with the same fields */

    lt_text_number(&call->detail, "CQ of ", (uint64_t)cq->cqe);
    lt_text_add(&call->detail, " entries on ");
    lt_text_add(&call->detail, cq->context->device->name);
}

/* Destroys return a positive errno; some providers return -1 and set errno. */
static int errno_result(const struct lt_call *call)
{
    return (int)call->result < 0 ? lt_self.saved_errno : (int)call->result;
}

static const struct lt_hook create_cq_ex = {"ibv_create_cq_ex", LT_CREATES, LT_IBV_CQ,
                                            LT_RESULT,          LT_ARG(0),  .created = cq_created};

/* The header's inline functions call through the context, so its table is where they are hooked. */
static void context_created(struct lt_call *call)
{
    struct ibv_context *context = call->object;
    struct verbs_context *extended = verbs_get_ctx_op(context, create_cq_ex);

    lt_text_add(&call->detail, "device ");
    lt_text_add(&call->detail, context->device->name);
    if (extended)
        extended->create_cq_ex = lt_hooked(&create_cq_ex, extended->create_cq_ex);
}

static const struct lt_hook hooks[] = {
    {"ibv_open_device", LT_CREATES, LT_IBV_CONTEXT, LT_RESULT, .created = context_created,
     .gets_raw_descriptors = true},
    {"ibv_import_device", LT_CREATES, LT_IBV_CONTEXT, LT_RESULT, .created = context_created,
     .gets_raw_descriptors = true},
    {"ibv_close_device", LT_DESTROYS, LT_IBV_CONTEXT, .object = LT_ARG(0)},
    {"ibv_create_cq", LT_CREATES, LT_IBV_CQ, LT_RESULT, LT_ARG(0), .created = cq_created},
    {"ibv_destroy_cq", LT_DESTROYS, LT_IBV_CQ, LT_ARG(0), .refusal = errno_result},
};

const struct lt_hook_family lt_verbs_family = {"ibv_open_device", hooks, LT_COUNT(hooks)};
