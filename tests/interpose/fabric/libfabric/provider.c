/* A provider that the real libfabric loads as a plug-in. It is correct, except for the leak that PLANT names.
 */
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_prov.h>
#include <semaphore.h>
#include <time.h>

#include "newest.h"
#include "support.h"

static int is_planted(const char *name)
{
    const char *planted = getenv("PLANT");

    return planted && strcmp(planted, name) == 0;
}

struct domain {
    struct fid_domain fid;
    char *table, *ring;
    int fd;
    sem_t ready, stop;
    pthread_t thread;
    pid_t thread_id;
    struct fi_info *info;
};

/* What the provider keeps for all its domains, and means to. */
static int shared_fd = -1;
static void *shared_table, *shared_ring;
static struct service {
    pthread_t thread;
    int fds[2];
} * service;

static void *serve(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static NOINLINE void start_service(void)
{
    service = calloc(1, sizeof *service);
    ok(pipe(service->fds));
    CHECK(pthread_create(&service->thread, NULL, serve, NULL) == 0);
}

static void *progress(void *argument)
{
    struct domain *domain = argument;
    char *work = use(malloc(55)); // on its own thread

    if (!is_planted("on its own thread"))
        free(work);
    domain->thread_id = gettid();
    sem_post(&domain->ready);
    while (sem_wait(&domain->stop) != 0)
        continue;
    return NULL;
}

static NOINLINE void descend(int depth, size_t size)
{
    if (depth)
        descend(depth - 1, size);
    else
        use(malloc(size)); // deep
    use(NULL);
}

static int close_plainly(struct fid *fid)
{
    free(fid);
    return 0;
}

static struct fi_ops plain_ops = {sizeof plain_ops, .close = close_plainly};

static ssize_t read_cq(struct fid_cq *cq, void *buffer, size_t count)
{
    char *entry = use(malloc(33)); // progress

    (void)cq, (void)buffer, (void)count;
    if (!is_planted("progress"))
        free(entry);
    if (is_planted("deep"))
        descend(60, 77);
    return -FI_EAGAIN;
}

static int open_cq(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **result,
                   void *context)
{
    static struct fi_ops_cq ops = {sizeof ops, .read = read_cq};
    struct fid_cq *cq = use(calloc(1, sizeof *cq)); // failed call

    (void)domain;
    if (attributes->size > 1000) {
        if (!is_planted("failed call"))
            free(cq);
        return -FI_EINVAL;
    }
    *cq = (struct fid_cq){{FI_CLASS_CQ, context, &plain_ops}, &ops};
    *result = cq;
    return 0;
}

static int open_xpu_context(struct fid_domain *domain, void *attributes, struct fid **result, void *context)
{
    (void)domain, (void)attributes;
    *result = calloc(1, sizeof **result);
    **result = (struct fid){FI_CLASS_UNSPEC, context, &plain_ops};
    return 0;
}

static NOINLINE void delete_a_timer_twice(void)
{
    timer_t timer;

    ok(timer_create(CLOCK_MONOTONIC, NULL, &timer));
    ok(timer_delete(timer));
    CHECK(timer_delete(timer) != 0);
}

static int close_domain(struct fid *fid)
{
    struct domain *domain = (struct domain *)fid;
    char *note = use(strdup("closing")); // destroy

    sem_post(&domain->stop);
    if (!is_planted("thread"))
        pthread_join(domain->thread, NULL);
    while (is_planted("thread") && tgkill(getpid(), domain->thread_id, 0) == 0)
        sched_yield();
    if (!is_planted("destroy"))
        free(note);
    if (!is_planted("memory"))
        free(domain->table);
    if (!is_planted("descriptor"))
        close(domain->fd);
    if (is_planted("second close"))
        close(domain->fd);
    if (is_planted("second delete"))
        delete_a_timer_twice();
    if (!is_planted("mapping"))
        munmap(domain->ring, PAGE);
    if (!is_planted("object"))
        fi_freeinfo(domain->info);
    explicit_bzero(domain, sizeof *domain);
    free(domain);
    return 0;
}

static NOINLINE void keep_shared_things(void)
{
    shared_fd = NULL_FD();
    shared_table = malloc(11);
    shared_ring = mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    start_service();
    use(&shared_table), use(&shared_ring);
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context)
{
    static struct fi_ops own_ops = {sizeof own_ops, .close = close_domain};
    static union newest_domain_ops ops = {{sizeof ops, .cq_open = open_cq}};
    struct domain *domain = calloc(1, sizeof *domain);

    (void)fabric;
    if (shared_fd < 0)
        keep_shared_things();
    if (!ops.newest.xpu_ctx)
        ops.newest.xpu_ctx = open_xpu_context;
    domain->fid = (struct fid_domain){.fid = {FI_CLASS_DOMAIN, context, &own_ops}, .ops = &ops.known};
    domain->table = malloc(222);                                                   // memory
    domain->fd = NULL_FD();                                                        // descriptor
    domain->ring = mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0); // mapping
    domain->info = fi_dupinfo(info);                                               // object
    sem_init(&domain->ready, 0, 0);
    sem_init(&domain->stop, 0, 0);
    CHECK(pthread_create(&domain->thread, NULL, progress, domain) == 0); // thread
    while (sem_wait(&domain->ready) != 0)
        continue;
    *result = &domain->fid;
    return 0;
}

static int open_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **result, void *context)
{
    static struct fi_ops_fabric ops = {sizeof ops, .domain = open_domain};

    (void)attributes;
    *result = calloc(1, sizeof **result);
    **result = (struct fid_fabric){.fid = {FI_CLASS_FABRIC, context, &plain_ops}, .ops = &ops};
    return 0;
}

static int get_info(uint32_t version, const char *node, const char *name, uint64_t flags,
                    const struct fi_info *hints, struct fi_info **info)
{
    (void)version, (void)node, (void)name, (void)flags, (void)hints;
    *info = fi_allocinfo();
    (*info)->fabric_attr->name = strdup("example");
    (*info)->domain_attr->name = strdup("example");
    return 0;
}

struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
    static struct fi_provider provider = {FI_VERSION(1, 0),  FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                                          .name = "example", get_info,
                                          open_fabric,       NULL};

    return &provider;
}
