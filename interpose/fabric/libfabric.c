/* libfabric. Nearly all of it is inline, through tables that each provider shares among its objects. A
 * table's functions for opening, binding and closing are replaced in place, when the program first gets an
 * object that has it: a provider may compare the table's address. Those for transfers and completions are
 * never touched. */
#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <sys/uio.h>

#include "bind/hook.h"
#include "core/index.h"
#include "os/image.h"

/* Newer than some of the headers that this builds with. */
enum {
    CONTROL_EXPORT_FID = 19
};
#define MR_IS_DMABUF (UINT64_C(1) << 40)

static void hook_tables(struct fid *fid);

static struct lt_text begin(struct lt_call *call, const char *words)
{
    hook_tables(call->object);
    return LT_DESCRIBE_OBJECT(call, "%s", words);
}

static void add_name(struct lt_text *text, const char *before, const char *name)
{
    if (name)
        lt_text_printf(text, "%s%s", before, name);
}

/* fi_info */

/* Programs take fi_info lists apart and join them, so each node is an alias of the list that it came in. */
static void describe_info(struct lt_call *call)
{
    const struct fi_info *info = call->object;
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "fi_info");
    size_t count = 1;

    for (const struct fi_info *node = info->next; node; node = node->next, count++)
        lt_object_add_alias(call->tracked, (uintptr_t)node);
    if (count > 1)
        lt_text_printf(&text, " list of %lu", count);
    add_name(&text, " for ", info->fabric_attr ? info->fabric_attr->prov_name : NULL);
}

static void free_rest_of_list(struct lt_call *call)
{
    const struct fi_info *node = call->object;
    bool live = call->tracked != NULL;

    while (node && !call->release.misused && (live || lt_readable((uintptr_t)node)) && (node = node->next))
        live = lt_call_consumes(call, LT_FI_INFO, node);
}

static uintptr_t requested_info(const struct lt_call *call)
{
    const struct fi_eq_cm_entry *entry = lt_argument(call, 2);
    /* fi_eq_sread has a timeout before its flags. */
    uint64_t flags = call->arguments[call->hook->object & 0xff];

    return (ssize_t)call->result >= (ssize_t)sizeof *entry && !(flags & FI_PEEK) &&
                   *(const uint32_t *)lt_argument(call, 1) == FI_CONNREQ
               ? (uintptr_t)entry->info
               : 0;
}

/* fids */

static void describe_fabric(struct lt_call *call, const struct fi_fabric_attr *attributes)
{
    struct lt_text text = begin(call, "fabric");

    add_name(&text, " ", attributes->name);
    add_name(&text, " of the provider ", attributes->prov_name);
}

static void fabric_from_attributes(struct lt_call *call)
{
    describe_fabric(call, lt_argument(call, 0));
}

static void fabric_from_info(struct lt_call *call)
{
    describe_fabric(call, ((const struct fi_info *)lt_argument(call, 0))->fabric_attr);
}

static void describe_domain(struct lt_call *call)
{
    const struct fi_info *info = lt_argument(call, 1);
    struct lt_text text = begin(call, "domain");

    add_name(&text, " ", info && info->domain_attr ? info->domain_attr->name : NULL);
}

static bool has_socket_addresses(const struct fi_info *info)
{
    return info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
           info->addr_format == FI_SOCKADDR_IN6;
}

static void describe_endpoint(struct lt_call *call)
{
    static const char *const types[] = {
        [FI_EP_MSG] = "connected ", [FI_EP_DGRAM] = "datagram ", [FI_EP_RDM] = "reliable datagram "};
    const struct fi_info *info = lt_argument(call, 1);
    size_t type = info && info->ep_attr ? info->ep_attr->type : FI_EP_UNSPEC,
           class = ((const struct fid *)call->object)->fclass;
    struct lt_text text = begin(call, class == FI_CLASS_PEP                   ? "passive "
                                      : class == FI_CLASS_SEP                 ? "scalable "
                                      : type < LT_COUNT(types) && types[type] ? types[type]
                                                                              : "");

    lt_text_add(&text, "endpoint");
    if (info && has_socket_addresses(info) && info->src_addr)
        lt_text_address(&text, " at ", info->src_addr, info->src_addrlen);
    if (info && has_socket_addresses(info) && info->dest_addr)
        lt_text_address(&text, " to ", info->dest_addr, info->dest_addrlen);
}

static void describe_cq(struct lt_call *call)
{
    const struct fi_cq_attr *attributes = lt_argument(call, 1);
    struct lt_text text = begin(call, "CQ");

    if (attributes && attributes->size)
        lt_text_printf(&text, " of %lu entries", attributes->size);
    if (attributes && attributes->wait_obj == FI_WAIT_SET) {
        lt_object_add_parent(call->tracked, lt_argument(call, 0));
        lt_object_add_parent(call->tracked, attributes->wait_set);
    }
}

static void describe_region(struct lt_call *call, const struct iovec *pieces, size_t count)
{
    struct lt_text text = begin(call, "MR");

    if (!count)
        return;
    lt_text_printf(&text, " of %lu bytes at 0x%lx%s", pieces->iov_len, (uintptr_t)pieces->iov_base,
                   count > 1 ? " and more" : "");
    lt_object_registers(call->tracked, pieces->iov_base, pieces->iov_len);
}

static void region_from_buffer(struct lt_call *call)
{
    describe_region(call, &(struct iovec){lt_argument(call, 1), call->arguments[2]}, 1);
}

static void region_from_vector(struct lt_call *call)
{
    describe_region(call, lt_argument(call, 1), call->arguments[2]);
}

static void region_from_attributes(struct lt_call *call)
{
    const struct fi_mr_attr *attributes = lt_argument(call, 1);

    describe_region(call, attributes->mr_iov, call->arguments[2] & MR_IS_DMABUF ? 0 : attributes->iov_count);
}

static void describe_by_class(struct lt_call *call)
{
    static const char *const classes[] = {[FI_CLASS_EP] = "alias of an endpoint",
                                          [FI_CLASS_RX_CTX] = "receive context",
                                          [FI_CLASS_SRX_CTX] = "shared receive context",
                                          [FI_CLASS_TX_CTX] = "transmit context",
                                          [FI_CLASS_STX_CTX] = "shared transmit context",
                                          [FI_CLASS_AV] = "address vector",
                                          [FI_CLASS_EQ] = "EQ",
                                          [FI_CLASS_CNTR] = "counter",
                                          [FI_CLASS_WAIT] = "wait set",
                                          [FI_CLASS_POLL] = "poll set",
                                          [FI_CLASS_MC] = "multicast group",
                                          [FI_CLASS_AV_SET] = "set of addresses"};
    size_t class = ((const struct fid *)call->object)->fclass;

    begin(call, class < LT_COUNT(classes) && classes[class] ? classes[class] : "fid");
}

static void describe_xpu_context(struct lt_call *call)
{
    begin(call, "XPU context");
}

static void describe_service(struct lt_call *call)
{
    struct lt_text text = begin(call, "the service");

    add_name(&text, " ", lt_argument(call, 1));
}

/* An MR that is bound to an endpoint or a counter may be closed before it or after. */
static void bound(struct lt_call *call)
{
    const struct fid *fid = call->object;

    if (fid->fclass != FI_CLASS_MR)
        lt_object_add_parent(call->tracked, lt_argument(call, 1));
    hook_tables(call->object);
}

static void describe_alias(struct lt_call *call)
{
    describe_by_class(call);
    lt_object_add_parent(call->tracked, lt_argument(call, 0));
}

/* The arguments of both commands begin with where to put the new fid. */
static void controlled(struct lt_call *call)
{
    int command = (int)call->arguments[1];

    hook_tables(call->object);
    if (command == FI_ALIAS || command == CONTROL_EXPORT_FID)
        lt_call_made(call, command == FI_ALIAS ? LT_FID_EP : LT_FID_OTHER,
                     *((const struct fi_alias *)lt_argument(call, 2))->fid, LT_SHARED, describe_alias);
}

static int negative_errno(const struct lt_call *call)
{
    return (int)call->result < 0 ? -(int)call->result : (int)call->result;
}

/* clang-format off */
#define OPENS(name, kind, index, describer) \
    {name, LT_CREATES, LT_FID_##kind, LT_INT_OUT(index), LT_ARG(0), describer, .outermost_only = true}
/* A provider's cache may give the same MR out again. */
#define REGISTERS(name, index, describer) \
    {name, LT_CREATES, LT_FID_MR, LT_INT_OUT(index), LT_ARG(0), describer, .sharing = LT_SHARED, \
     .outermost_only = true}
#define READS_EVENT(name, flags) \
    {name, LT_DELIVERS, LT_FI_INFO, LT_ARG(flags), LT_ARG(0), describe_info, .identify = requested_info, \
     .fails = LT_NEVER, .outermost_only = true}
/* clang-format on */

struct slot {
    size_t offset;
    bool optional; /* it is there only if the table's size says so */
    struct lt_hook hook;
};

#define SLOT(type, member) offsetof(struct type, member), false
#define OPTIONAL(type, member) offsetof(struct type, member), true
/* For one that old headers lack: it is `places` after `member`. */
#define NEWER(type, member, places) offsetof(struct type, member) + (places) * sizeof(void *), true

static const struct slot fid_slots[] = {
    {SLOT(fi_ops, close),
     {"fi_close", LT_DESTROYS, LT_FID_OTHER, LT_ARG(0), .refusal = negative_errno, .any_kind = true}},
    {SLOT(fi_ops, bind), {"fi_bind", LT_CHANGES, .object = LT_ARG(0), .describe = bound}},
};
static const struct slot control_slots[] = {
    {SLOT(fi_ops, control), {"fi_control", LT_CHANGES, .object = LT_ARG(0), .describe = controlled}},
};
static const struct slot fabric_slots[] = {
    {SLOT(fi_ops_fabric, domain), OPENS("fi_domain", DOMAIN, 2, describe_domain)},
    {SLOT(fi_ops_fabric, passive_ep), OPENS("fi_passive_ep", PEP, 2, describe_endpoint)},
    {SLOT(fi_ops_fabric, eq_open), OPENS("fi_eq_open", EQ, 2, describe_by_class)},
    {SLOT(fi_ops_fabric, wait_open), OPENS("fi_wait_open", WAIT, 2, describe_by_class)},
    {NEWER(fi_ops_fabric, trywait, 1), OPENS("fi_domain2", DOMAIN, 2, describe_domain)},
};
static const struct slot domain_slots[] = {
    {SLOT(fi_ops_domain, av_open), OPENS("fi_av_open", AV, 2, describe_by_class)},
    {SLOT(fi_ops_domain, cq_open), OPENS("fi_cq_open", CQ, 2, describe_cq)},
    {SLOT(fi_ops_domain, endpoint), OPENS("fi_endpoint", EP, 2, describe_endpoint)},
    {SLOT(fi_ops_domain, scalable_ep), OPENS("fi_scalable_ep", EP, 2, describe_endpoint)},
    {SLOT(fi_ops_domain, cntr_open), OPENS("fi_cntr_open", CNTR, 2, describe_by_class)},
    {SLOT(fi_ops_domain, poll_open), OPENS("fi_poll_open", POLL, 2, describe_by_class)},
    {SLOT(fi_ops_domain, stx_ctx), OPENS("fi_stx_context", STX, 2, describe_by_class)},
    {SLOT(fi_ops_domain, srx_ctx), OPENS("fi_srx_context", EP, 2, describe_by_class)},
    {NEWER(fi_ops_domain, query_atomic, 2), OPENS("fi_endpoint2", EP, 2, describe_endpoint)},
    {NEWER(fi_ops_domain, query_atomic, 3), OPENS("fi_xpu_ctx", OTHER, 2, describe_xpu_context)},
};
static const struct slot mr_slots[] = {
    {SLOT(fi_ops_mr, reg), REGISTERS("fi_mr_reg", 7, region_from_buffer)},
    {SLOT(fi_ops_mr, regv), REGISTERS("fi_mr_regv", 7, region_from_vector)},
    {SLOT(fi_ops_mr, regattr), REGISTERS("fi_mr_regattr", 3, region_from_attributes)},
};
static const struct slot scalable_slots[] = {
    {SLOT(fi_ops_ep, tx_ctx), OPENS("fi_tx_context", EP, 3, describe_by_class)},
    {SLOT(fi_ops_ep, rx_ctx), OPENS("fi_rx_context", EP, 3, describe_by_class)},
};
static const struct slot cm_slots[] = {
    {OPTIONAL(fi_ops_cm, join), OPENS("fi_join", MC, 3, describe_by_class)},
};
static const struct slot av_slots[] = {
    {OPTIONAL(fi_ops_av, av_set), OPENS("fi_av_set", AV_SET, 2, describe_by_class)},
};
static const struct slot eq_slots[] = {
    {SLOT(fi_ops_eq, read), READS_EVENT("fi_eq_read", 4)},
    {SLOT(fi_ops_eq, sread), READS_EVENT("fi_eq_sread", 5)},
};

static void hook_slots(void *table, const struct slot *slots, size_t count)
{
    for (const struct slot *slot = slots; table && slot < slots + count; slot++)
        if (!slot->optional || *(const size_t *)table > slot->offset)
            lt_hook_slot(&slot->hook, (char *)table + slot->offset);
}

#define HOOK(table, slots) hook_slots(table, slots, LT_COUNT(slots))

/* A layered provider reads an EQ of its own whenever the program polls for completions. So the program's EQs
 * get a copy of their table, and the original stays as it is. */
static void hook_event_queue(struct fid_eq *queue)
{
    static struct lt_index copies;
    size_t size = queue->ops->size > sizeof *queue->ops ? queue->ops->size : sizeof *queue->ops;
    uint64_t key = lt_hash(0, queue->ops, size) | 1;
    struct fi_ops_eq *copy = (struct fi_ops_eq *)lt_index_get(&copies, key);

    if (lt_is_own_code((uintptr_t)(const void *)queue->ops->read) || (!copy && !(copy = lt_alloc(size))))
        return;
    /* If the provider has been unloaded and loaded again, the old hooks are stale. */
    if (copy->read != lt_hooked(&eq_slots[0].hook, (void *)queue->ops->read) ||
        copy->sread != lt_hooked(&eq_slots[1].hook, (void *)queue->ops->sread)) {
        memcpy(copy, queue->ops, size);
        HOOK(copy, eq_slots);
    }
    lt_index_put(&copies, key, (uintptr_t)copy);
    queue->ops = copy;
}

static void hook_tables(struct fid *fid)
{
    void *object = fid;

    HOOK(fid->ops, fid_slots);
    switch (fid->fclass) {
    case FI_CLASS_FABRIC:
        HOOK(((struct fid_fabric *)object)->ops, fabric_slots);
        break;
    case FI_CLASS_DOMAIN:
        /* Its fi_control queues work, and so is left alone. */
        HOOK(((struct fid_domain *)object)->ops, domain_slots);
        HOOK(((struct fid_domain *)object)->mr, mr_slots);
        break;
    case FI_CLASS_SEP:
        HOOK(((struct fid_ep *)object)->ops, scalable_slots);
        HOOK(fid->ops, control_slots);
        break;
    case FI_CLASS_EP:
        HOOK(((struct fid_ep *)object)->cm, cm_slots);
        HOOK(fid->ops, control_slots);
        break;
    case FI_CLASS_AV:
        HOOK(((struct fid_av *)object)->ops, av_slots);
        break;
    case FI_CLASS_EQ:
        hook_event_queue(object);
        break;
    case FI_CLASS_CQ:
    case FI_CLASS_CNTR:
    case FI_CLASS_MR:
        break;
    default:
        HOOK(fid->ops, control_slots);
    }
}

/* The old versions differ only in members that are not read here, and not all of them call the new. */
#define EXPORTED .versions = LT_ALL_VERSIONS, .outermost_only = true

static const struct lt_hook hooks[] = {
    {"fi_getinfo", LT_CREATES, LT_FI_INFO, LT_INT_OUT(5), .describe = describe_info, EXPORTED},
    {"fi_dupinfo", LT_CREATES, LT_FI_INFO, LT_RESULT, .describe = describe_info, EXPORTED},
    {"fi_freeinfo", LT_DESTROYS, LT_FI_INFO, LT_ARG(0), .before = free_rest_of_list, EXPORTED},
    {"fi_getparams", LT_CREATES, LT_FI_PARAM, LT_INT_OUT(0), EXPORTED},
    {"fi_freeparams", LT_DESTROYS, LT_FI_PARAM, LT_ARG(0), EXPORTED},
    {"fi_fabric", LT_CREATES, LT_FID_FABRIC, LT_INT_OUT(1), .describe = fabric_from_attributes, EXPORTED},
    {"fi_fabric2", LT_CREATES, LT_FID_FABRIC, LT_INT_OUT(1), .describe = fabric_from_info, EXPORTED},
    {"fi_open", LT_CREATES, LT_FID_OTHER, LT_INT_OUT(5), .describe = describe_service, .sharing = LT_SHARED,
     EXPORTED},
};

const struct lt_hook_table lt_libfabric_hooks = {hooks, .count = LT_COUNT(hooks)};
