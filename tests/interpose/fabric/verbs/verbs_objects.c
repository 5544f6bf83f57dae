/* Every verbs object that Soft-RoCE has: used well, leaked, and released in the wrong order. */
#include "../unwatched.h"
#include "verbs.h"

static const union ibv_gid group = {.raw = {0xff, 0x0e, [10] = 0xff, 0xff, 239, 1, 2, 3}};
static char memory[4096];
static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static struct ibv_qp *qp_with_channel(struct ibv_comp_channel *channel)
{
    struct ibv_cq *own = MADE(ibv_create_cq(context, 8, NULL, channel, 0));
    struct ibv_qp *qp = NEW_QP(pd, own, IBV_QPT_RC);

    connect_to_itself(qp);
    return qp;
}

static void correct(void)
{
    struct ibv_comp_channel *channel = MADE(ibv_create_comp_channel(context));
    struct ibv_cq_ex *extended = MADE(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = 8}));
    struct ibv_qp *qp = qp_with_channel(channel), *datagram = NEW_QP(pd, cq, IBV_QPT_UD);
    struct ibv_ah_attr address = own_address(context);
    struct ibv_cq *own = qp->send_cq;

    get_events(qp, 3);
    ibv_ack_cq_events(own, 1);
    ibv_ack_cq_events(own, 2);
    CHECK(ibv_attach_mcast(datagram, &group, 0) == 0 && ibv_attach_mcast(datagram, &group, 0) == 0);
    CHECK(ibv_detach_mcast(datagram, &group, 0) == 0);
    CHECK(ibv_destroy_qp(datagram) == 0 && ibv_destroy_qp(qp) == 0 && ibv_destroy_cq(own) == 0);
    CHECK(ibv_destroy_comp_channel(channel) == 0 && ibv_destroy_cq(ibv_cq_ex_to_cq(extended)) == 0);
    CHECK(ibv_dereg_mr(NEW_MR(pd, memory, sizeof memory)) == 0);
    CHECK(ibv_dealloc_mw(MADE(ibv_alloc_mw(pd, IBV_MW_TYPE_2))) == 0);
    CHECK(ibv_destroy_srq(NEW_SRQ(pd)) == 0 && ibv_destroy_ah(MADE(ibv_create_ah(pd, &address))) == 0);
    CHECK(!ibv_create_cq(context, 1 << 30, NULL, NULL, 0) && errno == EINVAL);
}

static void traffic(void)
{
    struct ibv_qp *qp = NEW_QP(pd, cq, IBV_QPT_RC);

    connect_to_itself(qp);
    allow_leaktrail(0);
    for (int i = 0; i < 50; i++)
        send_to_itself(qp);
    allow_leaktrail(1);
    CHECK(ibv_destroy_qp(qp) == 0);
}

static void leak_a_tree(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);  // expect: leak ibv_device_list test=tree
    struct ibv_context *device = ibv_open_device(devices[0]); // expect: leak ibv_context test=tree
    struct ibv_pd *domain = NEW_PD(device);                   // expect: leak ibv_pd test=tree
    struct ibv_cq *queue = NEW_CQ(device);                    // expect: leak ibv_cq test=tree

    NEW_QP(domain, queue, IBV_QPT_RC); // expect: leak ibv_qp test=tree
}

static void leak_the_rest(void)
{
    struct ibv_qp_init_attr_ex extended = {
        QP_ON(cq, IBV_QPT_UD), .pd = pd, .send_ops_flags = IBV_QP_EX_WITH_SEND,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS};
    struct ibv_qp *qp = MADE(ibv_create_qp_ex(context, &extended)); // expect: leak ibv_qp test=rest
    struct ibv_cq_init_attr_ex size = {.cqe = 100};
    struct ibv_ah_attr address = own_address(context);

    CHECK(ibv_attach_mcast(qp, &group, 0) == 0); // expect: leak ibv_mcast test=rest
    CHECK(ibv_create_cq_ex(context, &size));     // expect: leak ibv_cq test=rest
    CHECK(ibv_create_comp_channel(context));     // expect: leak ibv_comp_channel test=rest
    CHECK(ibv_alloc_mw(pd, IBV_MW_TYPE_1));      // expect: leak ibv_mw test=rest
    CHECK(ibv_create_ah(pd, &address));          // expect: leak ibv_ah test=rest
    NEW_MR(pd, memory, sizeof memory);           // expect: leak ibv_mr test=rest
    NEW_SRQ(pd);                                 // expect: leak ibv_srq test=rest
}

/* Three completions in a CQ of one entry overflow it. */
static struct ibv_qp *overflow(struct ibv_cq *small)
{
    struct ibv_qp *qp = NEW_QP(pd, small, IBV_QPT_RC);
    struct ibv_send_wr write = {.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED}, *bad;

    connect_to_itself(qp);
    CHECK(ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE) == 0);
    for (int i = 0; i < 3; i++)
        ibv_post_send(qp, &write, &bad);
    return qp;
}

static void forget_a_region(void)
{
    struct ibv_context *device = open_device();
    struct ibv_pd *domain = NEW_PD(device); // expect: failed-release ibv_pd test=region

    NEW_MR(domain, memory, 100); /* the forgotten MR */
    CHECK(ibv_dealloc_pd(domain) == EBUSY && ibv_dealloc_pd(domain) == EBUSY);
    CHECK(ibv_close_device(device) == 0);
}

static void forget_a_queue_pair(void)
{
    struct ibv_comp_channel *channel = MADE(ibv_create_comp_channel(context));
    struct ibv_cq *queue =
        ibv_create_cq(context, 8, NULL, channel, 0); // expect: failed-release ibv_cq test=chain
    struct ibv_pd *domain = NEW_PD(context);

    NEW_QP(domain, queue, IBV_QPT_RC);
    CHECK(ibv_destroy_cq(queue) == EBUSY && ibv_destroy_comp_channel(channel) == EBUSY);
    CHECK(ibv_dealloc_pd(domain) == EBUSY);
}

static void close_the_device_first(void)
{
    struct ibv_context *device = open_device();
    struct ibv_pd *domain = NEW_PD(device); // expect: outlived-parent ibv_pd test=orphans

    NEW_MR(domain, memory, 100); // expect: outlived-parent ibv_mr test=orphans
    CHECK(ibv_close_device(device) == 0);
}

static void close_its_descriptor(void)
{
    struct ibv_comp_channel *channel =
        ibv_create_comp_channel(context); // expect: closed-under-owner fd test=robbed

    ok(close(channel->fd));
    CHECK(ibv_destroy_comp_channel(channel) == 0);
}

static void unmap_first(void)
{
    char *pages = ANONYMOUS(3 * PAGE);
    struct ibv_mr *region =
        NEW_MR(pd, pages + PAGE, 10); // expect: unmapped-while-registered ibv_mr test=unmapped note

    ok(munmap(pages, PAGE));
    ok(munmap(pages + PAGE, 2 * PAGE)); /* too early */
    CHECK(ibv_dereg_mr(region) == 0);
}

static void free_first(void)
{
    char *large = malloc(1 << 22);
    struct ibv_mr *region = NEW_MR(pd, large, 10); // expect: unmapped-while-registered ibv_mr test=freed note

    free(large);
    CHECK(ibv_dereg_mr(region) == 0);
}

static void detach_a_stranger(void)
{
    struct ibv_qp *qp = NEW_QP(pd, cq, IBV_QPT_UD);

    CHECK(ibv_detach_mcast(qp, &group, 0) != 0); // expect: invalid-release ibv_mcast test=stranger
    CHECK(ibv_destroy_qp(qp) == 0);
}

static void miss_events(void)
{
    struct ibv_qp *qp = qp_with_channel(MADE(ibv_create_comp_channel(context)));
    struct ibv_cq *small = MADE(ibv_create_cq(context, 1, NULL, NULL, 0));
    struct ibv_async_event event;

    get_events(qp, 5);
    ibv_ack_cq_events(qp->send_cq, 2);
    overflow(small);
    CHECK(ibv_get_async_event(context, &event) == 0 && event.event_type == IBV_EVENT_CQ_ERR);
    ibv_ack_async_event(&event);
    overflow(MADE(ibv_create_cq(context, 1, NULL, NULL, 0)));
    CHECK(ibv_get_async_event(context, &event) == 0);
}

int main(int argc, char **argv)
{
    struct ibv_cq *late;

    context = open_device(); // expect: leak ibv_context test=-
    pd = NEW_PD(context);    // expect: leak ibv_pd test=-
    cq = NEW_CQ(context);    // expect: leak ibv_cq test=-
    if (strcmp(argv[argc - 1], "events") == 0)
        return TEST("events", miss_events()), 0;
    TEST("correct", correct());
    TEST("traffic", traffic());
    TEST("region", forget_a_region());
    TEST("chain", forget_a_queue_pair());
    TEST("orphans", close_the_device_first());
    TEST("robbed", close_its_descriptor());
    TEST("unmapped", unmap_first());
    TEST("freed", free_first());
    TEST("stranger", detach_a_stranger());
    TEST("late", late = NEW_CQ(context)); // expect: late-release ibv_cq by=next
    TEST("next", CHECK(ibv_destroy_cq(late) == 0));
    TEST("tree", leak_a_tree());
    TEST("rest", leak_the_rest());
    return 0;
}
