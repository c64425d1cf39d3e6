"""Kernels that libraries choose or make at run time are in no file that `inspect` could sweep. None runs unchecked."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import Gpu, Run

PROGRAM = Path(__file__).parent / "programs" / "runtime_kernels.py"
PROCESSES = 16
MOST_RESTARTS = 5
# A library may refuse a combination, but a group in which few workloads run has stopped testing anything.
LEAST_WORKLOADS = {"attention": 24, "cudnn": 95, "products": 15, "cublaslt": 100, "opinfo": 1500}


def work(gpu: Gpu, outcomes: Path, worker: int) -> list[Run]:
    # Only half of the processes pay for loading cuDNN's kernels, while the others start on the operators.
    groups = list(LEAST_WORKLOADS) if worker % 2 else ["opinfo", "cublaslt"]
    runs: list[Run] = []
    while len(runs) <= MOST_RESTARTS and (not runs or runs[-1].status != 0):
        runs.append(gpu.run([PROGRAM, outcomes, *groups], "--audit", timeout=400))  # The audit lists the kernels.
    return runs


@pytest.mark.full
@pytest.mark.alone
def test_no_launch_is_unchecked(gpu: Gpu, tmp_path: Path):
    pytest.importorskip("expecttest", reason="PyTorch's OpInfo samples need it")
    start = time.monotonic()
    with ThreadPoolExecutor(PROCESSES) as pool:
        workers = list(pool.map(lambda worker: work(gpu, tmp_path, worker), range(PROCESSES)))
    runs = [run for worker in workers for run in worker]

    ran: Counter[str] = Counter()
    for path in sorted(tmp_path.iterdir()):
        outcome = path.read_text()
        if not outcome.isdigit():
            print(f"{path.name} failed: {outcome.strip()[-200:] or 'its process died'}")
        elif int(outcome):
            ran[path.name.split(".")[0]] += 1
    kernels = {kernel["symbol"] for run in runs for kernel in run.report.get("kernels", [])}
    unchecked = {(entry["reason"], entry["kernel"][:120]) for run in runs for entry in run.coverage["unchecked"]}
    print(*(f"unchecked: {reason}: {kernel}" for reason, kernel in sorted(unchecked)), sep="\n")
    print(f"{ran.total()} workloads {dict(ran)}, {sum(run.coverage['launches'] for run in runs)} launches,")
    print(f"{len(kernels)} kernels, {len(runs) - PROCESSES} restarts, {time.monotonic() - start:.0f} s")

    assert not unchecked
    assert all(run.coverage["launches_checked"] == run.coverage["launches"] for run in runs)
    assert [worker[-1] for worker in workers if worker[-1].status != 0] == []
    assert {group: ran[group] for group, least in LEAST_WORKLOADS.items() if ran[group] < least} == {}
    # A lost context or a crash might be our doing.
    assert [run for run in runs if run.status != 0] == []


def test_a_half_precision_bias_keeps_its_bits(gpu: Gpu, tmp_path: Path):
    program = tmp_path / "linear.py"
    program.write_text(
        "import hashlib, torch\n"
        "torch.manual_seed(0)\n"
        "for rows in (8, 64, 2048):\n"
        "    y = torch.nn.Linear(512, 1024).half().cuda()(torch.randn(rows, 512).half().cuda())\n"
        "    print(hashlib.md5(y.detach().cpu().numpy().tobytes()).hexdigest())\n"
    )
    assert not gpu.undisturbed(program).alarms
