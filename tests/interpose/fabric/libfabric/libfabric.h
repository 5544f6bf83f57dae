/* The shortest way to each common libfabric object. */
#ifndef LIBFABRIC_H
#define LIBFABRIC_H

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "support.h"

#define OK(call) CHECK((call) == 0)
#define CLOSE(object) OK(fi_close(&(object)->fid))
#define NEW_CQ(domain, cq)                                                                                   \
    OK(fi_cq_open(domain, &(struct fi_cq_attr){.size = 64, .format = FI_CQ_FORMAT_CONTEXT}, cq, NULL))
#define NEW_MR(domain, memory, size, key, mr)                                                                \
    OK(fi_mr_reg(domain, memory, size, FI_SEND | FI_RECV, 0, key, 0, mr, NULL))

struct device {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
};

/* Under softroce, ADDRESS is the device's. */
static inline struct fi_info *find_provider(const char *name, enum fi_ep_type type)
{
    const char *address = getenv("ADDRESS") ? getenv("ADDRESS") : "127.0.0.1";
    struct fi_info *hints = fi_allocinfo(), *info;

    hints->caps = FI_MSG;
    hints->mode = FI_RX_CQ_DATA;
    hints->ep_attr->type = type;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->fabric_attr->prov_name = strdup(name);
    OK(fi_getinfo(FI_VERSION(1, 11), strcmp(name, "shm") == 0 ? NULL : address, NULL,
                  strcmp(name, "shm") == 0 ? 0 : FI_SOURCE, hints, &info));
    fi_freeinfo(hints);
    return info;
}

static inline struct device open_device(const char *provider, enum fi_ep_type type)
{
    struct device device = {find_provider(provider, type), NULL, NULL};

    OK(fi_fabric(device.info->fabric_attr, &device.fabric, NULL));
    OK(fi_domain(device.fabric, device.info, &device.domain, NULL));
    return device;
}

static inline void close_device(struct device device)
{
    CLOSE(device.domain);
    CLOSE(device.fabric);
    fi_freeinfo(device.info);
}

#endif
