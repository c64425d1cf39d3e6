"""The installed wheel finds a bug. tests/packaging has the checks that need no GPU."""

from pathlib import Path

import pytest
from harness import REPOSITORY
from wheels import install, wheel_folder

FOLDER = Path(__file__).parent / "python"


@pytest.mark.parametrize("sanitizer", ["", "12"], ids=["chosen", "cuda12"])
def test_the_wheel_finds_a_bug(gpu, tmp_path, monkeypatch, sanitizer):
    monkeypatch.setenv("NANSCOPE_SANITIZER", sanitizer)
    wheels = wheel_folder(Path(gpu.nanscope).parents[1], tmp_path)
    programs = install(tmp_path / "venv", "--no-index", "--find-links", wheels, "nanscope")

    program = gpu.compile(REPOSITORY / "examples/dot_product.cu")
    run = gpu.plain([programs / "nanscope", "run", "--error-exitcode", "7", program])
    assert run.status == 7, run
    assert "NaN from 0 / 0" in run.stderr and "dot_product.cu:12" in run.stderr, run
    assert "checked 1 of 1 launches" in run.stderr, run

    env = {"KERNELS": str(gpu.compile(FOLDER / "kernels.cu", "-cubin")), "PYTHONPATH": ""}
    run = gpu.plain([programs / "python", FOLDER / "scenarios.py", "checks"], env=env)
    assert run.status == 0, run
