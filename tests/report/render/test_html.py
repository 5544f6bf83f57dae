"""The HTML report, in Chromium."""

import os
import pathlib
import shutil
import signal

import pytest

from support.harness import TESTS, build, judge, line_of, need, need_family, need_program
from support.outputs import (
    HOSTILE, HOSTILE_FILE, HOSTILE_LINE, HOSTILE_SYMBOL, record_death, record_diff, record_hostile, record_many,
    record_tests, render, run,
)

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.keys import Keys
except ImportError:
    webdriver = None

FLAGS = """headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update
    disable-sync disable-dev-shm-usage"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, *arguments, width=1280, scheme="light", scripts=True):
        path = pathlib.Path("report.html").resolve()
        path.write_bytes(render("html", *arguments))
        for command, settings in {
            "setDeviceMetricsOverride": {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False},
            "setEmulatedMedia": {"features": [{"name": "prefers-color-scheme", "value": scheme}]},
            "setScriptExecutionDisabled": {"value": not scripts},
        }.items():
            self.browser.execute_cdp_cmd(f"Emulation.{command}", settings)
        self.browser.get("about:blank")
        self.browser.get(path.as_uri())

    def evaluate(self, expression, *arguments):
        return self.browser.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        """Of those that are displayed."""
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.textContent)",
            selector,
        )

    def table(self):
        kinds = self.texts("#matrix thead th")[1:]
        cells = iter(self.texts("#matrix td"))
        return {test: {k: text for k in kinds if (text := next(cells))} for test in self.texts("#matrix tbody th")}

    def press(self, *keys):
        webdriver.ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def open_everything(self):
        closed = "details:not([open]) > summary"
        while self.evaluate("[...document.querySelectorAll(arguments[0])].map(e => e.click()).length", closed):
            pass

    def overflows(self):
        return self.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need(webdriver, "python3-selenium is missing")
    need_program("chromium")
    need_program("chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*FLAGS.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def page(browser):
    """A script's error, and anything that the page's policy blocks, would be in the log."""
    pathlib.Path(".git").mkdir()
    yield Page(browser)
    assert browser.get_log("browser") == []


def test_it_has_the_verdict_the_table_and_stacks_with_source_lines(page):
    page.open(*record_diff())
    assert page.texts("h1") == ["leaktrail: FAILED: 4 findings beyond the baseline"] == [page.browser.title]
    changes = {
        "db.grown": {"fd": "+2=1"},
        "net.late": {"fd": "+1"},
        "net.new": {"fd": "+1", "heap": "+1"},
        "db.fixed": {"heap": "✓1"},
        "init.second": {"fd": "→1"},
    }
    assert page.table() == changes
    page.find(".toggle.known").click()
    page.find(".toggle.notes").click()
    assert page.table() == {**changes, "db.known": {"fd": "=1"}, "net.note": {"heap": "~1"}}

    page.find("#matrix tr:nth-child(3) .cell").click()
    assert page.texts("#findings .test, #findings .what") == ["net.new", "leak 1 fd"]
    line = line_of(pathlib.Path("src/program.c"), "the leak")
    assert page.texts(".frame .place")[0] == f"open_log src/program.c:{line}"
    assert page.texts(".source")[0] == 'return ok(open("/dev/null", O_RDONLY)); /* the leak */'
    page.find(".facts summary").click()
    pathlib.Path("rules").write_text(page.texts(".rule")[0])
    assert ("leak", "fd", "net.new", 1) not in judge("report", "dumps", "--suppressions", "rules").brief()
    brief = page.texts(".frame")
    page.find(".frames").click()
    assert len(page.texts(".frame")) > len(brief)


def test_filters_combine_and_work_from_the_keyboard(page):
    page.open(*record_diff())
    page.press("/", "OPEN_LOG program.c")
    assert page.texts("#findings .test") == ["net.new"] == list(page.table())
    page.press(" nothing")
    assert page.texts("#findings > *") == ["Nothing matches."]
    page.press(Keys.ESCAPE, Keys.TAB, "late")
    assert page.texts("#findings .test") == ["net.late"]
    assert any(text.startswith("released by net.note") for text in page.texts("h3"))
    page.press(Keys.ESCAPE, Keys.TAB, "heap")
    assert page.texts("#findings .test") == ["net.new", "db.fixed"]
    page.press(Keys.TAB, Keys.SPACE)
    assert page.texts("#findings .test") == ["db.fixed"] and page.texts("#shown") == ["1 of 8"]
    page.find("summary").send_keys(Keys.ENTER)
    assert page.texts(".body") == []


def test_the_plot_follows_the_tests_in_order(page):
    arguments = record_diff()
    tests = {name: test for name, test in judge(*arguments).tests.items() if name}
    page.open(*arguments)
    page.find("#plots").send_keys(Keys.HOME)
    for index, (name, test) in enumerate(tests.items()):
        held = test["live"].get("fd", 0)
        assert page.texts("#reading code") == [name] and f"fd {held}" in page.texts(".entry")
        # The area's edge, on a scale whose top is the first label.
        y = 100 - 100 * held / int(page.texts(".scale span")[0])
        inside = "document.querySelector('.area').isPointInFill(new DOMPoint(arguments[0], arguments[1]))"
        assert [page.evaluate(inside, index + 0.5, y + step) for step in (-1, 1)] == [False, held > 0]
        page.press(Keys.ARROW_RIGHT)
    assert "so far 4 KB" in page.texts(".entry")
    page.press(Keys.ARROW_LEFT, Keys.ENTER)
    assert page.texts("#findings .test") == ["net.late"]
    page.find("#plots svg").click()
    assert page.texts("#chosen span") == [list(tests)[len(tests) // 2]]


def test_ownership_trees(page):
    need_family("verbs")
    library = build(TESTS / "interpose/fabric/verbs/stand_in.c", "-shared", "-fPIC", output="libverbs.so")
    dumps = run(build(TESTS / "interpose/fabric/verbs/verbs_absent.c", library), "leak")
    page.open("report", dumps)
    page.press("/", "steering ibv_flow")
    page.open_everything()
    above = """[...document.querySelectorAll(".here")].map(item => {
        const path = [];
        for (; (item = item.closest("li")); item = item.parentElement) path.unshift(item.firstChild.textContent);
        return path.map(text => text.match(/ibv_(\\w+)/)[1]).join(" > ");
    })"""
    assert "context > pd > qp > flow" in page.evaluate(above)


def test_a_postmortem_shows_the_end_and_what_was_held(page):
    page.open("postmortem", record_death(signal.SIGSEGV))
    assert "SIGSEGV" in page.texts(".process > summary")[0]
    assert "Running test: a.dies" in page.texts(".process .detail")
    assert any(text.endswith(" crashed") for text in page.texts(".process h3"))
    page.open_everything()
    assert any(text.startswith("acquired fd (/dev/null)") for text in page.texts(".timeline td"))
    assert any(text.startswith("1 fd") and "from a.dies" in text for text in page.texts(".holding > summary"))


def test_other_verdicts(page):
    page.open("report", record_tests([b"a.one", b"a.two"], "end"))
    assert page.texts("h1, h2") == ["leaktrail: clean", "Live at the end of each test"]
    page.open("report", *(f"missing{number}" for number in range(25)))
    assert page.texts("h1, h2") == ["leaktrail: COULD NOT JUDGE", "More causes"]
    assert len(page.texts(".remark")) == 25


def test_without_scripts_it_is_the_text_report(page):
    page.open(*record_diff(), scripts=False)
    assert "FAILED" in page.find("h1").text and "at open_log (src/program.c:" in page.find("pre").text


def test_it_asks_for_nothing_and_its_policy_forbids_asking(page):
    page.open(*record_diff())
    assert page.evaluate("performance.getEntriesByType('resource')") == []
    assert page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == "refused"
    assert any("Content Security Policy" in entry["message"] for entry in page.browser.get_log("browser"))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_narrow_screen(page, scheme):
    page.open(*record_diff(), width=340, scheme=scheme)
    page.open_everything()
    assert not page.overflows()
    # WCAG's contrast ratio, for each element with text of its own.
    lightness, lowest = page.browser.execute_script(
        """
        const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
        function luminance(colour) {
            canvas.fillStyle = colour;
            canvas.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        }
        const fill = element => getComputedStyle(element).backgroundColor;
        const behind = element => fill(element) === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : fill(element);
        const ratios = [...document.querySelectorAll("body *")]
            .filter(element => element.checkVisibility() && element.firstChild?.nodeValue?.trim())
            .map(element => luminance(getComputedStyle(element).color) / luminance(behind(element)));
        return [luminance(fill(document.body)), Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)))];
        """
    )
    assert (lightness > 0.5) == (scheme == "light") and lowest >= 4.5


def test_names_stay_text(page):
    page.open("postmortem", record_hostile([b"long" * 500]), width=400)
    page.open_everything()
    assert set(page.texts(".of-test")) >= set(HOSTILE.values())
    assert {HOSTILE_SYMBOL, f"{HOSTILE_FILE}:{HOSTILE_LINE}"} <= set(page.texts("code, .at"))
    assert any(text.endswith("/* </script><b>bold</b> ]]> ``` */") for text in page.texts(".source"))
    assert any(r"<i>]]>`\xff\x0a" in text for text in page.texts(".detail"))
    assert page.evaluate("[window.hacked, document.querySelectorAll('img, a, i, script').length]") == [None, 2]
    assert not page.overflows()


def test_ten_thousand_findings_leave_the_page_light(page):
    page.open("report", record_many(5000))
    elements = "document.querySelectorAll('*').length"
    assert page.texts("#shown") == ["10,000 of 10,000"] and page.evaluate(elements) < 2000
    assert page.texts("#findings .test") == ["5,000 tests with one cause"] * 2 and len(page.texts(".finding")) == 2
    page.find(".same-cause > summary").click()
    assert len(page.texts(".finding")) == 22
    page.find(".same-cause .more").click()
    assert len(page.texts(".finding")) == 122
    page.press("/", "case_4999_ map_it")
    assert page.texts("#findings .test, #findings .what") == ["Suite49.case_4999_of_many", "leak 1 mapping, 4.0 KB"]
    page.press(Keys.ESCAPE)
    page.find("#plots").send_keys(Keys.HOME, Keys.PAGE_DOWN, Keys.ENTER)
    assert page.texts("#findings .test") == ["Suite2.case_250_of_many"] and page.evaluate(elements) < 2000
