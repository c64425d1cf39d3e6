"""Kinds of bug that people have reported, and healthy programs that look alike.

A case's first line states the expected kind and format, and ORIGIN marks the faulty line. Both are model-labelled.
A case prints whether its own result is right, and the argument `fixed` takes the bug out.
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import line_of

CASES = sorted(path for path in (Path(__file__).parent / "cases").iterdir() if path.suffix in (".cu", ".py"))
HEALTHY = [case for case in CASES if case.name.startswith("healthy")]
BUGGY = [case for case in CASES if case not in HEALTHY]
MOST_FINDINGS = 5

# numba-cuda still calls numpy.row_stack, which NumPy 2.5 removed.
RUN_NUMBA = (
    "import numpy, runpy, sys; numpy.row_stack = numpy.vstack; "
    "sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
)


def expected(case: Path) -> dict:
    return dict(re.findall(r"(\w+)=(\S+)", case.read_text().splitlines()[0]))


def run_case(gpu, case: Path, result: str, *arguments: str, options=()):
    if case.suffix == ".cu":
        command = [gpu.compile(case, *expected(case).get("nvcc", "").split())]
    else:
        command = [sys.executable, "-c", RUN_NUMBA, case] if case.name.startswith("numba") else [case]
    checks = ["--check", "all"] if "kind=subnormal" in case.read_text() else []
    run = gpu.run([*command, *arguments], *checks, *options)
    assert (run.status, run.stdout) == (0, f"result: {result}\n"), run
    run.assert_fully_checked()
    return run


@pytest.mark.parametrize("case", BUGGY, ids=lambda case: case.stem)
def test_the_first_finding_is_the_cause(gpu, case):
    expect = expected(case)
    kind = expect["kind"]
    run = run_case(gpu, case, "bad")

    assert 1 <= len(run.alarms) <= int(expect.get("findings", MOST_FINDINGS)), run
    first = run.alarms[0]
    assert first["kind"] in ({"inf", "div0"} if kind == "inf" else {kind}), run  # log(0) is either.
    assert expect["format"] in ("any", first["format"]), run
    assert Path(first["file"]).name == case.name, run
    if not case.name.startswith("jax"):  # XLA does not always say which line a fused operation came from.
        assert first["line"] == line_of(case, "ORIGIN"), run


@pytest.mark.parametrize("case", BUGGY, ids=lambda case: case.stem)
def test_the_fix_leaves_no_error(gpu, case):
    run = run_case(gpu, case, "ok", "fixed")
    assert not run.errors, run


@pytest.mark.parametrize("case", HEALTHY, ids=lambda case: case.stem)
def test_healthy_code_is_silent(gpu, case):
    run = run_case(gpu, case, "ok")
    assert not run.alarms, run


@pytest.mark.full
def test_jax_never_hangs(gpu):
    """JAX loads modules from many threads while it launches, which once deadlocked one run in six."""
    case = next(case for case in BUGGY if case.name.startswith("jax"))
    with ThreadPoolExecutor(10) as pool:
        runs = list(pool.map(lambda _: run_case(gpu, case, "bad"), range(20)))
    assert all(run.errors for run in runs)
