/* Says how each call failed, for `leaktrail provoke`. It forgets the PD if the CQ cannot be made. */
#include <rdma/rdma_cma.h>

#include "verbs.h"

static int failed(const char *call, long result)
{
    printf("@%s %ld %d\n", call, result, errno);
    return 0;
}

static NOINLINE int with_context(struct ibv_context *context)
{
    struct ibv_pd *pd = ibv_alloc_pd(context);

    if (!pd)
        return failed("ibv_alloc_pd", 0);
    struct ibv_cq_ex *cq = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = 4});
    if (!cq)
        return failed("ibv_create_cq_ex", 0);
    struct ibv_qp *qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){QP_ON(ibv_cq_ex_to_cq(cq), IBV_QPT_UD)});
    const union ibv_gid group = {.raw = {0xff, 0x0e}};
    int result = qp ? ibv_attach_mcast(qp, &group, 0) : 0;
    if (!qp || result)
        failed(qp ? "ibv_attach_mcast" : "ibv_create_qp", result);
    else
        ibv_detach_mcast(qp, &group, 0);
    if (qp)
        ibv_destroy_qp(qp);
    ibv_destroy_cq(ibv_cq_ex_to_cq(cq));
    return ibv_dealloc_pd(pd);
}

int main(void)
{
    struct ibv_context *context = open_device();
    struct rdma_cm_id *id;

    with_context(context);
    ibv_close_device(context);
    int result = rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP);
    return result ? failed("rdma_create_id", result) : rdma_destroy_id(id);
}
