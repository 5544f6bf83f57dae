/* Mappings are ranges. Private anonymous ones are memory, and all others are handles. */
#include <sys/shm.h>

#include "support.h"

#define SHARED(at, size, flags) (char *)mmap(at, size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | (flags), -1, 0)

static char *volatile kept, *volatile kept_handle, *volatile reservation;

static void partial(void)
{
    char *p;

    TEST("head", p = SHARED(0, 4 * PAGE, 0), munmap(p, 1));               // expect: leak mapping bytes=12288
    TEST("tail", p = SHARED(0, 4 * PAGE, 0), munmap(p + PAGE, 3 * PAGE)); // expect: leak mapping bytes=4096
    TEST("middle", p = SHARED(0, 4 * PAGE, 0), munmap(p + PAGE, PAGE));   // expect: leak mapping bytes=12288
    TEST("memory", p = ANONYMOUS(4 * PAGE), munmap(p + PAGE, PAGE));      // expect: leak mapping bytes=12288
    TEST("refused", p = SHARED(0, PAGE, 0), munmap(p + 1, PAGE));         // expect: leak mapping bytes=4096
    TEST("in parts", p = SHARED(0, 3 * PAGE, 0), munmap(p + PAGE, PAGE), munmap(p, 3 * PAGE));
}

static void moving(void)
{
    char *p;

    leaktrail_test_begin("grown");
    p = ANONYMOUS(PAGE); // expect: leak mapping bytes=2097152
    CHECK(mremap(p, PAGE, 512 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
    leaktrail_test_end();

    TEST("shrunk", mremap(ANONYMOUS(8 * PAGE), 8 * PAGE, PAGE, 0)); // expect: leak mapping bytes=4096
    TEST("moved", munmap(mremap(ANONYMOUS(PAGE), PAGE, 512 * PAGE, MREMAP_MAYMOVE), 512 * PAGE));

    leaktrail_test_begin("moved over another");
    p = SHARED(0, PAGE, 0);
    CHECK(mremap(ANONYMOUS(PAGE), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, p) == p);
    munmap(p, PAGE);
    leaktrail_test_end();
}

static void fixed(void)
{
    char *p;

    leaktrail_test_begin("over all");
    p = SHARED(0, 2 * PAGE, 0);
    use(SHARED(p, 2 * PAGE, MAP_FIXED)); // expect: leak mapping bytes=8192
    leaktrail_test_end();

    leaktrail_test_begin("over part");
    p = SHARED(0, 3 * PAGE, 0); // expect: leak mapping bytes=8192
    munmap(SHARED(p + PAGE, PAGE, MAP_FIXED), PAGE);
    leaktrail_test_end();

    /* The program finds the committed part from its pointer to the reservation. */
    reservation = mmap(NULL, 8 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    leaktrail_test_begin("committed");
    p = mmap(reservation + PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0);                  // expect: retained mapping note
    *(void **)p = use(malloc(8)); // expect: retained heap note
    leaktrail_test_end();
}

static void attached(void)
{
    int segment = ok(shmget(IPC_PRIVATE, 3 * PAGE, 0600));
    char *p;

    TEST("attached", use(shmat(segment, NULL, 0))); // expect: leak mapping bytes=12288
    ok(shmctl(segment, IPC_RMID, NULL));
    TEST("detached", ok(shmdt(shmat(segment, NULL, 0))));
    TEST("with a hole", p = shmat(segment, NULL, 0), munmap(p + PAGE, PAGE), ok(shmdt(p)));
    TEST("not at its start", p = shmat(segment, NULL, 0),
         shmdt(p + PAGE)); // expect: leak mapping bytes=12288
}

int main(void)
{
    int fd = ok(open("/proc/self/exe", O_RDONLY)); // expect: retained fd test=- note
    char *p;

    TEST("lost", use(ANONYMOUS(5000)));                        // expect: leak mapping bytes=8192
    TEST("kept", kept = ANONYMOUS(PAGE) + 9);                  // expect: retained mapping note
    TEST("kept handle", kept_handle = SHARED(0, PAGE, 0));     // expect: leak mapping
    TEST("file", mmap64(0, 1, PROT_READ, MAP_PRIVATE, fd, 0)); // expect: leak mapping bytes=4096
    TEST("late handle", p = SHARED(0, PAGE, 0));               // expect: late-release mapping by=next
    TEST("next", munmap(p, PAGE));
    TEST("late memory", p = ANONYMOUS(PAGE));
    TEST("next", munmap(p, PAGE));
    partial();
    moving();
    fixed();
    attached();
    return 0;
}
