/* A library whose functions leak in ways that its user can, and cannot, do something about. */
#include "support.h"

void *dependency_make(void);
int dependency_work(int amount);
void dependency_fill(void **result);
void dependency_start(void);
void dependency_open(int is_once);

void *dependency_make(void)
{
    return use(malloc(11));
}

int dependency_work(int amount)
{
    use(malloc(22));
    return amount;
}

void dependency_fill(void **result)
{
    *result = malloc(33);
}

static void *serve(void *unused)
{
    for (;;)
        pause();
    return unused;
}

void dependency_start(void)
{
    pthread_detach(start_thread(serve, NULL));
}

__attribute__((constructor)) static void set_up(void)
{
    if (getenv("LEAK_AT_LOAD"))
        use(malloc(44));
}

static int descriptor = -1;

static void open_descriptor(void)
{
    descriptor = dup(STDIN_FILENO);
}

void dependency_open(int is_once)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (is_once)
        pthread_once(&once, open_descriptor);
    else
        open_descriptor();
}

__attribute__((destructor)) static void clean_up(void)
{
    if (descriptor >= 0)
        close(descriptor);
}
