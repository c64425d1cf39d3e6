#!/usr/bin/env python3
"""Times workloads plainly and under nanscope, and prints the slowdowns as Markdown. Progress goes to stderr.

Needs an idle GPU, nvcc, and PyTorch with Triton and transformers. Fails if a run fails, an output differs from the
plain run's, a launch goes unchecked, a healthy workload gives an error or a warning, or a flood of NaNs gives no
error.
"""

import argparse
import contextlib
import dataclasses
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from results import FIVE_KERNELS, PEER, PLAIN, Results, progress
from session import COMPILED, IN_PYTORCH, LIBRARIES, OPTIONS, Run, Session

TORCH_OPS = ("bf16_gemm", "masked_softmax", "attention", "conv", "fft", "solve", "gradients", "train_step")
IN_EACH_FORMAT = [f"nan_{kind}_{name}" for kind in ("loop", "elementwise") for name in ("f64", "f32", "f16", "bf16")]
GROUPS = {
    "kernels": (*FIVE_KERNELS, "fp64", "half2", "divergent", "launches", "tiny_graph", "masked", "flood"),
    "floods": (*IN_EACH_FORMAT, "nan_stores", "nan_launches", "nan_graph", "diverged_solver"),
    "first_launches": ("first_500", "first_5000"),
    "torch": (*TORCH_OPS, PEER, "triton", "decode", "graph_replay", "scaler_steps", "t5_step"),
    "diverged": ("diverged_train_step",),
    "memory": ("memory",),
}
FIVE = "five"
USUAL_MODES = ["none", "default", "fast"]
RANGES = "ranges"
NAMES = [name for names in GROUPS.values() for name in names]


def list_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := [word for word in text.split(",") if word not in choices]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(choices)}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanscope", help="the nanscope command")
    modes = [*OPTIONS, *LIBRARIES]
    modes_help = f"some of {', '.join(modes)} (default: {','.join(USUAL_MODES)}, and {RANGES} for the {FIVE})"
    parser.add_argument("--modes", type=list_of(modes), help=modes_help)
    choices = list(dict.fromkeys([FIVE, *GROUPS, *NAMES]))
    only_help = f"some of {', '.join(choices)} (default: all, or {FIVE} with any other than the default modes)"
    parser.add_argument("--only", type=list_of(choices), help=only_help)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the measurements to FILE")
    parser.add_argument("--repeats", type=int, default=30, help="each time is the best of so many (default: 30)")
    rounds_help = "fresh processes for each mode, since the host's speed differs between them (default: 5)"
    parser.add_argument("--rounds", type=int, default=5, help=rounds_help)
    parser.add_argument("--timeout", type=float, default=40, help="seconds for each process (default: 40)")
    arguments = parser.parse_args()
    if not shutil.which(arguments.nanscope):
        parser.error(f"cannot run '{arguments.nanscope}'")
    if arguments.repeats < 1 or arguments.rounds < 1 or arguments.timeout <= 0:
        parser.error("--repeats, --rounds and --timeout must be positive")
    adds_ranges = arguments.modes is None
    arguments.modes = arguments.modes or USUAL_MODES
    if arguments.only is None:
        arguments.only = [*GROUPS] if set(arguments.modes) <= set(USUAL_MODES) else [FIVE]
    if FIVE in arguments.only:
        arguments.only += FIVE_KERNELS
    if PEER in arguments.only:
        arguments.only.append("train_step")
    arguments.only_for_five = [RANGES] if adds_ranges and {"kernels", *FIVE_KERNELS} & set(arguments.only) else []
    arguments.modes = [*arguments.modes, *arguments.only_for_five]
    return arguments


def describe_device() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        cards = subprocess.run(query, capture_output=True, text=True, check=True, timeout=20).stdout.splitlines()
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(f"the benchmark needs an NVIDIA GPU: {error}")
    return " or ".join(dict.fromkeys(card.replace(", ", ", driver ") for card in cards))


def title_of(mode: str) -> str:
    if mode in LIBRARIES:
        return f"`{mode}.so`"
    return f"`{' '.join(OPTIONS[mode])}`" if OPTIONS[mode] else "Default"


def time_round(session: Session, results: Results, wanted: Mapping[str, Sequence[str]]) -> None:
    def runs_of(program: str) -> Iterator[Run]:
        for mode in [PLAIN, *results.modes]:
            if names := [name for name in wanted[program] if results.covers(mode, name)]:
                yield session.start(program, mode, names)

    # The imports run side by side, and then one process at a time has the machine to itself.
    torch_runs = [run for program in IN_PYTORCH for run in runs_of(program)]
    for run in torch_runs:
        session.await_imports(run)
    for program in COMPILED:
        for run in runs_of(program) if program != "memory" else []:
            session.time_in_turns([run])
    for program in IN_PYTORCH:
        session.time_in_turns([run for run in torch_runs if run.program == program])


def benchmark(session: Session, results: Results, only: Sequence[str], timeout: float) -> None:
    wanted = {group: [name for name in names if group in only or name in only] for group, names in GROUPS.items()}

    # The compilers and the warm-up run side by side, and all end before the first timing.
    compilers = {program: session.compile(program) for program in COMPILED if wanted[program]}
    if wanted["torch"]:
        # Fills the file cache and Triton's, or the plain run would pay for that and hide the cost of start-up.
        warm_up = session.start("torch", PLAIN, wanted["torch"], repeats=1).process
        warm_up.resume()
        if error := warm_up.finish(timeout):
            progress(f"the warm-up failed: {error}")
    for program, compiler in compilers.items():
        if error := compiler.finish(timeout):
            results.fail(f"compiling {program}.cu: {error}")
            wanted[program] = []

    for _ in range(results.rounds):
        time_round(session, results, wanted)
    results.print_header([title_of(mode) for mode in results.modes])
    for group, names in wanted.items():
        results.print_workloads(names if group != "memory" else [])
    results.print_startup()
    if wanted["memory"]:
        # One mode only: a million launches take seconds.
        mode = "default" if "default" in results.modes else results.modes[-1]
        session.measure_memory(PLAIN)
        session.measure_memory(mode)
        results.print_memory(mode)


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that the children are ended too.
    start = time.monotonic()
    results = Results(describe_device(), arguments.repeats, arguments.rounds, arguments.modes, arguments.only_for_five)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="nanscope-bench-") as scratch,
            contextlib.closing(Session(arguments.nanscope, Path(scratch), arguments.timeout, results)) as session,
        ):
            benchmark(session, results, arguments.only, arguments.timeout)
    except OSError as error:
        results.fail(str(error))
    finally:
        if arguments.json:
            arguments.json.write_text(json.dumps(dataclasses.asdict(results), indent=1) + "\n")
    for failure in results.failures:
        print(f"\n**Failed:** {failure.splitlines()[0]}")
    progress(f"the benchmark took {time.monotonic() - start:.0f} s")
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
