/* The verbs objects that Soft-RoCE lacks, on stand_in.c. The argument says whether they are released. */
#include <infiniband/efadv.h>
#include <infiniband/mlx5dv.h>

#include "verbs.h"

struct ibv_qp *hnsdv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, void *more);
struct ibv_qp *otherdv_create_qp(struct ibv_context *context);

static int releasing;

static void use_xrc(struct ibv_context *context, struct ibv_pd *pd)
{
    struct ibv_xrcd *domain = MADE(ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){0}));
    struct ibv_qp *qp =
        MADE(ibv_open_qp(context, &(struct ibv_qp_open_attr){.xrcd = domain, .qp_type = IBV_QPT_XRC_RECV}));
    struct ibv_srq *srq = MADE(ibv_create_srq_ex(
        context, &(struct ibv_srq_init_attr_ex){
                     .comp_mask = IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD, .pd = pd, .xrcd = domain}));

    CHECK(!releasing || (ibv_destroy_srq(srq) | ibv_destroy_qp(qp)) == 0);
    CHECK(!releasing || ibv_close_xrcd(domain) == 0);
}

static void use_memory(struct ibv_context *context, struct ibv_pd *pd)
{
    struct ibv_dm *memory = MADE(ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){.length = 64}));
    struct ibv_mr *regions[] = {MADE(ibv_reg_dm_mr(pd, memory, 0, 64, 0)), MADE(ibv_alloc_null_mr(pd)),
                                MADE(ibv_reg_dmabuf_mr(pd, 0, 1, 0, 0, 0))};

    for (int i = 0; releasing && i < 3; i++)
        CHECK(ibv_dereg_mr(regions[i]) == 0);
    CHECK(!releasing || ibv_free_dm(memory) == 0);
}

static void use_threads(struct ibv_context *context, struct ibv_pd *pd)
{
    struct ibv_td *thread = MADE(ibv_alloc_td(context, &(struct ibv_td_init_attr){0}));
    struct ibv_pd *parent =
        MADE(ibv_alloc_parent_domain(context, &(struct ibv_parent_domain_init_attr){.pd = pd, .td = thread}));

    CHECK(!releasing || (ibv_dealloc_pd(parent) == 0 && ibv_dealloc_td(thread) == 0));
}

static void use_steering(struct ibv_context *context, struct ibv_pd *pd)
{
    struct ibv_wq *queue = MADE(ibv_create_wq(context, &(struct ibv_wq_init_attr){.pd = pd}));
    struct ibv_rwq_ind_table *table =
        MADE(ibv_create_rwq_ind_table(context, &(struct ibv_rwq_ind_table_init_attr){.ind_tbl = &queue}));
    struct ibv_qp *qp =
        MADE(efadv_create_driver_qp(pd, &(struct ibv_qp_init_attr){.qp_type = IBV_QPT_DRIVER}, 0));
    struct ibv_counters *counters = MADE(ibv_create_counters(context, NULL));
    struct ibv_flow_action *action = MADE(ibv_create_flow_action_esp(context, NULL));
    struct ibv_flow *flow = MADE(ibv_create_flow(qp, NULL));

    CHECK(!releasing || (ibv_destroy_flow(flow) == 0 && ibv_destroy_flow_action(action) == 0 &&
                         ibv_destroy_counters(counters) == 0 && ibv_destroy_qp(qp) == 0 &&
                         ibv_destroy_rwq_ind_table(table) == 0 && ibv_destroy_wq(queue) == 0));
}

static void use_imports(void)
{
    struct ibv_context *context = MADE(ibv_import_device(NULL_FD()));
    struct ibv_pd *pd = MADE(ibv_import_pd(context, 1));
    struct ibv_mr *mr = MADE(ibv_import_mr(pd, 2));
    struct ibv_dm *dm = MADE(ibv_import_dm(context, 3));

    if (releasing) {
        ibv_unimport_dm(dm);
        ibv_unimport_mr(mr);
        ibv_unimport_pd(pd);
        ibv_close_device(context);
    }
}

static void use_providers(void)
{
    struct ibv_context *context = MADE(mlx5dv_open_device(NULL, NULL));
    struct ibv_cq_init_attr_ex cq = {0};
    struct ibv_qp_init_attr_ex qp = {0};
    struct ibv_cq_ex *cqs[] = {MADE(mlx5dv_create_cq(context, &cq, NULL)),
                               MADE(efadv_create_cq(context, &cq, NULL, 0))};
    struct ibv_qp *qps[] = {MADE(mlx5dv_create_qp(context, &qp, NULL)),
                            MADE(efadv_create_qp_ex(context, &qp, NULL, 0))};
    struct ibv_qp *hns_qp = MADE(hnsdv_create_qp(context, &qp, NULL));
    struct ibv_wq *wq = MADE(mlx5dv_create_wq(context, &(struct ibv_wq_init_attr){0}, NULL));
    struct ibv_dm *dm = MADE(mlx5dv_alloc_dm(context, &(struct ibv_alloc_dm_attr){0}, NULL));
    struct ibv_flow *flow = MADE(mlx5dv_create_flow((void *)&context, NULL, 0, NULL));
    struct ibv_flow_action *action = MADE(mlx5dv_create_flow_action_modify_header(context, 0, NULL, 0));

    for (int i = 0; releasing && i < 2; i++)
        CHECK(ibv_destroy_qp(qps[i]) == 0 && ibv_destroy_cq(ibv_cq_ex_to_cq(cqs[i])) == 0);
    CHECK(!releasing || ibv_destroy_qp(hns_qp) == 0);
    /* It gets the address of one that has just been destroyed, and is still no double release. */
    CHECK(ibv_destroy_qp(efadv_create_qp_ex(context, &qp, NULL, 0)) == 0 &&
          ibv_destroy_qp(otherdv_create_qp(context)) == 0);
    CHECK(!releasing || (ibv_destroy_wq(wq) == 0 && ibv_free_dm(dm) == 0 && ibv_destroy_flow(flow) == 0 &&
                         ibv_destroy_flow_action(action) == 0 && ibv_close_device(context) == 0));
}

int main(int argc, char **argv)
{
    struct ibv_context *context = MADE(ibv_open_device(NULL));
    struct ibv_pd *pd = MADE(ibv_import_pd(context, 0));

    releasing = strcmp(argv[argc - 1], "release") == 0;
    TEST("xrc", use_xrc(context, pd));
    TEST("memory", use_memory(context, pd));
    TEST("threads", use_threads(context, pd));
    TEST("steering", use_steering(context, pd));
    TEST("imports", use_imports());
    TEST("providers", use_providers());
    CHECK(!releasing || (ibv_dealloc_pd(pd) == 0 && ibv_close_device(context) == 0));
    return 0;
}
