/* The libraries that have tables of hooks. */
#include "fabric/libraries.h"

#include "bind/hook.h"

/* A table is missing if its family was left out of the build. */
#define WEAK __attribute__((weak, visibility("hidden")))
extern const struct lt_hook_table lt_verbs_hooks WEAK, lt_mlx4_hooks WEAK, lt_mlx5_hooks WEAK,
    lt_efa_hooks WEAK, lt_hns_hooks WEAK, lt_rdmacm_hooks WEAK, lt_ucx_hooks WEAK, lt_libfabric_hooks WEAK,
    lt_mpi_hooks, lt_cuda_hooks WEAK;

const struct lt_library lt_fabric_libraries[] = {
    {"ibv_open_device", &lt_verbs_hooks, LT_FAMILY_VERBS, false},
    {"mlx4dv_create_qp", &lt_mlx4_hooks, LT_FAMILY_VERBS, false},
    {"mlx5dv_create_cq", &lt_mlx5_hooks, LT_FAMILY_VERBS, false},
    {"efadv_create_driver_qp", &lt_efa_hooks, LT_FAMILY_VERBS, false},
    {"hnsdv_create_qp", &lt_hns_hooks, LT_FAMILY_VERBS, false},
    {"rdma_create_id", &lt_rdmacm_hooks, LT_FAMILY_RDMACM, false},
    {"ucp_init_version", &lt_ucx_hooks, LT_FAMILY_UCX, false},
    {"fi_getinfo", &lt_libfabric_hooks, LT_FAMILY_LIBFABRIC, false},
    {"fi_prov_ini", NULL, LT_FAMILY_LIBFABRIC, true},
    {"PMPI_Init", &lt_mpi_hooks, LT_FAMILY_MPI, false},
    {"cuInit", &lt_cuda_hooks, LT_FAMILY_CUDA, false},
    {0},
};
