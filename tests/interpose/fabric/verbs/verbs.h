/* The shortest way to each common verbs object. The macros keep the caller's line as the place of
 * acquisition. */
#ifndef VERBS_H
#define VERBS_H

#include <infiniband/verbs.h>

#include "support.h"

#define GID_INDEX 1
#define MADE(object) (__typeof__(object))made(object, #object, __LINE__)
#define NEW_PD(context) MADE(ibv_alloc_pd(context))
#define NEW_CQ(context) MADE(ibv_create_cq(context, 64, NULL, NULL, 0))
#define NEW_MR(pd, memory, size) MADE(ibv_reg_mr(pd, memory, size, IBV_ACCESS_LOCAL_WRITE))
#define QP_ON(cq, type) .send_cq = (cq), .recv_cq = (cq), .cap = {16, 16, 1, 1, 0}, .qp_type = (type)
#define NEW_QP(pd, cq, type) MADE(ibv_create_qp(pd, &(struct ibv_qp_init_attr){QP_ON(cq, type)}))
#define NEW_SRQ(pd) MADE(ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}}))

static inline void *made(void *object, const char *call, int line)
{
    check(object != NULL, call, line);
    return object;
}

static inline struct ibv_context *open_device(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context;

    CHECK(devices && devices[0]);
    context = MADE(ibv_open_device(devices[0]));
    ibv_free_device_list(devices);
    return context;
}

static inline struct ibv_ah_attr own_address(struct ibv_context *context)
{
    struct ibv_ah_attr address = {
        .is_global = 1, .port_num = 1, .grh = {.sgid_index = GID_INDEX, .hop_limit = 1}};

    CHECK(ibv_query_gid(context, 1, GID_INDEX, &address.grh.dgid) == 0);
    return address;
}

static inline void connect_to_itself(struct ibv_qp *qp)
{
    struct ibv_qp_attr state = {.qp_state = IBV_QPS_INIT,
                                .path_mtu = IBV_MTU_1024,
                                .dest_qp_num = qp->qp_num,
                                .ah_attr = own_address(qp->context),
                                .min_rnr_timer = 12,
                                .port_num = 1,
                                .timeout = 20,
                                .retry_cnt = 7,
                                .rnr_retry = 7};

    CHECK(ibv_modify_qp(qp, &state, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) ==
          0);
    state.qp_state = IBV_QPS_RTR;
    CHECK(ibv_modify_qp(qp, &state,
                        IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                            IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) == 0);
    state.qp_state = IBV_QPS_RTS;
    CHECK(ibv_modify_qp(qp, &state,
                        IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                            IBV_QP_MAX_QP_RD_ATOMIC) == 0);
}

/* Sends an empty message over such a QP, and polls both completions. */
static inline void send_to_itself(struct ibv_qp *qp)
{
    struct ibv_send_wr send = {.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED}, *bad_send;
    struct ibv_recv_wr receive = {0}, *bad_receive;
    struct ibv_wc completion;

    CHECK(ibv_post_recv(qp, &receive, &bad_receive) == 0 && ibv_post_send(qp, &send, &bad_send) == 0);
    for (int left = 2; left > 0;)
        if (ok(ibv_poll_cq(qp->send_cq, 1, &completion)) && left--)
            CHECK(completion.status == IBV_WC_SUCCESS);
}

/* Gets `count` events from the channel of that QP's CQ, and acknowledges none. */
static inline void get_events(struct ibv_qp *qp, int count)
{
    struct ibv_cq *cq;
    void *unused;

    while (count-- > 0) {
        CHECK(ibv_req_notify_cq(qp->send_cq, 0) == 0);
        send_to_itself(qp);
        CHECK(ibv_get_cq_event(qp->send_cq->channel, &cq, &unused) == 0);
    }
}

#endif
