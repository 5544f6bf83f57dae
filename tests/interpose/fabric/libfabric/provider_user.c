/* A suite for provider.c. Its arguments are the leak to plant in the second test, and `forget` to leave that
 * test's domain open. */
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

#include "newest.h"
#include "support.h"

static NOINLINE void use_a_domain(int forgets)
{
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fi_cq_entry entry;
    struct fi_info *all, *info;
    struct fid_cq *cq;
    struct fid *xpu;

    CHECK(fi_getinfo(FI_VERSION(1, 5), NULL, NULL, 0, NULL, &all) == 0);
    for (info = all; strcmp(info->fabric_attr->prov_name, "example") != 0;)
        info = info->next; /* libfabric offers its own layers over the provider too */
    CHECK(fi_fabric(info->fabric_attr, &fabric, NULL) == 0);
    CHECK(fi_domain(fabric, info, &domain, NULL) == 0);
    CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.size = 5000}, &cq, NULL) == -FI_EINVAL);
    CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.size = 5}, &cq, NULL) == 0);
    CHECK(fi_cq_read(cq, &entry, 1) == -FI_EAGAIN && fi_close(&cq->fid) == 0);
    CHECK(((union newest_domain_ops *)domain->ops)->newest.xpu_ctx(domain, NULL, &xpu, NULL) == 0);
    const char *planted = getenv("PLANT");
    if (!planted || strcmp(planted, "xpu") != 0)
        CHECK(fi_close(xpu) == 0);
    if (!forgets)
        CHECK(fi_close(&domain->fid) == 0 && fi_close(&fabric->fid) == 0);
    fi_freeinfo(all);
}

int main(int argc, char **argv)
{
    TEST("first", use_a_domain(0));
    setenv("PLANT", argv[1], 1);
    TEST("second", use_a_domain(argc > 2));
    unsetenv("PLANT");
    TEST("third", use_a_domain(0));
    return 0;
}
