/* Destroys that wait for ever, because an event was never acknowledged. The argument says which. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>

#include "tests/interpose/fabric/verbs/verbs.h"

static void acknowledge_the_wrong_queue(int destroy_it_first)
{
    struct ibv_context *context = open_device();
    struct ibv_comp_channel *channel = MADE(ibv_create_comp_channel(context));
    struct ibv_cq *busy = MADE(ibv_create_cq(context, 8, NULL, channel, 0)), *idle = NEW_CQ(context);
    struct ibv_qp *qp = NEW_QP(NEW_PD(context), busy, IBV_QPT_RC);

    connect_to_itself(qp);
    get_events(qp, 3);
    ibv_ack_cq_events(idle, 3);
    CHECK(ibv_destroy_qp(qp) == 0);
    ibv_destroy_cq(destroy_it_first ? idle : busy); /* waits for the CQ */
}

static void forget_a_connection_event(void)
{
    struct sockaddr_in address = {AF_INET, htons(7100), {inet_addr("192.0.2.1")}, {0}};
    struct rdma_event_channel *channel = MADE(rdma_create_event_channel());
    struct rdma_cm_event *event;
    struct rdma_cm_id *id;

    ok(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
    ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, 5000));
    ok(rdma_get_cm_event(channel, &event)); /* the forgotten event */
    rdma_destroy_id(id);                    /* waits for the id */
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];

    if (strcmp(mode, "id") == 0)
        TEST("t", forget_a_connection_event());
    else
        TEST("t", acknowledge_the_wrong_queue(strcmp(mode, "idle") == 0));
    return 0;
}
