/* Wrong releases of libfabric's objects. */
#include "cases.h"
#include "libfabric.h"

static NOINLINE void first(struct fid_domain *domain)
{
    struct fid_mr *mr;

    NEW_MR(domain, &mr, 1, 1, &mr);
}

static NOINLINE void second(struct fid_domain *domain)
{
    struct fid_mr *mr;

    NEW_MR(domain, &mr, 1, 2, &mr);
}

/* Test "a" forgets a region. The argument names the test that forgets another, if any does. */
CASE(blockers)
{
    struct device shared = open_device("tcp", FI_EP_MSG);

    TEST("a", first(shared.domain), *arguments[0] == 'a' ? second(shared.domain) : (void)0);
    TEST("b", *arguments[0] == 'b' ? second(shared.domain) : (void)0);
    fi_close(&shared.domain->fid);
    fi_close(&shared.fabric->fid);
    fi_freeinfo(shared.info);
}

CASE(close_a_queues_descriptor)
{
    struct device device = open_device("tcp", FI_EP_MSG);
    struct fid_cq *cq;
    int fd;

    OK(fi_cq_open(device.domain, &(struct fi_cq_attr){.wait_obj = FI_WAIT_FD}, &cq, NULL));
    OK(fi_control(&cq->fid, FI_GETWAIT, &fd));
    TEST("t", close(fd));
    fi_close(&cq->fid);
    close_device(device);
}

/* The argument is the kind to release twice. */
CASE(twice)
{
    struct device device = open_device("tcp", FI_EP_MSG);
    struct fid_mr *mr;

    NEW_MR(device.domain, &mr, 1, 1, &mr);
    if (strcmp(arguments[0], "fi_info") == 0) {
        fi_freeinfo(device.info); /* the first fi_info */
        fi_freeinfo(device.info); /* the second fi_info */
    } else {
        fi_close(&mr->fid); /* the first fid_mr */
        fi_close(&mr->fid); /* the second fid_mr */
    }
    raise(SIGKILL);
}
