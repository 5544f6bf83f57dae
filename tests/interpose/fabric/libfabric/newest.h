/* A domain's table as libfabric's newest headers have it. No packaged provider has xpu_ctx yet. */
#pragma once

#include <rdma/fi_domain.h>

union newest_domain_ops {
    struct fi_ops_domain known;
    struct {
        size_t size;
        void *up_to_endpoint2[11];
        int (*xpu_ctx)(struct fid_domain *domain, void *attributes, struct fid **result, void *context);
    } newest;
};
