/* Sets a library up in a function that forgets the first object if the second cannot be made. */
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <ucp/api/ucp.h>

#include "support.h"

static NOINLINE int with_ucx(void)
{
    const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    ucp_worker_h worker;
    ucs_status_t status = ucp_init(&features, NULL, &context);

    if (status != UCS_OK ||
        (status = ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker)) != UCS_OK)
        return status == UCS_ERR_NO_MEMORY;
    void *request = ucp_tag_recv_nbx(worker, NULL, 0, 1, 0, &(ucp_request_param_t){0});
    if (UCS_PTR_IS_ERR(request)) {
        CHECK(UCS_PTR_STATUS(request) == UCS_ERR_NO_MEMORY);
    } else {
        ucp_request_cancel(worker, request);
        ucp_request_free(request);
    }
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    return 0;
}

static NOINLINE int with_libfabric(void)
{
    struct fid_fabric *fabric;
    struct fi_info *info;
    int error = fi_getinfo(FI_VERSION(1, 5), "127.0.0.1", NULL, FI_SOURCE, NULL, &info);

    if (error || (error = fi_fabric(info->fabric_attr, &fabric, NULL)))
        return error == -FI_ENOMEM;
    fi_close(&fabric->fid);
    fi_freeinfo(info);
    return 0;
}

int main(int argc, char **argv)
{
    printf("@%d\n", strcmp(argv[argc - 1], "ucx") == 0 ? with_ucx() : with_libfabric());
    return 0;
}
