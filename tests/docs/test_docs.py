"""What the README, CONTRIBUTING.md and docs/ refer to exists: pages, headings, files, and the command's flags."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCED.sub("", page.read_text())


def code(page):
    """The inline code, and each command in a shell block."""
    pieces = re.findall(r"`([^`\n]+)`", prose(page))
    for language, block in FENCED.findall(page.read_text()):
        pieces += re.findall({"sh": r"^(.+)", "console": r"^\$ (.+)"}.get(language, "(?!)"), block, re.MULTILINE)
    return pieces


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each is the link as written, its file, and its anchor."""
    for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


@functools.cache
def flags(command):
    done = subprocess.run([os.environ["NANSCOPE"], command, "--help"], capture_output=True, text=True, check=False)
    return set(re.findall(r"^\s+(?:-\w, *)?(--[\w-]+)", done.stdout, re.MULTILINE))


@each_page
def test_links_lead_somewhere(page):
    assert not [
        link for link, file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_each_page_has_a_link_to_it():
    linked = {file for page in PAGES for _, file, _ in links(page) if file != page}
    assert not set(PAGES[1:]) - linked


@each_page
def test_files_of_the_repository_exist(page):
    pattern = r"(?<![\w/.-])(?:bench|cmake|docs|examples|python|scripts|src|tests)/[\w./*-]*\w\*?"
    paths = {path for piece in code(page) for path in re.findall(pattern, piece)}
    placeholder = re.compile(r"\b[A-Z]{2,}\b")
    assert not [path for path in paths if not any(ROOT.glob(placeholder.sub("*", path)))]


@each_page
def test_commands_have_their_flags(page):
    unknown = []
    for piece in code(page):
        piece = re.sub(r"\w+=\S+", "", piece)
        for command, rest in re.findall(r"(?:^|[\s/(])nanscope ([a-z]+)((?: (?!-- )[^\s&|;#]+)*)", piece):
            own = re.split(r" (?:gdb|python|torchrun) ", rest)[0]  # The rest is the program's.
            unknown += [(command, flag) for flag in {"--help", *re.findall(r" (--[\w-]+)", own)} - flags(command)]
    assert not unknown
