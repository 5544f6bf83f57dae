/* Two endpoints of the provider in the first argument talk to each other. With "guarded" as the second, that
 * must run no code of leaktrail's; "control" shows that the guard works. */
#include "../unwatched.h"
#include "libfabric.h"

static struct {
    struct fid_ep *endpoint;
    struct fid_cq *cq;
    fi_addr_t address;
} sides[2];
static struct fid_mr *region;
static char memory[64];

static void exchange(void)
{
    struct fi_cq_entry entry;
    ssize_t result;
    int left = 2;

    OK(fi_recv(sides[1].endpoint, memory + 32, 32, fi_mr_desc(region), FI_ADDR_UNSPEC, NULL));
    while ((result = fi_send(sides[0].endpoint, memory, 8, fi_mr_desc(region), sides[1].address, NULL)) ==
           -FI_EAGAIN)
        for (int i = 0; i < 2; i++)
            fi_cq_read(sides[i].cq, &entry, 0);
    OK(result);
    for (int i = 0; left > 0; i = !i) {
        result = fi_cq_read(sides[i].cq, &entry, 1);
        CHECK(result == 1 || result == -FI_EAGAIN);
        left -= result == 1;
    }
}

static void talk(const char *provider, const char *mode)
{
    struct device device = open_device(provider, strcmp(provider, "udp") == 0 ? FI_EP_DGRAM : FI_EP_RDM);
    struct fid_av *addresses;

    OK(fi_av_open(device.domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &addresses, NULL));
    NEW_MR(device.domain, memory, sizeof memory, 1, &region);
    for (int i = 0; i < 2; i++) {
        char name[256];
        size_t size = sizeof name;

        NEW_CQ(device.domain, &sides[i].cq);
        OK(fi_endpoint(device.domain, device.info, &sides[i].endpoint, NULL));
        OK(fi_ep_bind(sides[i].endpoint, &sides[i].cq->fid, FI_TRANSMIT | FI_RECV));
        OK(fi_ep_bind(sides[i].endpoint, &addresses->fid, 0));
        OK(fi_enable(sides[i].endpoint));
        OK(fi_getname(&sides[i].endpoint->fid, name, &size));
        CHECK(fi_av_insert(addresses, name, 1, &sides[i].address, 0, NULL) == 1);
    }
    /* The first transfers connect and fill the provider's pools, which does allocate. */
    for (int i = 0; i < 20; i++)
        exchange();
    if (strcmp(mode, "plain") != 0)
        allow_leaktrail(0);
    for (int i = 0; i < 200; i++) {
        exchange();
        usleep(i % 20 ? 0 : 12000); /* rxm looks at its EQ every 10 ms */
    }
    if (strcmp(mode, "control") == 0)
        CLOSE(region);
    allow_leaktrail(1);
    if (strcmp(mode, "plain") == 0)
        return;
    for (int i = 0; i < 2; i++) {
        CLOSE(sides[i].endpoint);
        CLOSE(sides[i].cq);
    }
    CLOSE(region);
    CLOSE(addresses);
    close_device(device);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    TEST("talk", talk(argv[1], argv[2]));
    return 0;
}
