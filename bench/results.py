"""What the benchmark measured, and its Markdown."""

import statistics
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

PLAIN = "plain"
PEER = "anomaly_mode"
FIVE_KERNELS = ("saxpy", "stencil", "nbody", "black_scholes", "sgemm")
MISSING = "failed"


@dataclass
class Timing:
    milliseconds: float
    checksum: str
    slowdown: float | None = None


@dataclass
class Memory:
    host_mb: float
    device_mb: float


@dataclass
class Results:
    """Each dictionary's first key is the mode."""

    device: str
    repeats: int
    rounds: int
    modes: list[str]
    only_for_five: list[str] = field(default_factory=list)  # Modes that are too slow for every workload.
    timings: dict[str, dict[str, Timing]] = field(default_factory=dict)
    each_round: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    startup_seconds: dict[str, float] = field(default_factory=dict)
    memory: dict[str, dict[int, Memory]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def fail(self, message: str) -> None:
        self.failures.append(message)
        progress(f"FAILED {message}")

    def covers(self, mode: str, name: str) -> bool:
        return mode not in self.only_for_five or name in FIVE_KERNELS

    def timing(self, mode: str, name: str) -> Timing | None:
        return self.timings.get(mode, {}).get(name)

    def add_timing(self, mode: str, name: str, timing: Timing) -> None:
        """Keeps the median of all rounds."""
        progress(f"{mode:9}{name:22}{timing.milliseconds:9.3f} ms")
        plain = self.timing(PLAIN, name)
        if plain and mode != PLAIN and timing.checksum != plain.checksum:
            self.fail(f"{name}, {mode}: the output differs from the plain run's")
        rounds = self.each_round.setdefault(mode, {}).setdefault(name, [])
        rounds.append(timing.milliseconds)
        self.timings.setdefault(mode, {})[name] = Timing(statistics.median(rounds), timing.checksum)
        self._update_slowdowns()

    def add_startup(self, mode: str, seconds: float) -> None:
        self.startup_seconds[mode] = min(seconds, self.startup_seconds.get(mode, seconds))

    def print_header(self, titles: Sequence[str]) -> None:
        print(f"{self.device}. Median of {self.rounds} processes, each the best of {self.repeats} repeats.\n")
        _print_header(["Workload", "Plain", *titles])

    def print_workloads(self, names: Sequence[str]) -> None:
        for name in names:
            plain = self.timing(PLAIN, name)
            time = f"{plain.milliseconds:.3f} ms" if plain else MISSING
            if name == PEER:
                ratio = f" ({_ratio(plain.slowdown)})" if plain else ""
                _print_row(["train_step in PyTorch's anomaly mode", time + ratio, *("" for _ in self.modes)])
            else:
                cells = (_ratio(self._mean_slowdown(m, [name])) if self.covers(m, name) else "" for m in self.modes)
                _print_row([name, time, *cells])
        if set(FIVE_KERNELS) <= set(names):
            means = (_ratio(self._mean_slowdown(mode, FIVE_KERNELS)) for mode in self.modes)
            _print_row([f"**Geometric mean of {', '.join(FIVE_KERNELS)}**", "", *means])

    def print_startup(self) -> None:
        seconds = self.startup_seconds
        if PLAIN in seconds:
            modes = [mode for mode in self.modes if mode not in self.only_for_five]
            added = (f"{seconds[mode] - seconds[PLAIN]:+.2f} s" if mode in seconds else MISSING for mode in modes)
            _print_row(["Start-up and exit of torch_ops.py", f"{seconds[PLAIN]:.2f} s", *added])

    def print_memory(self, mode: str) -> None:
        print()
        _print_header([f"Launches ({mode})", "Host memory added", "Device memory added"])
        for launches, used in self.memory.get(mode, {}).items():
            if plain := self.memory.get(PLAIN, {}).get(launches):
                host, device = used.host_mb - plain.host_mb, used.device_mb - plain.device_mb
                _print_row([f"{launches:,}", f"{host:.1f} MB", f"{device:.1f} MB"])

    def _update_slowdowns(self) -> None:
        for mode, timings in self.timings.items():
            for name, timing in timings.items():
                plain = self.timing(PLAIN, "train_step" if name == PEER else name)
                if plain and (mode != PLAIN or name == PEER):
                    timing.slowdown = timing.milliseconds / plain.milliseconds

    def _mean_slowdown(self, mode: str, names: Sequence[str]) -> float | None:
        slowdowns = [timing.slowdown for name in names if (timing := self.timing(mode, name)) and timing.slowdown]
        return statistics.geometric_mean(slowdowns) if len(slowdowns) == len(names) else None


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _ratio(slowdown: float | None) -> str:
    return MISSING if slowdown is None else f"{slowdown:.2f}x"


def _print_header(titles: Sequence[str]) -> None:
    _print_row(titles)
    _print_row(["---", *("---:" for _ in titles[1:])])


def _print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
