"""Java and Node, which handle their own faults and manage their own memory."""

import pathlib
import signal

from support.harness import execute, judge, need_program, record

JAVA = """
public class Main {
    public static void main(String[] arguments) throws Exception {
        int caught = 0;
        for (int i = 0; i < 300000; i++)
            try { caught += (i % 5000 == 4999 ? null : "x").length() - 1; } catch (NullPointerException e) { caught++; }
        try { main(new String[arguments.length + 1], 0); } catch (StackOverflowError e) { caught++; }
        Thread thread = new Thread(() -> System.gc());
        thread.start();
        thread.join();
        System.out.println(caught + " " + new ProcessBuilder("true").start().waitFor());
        if (arguments.length > 0) {
            java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
        }
    }
    static int main(String[] arguments, int depth) { return main(arguments, depth + 1) + 1; }
}
"""


def test_java_handles_its_own_faults_and_reports_its_own_crash():
    need_program("javac")
    pathlib.Path("Main.java").write_text(JAVA)
    assert execute("javac", "Main.java", memory_cap=None).returncode == 0
    command = ["java", "-Xmx200m", "-cp", ".", "Main"]
    report = record(*command)
    assert (report.process.stdout, report.data["unjudged"]) == (execute(*command).stdout, []) == ("61 0\n", [])
    assert report.process.returncode in (0, 23) and not [f for f in report.failing if f["problem"] != "leak"]
    native, report = execute(*command, "crash"), record(*command, "crash")
    assert (native.returncode, report.process.returncode) == (-signal.SIGABRT, 134)
    assert "A fatal error has been detected by the Java Runtime Environment" in report.process.stdout
    assert "raised by its handler for SIGSEGV" in judge("postmortem", "dumps").data["processes"][0]["end"]


NODE = """
const fs = require("fs"), { Worker } = require("worker_threads");
function leak() { fs.openSync("/dev/zero"); }
try { (function deep() { deep(); })(); } catch (error) { console.log(error.name); }
console.log(require("child_process").execSync("echo child").toString().trim());
new Worker("require('fs').promises.readFile('/dev/null')", { eval: true })
    .on("exit", code => { leak(); console.log(code); });
"""


def test_node():
    need_program("node")
    native, report = execute("node", "-e", NODE, memory_cap=None), record("node", "-e", NODE, memory_cap=None)
    assert report.process.stdout == native.stdout == "RangeError\nchild\n0\n"
    assert report.process.returncode in (0, 23) and report.data["unjudged"] == []
    assert not [f for f in report.failing if f["problem"] != "leak"]
    assert any("/dev/zero" in text for f in report.findings for text in [f["detail"], *f.get("others", [])])
