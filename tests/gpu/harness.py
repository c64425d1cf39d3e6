"""Compiles CUDA programs, and runs them plainly and under `nanscope run`. Tests get it as the fixture `gpu`."""

import ctypes
import fcntl
import functools
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
DEFAULT_TIMEOUT = 120
SIMULATOR = os.environ.get("NANSCOPE_SIMULATOR")
if SIMULATOR:
    os.environ["LD_LIBRARY_PATH"] = SIMULATOR

Argument = str | int | Path
Command = Path | Sequence[Argument]


@functools.cache
def gpu_architecture() -> int | None:
    """The first GPU's target, 90 for sm_90. None without a driver or a GPU."""
    if SIMULATOR:
        return 90
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    major, minor = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0):
        return None
    return major.value * 10 + minor.value


def line_of(source: Path, marker: str) -> int:
    """The number of the one line of `source` that ends with `marker`."""
    lines = [n for n, text in enumerate(source.read_text().splitlines(), 1) if text.rstrip().endswith(marker)]
    assert len(lines) == 1, f"{source} has {len(lines)} lines that end with {marker!r}"
    return lines[0]


@dataclass
class Run:
    command: list[str]
    status: int
    stdout: str
    stderr: str
    report: dict | None = None  # None for a plain run, or if nanscope wrote none.
    records: Path | None = None

    def __repr__(self) -> str:
        return f"`{' '.join(self.command)}` gave status {self.status}\n{self.stdout[-1000:]}\n{self.stderr[-3000:]}"

    @property
    def findings(self) -> list[dict]:
        assert self.report is not None, f"no report: {self}"
        return self.report["findings"]

    @property
    def alarms(self) -> list[dict]:
        """The errors and warnings, in the report's order."""
        return [f for f in self.findings if f["severity"] != "note"]

    @property
    def errors(self) -> list[dict]:
        return [f for f in self.findings if f["severity"] == "error"]

    @property
    def coverage(self) -> dict:
        assert self.report is not None, f"no report: {self}"
        return self.report["coverage"]

    def assert_fully_checked(self) -> None:
        assert not self.coverage["unchecked"], self.coverage
        assert 0 < self.coverage["launches_checked"] == self.coverage["launches"], self.coverage


class Gpu:
    """A command is a list of arguments, or one path. If it starts with a .py file, this Python runs it."""

    def __init__(self, nanscope: str, cache: Path, results: Path, keep_records: bool) -> None:
        self.nanscope = nanscope
        self.cache = cache
        self.results = results
        self.keep_records = keep_records

    def compile(self, source: Path, *flags: str) -> Path:
        """Builds for this GPU, and with -lineinfo, unless the flags say otherwise. Each build happens once."""
        arguments = ["-std=c++17", str(source), *flags]
        if not any(flag.startswith(("-arch", "-gencode")) for flag in flags):
            arguments.append(f"-arch=sm_{gpu_architecture()}")
        if "-G" not in flags:
            arguments.append("-lineinfo")
        if SIMULATOR and not {"-cubin", "-fatbin", "-ptx"} & set(flags):
            arguments += ["-cudart=none", f"-L{SIMULATOR}", "-lcuda", "-lpthread", "-ldl"]  # As cudart would.
        inputs = [source, *sorted(source.parent.glob("*.h")), *sorted(source.parent.glob("*.cuh"))]
        inputs += [Path(flag) for flag in flags if not flag.startswith("-") and Path(flag).is_file()]
        key = hashlib.sha256("\0".join(arguments).encode() + b"".join(p.read_bytes() for p in inputs)).hexdigest()
        output = self.cache / f"{source.stem}-{key[:12]}"
        with open(f"{output}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not output.exists():
                partial = Path(f"{output}.partial")
                built = self.plain([nvcc(), *arguments, "-o", partial], timeout=600)
                assert built.status == 0, built
                partial.rename(output)
        return output

    def plain(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Run:
        words = _words(command)
        with subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env={**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **(env or {})},
            start_new_session=True,  # So that a hung program goes with the nanscope that started it.
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                hung = Run(words, -signal.SIGKILL, *process.communicate())
                raise AssertionError(f"no end after {timeout} s: {hung}") from None
        return Run(words, process.returncode, stdout, stderr)

    def run(self, command: Command, *options: Argument, verb: str = "run", **how) -> Run:
        """Runs `nanscope VERB OPTIONS -- COMMAND`. The other keywords are those of `plain`."""
        words = _words(command)
        folder = self._new_folder(Path(words[words[0] == sys.executable]).stem)
        report = folder / "report.json"
        records = folder / "records" if self.keep_records and "--out" not in options else None
        keeping = ["--out", records] if records else []
        run = self.plain([self.nanscope, verb, "--json", report, *keeping, *options, "--", *words], **how)
        (folder / "output.txt").write_text(f"{' '.join(run.command)}\n{run.stdout}\n{run.stderr}")
        run.records = records
        if report.exists() and report.stat().st_size:
            run.report = json.loads(report.read_text())
        return run

    def both(self, command: Command, *options: Argument, **how) -> tuple[Run, Run]:
        """The plain run and the checked one, made side by side."""
        with ThreadPoolExecutor(1) as pool:
            plain = pool.submit(self.plain, command, **how)
            checked = self.run(command, *options, **how)
            return plain.result(), checked

    def undisturbed(self, command: Command, *options: Argument, **how) -> Run:
        """The checked run, having asserted that it succeeds, prints what the plain run does, and misses no launch."""
        plain, checked = self.both(command, *options, **how)
        assert plain.status == 0, plain
        assert checked.status == 0, checked
        assert checked.stdout == plain.stdout
        checked.assert_fully_checked()
        return checked

    def _new_folder(self, name: str) -> Path:
        test = os.environ.get("PYTEST_CURRENT_TEST", "").split("::")[-1].split(" ")[0].replace("/", "_")[:80]
        number = 0
        while True:
            folder = self.results / f"{test}.{name}.{number}"
            try:
                folder.mkdir(parents=True)
                return folder
            except FileExistsError:
                number += 1


def nvcc() -> str:
    return os.environ.get("NVCC") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"


def _words(command: Command) -> list[str]:
    words = [str(command)] if isinstance(command, Path) else [str(word) for word in command]
    return [sys.executable, *words] if words[0].endswith(".py") else words
