"""Healthy jobs of real libraries give no error, and one NaN planted in each is traced to the copy that brought it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

RUNNER = Path(__file__).parent / "programs" / "jobs" / "run.py"
JOBS = subprocess.check_output([sys.executable, RUNNER, "--list"], text=True).split()
# JAX would spend most of a job's time on tuning its products.
ENV = {"XLA_FLAGS": "--xla_gpu_autotune_level=0", "OMP_NUM_THREADS": "1"}

pytestmark = pytest.mark.full


@pytest.mark.parametrize("job", JOBS)
def test_a_healthy_job_has_no_error(gpu, job):
    run = gpu.run([RUNNER, job], "--error-exitcode", 7, env=ENV)

    assert (run.status, run.errors) == (0, []), run
    run.assert_fully_checked()


# Its solver tests for the NaN and gives up, and nothing tells such a weight from a gap in data.
MISSED = pytest.param("neural_ode_fp32", marks=pytest.mark.xfail(strict=True))


@pytest.mark.parametrize("job", [MISSED if job in MISSED.values else job for job in JOBS])
def test_a_planted_nan_is_first_with_its_source(gpu, job):
    run = gpu.run([RUNNER, job, "--plant", JOBS.index(job)], env=ENV)
    (planted,) = [json.loads(line.removeprefix("planted:")) for line in run.stdout.splitlines() if "planted:" in line]

    assert run.errors, run
    source = run.errors[0]["source"] or {}
    found = source.get("what"), Path(source.get("file") or "").name, source.get("line")
    if planted["file"].startswith("jax"):  # It copies on a thread of its own, which has no line of the program's.
        assert source.get("what") == "host", run
    else:
        assert found == ("host", planted["file"], planted["line"]), run


@pytest.mark.parametrize("job", JOBS)
def test_a_healthy_job_has_no_error_under_poison(gpu, job):
    run = gpu.run([RUNNER, job], "--poison", "--error-exitcode", 7, env=ENV)

    assert (run.status, run.errors) == (0, []), run


DETERMINISTIC = [
    "gpt2_fp32",
    "gpt2_fp16",
    "llama_bf16",
    "t5_fp32",
    "bert_fp16",
    "vit_bf16",
    "trainer_fp16",
    "greedy_fp16",
]
DETERMINISTIC += ["resnet_fp16", "deit_fp32", "gcn_fp32", "exact_gp_fp32"]


@pytest.mark.parametrize("job", DETERMINISTIC)
def test_a_deterministic_job_repeats(gpu, job):
    run = gpu.run([RUNNER, job, "--deterministic"], "--error-exitcode", 7, verb="repeat", env=ENV, timeout=240)

    assert (run.status, run.alarms, run.report["repeat"]["not_compared"]) == (0, [], []), run


@pytest.mark.parametrize("job", JOBS)
def test_a_healthy_job_has_at_most_one_warning_under_precision(gpu, job):
    run = gpu.run([RUNNER, job], "--check", "precision", "--error-exitcode", 7, env=ENV)

    assert run.status == 0, run
    assert len(run.alarms) <= 1, run
    run.assert_fully_checked()
