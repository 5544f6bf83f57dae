/* Shared memory, semaphores and queues. The argument begins each name. The test removes what is left, going
 * by the lines printed here. */
#include <mqueue.h>
#include <semaphore.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "support.h"

static const char *prefix;

static const char *name(const char *ending)
{
    static char text[300];

    snprintf(text, sizeof text, "/%s-%s", prefix, ending);
    return text;
}

static int said(const char *type, int number)
{
    dprintf(STDOUT_FILENO, "%s %d\n", type, ok(number));
    return number;
}

static int sized(int fd)
{
    ok(ftruncate(ok(fd), 5000));
    return close(fd);
}

#define MEMORY(ending) sized(shm_open(name(ending), O_CREAT | O_RDWR, 0600))
#define SEMAPHORE(ending) ok(sem_close(sem_open(name(ending), O_CREAT, 0600, 1)))
#define QUEUE(ending) ok(mq_close(mq_open(name(ending), O_CREAT | O_RDWR, 0600, NULL)))
#define SEGMENT() said("-m", shmget(IPC_PRIVATE, 3 * PAGE, 0600))
#define SET() said("-s", semget(IPC_PRIVATE, 2, IPC_CREAT | 0600))
#define MESSAGES() said("-q", msgget(IPC_PRIVATE, IPC_CREAT | IPC_EXCL | 0600))
#define IN_CHILD(...) (fork() ? (void)ok(wait(NULL)) : ((void)(__VA_ARGS__), _exit(0)))

static void shell(const char *pattern, const char *word)
{
    char command[400];

    snprintf(command, sizeof command, pattern, word);
    CHECK(system(command) == 0);
}

static void ipcrm(const char *command, int number)
{
    char word[16];

    snprintf(word, sizeof word, "%d", number);
    shell(command, word);
}

static void left_behind(void)
{
    TEST("memory", MEMORY("a"));       // expect: leak shm bytes=5000
    TEST("semaphore", SEMAPHORE("a")); // expect: leak shm
    TEST("queue", QUEUE("a"));         // expect: leak shm
    TEST("segment", SEGMENT());        // expect: leak shm bytes=12288
    TEST("set", SET());                // expect: leak shm
    TEST("messages", MESSAGES());      // expect: leak shm
    TEST("only opened", MEMORY("a"), SEMAPHORE("a"), QUEUE("a"), MEMORY("from-before"));
    TEST("by a child", IN_CHILD(MEMORY("b"))); // expect: leak shm
    TEST("made again", MEMORY("c"), IN_CHILD(shm_unlink(name("c"))),
         MEMORY("c"));                                                // expect: leak shm
    TEST("by a killed child", IN_CHILD(MEMORY("d"), raise(SIGKILL))); // expect: leak shm
}

static void removed(void)
{
    int number;

    TEST("memory removed", MEMORY("e"), ok(shm_unlink(name("e") + 1)));
    TEST("semaphore removed", SEMAPHORE("e"), ok(sem_unlink(name("e"))));
    TEST("queue removed", QUEUE("e"), ok(mq_unlink(name("e"))));
    leaktrail_test_begin("segment removed");
    use(shmat(number = SEGMENT(), NULL, 0)); // expect: leak mapping
    ok(shmctl(number, IPC_RMID, NULL));
    leaktrail_test_end();
    TEST("set removed", ok(semctl(SET(), 0, IPC_RMID)));
    TEST("messages removed", ok(msgctl(MESSAGES(), IPC_RMID, NULL)));
    TEST("by its parent", IN_CHILD(QUEUE("f")), ok(mq_unlink(name("f"))));
    TEST("by rm", IN_CHILD(MEMORY("g")), shell("rm /dev/shm%s", name("g")));
    TEST("by a relative rm", IN_CHILD(SEMAPHORE("h")), shell("cd /dev/shm && rm sem.%s", name("h") + 1));
    TEST("by ipcrm", ipcrm("ipcrm -s %s", SET()));
    // expect-unwatched: in unwatched, file, left no dump
    TEST("unwatched, file", MEMORY("i"), shell("env -u LD_PRELOAD rm /dev/shm%s", name("i")));
    // expect-unwatched: in unwatched, set, left no dump
    TEST("unwatched, set", ipcrm("env -u LD_PRELOAD ipcrm -s %s", SET()));
    // expect-unwatched: in unwatched, messages, left no dump
    TEST("unwatched, messages", ipcrm("env -u LD_PRELOAD ipcrm -q %s", MESSAGES()));
    // expect-unwatched: in unwatched, attached, left no dump
    leaktrail_test_begin("unwatched, attached");
    use(shmat(number = SEGMENT(), NULL, 0)); // expect: leak mapping
    ipcrm("env -u LD_PRELOAD ipcrm -m %s", number);
    leaktrail_test_end();
    TEST("unseen, queue", QUEUE("j"), ok(syscall(SYS_mq_unlink, name("j") + 1)));
    TEST("a name that changed hands", MEMORY("k"), IN_CHILD(shm_unlink(name("k")), MEMORY("k")),
         ok(shm_unlink(name("k"))));
}

static void removed_late(void)
{
    TEST("late", MEMORY("l"));                      // expect: late-release shm by=sweep
    TEST("late, by a child", SEMAPHORE("m"));       // expect: late-release shm by=sweep
    TEST("late, of a child", IN_CHILD(QUEUE("n"))); // expect: late-release shm by=sweep
    TEST("sweep", shm_unlink(name("l")), IN_CHILD(sem_unlink(name("m"))), mq_unlink(name("n")));
}

/* Looking for a queue must not cancel its notification, and the exclusive attempt must not show. */
static void unharmed(void)
{
    struct sigevent none = {.sigev_notify = SIGEV_NONE};
    key_t key = (key_t)(0x4c000000 | getpid());
    mqd_t queue = ok(mq_open(name("o"), O_CREAT | O_RDWR, 0600, NULL));
    int number = said("-s", semget(key, 1, IPC_CREAT | IPC_EXCL | 0600));

    ok(mq_notify(queue, &none));
    TEST("a boundary", 0);
    CHECK(mq_notify(queue, &none) < 0 && errno == EBUSY);
    errno = 0;
    CHECK(semget(key, 1, IPC_CREAT | 0600) == number && close(shm_open(name("a"), O_CREAT, 0600)) == 0 &&
          !errno);
    CHECK(semget(key, 1, IPC_CREAT | IPC_EXCL | 0600) < 0 && errno == EEXIST);
    CHECK(shm_open(name("a"), O_CREAT | O_EXCL, 0600) < 0 && errno == EEXIST);
    CHECK(sem_open(name("none"), 0) == SEM_FAILED && errno == ENOENT);
    CHECK(semctl(number, 0, SETVAL, 7) == 0 && semctl(number, 0, GETVAL) == 7);
    ok(semctl(number, 0, IPC_RMID) | mq_close(queue) | mq_unlink(name("o")));
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    prefix = arguments[1];
    MEMORY("outside"); // expect: leak shm test=-
    left_behind();
    removed();
    removed_late();
    unharmed();
    return 0;
}
