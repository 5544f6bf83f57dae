/* Programs that make the dump grow, or keep it from growing. */
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "cases.h"

static void make_the_dump_grow(void)
{
    for (int i = 0; i < 900; i++)
        NULL_FD();
}

/* The argument is the number of rounds. */
CASE(churn)
{
    for (int i = to_int(arguments[0]); i > 0; i--) {
        free(use(malloc(i % 100)));
        fclose(fopen("/dev/null", "r"));
        munmap(ANONYMOUS(PAGE), PAGE);
    }
}

CASE(give_up_privileges)
{
    CHECK(chdir("/") == 0 && (getuid() || setuid(65534) == 0));
    make_the_dump_grow();
}

CASE(refuse_shared_mappings)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mmap, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_JUMP(BPF_JMP | BPF_JSET, MAP_SHARED, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENODEV),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };

    ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, rules}));
    ok(execlp("echo", "echo", "ran", NULL));
}

/* Puts the variable TOKEN in a block, a mapping, a stream and a command, and leaks them. */
CASE(spread_a_secret)
{
    const char *token = getenv("TOKEN");
    char *block = strdup(token ? token : ""), *page = ANONYMOUS(PAGE), line[99];
    FILE *stream = fopen("data", "w+");

    snprintf(use(page), PAGE, "%s", block);
    fputs(block, stream);
    rewind(stream);
    use(fgets(line, sizeof line, stream));
    snprintf(line, sizeof line, ": %s", block);
    pclose(popen(line, "r"));
    if (fork() == 0)
        free(use(block + 8));
    wait(NULL);
}

/* Replaces its own dump with a link. The arguments are `link` or `symlink`, and the link's target. */
CASE(plant_a_link)
{
    glob_t dumps;

    CHECK(glob("dumps/*-*-*.ltdump", 0, NULL, &dumps) == 0);
    ok(rename(dumps.gl_pathv[0], "dumps/moved.ltdump"));
    ok((strcmp(arguments[0], "link") == 0 ? link : symlink)(arguments[1], dumps.gl_pathv[0]));
    make_the_dump_grow();
}
