"""A program gets the same errors from CUDA with nanscope as without it."""

from pathlib import Path

import pytest
from harness import Gpu
from outcomes import counts, places, planted

pytestmark = pytest.mark.simulated

FAILURES = Path(__file__).with_name("failures.cu")


@pytest.mark.parametrize(("scenario", "error"), [("trap", "cudaErrorLaunchFailure"), ("assertion", "cudaErrorAssert")])
def test_the_error_of_a_kernel_that_dies_is_sticky(gpu: Gpu, scenario: str, error: str):
    plain, checked = gpu.both([gpu.compile(FAILURES), scenario])
    assert plain.stdout.split() == [f"{scenario}:", "cudaSuccess", *[error] * 4], plain
    assert checked.stdout == plain.stdout, checked
    assert places(checked) == planted(FAILURES)


def test_a_refused_launch_is_no_launch(gpu: Gpu):
    plain, checked = gpu.both([gpu.compile(FAILURES), "refused"])
    assert plain.stdout.split() == ["refused:", *["refused"] * 3, "launched", "inf"], plain
    assert checked.stdout == plain.stdout, checked
    assert counts(checked) == (1, 1)
    assert places(checked) == planted(FAILURES)
