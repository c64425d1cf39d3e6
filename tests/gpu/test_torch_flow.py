"""Values are followed through PyTorch's allocator, its kernels and its libraries."""

from pathlib import Path

import pytest
from harness import line_of

FLOW = Path(__file__).parent / "programs" / "torch_flow.py"
PROGRAM = FLOW.with_name("known_and_new.py")


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("cast_to_fp8", "reached_host"),
        ("cast_before_an_fp8_product", "reached_host"),
        ("gradient_through_where", "reached_host"),
        ("across_copies_and_streams", "reached_host"),
        ("never_read", "in_weights"),
        ("rubbish", "reached_host"),
    ],
)
def test_a_bug_is_one_story_from_its_line(gpu, name, outcome):
    run = gpu.run([FLOW, name])

    assert run.status == 0, run
    assert {finding["root"] for finding in run.alarms} == {0}, run
    first = run.errors[0]
    assert (first["line"], first["outcome"]) == (line_of(FLOW, f"# {name}"), outcome), run
    if name == "rubbish":
        assert (first["source"]["what"], first["source"]["line"]) == ("unwritten", line_of(FLOW, "# allocates"))


def test_one_line_in_two_modules_is_two_bugs(gpu):
    run = gpu.run([FLOW, "two_modules"])

    assert [(f["module_path"].split(".")[-1], f["root"]) for f in run.errors] == [("left", 0), ("right", 1)], run


@pytest.mark.parametrize("name", ["healthy_repairs", "healthy_skipping_by_hand", "healthy_scaled_convolutions"])
def test_harmless_values_are_quiet(gpu, name):
    run = gpu.run([FLOW, name])

    assert (run.status, run.alarms) == (0, []), run


@pytest.mark.parametrize("way", ["ignore", "baseline"])
def test_covering_one_value_leaves_a_later_nan_an_error(gpu, tmp_path, way):
    options = ["--error-exitcode", 7]
    if way == "baseline":
        assert gpu.run([PROGRAM], "--gen-suppressions", tmp_path / "rules").errors
        options += ["--suppressions", tmp_path / "rules"]
    known, new = gpu.run([PROGRAM, way], *options), gpu.run([PROGRAM, way, "new"], *options)

    assert (known.status, known.alarms) == (0, []), known
    assert new.status == 7, new
    assert [finding["source"]["line"] for finding in new.alarms] == [line_of(PROGRAM, "# sends the batch")], new
