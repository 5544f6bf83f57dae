/* Describes verbs objects, and names their parents. Every one has its context among them, because closing a
 * device frees no child. */
#include "fabric/verbs.h"
#include "kinds/fd/descriptors.h"

/* Ends the description with the device's name, and makes the device a parent. Not every provider fills in an
 * object's context, so the pointer is only looked up. */
static void on_device(struct lt_call *call, const struct ibv_context *context, struct lt_text text)
{
    struct lt_object *device = lt_object_find(context);

    if (device && device->handle.record->kind == LT_IBV_CONTEXT) {
        lt_text_printf(&text, " on %s", context->device->name);
        lt_object_link(call->tracked, device);
    }
}

void lt_describe_context(struct lt_call *call)
{
    struct ibv_context *context = call->object;

    LT_DESCRIBE_OBJECT(call, "device %s", context->device->name);
    lt_fd_set_holder(context->cmd_fd, "an ibv_context", call->origin.stack);
    lt_fd_set_holder(context->async_fd, "an ibv_context", call->origin.stack);
}

void lt_describe_device_list(struct lt_call *call)
{
    struct ibv_device *const *devices = call->object;
    struct lt_text text = LT_DESCRIBE_OBJECT(call, *devices ? "list of " : "empty list of devices");

    for (size_t i = 0; devices[i]; i++)
        lt_text_printf(&text, "%s%s", i ? ", " : "", devices[i]->name);
}

void lt_describe_on_device(struct lt_call *call)
{
    on_device(call, *(struct ibv_context *const *)call->object,
              LT_DESCRIBE_OBJECT(call, "%s", lt_kind_name(call->tracked->handle.record->kind)));
}

void lt_describe_pd(struct lt_call *call)
{
    const struct ibv_pd *pd = call->object;

    on_device(call, pd->context, LT_DESCRIBE_OBJECT(call, "PD with handle %u", pd->handle));
}

void lt_describe_parent_domain(struct lt_call *call)
{
    const struct ibv_parent_domain_init_attr *attributes = lt_argument(call, 1);

    lt_object_add_parent(call->tracked, attributes->pd);
    lt_object_add_parent(call->tracked, attributes->td);
    on_device(call, lt_argument(call, 0), LT_DESCRIBE_OBJECT(call, "parent domain"));
}

void lt_describe_mr(struct lt_call *call)
{
    const struct ibv_mr *mr = call->object;

    lt_object_add_parent(call->tracked, mr->pd);
    on_device(call, mr->context,
              LT_DESCRIBE_OBJECT(call, "MR of %lu bytes at 0x%lx with lkey 0x%x", mr->length,
                                 (uintptr_t)mr->addr, mr->lkey));
}

/* With on-demand paging the kernel follows changes to the address space. */
void lt_describe_registration(struct lt_call *call, unsigned access)
{
    const struct ibv_mr *mr = call->object;

    lt_describe_mr(call);
    lt_object_registers(call->tracked, mr->addr,
                        call->arguments[access] & IBV_ACCESS_ON_DEMAND ? 0 : mr->length);
}

void lt_describe_dm_mr(struct lt_call *call)
{
    lt_describe_mr(call);
    lt_object_add_parent(call->tracked, lt_argument(call, 1));
}

void lt_describe_mw(struct lt_call *call)
{
    const struct ibv_mw *mw = call->object;

    lt_object_add_parent(call->tracked, lt_argument(call, 0));
    on_device(call, mw->context, LT_DESCRIBE_OBJECT(call, "MW of type %u", (unsigned)call->arguments[1]));
}

void lt_describe_comp_channel(struct lt_call *call)
{
    const struct ibv_comp_channel *channel = call->object;

    lt_fd_set_holder(channel->fd, "an ibv_comp_channel", call->origin.stack);
    on_device(call, channel->context, LT_DESCRIBE_OBJECT(call, "completion channel"));
}

void lt_describe_cq(struct lt_call *call)
{
    const struct ibv_cq *cq = call->object; /* an ibv_cq_ex begins with the same fields */

    on_device(call, cq->context, LT_DESCRIBE_OBJECT(call, "CQ of %u entries", (unsigned)cq->cqe));
    lt_object_add_parent(call->tracked, cq->channel);
}

void lt_describe_cq_ex(struct lt_call *call)
{
    const struct ibv_cq_init_attr_ex *attributes = lt_argument(call, 1);

    lt_describe_cq(call);
    if (attributes->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
        lt_object_add_parent(call->tracked, attributes->parent_domain);
}

static void describe_qp(struct lt_call *call, enum ibv_qp_type type)
{
    static const char *const types[] = {[IBV_QPT_RC] = "RC",
                                        [IBV_QPT_UC] = "UC",
                                        [IBV_QPT_UD] = "UD",
                                        [IBV_QPT_RAW_PACKET] = "raw packet",
                                        [IBV_QPT_XRC_SEND] = "XRC send",
                                        [IBV_QPT_XRC_RECV] = "XRC receive"};
    const struct ibv_qp *qp = call->object;

    on_device(call, qp->context,
              LT_DESCRIBE_OBJECT(call, "%s QP number %u",
                                 (size_t)type < LT_COUNT(types) && types[type] ? types[type] : "driver",
                                 qp->qp_num));
}

static void add_queues(struct lt_call *call, const struct ibv_qp_init_attr *attributes)
{
    if (attributes->qp_type != IBV_QPT_XRC_RECV)
        lt_object_add_parent(call->tracked, attributes->send_cq);
    if (attributes->qp_type != IBV_QPT_XRC_RECV && attributes->qp_type != IBV_QPT_XRC_SEND) {
        lt_object_add_parent(call->tracked, attributes->recv_cq);
        lt_object_add_parent(call->tracked, attributes->srq);
    }
    describe_qp(call, attributes->qp_type);
}

void lt_describe_qp(struct lt_call *call)
{
    lt_object_add_parent(call->tracked, lt_argument(call, 0));
    add_queues(call, lt_argument(call, 1));
}

void lt_describe_qp_ex(struct lt_call *call)
{
    const struct ibv_qp_init_attr_ex *attributes = lt_argument(call, 1);

    if (attributes->comp_mask & IBV_QP_INIT_ATTR_PD)
        lt_object_add_parent(call->tracked, attributes->pd);
    if (attributes->comp_mask & IBV_QP_INIT_ATTR_XRCD)
        lt_object_add_parent(call->tracked, attributes->xrcd);
    if (attributes->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
        lt_object_add_parent(call->tracked, attributes->rwq_ind_tbl);
    add_queues(call, lt_argument(call, 1)); /* the plain attributes are its beginning */
}

void lt_describe_opened_qp(struct lt_call *call)
{
    const struct ibv_qp_open_attr *attributes = lt_argument(call, 1);

    lt_object_add_parent(call->tracked, attributes->xrcd);
    describe_qp(call, attributes->qp_type);
}

static void describe_srq(struct lt_call *call, const struct ibv_srq_attr *attributes)
{
    on_device(call, ((const struct ibv_srq *)call->object)->context,
              LT_DESCRIBE_OBJECT(call, "SRQ of %u entries", attributes->max_wr));
}

void lt_describe_srq(struct lt_call *call)
{
    lt_object_add_parent(call->tracked, lt_argument(call, 0));
    describe_srq(call, &((const struct ibv_srq_init_attr *)lt_argument(call, 1))->attr);
}

void lt_describe_srq_ex(struct lt_call *call)
{
    const struct ibv_srq_init_attr_ex *attributes = lt_argument(call, 1);

    if (attributes->comp_mask & IBV_SRQ_INIT_ATTR_PD)
        lt_object_add_parent(call->tracked, attributes->pd);
    if (attributes->comp_mask & IBV_SRQ_INIT_ATTR_XRCD)
        lt_object_add_parent(call->tracked, attributes->xrcd);
    if (attributes->comp_mask & IBV_SRQ_INIT_ATTR_CQ)
        lt_object_add_parent(call->tracked, attributes->cq);
    describe_srq(call, &attributes->attr);
}

static void describe_ah(struct lt_call *call, const union ibv_gid *gid, uint16_t lid)
{
    const struct ibv_ah *ah = call->object;
    struct lt_text text = LT_DESCRIBE_OBJECT(call, gid ? "AH" : "AH for LID %u", lid);

    if (gid)
        lt_text_ipv6(&text, " for GID ", gid->raw);

    lt_object_add_parent(call->tracked, ah->pd);
    on_device(call, ah->context, text);
}

void lt_describe_ah(struct lt_call *call)
{
    const struct ibv_ah_attr *attributes = lt_argument(call, 1);

    describe_ah(call, attributes->is_global ? &attributes->grh.dgid : NULL, attributes->dlid);
}

/* Where the library calls ibv_create_ah through a hook, that has the better description. */
void lt_describe_ah_from_wc(struct lt_call *call)
{
    if (!*call->tracked->handle.record->detail)
        describe_ah(call, NULL, ((const struct ibv_wc *)lt_argument(call, 1))->slid);
}

void lt_describe_dm(struct lt_call *call)
{
    on_device(call, lt_argument(call, 0),
              LT_DESCRIBE_OBJECT(call, "device memory of %lu bytes",
                                 ((const struct ibv_alloc_dm_attr *)lt_argument(call, 1))->length));
}

void lt_describe_wq(struct lt_call *call)
{
    const struct ibv_wq_init_attr *attributes = lt_argument(call, 1);

    lt_object_add_parent(call->tracked, attributes->pd);
    lt_object_add_parent(call->tracked, attributes->cq);
    on_device(call, lt_argument(call, 0),
              LT_DESCRIBE_OBJECT(call, "WQ number %u", ((const struct ibv_wq *)call->object)->wq_num));
}

void lt_describe_ind_table(struct lt_call *call)
{
    const struct ibv_rwq_ind_table_init_attr *attributes = lt_argument(call, 1);
    size_t count = (size_t)1 << attributes->log_ind_tbl_size;

    on_device(call, lt_argument(call, 0), LT_DESCRIBE_OBJECT(call, "indirection table of %lu WQs", count));
    for (size_t i = 0; i < count; i++)
        lt_object_add_parent(call->tracked, attributes->ind_tbl[i]);
}

/* The first argument is a QP, or mlx5's matcher, which is not tracked. */
void lt_describe_flow(struct lt_call *call)
{
    lt_object_add_parent(call->tracked, lt_argument(call, 0));
    on_device(call, ((const struct ibv_flow *)call->object)->context, LT_DESCRIBE_OBJECT(call, "flow"));
}

void lt_describe_mcast(struct lt_call *call)
{
    const struct ibv_qp *qp = lt_argument(call, 0);
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "attachment of QP %u", qp->qp_num);

    lt_text_ipv6(&text, " to the group ", lt_argument(call, 1));
    lt_object_add_parent(call->tracked, qp);
    on_device(call, qp->context, text);
}
