/* librdmacm. It makes and destroys verbs objects through libibverbs' hooks. */
#include <rdma/rdma_cma.h>

#include "bind/hook.h"
#include "kinds/fd/descriptors.h"

static int failed_with_errno(const struct lt_call *call)
{
    return (int)call->result < 0 ? lt_self.saved_errno : 0;
}

static void describe_channel(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "event channel");
    lt_fd_set_holder(((const struct rdma_event_channel *)call->object)->fd, "an rdma_event_channel",
                     call->origin.stack);
}

static void write_addresses(struct lt_object *object, const struct rdma_cm_id *id)
{
    struct lt_text text = LT_DESCRIBE(object->handle.record, "id");

    lt_text_address(&text, " at ", &id->route.addr.src_addr, sizeof id->route.addr.src_storage);
    lt_text_address(&text, " to ", &id->route.addr.dst_addr, sizeof id->route.addr.dst_storage);
}

static void describe_id(struct lt_call *call)
{
    const struct rdma_cm_id *id = call->object;
    struct lt_object *channel = lt_object_find(id->channel);

    write_addresses(call->tracked, id);
    lt_object_forget_parents(call->tracked);
    /* A synchronous id has a channel of its own, which rdma_migrate_id destroys. */
    if (channel && !channel->handle.record->owner)
        lt_object_link(call->tracked, channel);
}

/* rdma_destroy_ep releases an endpoint's QP, and rdma_destroy_id does not. */
static void describe_endpoint(struct lt_call *call)
{
    struct lt_object *qp = lt_object_find(((const struct rdma_cm_id *)call->object)->qp);

    describe_id(call);
    if (qp) {
        qp->handle.record->flags |= LT_HANDED_OVER;
        lt_object_link(qp, call->tracked);
    }
}

static uintptr_t qp_made(const struct lt_call *call)
{
    return (int)call->result == 0 ? (uintptr_t)((const struct rdma_cm_id *)lt_argument(call, 0))->qp : 0;
}

static uintptr_t srq_made(const struct lt_call *call)
{
    return (int)call->result == 0 ? (uintptr_t)((const struct rdma_cm_id *)lt_argument(call, 0))->srq : 0;
}

/* librdmacm is about to destroy the object through a hook. If it is already gone, that would pass for the
 * library's own doing, so it is checked here first. */
static void check_still_live(struct lt_call *call, enum lt_kind kind, const void *object)
{
    if (object && !lt_object_find(object))
        lt_call_consumes(call, kind, object);
}

static void check_qp(struct lt_call *call)
{
    if (call->hook->action != LT_DESTROYS || call->tracked)
        check_still_live(call, LT_IBV_QP, ((const struct rdma_cm_id *)lt_argument(call, 0))->qp);
}

static void check_srq(struct lt_call *call)
{
    check_still_live(call, LT_IBV_SRQ, ((const struct rdma_cm_id *)lt_argument(call, 0))->srq);
}

static void describe_event(struct lt_call *call)
{
    const char *(*name_of)(enum rdma_cm_event_type) = lt_sibling(call, "rdma_event_str");
    const struct rdma_cm_event *event = call->object;
    struct lt_object *id = lt_object_find(event->id);

    LT_DESCRIBE_OBJECT(call, "%s", name_of ? name_of(event->event) : "an event");
    /* A connection request counts against the listener. */
    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        lt_object_add_parent(call->tracked, event->listen_id);
    } else if (id) {
        lt_object_link(call->tracked, id);
        write_addresses(id, event->id);
    }
}

static void event_got(struct lt_call *call)
{
    const struct rdma_cm_event *event = *(struct rdma_cm_event *const *)lt_argument(call, 1);

    if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
        lt_call_made(call, LT_RDMA_CM_ID, event->id, LT_UNIQUE, describe_id);
}

static void describe_addresses(struct lt_call *call)
{
    const struct rdma_addrinfo *info = call->object;
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "address list");

    if (info->ai_dst_addr)
        lt_text_address(&text, " for ", info->ai_dst_addr, info->ai_dst_len);
    else if (info->ai_src_addr)
        lt_text_address(&text, " for ", info->ai_src_addr, info->ai_src_len);
}

static uintptr_t socket_made(const struct lt_call *call)
{
    return (int)call->result < 0 ? 0 : lt_key(LT_RDMA_RSOCKET, (unsigned)call->result, 0);
}

static uintptr_t socket_given(const struct lt_call *call)
{
    return (int)call->arguments[0] < 0 ? 0 : lt_key(LT_RDMA_RSOCKET, (unsigned)call->arguments[0], 0);
}

/* clang-format off */
#define CHANGES_ID(name) {name, LT_CHANGES, LT_RDMA_CM_ID, LT_ARG(0), .describe = describe_id}
/* clang-format on */

static const struct lt_hook hooks[] = {
    {"rdma_create_event_channel", LT_CREATES, LT_RDMA_EVENT_CHANNEL, LT_RESULT, .describe = describe_channel},
    {"rdma_destroy_event_channel", LT_DESTROYS, LT_RDMA_EVENT_CHANNEL, .object = LT_ARG(0)},
    {"rdma_create_id", LT_CREATES, LT_RDMA_CM_ID, LT_INT_OUT(1), .describe = describe_id},
    {"rdma_create_ep", LT_CREATES, LT_RDMA_CM_ID, LT_INT_OUT(0), .describe = describe_endpoint},
    {"rdma_get_request", LT_CREATES, LT_RDMA_CM_ID, LT_INT_OUT(1), .describe = describe_endpoint},
    CHANGES_ID("rdma_bind_addr"),
    CHANGES_ID("rdma_resolve_addr"),
    CHANGES_ID("rdma_listen"),
    CHANGES_ID("rdma_migrate_id"),
    {"rdma_destroy_id", LT_DESTROYS, LT_RDMA_CM_ID, LT_ARG(0), .refusal = failed_with_errno},
    {"rdma_destroy_ep", LT_DESTROYS, LT_RDMA_CM_ID, LT_ARG(0), .before = check_qp},
    {"rdma_destroy_qp", LT_CHANGES, LT_RDMA_CM_ID, LT_ARG(0), .before = check_qp},
    {"rdma_destroy_srq", LT_CHANGES, LT_RDMA_CM_ID, LT_ARG(0), .before = check_srq},
    {"rdma_create_qp", LT_CREATES, LT_IBV_QP, .parent = LT_ARG(0), .identify = qp_made,
     .fails = LT_WITH_MINUS_ONE},
    {"rdma_create_qp_ex", LT_CREATES, LT_IBV_QP, .parent = LT_ARG(0), .identify = qp_made,
     .fails = LT_WITH_MINUS_ONE},
    {"rdma_create_srq", LT_CREATES, LT_IBV_SRQ, .identify = srq_made, .fails = LT_WITH_MINUS_ONE},
    {"rdma_create_srq_ex", LT_CREATES, LT_IBV_SRQ, .identify = srq_made, .fails = LT_WITH_MINUS_ONE},
    {"rdma_get_cm_event", LT_DELIVERS, LT_RDMA_CM_EVENT, LT_INT_OUT(1), LT_ARG(0), describe_event,
     .after = event_got},
    {"rdma_ack_cm_event", LT_DESTROYS, LT_RDMA_CM_EVENT, .object = LT_ARG(0)},
    {"rdma_getaddrinfo", LT_CREATES, LT_RDMA_ADDRINFO, LT_INT_OUT(3), .describe = describe_addresses},
    {"rdma_query_addrinfo", LT_CREATES, LT_RDMA_ADDRINFO, LT_INT_OUT(1), .describe = describe_addresses},
    {"rdma_freeaddrinfo", LT_DESTROYS, LT_RDMA_ADDRINFO, .object = LT_ARG(0)},
    {"rdma_get_devices", LT_CREATES, LT_RDMA_DEVICE_LIST, .object = LT_RESULT},
    {"rdma_free_devices", LT_DESTROYS, LT_RDMA_DEVICE_LIST, .object = LT_ARG(0)},
    {"rsocket", LT_CREATES, LT_RDMA_RSOCKET, .identify = socket_made},
    {"raccept", LT_CREATES, LT_RDMA_RSOCKET, .identify = socket_made},
    {"rclose", LT_DESTROYS, LT_RDMA_RSOCKET, .identify = socket_given},
};

const struct lt_hook_table lt_rdmacm_hooks = {hooks, .count = LT_COUNT(hooks)};
