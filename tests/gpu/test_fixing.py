"""From a finding to a fix: the step, the tensor, inputs that reproduce it, and a stop at the line."""

import stat
import sys
from pathlib import Path

import pytest
from harness import line_of

PROGRAM = Path(__file__).parent / "programs" / "fixing.py"


@pytest.mark.parametrize("name", ["eager", "accumulated", "scaled", "inference"])
def test_steps_are_counted_as_the_loop_counts_them(gpu, name):
    run = gpu.run([PROGRAM, name])

    first = run.errors[0]
    assert (first["line"], first["step"]) == (line_of(PROGRAM, "# bad_root"), 7), run
    if name in ("scaled", "inference"):  # The weights stay finite, so it is born anew in each step.
        assert first["last_step"] == 11, run


@pytest.mark.parametrize(
    ("name", "tensor", "shape", "index"),
    [
        ("weight", "body.2.weight", [4, 32], [3, 9]),
        ("buffer", "gain", [2, 4], [1, 2]),
        ("optimizer_state", "body.0.bias.exp_avg", [32], [17]),
    ],
)
def test_a_source_names_its_tensor(gpu, name, tensor, shape, index):
    run = gpu.run([PROGRAM, name])

    first = run.errors[0]
    assert [first["source"][key] for key in ("tensor", "shape", "index")] == [tensor, shape, index], run
    assert first["step"] == 5, run


def test_a_story_names_the_later_steps_that_it_crosses(gpu):
    run = gpu.run([PROGRAM, "optimizer_state"])

    assert [step["step"] for step in run.errors[0]["story"] if step["step"] is not None][-1] == 6, run
    assert ", in step 6" in run.stderr


def test_a_consequence_is_no_recurrence(gpu):
    first = gpu.run([PROGRAM, "masked_row"]).errors[0]

    assert (first["step"], first["last_step"]) == (7, 7)


def test_a_nan_loss_that_is_tested_after_backward_is_a_warning(gpu):
    run = gpu.run([PROGRAM, "tested_loss"])

    assert [(f["severity"], f["line"], f["step"]) for f in run.alarms[:1]] == [
        ("warning", line_of(PROGRAM, "# tested_loss"), 2)
    ], run


def test_a_batch_names_its_element(gpu):
    run = gpu.run([PROGRAM, "batch"])

    assert (run.errors[0]["step"], run.errors[0]["source"]["index"]) == (5, [6, 11]), run


@pytest.mark.parametrize("name", ["eager", "gradient", "triton_kernel", "compiled"])
def test_a_dump_reproduces_the_finding_alone(gpu, tmp_path, name):
    folder = tmp_path / "dump"
    plain, run = gpu.both([PROGRAM, name], "--dump", folder)
    assert (run.status, run.stdout) == (0, plain.stdout), run
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}, run

    replay = gpu.run([folder / "replay.py"])

    assert replay.errors, replay
    assert [replay.errors[0][key] for key in ("kind", "origin")] == [run.errors[0][key] for key in ("kind", "origin")]


def test_a_dump_over_its_limit_is_refused(gpu, tmp_path):
    program = tmp_path / "large.py"
    program.write_text("import torch\nprint((torch.zeros(1 << 20, device='cuda') / 0).sum().item())\n")

    run = gpu.run([program], "--dump", tmp_path / "dump", "--dump-limit", 1)

    assert run.errors, run
    assert "--dump-limit" in run.stderr
    assert not list((tmp_path / "dump").glob("*.pt"))


def test_a_healthy_run_dumps_nothing_and_does_not_break(gpu, tmp_path):
    run = gpu.undisturbed([PROGRAM, "healthy_scaled"], "--dump", tmp_path / "dump", "--break")

    assert run.alarms == []
    assert not list((tmp_path / "dump").glob("*"))


@pytest.mark.parametrize(("name", "marker"), [("eager", "# bad_root"), ("gradient", "# backward")])
def test_break_raises_at_the_line(gpu, name, marker):
    run = gpu.run([PROGRAM, name], "--break")

    assert run.status == 1, run
    assert "FindingsError" in run.stderr
    frames = [line for line in run.stderr.splitlines() if line.startswith(f'  File "{PROGRAM}"')]
    assert f"line {line_of(PROGRAM, marker)}," in frames[-1], run


def test_pdb_stops_with_the_variables_alive(gpu):
    command = [sys.executable, "-m", "pdb", "-c", "continue", PROGRAM, "eager"]

    run = gpu.run(command, "--break", stdin="p 'seen', step, variance.item() < 0\nquit\nquit\n")

    assert "('seen', 7, True)" in run.stdout, run
