"""NANSCOPE names the command, and NANSCOPE_SAMPLE_RUN the program that makes up records for it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from browser import Browser, chromium


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "browser: needs Chromium")


def pytest_itemcollected(item: pytest.Function) -> None:
    if "running_browser" in item.fixturenames:
        item.add_marker("browser")


@dataclass
class Reports:
    """Each is made when it is asked for."""

    records: Path
    flags: tuple[str, ...]

    def text(self, *flags: str) -> str:
        command = [os.environ["NANSCOPE"], "report", self.records, *self.flags, *flags]
        return subprocess.check_output(command, cwd=self.records.parent).decode()

    def file(self, format: str) -> Path:
        self.text(f"--{format}", f"r.{format}")
        return self.records.parent / f"r.{format}"

    def tree(self, format: str) -> dict:
        return json.loads(self.file(format).read_text("utf-8"))


@pytest.fixture
def report(tmp_path):
    def make(scenario: str, *arguments: str, flags: tuple[str, ...] = ()) -> Reports:
        records = tmp_path / "records"
        records.mkdir()
        subprocess.run([os.environ["NANSCOPE_SAMPLE_RUN"], scenario, records, *arguments], check=True)
        return Reports(records, flags)

    return make


@pytest.fixture(scope="session")
def running_browser(tmp_path_factory):
    assert chromium(), "these tests need Chromium: run scripts/setup.sh"
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def browser(running_browser):
    """Whatever the test does, the page must raise no error and ask for no other file."""
    yield running_browser
    running_browser.value("0")
    assert running_browser.seen("Runtime.exceptionThrown") == []
    assert running_browser.seen("Log.entryAdded") == []
    addresses = [request["request"]["url"] for request in running_browser.seen("Network.requestWillBeSent")]
    assert all(address.endswith("/r.html") or address.startswith("data:") for address in addresses), addresses
