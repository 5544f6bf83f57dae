/* Calls from places where a hook has little room. Each test also leaks one descriptor, to show that it was
 * watched. */
#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#include <atomic>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support.h"

static void use_each_kind()
{
    free(use(malloc(100)));
    munmap(ANONYMOUS(PAGE), PAGE);
    close(NULL_FD());
}

static NOINLINE void throw_through_stdio()
{
    cookie_io_functions_t functions = {};
    char byte;

    functions.read = [](void *, char *, size_t) -> ssize_t {
        throw std::runtime_error(std::string(100, 'x'));
    };
    FILE *stream = fopencookie(nullptr, "r", functions);
    try {
        CHECK(fread(&byte, 1, 1, stream) > 1);
    } catch (const std::runtime_error &) {
        fclose(stream);
    }
}

static void exceptions()
{
    for (int i = 0; i < 200; i++)
        throw_through_stdio();
    try {
        use(new char[size_t(1) << 46]); // expect: failed-acquire heap test=exceptions note
        CHECK(false);
    } catch (const std::bad_alloc &) {
        NULL_FD(); // expect: leak fd test=exceptions
    }
}

static sigjmp_buf way_out;

/* A handler leaves by a jump, from wherever the descriptor calls happen to be. */
static void jumps()
{
    static volatile int rounds;

    signal(SIGALRM, [](int) { siglongjmp(way_out, 1); }); // NOLINT(cert-err52-cpp)
    sigsetjmp(way_out, 1);                                // NOLINT(cert-err52-cpp)
    if ((rounds = rounds + 1) < 300) {
        ualarm(100 + rounds, 0);
        for (;;)
            CHECK(close(-1) == -1 && open("/absent", O_RDONLY) == -1 && dup2(0, 0) == 0);
    }
    NULL_FD(); // expect: leak fd test=jumps
}

static void loading()
{
    std::atomic<bool> done{false};
    auto allocate = [&] {
        while (!done)
            use_each_kind();
    };
    std::thread first(allocate), second(allocate);

    for (int i = 0; i < 300; i++) {
        void *library = dlopen("./plugin.so", RTLD_NOW);

        CHECK(library);
        reinterpret_cast<void (*)()>(dlsym(library, "allocate"))();
        CHECK(dlclose(library) == 0);
    }
    done = true;
    first.join();
    second.join();
    NULL_FD(); // expect: leak fd test=loading
}

static pthread_barrier_t everyone;

static void *meet(void *unused)
{
    use_each_kind();
    fclose(fopen("/dev/null", "r"));
    pthread_barrier_wait(&everyone);
    return unused;
}

static void thousand_minimal_threads()
{
    std::vector<pthread_t> threads(1000);
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, sysconf(_SC_THREAD_STACK_MIN)) == 0);
    pthread_barrier_init(&everyone, nullptr, threads.size());
    for (int round = 0; round < 2; round++) {
        for (auto &thread : threads)
            CHECK(pthread_create(&thread, &attributes, meet, nullptr) == 0);
        for (auto &thread : threads)
            pthread_join(thread, nullptr);
    }
    NULL_FD(); // expect: leak fd test=threads
}

static void on_a_fibre()
{
    use_each_kind();
    NULL_FD(); // expect: leak fd test=fibre
}

/* Its stack is 8 KB, with an inaccessible page on each side. */
static void fibre()
{
    char *area = static_cast<char *>(mmap(nullptr, 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    static ucontext_t outer, inner;

    ok(mprotect(area + PAGE, 2 * PAGE, PROT_READ | PROT_WRITE));
    ok(getcontext(&inner));
    inner.uc_stack = {area + PAGE, 0, 2 * PAGE};
    inner.uc_link = &outer;
    makecontext(&inner, on_a_fibre, 0);
    ok(swapcontext(&outer, &inner));
    ok(munmap(area, 4 * PAGE));
}

static pthread_key_t key;

static void destroy_late(void *block)
{
    static int rounds;

    free(block);
    if (++rounds < 4)
        pthread_setspecific(key, malloc(10));
    else
        NULL_FD(); // expect: leak fd test=late_free
}

/* The last of these destructors run after the thread's thread-locals have been destroyed. */
static void *set_a_key(void *unused)
{
    thread_local std::string text(100, 'x');

    CHECK(pthread_key_create(&key, destroy_late) == 0);
    pthread_setspecific(key, malloc(text.size()));
    return unused;
}

/* The program sees the dispositions and the signal stack that it has set, and nothing of ours. */
static void dispositions()
{
    static char own_stack[65536];
    struct sigaction mine = {}, seen = {};
    stack_t stack = {own_stack, 0, sizeof own_stack}, old = {};

    for (int number : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) {
        CHECK(sigaction(number, nullptr, &seen) == 0 && seen.sa_handler == SIG_DFL &&
              !(seen.sa_flags & SA_SIGINFO));
        mine.sa_handler = [](int) {};
        mine.sa_flags = static_cast<int>(SA_RESETHAND);
        CHECK(sigaction(number, &mine, nullptr) == 0 && sigaction(number, nullptr, &seen) == 0);
        CHECK(seen.sa_handler == mine.sa_handler && seen.sa_flags & SA_RESETHAND &&
              !(seen.sa_flags & SA_SIGINFO));
        CHECK(raise(number) == 0 && signal(number, SIG_IGN) == SIG_DFL);
        CHECK(raise(number) == 0 && signal(number, SIG_DFL) == SIG_IGN);
    }
    CHECK(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(&old, &stack) == 0 && stack.ss_sp == own_stack);
    CHECK(sigaltstack(nullptr, &old) == 0 && old.ss_flags == SS_DISABLE);
    NULL_FD(); // expect: leak fd test=dispositions
}

int main()
{
    TEST("exceptions", exceptions());
    TEST("jumps", jumps());
    TEST("loading", loading());
    TEST("threads", thousand_minimal_threads());
    TEST("fibre", fibre());
    TEST("late_free", pthread_join(start_thread(set_a_key, nullptr), nullptr));
    TEST("dispositions", dispositions());
    return 0;
}
