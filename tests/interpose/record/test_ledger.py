"""The dump: its size, who can read it, and what happens when it cannot be written."""

import os
import pathlib

import pytest

from support.harness import build_text, judge, leaktrail, preloaded, record


def test_dump_size_follows_what_is_live_and_not_the_number_of_calls():
    program = build_text(
        """
        int main(int argc, char **argv)
        {
            for (int i = atoi(argv[1]); i > 0; i--) {
                free(use(malloc(i % 100)));
                fclose(fopen("/dev/null", "r"));
                munmap(ANONYMOUS(PAGE), PAGE);
            }
        }
        """
    )
    used = []
    for rounds in "100", "20000":
        preloaded(program, rounds, directory=rounds)
        (dump,) = os.scandir(rounds)
        used.append(len(open(dump, "rb").read().rstrip(b"\0")) // 64)
        assert dump.stat().st_size <= 64 * 1024 and dump.stat().st_mode & 0o777 == 0o600
    assert used[0] == used[1]


def test_the_program_may_change_directory_and_give_up_its_privileges():
    program = build_text(
        """
        int main(void)
        {
            CHECK(chdir("/") == 0 && (getuid() || setuid(65534) == 0));
            for (int i = 0; i < 900; i++)
                NULL_FD();
        }
        """
    )
    assert preloaded(program, directory="relative").returncode == 0
    report = judge("report", "relative")
    # Root's dump cannot grow once it is somebody else.
    assert report.verdict == "unjudged" if os.getuid() == 0 else report.brief() == [("leak", "fd", None, 900)]


def test_a_child_that_can_write_no_dump_means_could_not_judge():
    report = record("sh", "-c", "(ulimit -f 0; /bin/true); true")
    assert report.process.returncode == 125 and "it is empty" in report.data["unjudged"][0]["cause"]


def test_a_file_system_that_refuses_shared_mappings_means_could_not_judge():
    """A seccomp filter stands in for it, and gives the same error."""
    program = build_text(
        """
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <stddef.h>
        #include <sys/prctl.h>
        int main(void)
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
            execlp("echo", "echo", "ran", NULL);
        }
        """
    )
    report = record(program)
    assert (report.process.returncode, report.process.stdout) == (125, "ran\n")
    assert "allows shared mappings" in report.data["unjudged"][0]["remedy"]


def test_dumps_are_private_and_hold_no_environment_or_buffers():
    program = build_text(
        """
        int main(int argc, char **argv)
        {
            char *block = strdup(getenv("TOKEN")), *page = strcpy(ANONYMOUS(PAGE), block), line[99];
            FILE *stream = fopen("data", "w+");
            fputs(block, stream), rewind(stream), use(fgets(line, sizeof line, stream)), use(page);
            pclose(popen(strcat(strcpy(line, ": "), block), "r"));
            if (fork() == 0)
                free(block + 8);
            wait(NULL);
        }
        """,
        "-w",
    )
    assert (
        leaktrail(
            "run", "-o", "dumps", "--", program, "hunter2-argument", env={"TOKEN": "hunter2-variable"}, umask=0
        ).returncode
        == 23
    )
    dumps = list(pathlib.Path("dumps").iterdir())
    assert len(dumps) >= 4 and {path.stat().st_mode & 0o777 for path in dumps} == {0o600}
    assert not any(b"hunter2" in path.read_bytes() for path in dumps)


@pytest.mark.parametrize("link", ["symlink", "link"])
def test_a_link_planted_in_a_dumps_place_is_never_written_through(link):
    victim = pathlib.Path("victim")
    victim.write_text("precious")
    program = build_text(
        f"""
        #include <glob.h>
        int main(void)
        {{
            glob_t dumps;
            CHECK(glob("dumps/*-*-*.ltdump", 0, NULL, &dumps) == 0 &&
                rename(dumps.gl_pathv[0], "dumps/moved.ltdump") == 0);
            ok({link}("{victim.resolve()}", dumps.gl_pathv[0]));
            for (int i = 0; i < 900; i++)
                NULL_FD();
        }}
        """
    )
    assert preloaded(program).returncode == 0
    assert victim.read_text() == "precious" and judge("report", "dumps").verdict == "unjudged"
