"""The flags that choose what is checked and shown, and `nanscope doctor`."""

import signal
from pathlib import Path

import pytest
from harness import REPOSITORY, line_of

SOURCE = Path(__file__).parent / "programs" / "three_bugs.cu"
LAUNCHES = 9


@pytest.fixture
def program(gpu):
    return gpu.compile(SOURCE)


def alarms(run) -> dict[str, dict]:
    """By the kernel's bare name."""
    by_kernel = {finding["kernel"].split("(")[0]: finding for finding in run.alarms}
    assert len(by_kernel) == len(run.alarms), run
    return by_kernel


@pytest.mark.simulated
def test_findings_name_their_first_launch_and_count_the_rest(gpu, program):
    found = alarms(gpu.undisturbed(program))

    assert {name: (f["kind"], f["launch"], f["count"], f["line"]) for name, f in found.items()} == {
        "scale": ("inf", 4, 1, line_of(SOURCE, "// scale")),
        "divide": ("div0", 3, 4, line_of(SOURCE, "// divide")),
    }


@pytest.mark.simulated
@pytest.mark.parametrize(
    ("options", "counts", "checked"),
    [
        ("--kernels sca*e", {"scale": 1}, 4),
        ("--skip-kernels scale", {"divide": 4}, 5),
        ("--launches 4:5", {"scale": 1, "divide": 1}, 2),
        ("--launches 5:", {"divide": 3}, 5),
        ("--sample 2", {"divide": 2}, 5),
        ("--check inf", {"scale": 1}, LAUNCHES),
    ],
)
def test_filters(gpu, program, options, counts, checked):
    run = gpu.run(program, *options.split())

    assert {name: finding["count"] for name, finding in alarms(run).items()} == counts
    assert (run.coverage["launches"], run.coverage["launches_checked"]) == (LAUNCHES, checked)
    assert bool(run.coverage["unchecked"]) == (checked < LAUNCHES)


@pytest.mark.simulated
def test_stop_ends_the_program_and_reports(gpu, program):
    run = gpu.run([program, "linger"], "--stop")

    assert (run.status, run.stdout) == (1, "")
    assert "divide" in alarms(run)


@pytest.mark.simulated
def test_break_traps_at_the_launch_with_the_first_error(gpu, program):
    run = gpu.run(program, "--break")

    assert (run.status, run.stdout) == (-signal.SIGTRAP, "")
    assert list(alarms(run)) == ["divide"]


@pytest.mark.simulated
def test_error_exitcode(gpu, program):
    assert gpu.run(program, "--error-exitcode", 7).status == 7


@pytest.mark.simulated
def test_memory_finds_a_nan_that_no_arithmetic_uses(gpu, program):
    finding = alarms(gpu.undisturbed(program, "--memory"))["threshold"]

    assert (finding["kind"], finding["origin"], finding["line"]) == ("nan", "loaded", line_of(SOURCE, "// threshold"))
    assert finding["thread"] == [7, 0, 0]


@pytest.mark.simulated
def test_flow_lists_each_instruction_on_the_way(gpu, program):
    flow = alarms(gpu.undisturbed(program, "--flow"))["scale"]["flow"]

    born, passed_on = line_of(SOURCE, "// scale"), line_of(SOURCE, "// passed on")
    assert [(step["what"], step["line"]) for step in flow] == [
        ("appears", born),
        ("propagates", passed_on),
        ("stored", passed_on),
    ]


@pytest.mark.simulated
def test_flow_gives_no_line_to_the_slow_path_of_a_division(gpu):
    source = REPOSITORY / "examples" / "dot_product.cu"
    (finding,) = gpu.run(gpu.compile(source, "-g"), "--flow").errors

    assert finding["host_stack"][0]["line"] == line_of(source, "vector + kLength);")
    lines = {line_of(source, "spread / spread;"), line_of(source, "*result = sum;"), None}
    assert {step["line"] for step in finding["flow"]} == lines


@pytest.mark.simulated
def test_a_suppression_hides_and_counts(gpu, program, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text(f"div0:*@{SOURCE.name}:{line_of(SOURCE, '// divide')}\nnan:scale\n")
    run = gpu.run(program, "--suppressions", rules)

    assert (list(alarms(run)), run.report["suppressed"]) == (["scale"], 1)


@pytest.mark.simulated
def test_generated_suppressions_cover_the_run(gpu, program, tmp_path):
    gpu.run(program, "--gen-suppressions", tmp_path / "rules")
    run = gpu.run(program, "--suppressions", tmp_path / "rules", "--error-exitcode", 7)

    assert (run.status, run.alarms, run.report["suppressed"]) == (0, [], 2)


@pytest.mark.simulated
def test_doctor_passes(gpu, tmp_path):
    run = gpu.plain([gpu.nanscope, "doctor"], env={"XDG_CACHE_HOME": str(tmp_path)})

    assert run.status == 0, run
    assert "results are bit-identical" in run.stdout


def test_doctor_fails_without_a_gpu(gpu, tmp_path):
    run = gpu.plain([gpu.nanscope, "doctor"], env={"XDG_CACHE_HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""})

    assert run.status == 1, run
    assert "no CUDA-capable device" in run.stdout


@pytest.mark.simulated
def test_patterns_that_match_no_launched_kernel_are_named(gpu):
    program = [gpu.compile(Path(__file__).parent / "runtime" / "endings.cu"), "healthy_end"]
    pasted = gpu.run(program).errors[0]["kernel"]
    assert pasted == "overflow(float volatile*, float, Then)"

    only = gpu.run(program, "--kernels", f"{pasted},underflow", "--skip-kernels", "gemm")
    assert len(only.errors) == 1, only
    assert [message.split("'")[1] for message in only.report["unmatched"]] == ["underflow", "gemm"], only
    skipped = gpu.run(program, "--skip-kernels", pasted)
    assert (skipped.errors, skipped.report["unmatched"]) == ([], []), skipped
