"""The benchmark keeps working. Nothing here is timed."""

import pytest

from support.harness import BUILD, PYTHON, ROOT, execute


@pytest.mark.slow
def test_the_benchmark_runs():
    for only, row in ("spawn.sh", "| spawn.sh | "), ("descriptors", "| descriptors | 10,000 | "):
        arguments = ["--part=speed", "--part=growth", f"--only={only}", "--rounds=1", "--peer-rounds=0"]
        done = execute(PYTHON, "-B", ROOT / "tools/bench", *arguments, env={"LEAKTRAIL_BUILD": BUILD})
        assert done.returncode == 0, done.stderr
        (line,) = [line for line in done.stdout.splitlines() if line.startswith(row)]
        assert "fails" not in line.split("|")[:8]  # the peers come after ours, and some fail by themselves
