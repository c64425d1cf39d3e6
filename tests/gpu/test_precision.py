"""--check precision names the line where finite values were lost, and keeps quiet about losses that do no harm."""

import re
from pathlib import Path

import pytest
from harness import line_of

SOURCE = Path(__file__).parent / "programs" / "losses.cu"
SCRIPT = SOURCE.with_suffix(".py")
CHECK = ("--check", "precision")


@pytest.fixture(scope="module")
def program(gpu):
    return gpu.compile(SOURCE, "-g")


def at(marker):
    return line_of(SOURCE, f"// {marker}")


@pytest.mark.simulated
@pytest.mark.parametrize(
    ("scenario", "kind", "number_format", "marker", "least", "most"),
    [
        ("product", "underflow", "f32", "multiplies", 1, 1),
        ("cast", "underflow", "f16", "narrows", 1, 1),
        ("running_product", "underflow", "f32", "chains", 1, 1),
        ("unrolled_product", "underflow", "f32", "is unrolled", 1, 1),
        ("decay", "absorption", "bf16", "decays", 1, 1),
        ("exponential", "underflow", "f32", "weighs", 1, 1),
        ("late_in_a_graph", "underflow", "f32", "multiplies", 1, 1),
        ("outliers", "saturation", "e4m3", "quantises", 1 / 32, 1 / 32),
        ("clamp", "saturation", "e4m3", "clamps", 1 / 32, 1 / 32),
        ("average", "absorption", "bf16", "nudges", 1, 1),
        ("sum", "absorption", "f32", "sums", 1, 1),
        ("atomics", "absorption", "f32", "gathers", 1, 1),
        ("variance", "cancellation", "f32", "subtracts", 0.9, 1),
        ("positions", "rounding", "bf16", "numbers", 1, 1),
    ],
)
def test_a_loss_is_one_warning_at_its_line(gpu, program, scenario, kind, number_format, marker, least, most):
    run = gpu.undisturbed([program, scenario], *CHECK)

    found = [(f["severity"], f["kind"], f["format"], f["line"]) for f in run.alarms]
    assert found == [("warning", kind, number_format, at(marker))], run
    assert least <= run.alarms[0]["loss"]["share"] <= most
    assert run.alarms[0]["hint"]
    assert "looked for in a sample" in run.stderr


@pytest.mark.simulated
def test_a_debug_build_names_the_callers_line_once(gpu):
    run = gpu.run([gpu.compile(SOURCE, "-G"), "outliers"], *CHECK)

    assert [(f["kind"], f["line"]) for f in run.alarms] == [("saturation", at("quantises"))], run


@pytest.mark.simulated
def test_harmless_losses_are_notes_with_an_excuse(gpu, program):
    run = gpu.undisturbed([program, "healthy"], *CHECK)

    assert run.alarms == [], run
    excuses = " ".join(loss["excuse"] for loss in run.report["precision"]["losses"])
    assert all(word in excuses for word in ("softmax", "converges", "added back", "the least"))


@pytest.mark.simulated
def test_a_late_loss_names_its_step(gpu, program):
    (finding,) = gpu.run([program, "late_in_a_graph"], *CHECK).alarms

    assert (finding["step"], finding["launch"]) == (4, 5)


@pytest.mark.simulated
@pytest.mark.parametrize(
    ("checks", "scenario", "kinds"),
    [
        ("nan,inf,div0", "product", []),
        ("nan,inf,div0", "outliers", ["inf"]),
        ("all", "product", ["underflow"]),
        ("all", "cast", ["underflow"]),
        ("all", "running_product", ["subnormal"]),
        ("all", "sum", []),
    ],
)
def test_other_checks_keep_their_meaning(gpu, program, checks, scenario, kinds):
    assert [f["kind"] for f in gpu.run([program, scenario], "--check", checks).alarms] == kinds


@pytest.mark.simulated
def test_a_loss_can_be_suppressed_and_fails_no_run(gpu, program, tmp_path):
    rules = tmp_path / "rules"
    assert gpu.run([program, "sum"], *CHECK, "--gen-suppressions", rules, "--error-exitcode", 7).status == 0

    run = gpu.run([program, "sum"], *CHECK, "--suppressions", rules)

    assert (run.alarms, run.report["suppressed"]) == ([], 1), run


def test_a_reset_keeps_the_losses_and_frees_the_pool(gpu, program):
    run = gpu.run([program, "resets"], *CHECK)

    assert [(f["kind"], f["launch"]) for f in run.alarms] == [("underflow", 6)], run
    assert int(re.search(r"VmRSS:\s+(\d+) kB", run.stderr)[1]) < 1_000_000


@pytest.mark.parametrize(
    ("name", "kind", "number_format"),
    [
        ("unscaled_gradients", "underflow", "f16"),
        ("stale_scale", "saturation", "e4m3"),
        ("moving_average", "absorption", "bf16"),
        ("scattered_counts", "absorption", "f16"),
        ("one_pass_variance", "cancellation", "f32"),
        ("long_positions", "rounding", "bf16"),
    ],
)
def test_a_loss_in_pytorch_comes_first(gpu, name, kind, number_format):
    run = gpu.undisturbed([SCRIPT, name], *CHECK)

    found = [(f["kind"], f["format"], f["line"]) for f in run.alarms[:1]]
    assert found == [(kind, number_format, line_of(SCRIPT, f"# {name}"))], run


def test_a_lost_gradient_names_its_module_and_step(gpu):
    finding = gpu.run([SCRIPT, "unscaled_gradients"], *CHECK).alarms[0]

    assert (finding["module_path"].rsplit(".")[-1], finding["step"]) == ("island", 0)
    assert "GradScaler" in finding["hint"]


def test_healthy_pytorch_has_no_warning(gpu):
    run = gpu.undisturbed([SCRIPT, "healthy"], *CHECK)

    assert run.alarms == [], run
