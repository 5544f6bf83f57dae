/* A libibverbs, with mlx4's, mlx5's and EFA's creators, for the types of object that Soft-RoCE lacks. It is
 * compiled against the real headers, so the inline functions reach it as they would reach a provider. */
#include <infiniband/efadv.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <unistd.h>

#undef mlx5dv_create_flow /* new headers lead to another function */

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

static struct ibv_device device = {.name = "standin0"};

/* Large enough for any object. All but flows begin with their context. */
static void *object(struct ibv_context *context)
{
    struct ibv_context **memory = calloc(1, 1024);

    memory[0] = memory[offsetof(struct ibv_flow, context) / sizeof(void *)] = context;
    return memory;
}

static void *on_context(struct ibv_context *context)
{
    return object(context);
}

static void *on_child(struct ibv_context **child)
{
    return object(*child);
}

static void *mr_on(struct ibv_pd *pd)
{
    struct ibv_mr *mr = object(pd->context);

    mr->pd = pd;
    return mr;
}

static int destroy(void *any)
{
    free(any);
    return 0;
}

static struct ibv_context *new_context(int fd)
{
    struct verbs_context *extended = calloc(1, sizeof *extended);

    *extended = (struct verbs_context){
        .alloc_null_mr = (void *)mr_on,
        .create_counters = (void *)on_context,
        .destroy_counters = (void *)destroy,
        .reg_dm_mr = (void *)mr_on,
        .alloc_dm = (void *)on_context,
        .free_dm = (void *)destroy,
        .destroy_flow_action = (void *)destroy,
        .create_flow_action_esp = (void *)on_context,
        .alloc_parent_domain = (void *)on_context,
        .dealloc_td = (void *)destroy,
        .alloc_td = (void *)on_context,
        .destroy_rwq_ind_table = (void *)destroy,
        .create_rwq_ind_table = (void *)on_context,
        .destroy_wq = (void *)destroy,
        .create_wq = (void *)on_context,
        .ibv_destroy_flow = (void *)destroy,
        .ibv_create_flow = (void *)on_child,
        .open_qp = (void *)on_context,
        .create_srq_ex = (void *)on_context,
        .open_xrcd = (void *)on_context,
        .close_xrcd = (void *)destroy,
        .sz = sizeof *extended,
        .context = {.device = &device, .cmd_fd = fd, .async_fd = -1, .abi_compat = __VERBS_ABI_IS_EXTENDED},
    };
    return &extended->context;
}

struct ibv_context *ibv_open_device(struct ibv_device *unused)
{
    return new_context(-1);
}
struct ibv_context *ibv_import_device(int fd)
{
    return new_context(fd);
}
struct ibv_context *mlx5dv_open_device(struct ibv_device *unused, struct mlx5dv_context_attr *attr)
{
    return new_context(-1);
}

int ibv_close_device(struct ibv_context *context)
{
    close(context->cmd_fd);
    return destroy(verbs_get_ctx(context));
}

struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
    return object(context);
}
struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t handle)
{
    return mr_on(pd);
}
struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t handle)
{
    return object(context);
}
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd,
                                 int access)
{
    return mr_on(pd);
}
void ibv_unimport_pd(struct ibv_pd *pd)
{
    destroy(pd);
}
void ibv_unimport_mr(struct ibv_mr *mr)
{
    destroy(mr);
}
void ibv_unimport_dm(struct ibv_dm *dm)
{
    destroy(dm);
}
int ibv_dealloc_pd(struct ibv_pd *pd)
{
    return destroy(pd);
}
int ibv_dereg_mr(struct ibv_mr *mr)
{
    return destroy(mr);
}
int ibv_destroy_cq(struct ibv_cq *cq)
{
    return destroy(cq);
}
int ibv_destroy_qp(struct ibv_qp *qp)
{
    return destroy(qp);
}
int ibv_destroy_srq(struct ibv_srq *srq)
{
    return destroy(srq);
}
struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
    return object(pd->context);
}

struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
                                   struct mlx5dv_cq_init_attr *more)
{
    struct ibv_cq_ex *cq = object(context);

    cq->channel = NULL;
    return cq;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                                struct mlx5dv_qp_init_attr *more)
{
    return object(context);
}
struct ibv_wq *mlx5dv_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr,
                                struct mlx5dv_wq_init_attr *more)
{
    return object(context);
}
struct ibv_dm *mlx5dv_alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr,
                               struct mlx5dv_alloc_dm_attr *more)
{
    return object(context);
}
struct ibv_flow *mlx5dv_create_flow(struct mlx5dv_flow_matcher *matcher,
                                    struct mlx5dv_flow_match_parameters *value, size_t count,
                                    struct mlx5dv_flow_action_attr actions[])
{
    return on_child((void *)matcher);
}
struct ibv_flow *__mlx5dv_create_flow(struct mlx5dv_flow_matcher *matcher,
                                      struct mlx5dv_flow_match_parameters *value, size_t count,
                                      struct mlx5dv_flow_action_attr actions[], size_t size)
{
    return on_child((void *)matcher);
}
struct ibv_flow_action *mlx5dv_create_flow_action_modify_header(struct ibv_context *context, size_t size,
                                                                uint64_t actions[],
                                                                enum mlx5dv_flow_table_type type)
{
    return object(context);
}
struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, uint32_t type)
{
    return object(pd->context);
}
struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                                  struct efadv_qp_init_attr *more, uint32_t size)
{
    return object(context);
}
struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
                                  struct efadv_cq_init_attr *more, uint32_t size)
{
    return object(context);
}

struct ibv_qp *hnsdv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, void *more);
struct ibv_qp *hnsdv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, void *more)
{
    return object(context);
}

/* A provider's creator that leaktrail has never heard of. */
struct ibv_qp *otherdv_create_qp(struct ibv_context *context)
{
    return object(context);
}
/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
