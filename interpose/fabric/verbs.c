/* libibverbs: its exported functions, and the tables in a context. */
#include "fabric/verbs.h"

#include "core/ledger.h"
#include "record/misuse.h"

/* Destroys return a positive errno; some providers return -1 and set errno. */
static int errno_result(const struct lt_call *call)
{
    return (int)call->result == -1 ? lt_self.saved_errno
           : (int)call->result < 0 ? -(int)call->result
                                   : (int)call->result;
}

static void describe_access_in_3(struct lt_call *call)
{
    lt_describe_registration(call, 3);
}

static void describe_access_in_4(struct lt_call *call)
{
    lt_describe_registration(call, 4);
}

static void reregistered(struct lt_call *call)
{
    bool registered = call->tracked->registered.end;
    const struct ibv_mr *mr = call->object;

    lt_object_forget_parents(call->tracked);
    lt_describe_mr(call);
    lt_object_registers(call->tracked, mr->addr, registered ? mr->length : 0);
}

/* ibv_alloc_buf returns the memory, and the object through its third argument. */
static uintptr_t buffer_made(const struct lt_call *call)
{
    return call->result ? *(const uintptr_t *)lt_argument(call, 2) : 0;
}

static void describe_buffer(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "buffer of %lu bytes", call->arguments[1]);
}

/* A later QP may have the same address, and so its number counts too. */
static uintptr_t attachment(const struct lt_call *call)
{
    const struct ibv_qp *qp = lt_argument(call, 0);

    return lt_key(LT_IBV_MCAST, call->arguments[0],
                  lt_hash((uint64_t)qp->qp_num << 16 | (uint16_t)call->arguments[2], lt_argument(call, 1),
                          sizeof(union ibv_gid)));
}

static uintptr_t attachment_made(const struct lt_call *call)
{
    return (int)call->result == 0 ? attachment(call) : 0;
}

static const struct ibv_cq *cq_of_event(const struct lt_call *call)
{
    return *(struct ibv_cq *const *)lt_argument(call, 1);
}

static uintptr_t cq_event_got(const struct lt_call *call)
{
    return (int)call->result == 0 ? lt_key(LT_IBV_CQ_EVENT, (uintptr_t)cq_of_event(call), 0) : 0;
}

static void describe_cq_event(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "completion events");
    lt_object_add_parent(call->tracked, cq_of_event(call));
}

static void acknowledge_cq_events(struct lt_call *call)
{
    uint64_t surplus = lt_release_count(lt_key(LT_IBV_CQ_EVENT, call->arguments[0], 0),
                                        (unsigned)call->arguments[1], call->hook->name);
    const struct lt_object *cq = surplus ? lt_object_find(lt_argument(call, 0)) : NULL;
    struct lt_misuse_record draft;

    if (cq) {
        draft = lt_misuse_draft(LT_ACKNOWLEDGED_SURPLUS, LT_IBV_CQ, call->arguments[0], cq->handle.record,
                                call->hook->name);
        draft.count = surplus;
        lt_misuse_confirm(&draft);
    }
}

/* The object whose destroy waits for the acknowledgement, if there is one. */
static const void *subject_of(const struct ibv_async_event *event)
{
    switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_PATH_MIG:
    case IBV_EVENT_PATH_MIG_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED:
    case IBV_EVENT_WQ_FATAL:
        return event->element.cq;
    default:
        return NULL;
    }
}

static uintptr_t async_key(const struct ibv_async_event *event)
{
    return lt_key(LT_IBV_ASYNC_EVENT, (uintptr_t)subject_of(event), event->event_type);
}

static uintptr_t async_event_got(const struct lt_call *call)
{
    return (int)call->result == 0 ? async_key(lt_argument(call, 1)) : 0;
}

static uintptr_t async_event(const struct lt_call *call)
{
    return async_key(lt_argument(call, 0));
}

static void describe_async_event(struct lt_call *call)
{
    const char *(*name_of)(enum ibv_event_type) = lt_sibling(call, "ibv_event_type_str");
    const struct ibv_async_event *event = lt_argument(call, 1);

    LT_DESCRIBE_OBJECT(call, "the asynchronous event \"%s\"",
                       name_of ? name_of(event->event_type) : "unknown");
    lt_object_add_parent(call->tracked, subject_of(event) ? subject_of(event) : lt_argument(call, 0));
}

static uint64_t contexts_hooked;

static void opened_device(struct lt_call *call);

static void count_contexts(struct lt_call *call)
{
    call->scratch[0] = contexts_hooked;
}

/* The functions of IBVERBS_1.0 wrap the new ones, which are hooked unless the library was linked to call
 * itself directly. */
static void check_old_interface(struct lt_call *call)
{
    if (call->result && contexts_hooked == call->scratch[0])
        lt_ledger_trouble(LT_TROUBLE_BINDING, 0, "the IBVERBS_1.0 interface of libibverbs");
}

/* clang-format off */
#define CREATES(name, kind, describer) {name, LT_CREATES, LT_IBV_##kind, LT_RESULT, .describe = (describer)}
#define DESTROYS(name, kind) {name, LT_DESTROYS, LT_IBV_##kind, LT_ARG(0), .refusal = errno_result}
#define FREES(name, kind) {name, LT_DESTROYS, LT_IBV_##kind, .object = LT_ARG(0)}
/* clang-format on */

static const struct lt_hook exported[] = {
    CREATES("ibv_get_device_list", DEVICE_LIST, lt_describe_device_list),
    FREES("ibv_free_device_list", DEVICE_LIST),
    {"ibv_open_device", LT_CREATES, LT_IBV_CONTEXT, LT_RESULT, .describe = opened_device,
     .gets_raw_descriptors = true},
    {"ibv_import_device", LT_CREATES, LT_IBV_CONTEXT, LT_RESULT, .describe = opened_device,
     .gets_raw_descriptors = true},
    {"ibv_open_device", LT_CHANGES, LT_IBV_CONTEXT, .before = count_contexts, .after = check_old_interface,
     .versions = LT_OLD_VERSIONS},
    FREES("ibv_close_device", CONTEXT),
    CREATES("ibv_alloc_pd", PD, lt_describe_pd),
    CREATES("ibv_import_pd", PD, lt_describe_pd),
    DESTROYS("ibv_dealloc_pd", PD),
    FREES("ibv_unimport_pd", PD),
    CREATES("ibv_reg_mr", MR, describe_access_in_3),
    CREATES("ibv_reg_mr_iova", MR, describe_access_in_4),
    CREATES("ibv_reg_mr_iova2", MR, describe_access_in_4),
    CREATES("ibv_reg_dmabuf_mr", MR, lt_describe_mr),
    CREATES("ibv_import_mr", MR, lt_describe_mr),
    {"ibv_rereg_mr", LT_CHANGES, LT_IBV_MR, LT_ARG(0), .describe = reregistered},
    DESTROYS("ibv_dereg_mr", MR),
    FREES("ibv_unimport_mr", MR),
    CREATES("ibv_import_dm", DM, lt_describe_on_device),
    FREES("ibv_unimport_dm", DM),
    {"ibv_create_comp_channel", LT_CREATES, LT_IBV_COMP_CHANNEL, LT_RESULT,
     .describe = lt_describe_comp_channel, .gets_raw_descriptors = true},
    DESTROYS("ibv_destroy_comp_channel", COMP_CHANNEL),
    CREATES("ibv_create_cq", CQ, lt_describe_cq),
    {"ibv_resize_cq", LT_CHANGES, LT_IBV_CQ, LT_ARG(0), .describe = lt_describe_cq},
    DESTROYS("ibv_destroy_cq", CQ),
    CREATES("ibv_create_qp", QP, lt_describe_qp),
    DESTROYS("ibv_destroy_qp", QP),
    CREATES("ibv_create_srq", SRQ, lt_describe_srq),
    DESTROYS("ibv_destroy_srq", SRQ),
    CREATES("ibv_create_ah", AH, lt_describe_ah),
    CREATES("ibv_create_ah_from_wc", AH, lt_describe_ah_from_wc),
    DESTROYS("ibv_destroy_ah", AH),
    {"ibv_attach_mcast", LT_CREATES, LT_IBV_MCAST, .identify = attachment_made,
     .describe = lt_describe_mcast},
    {"ibv_detach_mcast", LT_DESTROYS, LT_IBV_MCAST, .identify = attachment, .refusal = errno_result},
    {"ibv_get_cq_event", LT_DELIVERS, LT_IBV_CQ_EVENT, .parent = LT_ARG(0), .identify = cq_event_got,
     .fails = LT_WITH_MINUS_ONE, .describe = describe_cq_event, .sharing = LT_COUNTING},
    {"ibv_ack_cq_events", LT_CHANGES, LT_IBV_CQ, LT_ARG(0), .before = acknowledge_cq_events},
    {"ibv_get_async_event", LT_DELIVERS, LT_IBV_ASYNC_EVENT, .parent = LT_ARG(0), .identify = async_event_got,
     .fails = LT_WITH_MINUS_ONE, .describe = describe_async_event, .sharing = LT_SHARED},
    {"ibv_ack_async_event", LT_DESTROYS, LT_IBV_ASYNC_EVENT, .identify = async_event},

    /* Newer than some of the headers that this builds with, so nothing is assumed about their own types. */
    CREATES("ibv_reg_mr_ex", MR, lt_describe_mr),
    CREATES("ibv_reg_buf_mr", MR, lt_describe_dm_mr),
    {"ibv_alloc_dmah", LT_CREATES, LT_IBV_DMAH, LT_RESULT, .parent = LT_ARG(0)},
    DESTROYS("ibv_dealloc_dmah", DMAH),
    {"ibv_create_comp_cntr", LT_CREATES, LT_IBV_COMP_CNTR, LT_RESULT, .parent = LT_ARG(0)},
    DESTROYS("ibv_destroy_comp_cntr", COMP_CNTR),
    {"ibv_alloc_buf", LT_CREATES, LT_IBV_BUF, .parent = LT_ARG(0), .identify = buffer_made,
     .fails = LT_WITH_NULL, .describe = describe_buffer},
    FREES("ibv_free_buf", BUF),
};

const struct lt_hook_table lt_verbs_hooks = {exported, .count = LT_COUNT(exported)};

#define SLOT(member) offsetof(struct verbs_context, member)

static const struct slot {
    size_t offset;
    struct lt_hook hook;
} slots[] = {
    {SLOT(context.ops.alloc_mw), CREATES("ibv_alloc_mw", MW, lt_describe_mw)},
    {SLOT(context.ops.dealloc_mw), DESTROYS("ibv_dealloc_mw", MW)},
    {SLOT(open_xrcd), CREATES("ibv_open_xrcd", XRCD, lt_describe_on_device)},
    {SLOT(close_xrcd), DESTROYS("ibv_close_xrcd", XRCD)},
    {SLOT(create_srq_ex), CREATES("ibv_create_srq_ex", SRQ, lt_describe_srq_ex)},
    {SLOT(create_qp_ex), CREATES("ibv_create_qp_ex", QP, lt_describe_qp_ex)},
    {SLOT(open_qp), CREATES("ibv_open_qp", QP, lt_describe_opened_qp)},
    {SLOT(ibv_create_flow), CREATES("ibv_create_flow", FLOW, lt_describe_flow)},
    {SLOT(ibv_destroy_flow), DESTROYS("ibv_destroy_flow", FLOW)},
    /* Where the inline functions of older headers look for those two. */
    {SLOT(ABI_placeholder1), CREATES("ibv_create_flow", FLOW, lt_describe_flow)},
    {SLOT(ABI_placeholder2), DESTROYS("ibv_destroy_flow", FLOW)},
    {SLOT(create_cq_ex), CREATES("ibv_create_cq_ex", CQ, lt_describe_cq_ex)},
    {SLOT(create_wq), CREATES("ibv_create_wq", WQ, lt_describe_wq)},
    {SLOT(destroy_wq), DESTROYS("ibv_destroy_wq", WQ)},
    {SLOT(create_rwq_ind_table), CREATES("ibv_create_rwq_ind_table", RWQ_IND_TABLE, lt_describe_ind_table)},
    {SLOT(destroy_rwq_ind_table), DESTROYS("ibv_destroy_rwq_ind_table", RWQ_IND_TABLE)},
    {SLOT(alloc_td), CREATES("ibv_alloc_td", TD, lt_describe_on_device)},
    {SLOT(dealloc_td), DESTROYS("ibv_dealloc_td", TD)},
    {SLOT(alloc_parent_domain), CREATES("ibv_alloc_parent_domain", PD, lt_describe_parent_domain)},
    {SLOT(create_flow_action_esp), CREATES("ibv_create_flow_action_esp", FLOW_ACTION, lt_describe_on_device)},
    {SLOT(destroy_flow_action), DESTROYS("ibv_destroy_flow_action", FLOW_ACTION)},
    {SLOT(alloc_dm), CREATES("ibv_alloc_dm", DM, lt_describe_dm)},
    {SLOT(free_dm), DESTROYS("ibv_free_dm", DM)},
    {SLOT(reg_dm_mr), CREATES("ibv_reg_dm_mr", MR, lt_describe_dm_mr)},
    {SLOT(create_counters), CREATES("ibv_create_counters", COUNTERS, lt_describe_on_device)},
    {SLOT(destroy_counters), DESTROYS("ibv_destroy_counters", COUNTERS)},
    {SLOT(alloc_null_mr), CREATES("ibv_alloc_null_mr", MR, lt_describe_mr)},
};

/* Hooks the tables through which the header's inline functions call. The extended context grows at its
 * beginning, and `sz` says how much of it there is. */
static void opened_device(struct lt_call *call)
{
    struct ibv_context *context = call->object;
    const struct verbs_context *extended = verbs_get_ctx(context);
    char *whole = (char *)context - SLOT(context);
    size_t size = extended ? extended->sz : sizeof *context;

    lt_describe_context(call);
    contexts_hooked++;
    for (const struct slot *slot = slots; slot < slots + LT_COUNT(slots); slot++)
        if (size >= sizeof(struct verbs_context) - slot->offset)
            lt_hook_slot(&slot->hook, whole + slot->offset);
}

/* The providers' own creators. What they make goes to the ordinary destroys. */

static const struct lt_hook mlx4[] = {
    CREATES("mlx4dv_create_qp", QP, lt_describe_qp_ex),
};

static const struct lt_hook mlx5[] = {
    {"mlx5dv_open_device", LT_CREATES, LT_IBV_CONTEXT, LT_RESULT, .describe = opened_device,
     .gets_raw_descriptors = true},
    CREATES("mlx5dv_get_vfio_device_list", DEVICE_LIST, lt_describe_device_list),
    CREATES("mlx5dv_create_cq", CQ, lt_describe_cq_ex),
    CREATES("mlx5dv_create_qp", QP, lt_describe_qp_ex),
    CREATES("mlx5dv_create_wq", WQ, lt_describe_wq),
    CREATES("mlx5dv_alloc_dm", DM, lt_describe_dm),
    CREATES("mlx5dv_reg_dmabuf_mr", MR, lt_describe_mr),
    CREATES("mlx5dv_create_flow", FLOW, lt_describe_flow),
    CREATES("__mlx5dv_create_flow", FLOW, lt_describe_flow),
    CREATES("mlx5dv_create_flow_action_esp", FLOW_ACTION, lt_describe_on_device),
    CREATES("mlx5dv_create_flow_action_modify_header", FLOW_ACTION, lt_describe_on_device),
    CREATES("mlx5dv_create_flow_action_packet_reformat", FLOW_ACTION, lt_describe_on_device),
};

static const struct lt_hook efa[] = {
    CREATES("efadv_create_driver_qp", QP, lt_describe_qp),
    CREATES("efadv_create_qp_ex", QP, lt_describe_qp_ex),
    CREATES("efadv_create_cq", CQ, lt_describe_cq_ex),
    {"efadv_create_comp_cntr", LT_CREATES, LT_IBV_COMP_CNTR, LT_RESULT, .parent = LT_ARG(0)},
};

static const struct lt_hook hns[] = {
    CREATES("hnsdv_create_qp", QP, lt_describe_qp_ex),
};

const struct lt_hook_table lt_mlx4_hooks = {mlx4, .count = LT_COUNT(mlx4)},
                           lt_mlx5_hooks = {mlx5, .count = LT_COUNT(mlx5)},
                           lt_efa_hooks = {efa, .count = LT_COUNT(efa)},
                           lt_hns_hooks = {hns, .count = LT_COUNT(hns)};
