/* Seeded random descriptor, mapping and heap calls, on several threads, between forks and under a hail of
 * signals. At its end each process writes its own model and /proc's view to "PID.state". */
#include <dirent.h>
#include <sys/time.h>

#include "support.h"

enum {
    THREADS = 4,
    SLOTS = 40,
    STEPS = 6000,
    CHILD_STEPS = 300,
};

struct model {
    unsigned seed;
    int descriptors[SLOTS];
    char *mappings[SLOTS];
    uintptr_t blocks[SLOTS]; /* inverted, so that the scan does not follow them */
    size_t sizes[SLOTS];
};

static struct model models[THREADS];
static int backing;

static unsigned below(struct model *model, unsigned limit)
{
    return (unsigned)rand_r(&model->seed) % limit;
}

static void change_descriptor(struct model *model, int *slot)
{
    int ends[2];

    if (*slot && below(model, 4)) {
        ok(close(*slot));
        *slot = 0;
    } else if (*slot) {
        ok(dup2(backing, *slot));
    } else if (below(model, 3) == 0 && pipe(ends) == 0) {
        ok(close(ends[1]));
        *slot = ends[0];
    } else {
        *slot = below(model, 2) ? NULL_FD() : ok(fcntl(backing, F_DUPFD, 3 + below(model, 300)));
    }
}

static void change_mapping(char **slot)
{
    if (*slot)
        ok(munmap(*slot, PAGE));
    *slot = *slot ? NULL : mmap(NULL, PAGE, PROT_READ, MAP_SHARED, backing, 0);
}

static NOINLINE void change_block(struct model *model, unsigned at)
{
    void *old = model->blocks[at] ? (void *)~model->blocks[at] : NULL;

    model->sizes[at] = below(model, 3) ? 1 + below(model, 3000) : 0;
    if (model->sizes[at])
        model->blocks[at] = ~(uintptr_t)memset(realloc(old, model->sizes[at]), 0, model->sizes[at]);
    else
        model->blocks[at] = (free(old), 0);
}

static void step(struct model *model)
{
    unsigned at = below(model, SLOTS), kind = below(model, 3);

    if (kind == 0)
        change_descriptor(model, &model->descriptors[at]);
    else if (kind == 1)
        change_mapping(&model->mappings[at]);
    else
        change_block(model, at);
}

static void write_state(const struct model *first, int count)
{
    char name[300];
    FILE *out, *maps;
    DIR *listing;

    snprintf(name, sizeof name, "%d.state", getpid());
    CHECK((out = fopen(name, "w")) && (maps = fopen("/proc/self/maps", "r")) &&
          (listing = opendir("/proc/self/fd")));
    for (const struct model *model = first; model < first + count; model++)
        for (int i = 0; i < SLOTS; i++)
            fprintf(out, "fd %d\nmapping %lu\nblock %zu\n", model->descriptors[i],
                    (uintptr_t)model->mappings[i], model->sizes[i]);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        long fd = strtol(entry->d_name, NULL, 10);

        if (fd > backing && fd != fileno(out) && fd != fileno(maps) && fd != dirfd(listing))
            fprintf(out, "proc-fd %ld\n", fd);
    }
    while (fgets(name, sizeof name, maps))
        if (strstr(name, "memfd:backing"))
            fprintf(out, "proc-mapping %lu\n", strtoul(name, NULL, 16));
    CHECK(fclose(out) == 0 && fclose(maps) == 0 && closedir(listing) == 0);
}

static void in_handler(int number)
{
    int saved_errno = errno;

    close(dup(number == SIGALRM ? backing : 0));
    errno = saved_errno;
}

/* A child starts a model of its own, and answers for nothing that it inherited. */
static void *work(void *own)
{
    struct model *model = own;

    for (int i = 0; i < STEPS; i++) {
        pid_t child = i % 1500 == 700 ? fork() : -1;

        if (child == 0) {
            *model = (struct model){.seed = model->seed};
            for (int j = 0; j < CHILD_STEPS; j++)
                step(model);
            write_state(model, 1);
            _exit(0);
        }
        CHECK(child < 0 || exit_status(child) == 0);
        step(model);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    backing = ok(memfd_create("backing", 0));
    ok(sigaction(SIGALRM, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_RESTART}, NULL));
    ok(setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL));
    for (int i = 0; i < THREADS; i++) {
        models[i].seed = (unsigned)strtoul(argv[argc - 1], NULL, 10) * THREADS + i;
        threads[i] = start_thread(work, &models[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    signal(SIGALRM, SIG_IGN);
    write_state(models, THREADS);
    return close(backing);
}
