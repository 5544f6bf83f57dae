/* The libraries that have tables of hooks. */
#include "fabric/libraries.h"

#include "bind/hook.h"

/* A table is missing if its family was left out of the build. */
#define WEAK __attribute__((weak, visibility("hidden")))
extern const struct lt_hook_table lt_verbs_hooks WEAK, lt_mlx4_hooks WEAK, lt_mlx5_hooks WEAK,
    lt_efa_hooks WEAK, lt_rdmacm_hooks WEAK, lt_ucx_hooks WEAK, lt_libfabric_hooks WEAK, lt_mpi_hooks,
    lt_cuda_hooks WEAK;

const struct lt_library lt_fabric_libraries[] = {
    {"ibv_open_device", LT_FAMILY_VERBS, &lt_verbs_hooks, false},
    {"mlx4dv_create_qp", LT_FAMILY_VERBS, &lt_mlx4_hooks, false},
    {"mlx5dv_create_cq", LT_FAMILY_VERBS, &lt_mlx5_hooks, false},
    {"efadv_create_driver_qp", LT_FAMILY_VERBS, &lt_efa_hooks, false},
    {"rdma_create_id", LT_FAMILY_RDMACM, &lt_rdmacm_hooks, false},
    {"ucp_init_version", LT_FAMILY_UCX, &lt_ucx_hooks, false},
    {"fi_getinfo", LT_FAMILY_LIBFABRIC, &lt_libfabric_hooks, false},
    {"fi_prov_ini", LT_FAMILY_LIBFABRIC, NULL, true},
    {"PMPI_Init", LT_FAMILY_MPI, &lt_mpi_hooks, false},
    {"cuInit", LT_FAMILY_CUDA, &lt_cuda_hooks, false},
    {0},
};
