"""Runs the commands of the README and of the CI jobs as they are written, on the demo's suite."""

import os
import pathlib
import re
import shutil

import pytest

from support.harness import BUILD, PYTHON, ROOT, execute, need

README = (ROOT / "README.md").read_text()
GATING = (ROOT / "docs/guides/gating.md").read_text()
DEMO = ROOT / "tools/examples/demo"


@pytest.fixture
def shell(tmp_path):
    tools = tmp_path / ".tools"
    tools.mkdir()
    (tools / "pytest").write_text(f"#!{PYTHON}\nimport pytest\nraise SystemExit(pytest.main())\n")
    (tools / "pytest").chmod(0o755)
    shutil.copy(DEMO / "test_journal.py", ".")
    variables = {"PATH": f"{BUILD / 'bin'}:{tools}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary"}

    def run(script, status=0):
        done = execute("bash", "-ec", script, env=variables)
        assert done.returncode == status, script + done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def commands_in(text):
    return re.findall(r"^ {4,}([a-z].*?)(?: +#.*)?$", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.MULTILINE)


def without_places(text):
    return re.sub(r"/\S*/test_rotates0/\S+|/\S*/lib/\S+", "PATH", text)


@pytest.mark.slow
def test_the_readmes_commands(shell):
    demo, test, first, baseline, gate, timed, postmortem, pack, html = commands_in(README)
    assert test in (ROOT / ".ci/run").read_text()
    assert demo == "tools/bootstrap demo"  # test_demo.py runs tools/demo

    assert "test_takes_the_lock" in shell(first, 23)
    shell(baseline)
    shell(gate)
    shutil.copy(DEMO / "test_rotation.py", ".")
    assert without_places(README.split("```\n")[1]) in without_places(shell(gate, 23))

    shell(timed, 23)
    assert "at rotate (test_rotation.py:6)" in shell(postmortem)
    shell(pack)
    assert "test_rotates" in shell("leaktrail report run.ltpack", 1)
    shell(html, 1)
    assert "test_rotates" in pathlib.Path("leaks.html").read_text()


def github_job(job):
    steps = job["jobs"]["leaks"]["steps"]
    scripts = {step["name"]: step["run"] for step in steps if "run" in step}
    uploads = [step["with"] for step in steps if "with" in step]
    return scripts["Gate"], scripts["Summary"], [*uploads[0]["path"].split(), uploads[1]["sarif_file"], "summary"]


def gitlab_job(job):
    (gate,), (after,), kept = (job["leaks"][key] for key in ("script", "after_script", "artifacts"))
    return gate, after, [*kept["paths"], kept["reports"]["junit"]]


@pytest.mark.parametrize("number, read", enumerate([github_job, gitlab_job]))
@pytest.mark.slow
def test_a_ci_job_fails_on_a_new_leak_until_it_is_accepted_from_the_pack(shell, number, read):
    try:
        import yaml
    except ImportError:
        need(False, "python3-yaml is missing")
    gate, after, artifacts = read(yaml.safe_load(re.findall(r"```yaml\n(.*?)```", GATING, re.DOTALL)[number]))
    first, baseline, accept = commands_in(GATING)
    shell(first, 23)
    shell(f"{baseline}; rm -r dumps")
    shutil.copy(DEMO / "test_rotation.py", ".")
    shell(gate, 23)
    shell(after)
    for name in artifacts:
        assert name.endswith(".ltpack") or "test_rotates" in pathlib.Path(name).read_text()
    shell(f"rm -r dumps; {accept}")
    shell(gate)


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*/*.md")]
    broken = [page.name for page in pages[1:] if f"({page.relative_to(ROOT)})" not in README]
    for page in pages:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
