"""Prints one line a workload: its name, its best time in milliseconds, and a checksum of its first output.

The program's arguments are the number of timed repeats, then the names to run (default: all).
"""

import hashlib
import os
import sys
import time
from collections.abc import Callable

import torch

REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 15
NAMES = sys.argv[2:]

# The host's speed drifts within seconds, so the processes that are compared take turns.
TAKES_TURNS = "BENCH_TURNS" in os.environ
REPEATS_IN_TURN = 3

repeat_seconds: list[float] = []  # With the waits for a turn.


def await_turn() -> None:
    start = time.perf_counter()
    print("turn", flush=True)
    sys.stdin.readline()
    repeat_seconds.append(time.perf_counter() - start)


def measure(name: str, work: Callable[[], torch.Tensor]) -> None:
    prepare_and_measure(name, lambda: work)


def prepare_and_measure(name: str, prepare: Callable[[], Callable[[], torch.Tensor]]) -> None:
    if NAMES and name not in NAMES:
        return
    print(f"begin {name}", flush=True)
    work = prepare()
    checksum = hashlib.md5(work().detach().float().cpu().numpy().tobytes()).hexdigest()[:8]
    seconds = []
    for repeat in range(REPEATS):
        if TAKES_TURNS and repeat % REPEATS_IN_TURN == 0:
            await_turn()
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    repeat_seconds.extend(seconds)
    print(f"timed {name} {min(seconds) * 1e3:.4f} {checksum}", flush=True)
