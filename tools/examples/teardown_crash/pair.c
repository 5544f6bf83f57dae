/* A client and a server that both crash in fi_close, on provider.c.
 *
 *     cc -g -shared -fPIC provider.c -lucp -o libteardown-fi.so
 *     cc -g -pthread pair.c -lfabric -o pair
 *     export FI_PROVIDER_PATH=. UCX_TLS=tcp UCX_NET_DEVICES=lo
 *     leaktrail run -o dumps -- ./pair ucx     # or sockets
 *     leaktrail postmortem dumps
 */
#include <pthread.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void *wait_for_control(void *unused)
{
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr unnamed = {.sa_family = AF_UNIX};

    if (bind(listener, &unnamed, sizeof unnamed.sa_family) == 0 && listen(listener, 1) == 0)
        accept(listener, NULL, NULL);
    return unused;
}

static void run_side(const char *fabric_name, int peer)
{
    struct fi_fabric_attr attributes = {.name = (char *)fabric_name, .prov_name = "teardown"};
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_ep *endpoint;
    char name[1024] = "";
    size_t size = sizeof name;
    pthread_t control;

    if (pthread_create(&control, NULL, wait_for_control, NULL) || fi_fabric(&attributes, &fabric, NULL) ||
        fi_domain(fabric, NULL, &domain, NULL) || fi_endpoint(domain, NULL, &endpoint, NULL) ||
        fi_getname(&endpoint->fid, name, &size) || write(peer, name, sizeof name) < 0 ||
        read(peer, name, sizeof name) <= 0 || fi_connect(endpoint, name, NULL, 0) || write(peer, "", 1) < 0 ||
        read(peer, name, 1) <= 0)
        exit(2);
    usleep(100000);
    fi_close(&endpoint->fid);
    fi_close(&domain->fid);
    fi_close(&fabric->fid);
}

int main(int argc, char **argv)
{
    int ends[2];

    if (argc != 2 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return 2;
    run_side(argv[1], ends[fork() == 0]);
    wait(NULL);
    return 0;
}
