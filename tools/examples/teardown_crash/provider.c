/* A libfabric provider with two bugs in teardown. Its fabric "sockets" frees a pointer into the middle of a
 * block, and its fabric "ucx" unmaps its statistics before UCX has finished with them. pair.c says how to run
 * it. */
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/providers/fi_prov.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucp/api/ucp.h>

enum {
    HEADROOM = 48
};

struct endpoint {
    struct fid_ep fid;
    char *payload;
    ucp_context_h context;
    ucp_worker_h worker;
};

static int over_ucx;
static long *statistics;

static void count_cleanup(void *request)
{
    (void)request;
    ++*statistics;
}

static int get_name(fid_t fid, void *name, size_t *size)
{
    struct endpoint *endpoint = (struct endpoint *)fid;
    ucp_address_t *address;

    if (ucp_worker_get_address(endpoint->worker, &address, size) != UCS_OK)
        return -FI_EIO;
    memcpy(name, address, *size);
    ucp_worker_release_address(endpoint->worker, address);
    return 0;
}

static int connect_to(struct fid_ep *fid, const void *name, const void *data, size_t size)
{
    struct endpoint *endpoint = (struct endpoint *)fid;
    ucp_ep_params_t peer = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = name};
    ucp_ep_h connection;

    (void)data, (void)size;
    ucp_request_free(
        ucp_tag_recv_nbx(endpoint->worker, endpoint->payload, 1, 0, 0, &(ucp_request_param_t){0}));
    return ucp_ep_create(endpoint->worker, &peer, &connection) == UCS_OK ? 0 : -FI_EIO;
}

static int close_endpoint(struct fid *fid)
{
    struct endpoint *endpoint = (struct endpoint *)fid;

    if (over_ucx)
        munmap(statistics, sizeof *statistics);
    else
        free(endpoint->payload);
    ucp_worker_destroy(endpoint->worker);
    ucp_cleanup(endpoint->context);
    free(endpoint);
    return 0;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **fid, void *context)
{
    static struct fi_ops operations = {sizeof operations, .close = close_endpoint};
    static struct fi_ops_cm connections = {sizeof connections, .getname = get_name, .connect = connect_to};
    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_CLEANUP,
                             .features = UCP_FEATURE_TAG,
                             .request_cleanup = count_cleanup};
    struct endpoint *endpoint = calloc(1, sizeof *endpoint);
    char *packet = calloc(1, 1024);

    (void)domain, (void)info;
    endpoint->fid = (struct fid_ep){{FI_CLASS_EP, context, &operations}, .cm = &connections};
    endpoint->payload = packet + HEADROOM;
    *fid = &endpoint->fid;
    statistics = mmap(NULL, sizeof *statistics, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return ucp_init(&features, NULL, &endpoint->context) != UCS_OK ||
                   ucp_worker_create(endpoint->context, &(ucp_worker_params_t){0}, &endpoint->worker) !=
                       UCS_OK
               ? -FI_EIO
               : 0;
}

static int close_static(struct fid *fid)
{
    (void)fid;
    return 0;
}

static struct fi_ops static_operations = {sizeof static_operations, .close = close_static};

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **fid,
                       void *context)
{
    static struct fi_ops_domain operations = {sizeof operations, .endpoint = open_endpoint};
    static struct fid_domain domain = {{FI_CLASS_DOMAIN, NULL, &static_operations}, .ops = &operations};

    (void)fabric, (void)info, (void)context;
    *fid = &domain;
    return 0;
}

static int open_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fid, void *context)
{
    static struct fi_ops_fabric operations = {sizeof operations, .domain = open_domain};
    static struct fid_fabric fabric = {{FI_CLASS_FABRIC, NULL, &static_operations}, .ops = &operations};

    (void)context;
    over_ucx = strcmp(attributes->name, "ucx") == 0;
    *fid = &fabric;
    return 0;
}

static int get_info(uint32_t version, const char *node, const char *service, uint64_t flags,
                    const struct fi_info *hints, struct fi_info **info)
{
    (void)version, (void)node, (void)service, (void)flags, (void)hints, (void)info;
    return -FI_ENODATA;
}

FI_EXT_INI
{
    static struct fi_provider provider = {FI_VERSION(1, 0), FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                                          .name = "teardown", .getinfo = get_info, .fabric = open_fabric};

    return &provider;
}
