/* libfabric's objects on the provider in the argument: used well, leaked, and closed in the wrong order. */
#include "libfabric.h"

static const char *provider;
static char memory[PAGE];

static void take_lists_apart(void)
{
    struct fi_info *first, *second;
    struct fi_param *parameters;
    int count;

    OK(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, NULL, &first));
    CHECK((second = first->next) && second->next);
    first->next = second->next;
    second->next = fi_dupinfo(first);
    fi_freeinfo(first);
    fi_freeinfo(second);
    fi_freeinfo(NULL);
    OK(fi_getparams(&parameters, &count));
    fi_freeparams(parameters);
}

static void free_only_the_head(void)
{
    struct fi_info *list;

    OK(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, NULL, &list)); // expect: leak fi_info test=tail
    list->next = NULL;
    fi_freeinfo(list);
}

static void forget_a_copy(void)
{
    struct fi_info *info = find_provider(provider, FI_EP_MSG);

    CHECK(fi_dupinfo(info)); // expect: leak fi_info test=copy
    fi_freeinfo(info);
}

static void forget_regions(void)
{
    struct fi_info *info = find_provider(provider, FI_EP_MSG);
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_mr *region;

    OK(fi_fabric(info->fabric_attr, &fabric, NULL));
    OK(fi_domain(fabric, info, &domain, NULL)); // expect: failed-release fid_domain test=regions
    NEW_MR(domain, memory, 100, 1, &region);    /* the first MR */
    NEW_MR(domain, memory, 200, 2, &region);    /* the second MR */
    CHECK(fi_close(&domain->fid) == -FI_EBUSY && fi_close(&fabric->fid) == -FI_EBUSY);
    fi_freeinfo(info);
}

static void close_a_bound_queue(void)
{
    struct device device = open_device(provider, FI_EP_MSG);
    struct fid_ep *endpoint;
    struct fid_cq *cq;

    NEW_CQ(device.domain, &cq); // expect: failed-release fid_cq test=bound
    OK(fi_endpoint(device.domain, device.info, &endpoint, NULL));
    OK(fi_ep_bind(endpoint, &cq->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_close(&cq->fid) == -FI_EBUSY);
    /* The tcp provider of 1.17 has half freed the CQ by now, so it must not be closed again. */
    CHECK(fi_close(&device.domain->fid) == -FI_EBUSY && fi_close(&device.fabric->fid) == -FI_EBUSY);
    fi_freeinfo(device.info);
}

static void drop_a_request(int freeing)
{
    struct device device = open_device(provider, FI_EP_MSG);
    struct fi_eq_cm_entry entry;
    struct fid_eq *events, *client_events;
    struct fid_pep *listener;
    struct fid_ep *client;
    struct fid_cq *cq;
    char name[128];
    size_t size = sizeof name;
    uint32_t type;

    OK(fi_eq_open(device.fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_UNSPEC}, &events, NULL));
    OK(fi_eq_open(device.fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_UNSPEC}, &client_events, NULL));
    OK(fi_passive_ep(device.fabric, device.info, &listener, NULL));
    CHECK(fi_pep_bind(listener, &events->fid, 0) == 0 && fi_listen(listener) == 0 &&
          fi_getname(&listener->fid, name, &size) == 0);
    NEW_CQ(device.domain, &cq);
    OK(fi_endpoint(device.domain, device.info, &client, NULL));
    CHECK(fi_ep_bind(client, &client_events->fid, 0) == 0 &&
          fi_ep_bind(client, &cq->fid, FI_TRANSMIT | FI_RECV) == 0);
    CHECK(fi_enable(client) == 0 && fi_connect(client, name, NULL, 0) == 0);
    while (fi_eq_read(events, &type, &entry, sizeof entry, FI_PEEK) == -FI_EAGAIN)
        fi_eq_read(client_events, &type, &entry, sizeof entry, 0);
    ok(fi_eq_sread(events, &type, &entry, sizeof entry, 5000, 0)); // expect: leak fi_info test=request
    CHECK(type == FI_CONNREQ && fi_reject(listener, entry.info->handle, NULL, 0) == 0);
    if (freeing)
        fi_freeinfo(entry.info);
    CLOSE(client);
    CLOSE(listener);
    CLOSE(cq);
    CLOSE(client_events);
    CLOSE(events);
    close_device(device);
}

/* The sockets provider has every class. */
static void forget_every_class(void)
{
    struct fi_info *info = find_provider("sockets", FI_EP_RDM);
    struct fid_ep *endpoint, *scalable;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fi_param *parameters;
    void *any;
    int count;

    OK(fi_fabric(info->fabric_attr, &fabric, NULL)); // expect: leak fid_fabric test=classes
    OK(fi_domain(fabric, info, &domain, NULL));      // expect: leak fid_domain test=classes
    OK(fi_endpoint(domain, info, &endpoint, NULL));  // expect: leak fid_ep test=classes
    OK(fi_av_open(domain, &(struct fi_av_attr){0}, (void *)&any, NULL)); // expect: leak fid_av test=classes
    OK(fi_cntr_open(domain, NULL, (void *)&any, NULL));                  // expect: leak fid_cntr test=classes
    OK(fi_poll_open(domain, NULL, (void *)&any));                        // expect: leak fid_poll test=classes
    OK(fi_stx_context(domain, NULL, (void *)&any, NULL));                // expect: leak fid_stx test=classes
    OK(fi_getparams(&parameters, &count));                               // expect: leak fi_param test=classes
    OK(fi_open(FI_VERSION(1, 17), "logging", NULL, 0, 0, (void *)&any,
               NULL)); // expect: leak fid_other test=classes
    leaktrail_test_begin("waits");
    OK(fi_wait_open(fabric, &(struct fi_wait_attr){FI_WAIT_FD, 0}, (void *)&any)); // expect: leak fid_wait
    OK(fi_eq_open(fabric, &(struct fi_eq_attr){0}, (void *)&any, NULL));           // expect: leak fid_eq
    OK(fi_mr_regv(domain, &(struct iovec){memory, 8}, 1, FI_SEND, 0, 1, 0, (void *)&any,
                  NULL));                                 // expect: leak fid_mr
    OK(fi_ep_alias(endpoint, (void *)&any, FI_TRANSMIT)); // expect: leak fid_ep
    leaktrail_test_end();
    leaktrail_test_begin("contexts");
    OK(fi_scalable_ep(domain, info, &scalable, NULL)); // expect: leak fid_ep
    leaktrail_test_end();
    leaktrail_test_begin("transmit");
    OK(fi_tx_context(scalable, 0, NULL, (void *)&any, NULL)); // expect: leak fid_ep
    leaktrail_test_end();
    fi_freeinfo(info);
}

int main(int argc, char **argv)
{
    provider = argv[argc - 1];
    TEST("correct", take_lists_apart(), drop_a_request(1));
    TEST("tail", free_only_the_head());
    TEST("copy", forget_a_copy());
    TEST("request", drop_a_request(0));
    TEST("regions", forget_regions());
    TEST("bound", close_a_bound_queue());
    TEST("classes", forget_every_class());
    return 0;
}

// expect-inside: libfabric
