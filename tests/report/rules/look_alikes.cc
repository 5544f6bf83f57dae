// A project's own functions, with names like those that leaktrail knows.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

static void *serve(void *)
{
    for (;;)
        pause();
}

#define STARTS_A_THREAD(name)                                                                                \
    __attribute__((noinline)) void name()                                                                    \
    {                                                                                                        \
        pthread_t thread;                                                                                    \
        pthread_create(&thread, nullptr, serve, nullptr);                                                    \
    }

namespace node
{
STARTS_A_THREAD(start)
} // namespace node
extern "C" {
STARTS_A_THREAD(uv_thread_create)
STARTS_A_THREAD(blas_thread_init)

__attribute__((noinline)) void uv_loop_init()
{
    if (dup(0) < 0)
        abort();
}
}

int main()
{
    node::start();
    uv_thread_create();
    blas_thread_init();
    uv_loop_init();
}
