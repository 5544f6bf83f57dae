#include <ucp/api/ucp.h>

#include "bind/hook.h"

static void context_created(struct lt_call *call)
{
    lt_text_add(&call->detail, "UCP context");
}

static void worker_created(struct lt_call *call)
{
    lt_text_add(&call->detail, "UCP worker");
}

static void endpoint_created(struct lt_call *call)
{
    const ucp_ep_params_t *parameters = (const void *)call->arguments[1];

    lt_text_add(&call->detail, "endpoint");
    if (parameters->field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST)
        lt_text_add(&call->detail, " for a connection request");
    else if (parameters->field_mask & UCP_EP_PARAM_FIELD_SOCK_ADDR && parameters->sockaddr.addr)
        lt_text_address(&call->detail, " to ", parameters->sockaddr.addr, parameters->sockaddr.addrlen);
    else
        lt_text_add(&call->detail, " to a worker's address");
}

/* Any other error comes from the final flush, and the endpoint is gone all the same. */
static int close_refusal(const struct lt_call *call)
{
    return (intptr_t)call->result == UCS_ERR_INVALID_PARAM ? UCS_ERR_INVALID_PARAM : 0;
}

static const struct lt_hook hooks[] = {
    {"ucp_init_version", LT_CREATES, LT_UCP_CONTEXT, LT_OUT(4), .created = context_created,
     .gets_raw_descriptors = true},
    {"ucp_cleanup", LT_DESTROYS, LT_UCP_CONTEXT, .object = LT_ARG(0)},
    {"ucp_worker_create", LT_CREATES, LT_UCP_WORKER, LT_OUT(2), LT_ARG(0), .created = worker_created,
     .gets_raw_descriptors = true},
    {"ucp_worker_destroy", LT_DESTROYS, LT_UCP_WORKER, .object = LT_ARG(0)},
    {"ucp_ep_create", LT_CREATES, LT_UCP_EP, LT_OUT(2), LT_ARG(0), .created = endpoint_created},
    {"ucp_ep_close_nbx", LT_DESTROYS, LT_UCP_EP, LT_ARG(0), .refusal = close_refusal},
    {"ucp_ep_close_nb", LT_DESTROYS, LT_UCP_EP, LT_ARG(0), .refusal = close_refusal},
    {"ucp_disconnect_nb", LT_DESTROYS, LT_UCP_EP, LT_ARG(0), .refusal = close_refusal},
    {"ucp_ep_destroy", LT_DESTROYS, LT_UCP_EP, .object = LT_ARG(0)},

#define WORKS_FOR(name, kind)                                                                                \
    {                                                                                                        \
        name, LT_WORKS_FOR, kind, .object = LT_ARG(0)                                                        \
    }
    WORKS_FOR("ucp_worker_progress", LT_UCP_WORKER),
    WORKS_FOR("ucp_worker_flush", LT_UCP_WORKER),
    WORKS_FOR("ucp_worker_flush_nb", LT_UCP_WORKER),
    WORKS_FOR("ucp_worker_flush_nbx", LT_UCP_WORKER),
    WORKS_FOR("ucp_tag_recv_nb", LT_UCP_WORKER),
    WORKS_FOR("ucp_tag_recv_nbx", LT_UCP_WORKER),
    /* The first operation on an endpoint may be what connects it. */
    WORKS_FOR("ucp_ep_flush", LT_UCP_EP),
    WORKS_FOR("ucp_ep_flush_nb", LT_UCP_EP),
    WORKS_FOR("ucp_ep_flush_nbx", LT_UCP_EP),
    WORKS_FOR("ucp_tag_send_nb", LT_UCP_EP),
    WORKS_FOR("ucp_tag_send_nbr", LT_UCP_EP),
    WORKS_FOR("ucp_tag_send_nbx", LT_UCP_EP),
    WORKS_FOR("ucp_tag_send_sync_nb", LT_UCP_EP),
    WORKS_FOR("ucp_tag_send_sync_nbx", LT_UCP_EP),
    WORKS_FOR("ucp_stream_send_nb", LT_UCP_EP),
    WORKS_FOR("ucp_stream_send_nbx", LT_UCP_EP),
    WORKS_FOR("ucp_am_send_nb", LT_UCP_EP),
    WORKS_FOR("ucp_am_send_nbx", LT_UCP_EP),
    WORKS_FOR("ucp_put_nbx", LT_UCP_EP),
    WORKS_FOR("ucp_get_nbx", LT_UCP_EP),
    WORKS_FOR("ucp_atomic_op_nbx", LT_UCP_EP),
};

const struct lt_hook_family lt_ucx_family = {"ucp_init_version", hooks, LT_COUNT(hooks)};
