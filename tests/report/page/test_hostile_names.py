"""A kernel's name, a path or a line of source is text in every report, whatever it holds."""

import os
from urllib.parse import unquote_to_bytes

import pytest

MARKUP = '</script><!--<script><img src=x onerror="window.ran=1">&amp;@data@'
LINK = "[a](javascript:b) {0} 100% #?"
CONTROLS = "\x1b]0;title\x07\u202e\u2028\n"
BAD_BYTE = os.fsdecode(b"\xff")


def named(report, tmp_path, name: str):
    source = tmp_path / name
    source.parent.mkdir(exist_ok=True)
    source.write_bytes(os.fsencode(name.replace("\n", "")) + b"\n")
    return report("named", name)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (MARKUP, MARKUP),
        ("__proto__", "__proto__"),
        ("a" + CONTROLS + BAD_BYTE, "a\\x1b]0;title\\x07\\u202e\\u2028\\x0a\ufffd"),
    ],
    ids=["markup", "prototype", "controls"],
)
def test_in_the_page(report, browser, tmp_path, name, shown):
    browser.open(named(report, tmp_path, name).file("html"))

    assert browser.texts(".source .path") == [f"{shown}:1"]
    assert browser.texts(".hit code") == [shown.replace("\\x0a", "")]
    assert browser.texts(".banner") == [shown]
    assert browser.texts(".facts dd")[1:3] == [f"{shown} in {shown}", shown]
    assert browser.value("[document.images.length, document.scripts.length, 'ran' in window]") == [0, 2, False]


def test_in_json_sarif_and_the_terminal(report, tmp_path):
    name = LINK + CONTROLS + BAD_BYTE
    reports = named(report, tmp_path, name)

    assert reports.tree("json")["findings"][0]["kernel"] == LINK + CONTROLS + "\ufffd"
    assert not set(reports.text()) & set(CONTROLS.replace("]0;title", "").strip("\n"))
    assert all(line.startswith(("nanscope:", " ")) or not line for line in reports.text().split("\n"))
    (run,) = reports.tree("sarif")["runs"]
    uri = run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert unquote_to_bytes(uri) == os.fsencode(name)
    assert not set(uri) & set(":#? [")
    problem = run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    assert problem.startswith("\\[a\\](javascript:b) {{0}} 100% #?\\\\x1b\\]0;title")
