"""Runs the workload programs in each mode, and judges the runs. Only one of them uses the GPU while it is timed."""

import itertools
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from process import Process
from results import PEER, PLAIN, Memory, Results, Timing, progress

WORKLOADS = Path(__file__).resolve().parent / "workloads"
OPTIONS = {"none": ["--probe", "none"], "default": [], "fast": ["--fast"], "ranges": ["--ranges"]}
OPTIONS |= {"poison": ["--poison"], "digest": ["--digest"], "precision": ["--check", "precision"]}
# Each library that can be preloaded, and what it prints once it checks a kernel.
LIBRARIES = {
    "detector": "Running #GPU-FPX: kernel",
    "analyzer": "Running #GPU-FPX: kernel",
    "nixnan": "#nixnan: running kernel",
}
# The programs: each CUDA file with the libraries that it links, and those that torch_suite.py runs.
COMPILED = {"kernels": ["-lcublas"], "floods": [], "first_launches": ["-lcuda"], "memory": []}
IN_PYTORCH = ("torch", "diverged")
GONE_WRONG = ("floods", "diverged")
MEGABYTE = 1 << 20


@dataclass
class Run:
    program: str
    mode: str
    names: list[str]
    process: Process
    report: Path
    seconds_to_load: float | None = None


class Session:
    def __init__(self, nanscope: str, scratch: Path, timeout: float, results: Results) -> None:
        self._nanscope = nanscope
        self._scratch = scratch
        self._timeout = timeout
        self._results = results
        self._processes: list[Process] = []

    def close(self) -> None:
        for process in self._processes:
            process.kill()

    def compile(self, program: str) -> Process:
        nvcc = os.environ.get("NVCC") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
        files = [str(WORKLOADS / f"{program}.cu"), "-o", str(self._scratch / program)]
        return self._spawn([nvcc, "-std=c++17", "-O2", "-arch=native", "-lineinfo", *files, *COMPILED[program]])

    def start(self, program: str, mode: str, names: Sequence[str] = (), repeats: int | None = None) -> Run:
        names = [name for name in names if name != PEER or mode == PLAIN]
        count = str(repeats or self._results.repeats)
        if program in IN_PYTORCH:
            command = [sys.executable, str(WORKLOADS / "torch_suite.py"), count, *names]
        else:
            command = [str(self._scratch / program), *([count, "flood"] if names else [])]
        report = self._scratch / f"{len(self._processes)}.json"
        env = {"BENCH_ONLY": ",".join(names)} | ({"BENCH_TURNS": "1"} if repeats is None else {})
        if mode in OPTIONS:
            kept = ["--out", str(report.with_suffix(""))] if mode == "digest" else []
            command = [self._nanscope, "run", "--json", str(report), *kept, *OPTIONS[mode], "--", *command]
        elif mode in LIBRARIES:
            prefix = Path(shutil.which(self._nanscope) or self._nanscope).resolve().parents[1]
            env["LD_PRELOAD"] = str(prefix / "lib" / "nanscope" / f"{mode}.so")
        return Run(program, mode, names, self._spawn(command, env), report)

    def await_imports(self, run: Run) -> None:
        if ["ready"] in run.process.lines(self._timeout):
            run.seconds_to_load = run.process.last_line_at - run.process.started_at

    def time_in_turns(self, runs: Sequence[Run]) -> None:
        for _ in itertools.zip_longest(*map(self._turns_of, runs)):
            pass

    def _turns_of(self, run: Run) -> Iterator[None]:
        """Yields while the process waits for a turn. If a workload ends its process, the ones after it get another."""
        process, current, untimed = run.process, None, None
        missing = list(run.names)
        process.resume()
        for words in process.lines(self._timeout):
            match words:
                case ["turn"]:
                    yield
                    process.resume()
                case ["begin", name]:
                    current = name
                case ["timed", name, milliseconds, checksum]:
                    self._results.add_timing(run.mode, name, Timing(float(milliseconds), checksum))
                    missing = [other for other in missing if other != name]
                    current = None
                case ["untimed", seconds]:
                    untimed = float(seconds)
        seconds_to_exit = time.monotonic() - process.last_line_at
        if error := process.finish(self._timeout):
            self._results.fail(f"{current or run.program}, {run.mode}: {error}")
            if current and (rest := [name for name in missing if name != current]):
                yield from self._turns_of(self.start(run.program, run.mode, rest))
            return
        if missing:
            self._results.fail(f"{run.program}, {run.mode}: no time for {', '.join(missing)}")
        if run.program == "torch" and run.seconds_to_load is not None and untimed is not None:
            self._results.add_startup(run.mode, run.seconds_to_load + untimed + seconds_to_exit)
        self._judge_report(run)

    def measure_memory(self, mode: str) -> None:
        """Host memory includes the nanscope command's own. Device memory is the whole card's, so it must be idle."""
        run = self.start("memory", mode)
        samples = self._results.memory.setdefault(mode, {})
        for words in run.process.lines(self._timeout):
            match words:
                case ["memory", launches, device_bytes, pid]:
                    host_bytes = sum(_resident_bytes(each) for each in {run.process.pid, int(pid)})
                    used = samples[int(launches)] = Memory(host_bytes / MEGABYTE, int(device_bytes) / MEGABYTE)
                    progress(f"{mode:9}{launches} launches: host {used.host_mb:.1f} MB, device {used.device_mb:.1f} MB")
                    run.process.resume()
        if (error := run.process.finish(self._timeout)) or not samples:
            self._results.fail(f"memory, {mode}: {error or 'no measurement'}")
        else:
            self._judge_report(run)

    def _spawn(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> Process:
        self._processes.append(Process(command, self._scratch / f"{len(self._processes)}.log", env))
        return self._processes[-1]

    def _judge_report(self, run: Run) -> None:
        if run.mode == PLAIN:
            return
        where = f"{run.program}, {run.mode}"
        if run.mode in LIBRARIES:
            # Each workload has a kernel of its own, but for the flood.
            checked = run.process.output().count(LIBRARIES[run.mode])
            if checked < max(1, len(set(run.names) - {"flood"})):
                self._results.fail(f"{where}: only {checked} kernels were checked\n{run.process.output()[-1500:]}")
            return
        try:
            report = json.loads(run.report.read_text())
        except (OSError, ValueError) as error:
            self._results.fail(f"{where}: no report: {error}")
            return
        coverage = report["coverage"]
        # --probe none checks nothing, and gives itself as the reason for each launch that it did rewrite.
        as_asked = [u for u in coverage["unchecked"] if run.mode == "none" and "--probe none" in u["reason"]]
        coverage["unchecked"] = [u for u in coverage["unchecked"] if u not in as_asked]
        covered = coverage["launches_checked"] + sum(u["launches"] for u in as_asked)
        if coverage["unchecked"] or not 0 < covered == coverage["launches"]:
            self._results.fail(f"{where}: not every launch was checked: {json.dumps(coverage)[:1000]}")
        if run.mode == "ranges" and not report.get("ranges"):
            self._results.fail(f"{where}: no exponents were counted")
        alarms = [finding for finding in report["findings"] if finding["severity"] != "note"]
        flood = [finding for finding in alarms if "flood" in run.names and "nbody" in (finding["kernel"] or "")]
        if run.program in GONE_WRONG:
            flood = alarms
        if (
            ("flood" in run.names or run.program in GONE_WRONG)
            and run.mode != "none"
            and not any(f["severity"] == "error" for f in flood)
        ):
            self._results.fail(f"{where}: the flood gave no error")
        # The other workloads are healthy.
        for finding in [finding for finding in alarms if finding not in flood][:5]:
            what = f"{finding['severity']}: {finding['kind']} in {finding['kernel']!s:.120}"
            self._results.fail(f"{where}: unexpected {what}")


def _resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
