"""The HTML report, in a real browser."""

import os
import subprocess
from pathlib import Path

import pytest

SELECTED = "#list [aria-selected=true]"
# Processor time for scripts and layout, which a busy machine does not stretch.
WORK = ("ScriptDuration", "LayoutDuration", "RecalcStyleDuration")


@pytest.fixture
def job(report, browser, tmp_path):
    (tmp_path / "model.cu").write_text("".join(f"statement_{number}();\n" for number in range(1, 40)))
    page = report("job").file("html")
    browser.open(page)
    return page


def test_the_answer_comes_first(job, browser):
    assert browser.texts("h1") == ["3 errors"]
    assert browser.texts("#detail h2") == ["NaN from 0 / 0 on rank 1"]
    assert browser.texts(".source .path") == ["model.cu:11"]
    assert browser.texts(".hit code") == ["statement_11();"]
    assert browser.texts(".operand b") == ["0", "0"]
    assert "epoch 2 › step 12" in browser.texts(".facts dd")
    assert browser.texts(".stack .own > code:first-child") == ["model.cu:11", "/src/train.py:40"]
    assert browser.value("document.querySelector('.hit').getBoundingClientRect().bottom < innerHeight")


def test_the_timeline_has_a_lane_for_the_origin_and_one_for_the_receivers(job, browser):
    assert browser.texts(".timeline .strong") == ["launch 1,200", "launch 1,260", "rank 1", "ranks 0, 2–3"]
    assert browser.texts(".events li > span:nth-child(2)") == [
        "NaN from 0 / 0 on rank 1",
        "stored to global memory",
        "last seen, as NaNinferred",
        "received by ranks 0, 2–3by order",
    ]


def test_the_way_is_drawn_from_the_source_to_the_host(browser, tmp_path):
    records = Path(__file__).parents[2] / "fixtures" / "ways" / "from_host.nsr"
    subprocess.run([os.environ["NANSCOPE"], "report", records, "--html", tmp_path / "r.html"], check=True)
    browser.open(tmp_path / "r.html")

    assert browser.texts(".timeline .strong") == ["host", "launch 4", "host", ""]
    assert browser.texts(".events li > span:nth-child(2)") == [
        "sent by the hostby arguments",
        "NaN loaded from global memory",
        "stored to global memory",
        "reached the host",
    ]


def test_losses_are_listed_by_line_and_module(browser, tmp_path):
    records = Path(__file__).parents[2] / "fixtures" / "precision" / "gradients.nsr"
    subprocess.run([os.environ["NANSCOPE"], "report", records, "--html", tmp_path / "r.html"], check=True)
    browser.open(tmp_path / "r.html")

    assert browser.texts("#precision td")[:4] == ["underflow f16", "100%", "losses.py:12", "Model.island"]
    assert "-1.75647e-09 became 0" in browser.texts("#detail dd")


def test_the_keyboard_is_enough(job, browser):
    browser.press("j")
    assert browser.texts("#detail h2") == ["NaN loaded from global memory on ranks 0, 2–3"]
    browser.press("/", *"overflow", "Enter")
    assert browser.texts("#shown") == ["1 of 4 shown"]
    assert "overflowed f32" in browser.texts(SELECTED)[0]
    assert browser.texts(".operand b") == ["3e+38", "2"]
    assert browser.value("document.activeElement.id") == "list"

    browser.press("/", *"nan", "Tab", "Tab", "Tab", "Enter")  # To the button for notes.
    assert browser.texts("#shown") == ["3 of 4 shown"]
    browser.press("/", "Enter", "End")
    assert browser.texts("#detail .pill") == ["note"]


def test_a_link_reaches_a_finding_that_the_filters_hide(job, browser):
    browser.value("location.hash = '#finding-4'; new Promise((done) => addEventListener('hashchange', () => done()))")

    assert browser.texts("#detail h2") == ["NaN from 0 / 0 on rank 3"]


def test_findings_can_be_filtered_by_rank(job, browser):
    browser.value("document.querySelector('[aria-label=\"Any rank\"]').focus()")
    browser.press("2")

    assert browser.texts(".row .faint") == ["model.cu:30 · ranks 0, 2–3", "model.cu:20 · rank 2"]


def test_the_theme_follows_the_system_and_the_button(report, browser):
    def is_dark() -> bool:
        return browser.value("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")

    browser.open(report("clean").file("html"), scheme="dark")
    assert is_dark()
    browser.value("document.getElementById('theme').click()")
    assert not is_dark()


def test_a_narrow_window_needs_no_scrolling_sideways(job, browser):
    browser.open(job, width=420)

    assert browser.value("document.documentElement.scrollWidth") == 420


@pytest.mark.parametrize(
    ("scenario", "verdict"),
    [("clean", "No errors or warnings"), ("part", "Incomplete: nothing was found in the part that was checked")],
)
def test_only_a_whole_run_looks_clean(report, browser, scenario, verdict):
    browser.open(report(scenario).file("html"))

    assert browser.texts("h1") == [verdict]
    assert any("no records from ranks 1-3" in text for text in browser.texts(".banner")) == (scenario == "part")


def test_ranges_are_drawn_against_the_limits(report, browser):
    def left_edges(selector: str) -> list[float]:
        return browser.value(
            f"[...document.querySelectorAll('.range:first-child {selector}')].map((e) => e.getBBox().x)"
        )

    browser.open(report("growth").file("html"))

    assert browser.texts(".range .pill") == ["not finite from launch 16", "111 binades of headroom"]
    assert browser.texts(".range:first-child .count") == [f"2^{exponent}: 100 values" for exponent in range(1, 16)]
    *_, last_but_one, last = left_edges(".count")
    assert left_edges(".limit")[1] == pytest.approx(2 * last - last_but_one)
    assert browser.texts(".range:last-child .high") == ["6.3% overflow", "6.3% overflow", "50% overflow"]
    assert browser.texts(".trouble") == ["An infinity or a NaN in launches 16 to 16"]
    assert browser.value("document.querySelector('.trend').parentNode.ariaLabel") == "Headroom from 14 to 0 binades"


def test_ten_thousand_findings_are_quick(report, browser):
    def seconds_of_work() -> float:
        return sum(
            metric["value"] for metric in browser.call("Performance.getMetrics")["metrics"] if metric["name"] in WORK
        )

    page = report("many", "10000").file("html")
    browser.call("Performance.enable", timeDomain="threadTicks")
    browser.open(page)
    loading = seconds_of_work()
    browser.press("/", "Enter", "End")
    assert browser.texts("#detail h2") == ["division by zero: 10000 / 0"]
    assert len(browser.texts(".row")) < 30
    query = "kernel_7777_"
    browser.press("/", *query)
    for_each_key = (seconds_of_work() - loading) / len(query)

    assert browser.texts("#detail h2") == ["division by zero: 7777 / 0"]
    print(f"loading took {loading:.2f} s, and a key {for_each_key * 1000:.0f} ms")
    assert 0 < loading < 2
    assert for_each_key < 0.1
