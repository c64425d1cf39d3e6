"""Every birth is seen and none is invented: lanes, untyped stores, atomics, integers, limits, and kernels that die."""

from pathlib import Path

import pytest
from harness import line_of

SOURCE = Path(__file__).parent / "programs" / "verdicts.cu"
F16_MASK = "-2.658456e36"  # As a pair of F16, this float is -inf and 0.

pytestmark = pytest.mark.simulated


def alarms(run):
    return [(f["severity"], f["kind"], f["format"], f["origin"], f["fate"], f["line"]) for f in run.alarms]


def at(marker, words):
    return (*words.split(), line_of(SOURCE, f"// {marker}"))


HEALTHY = [
    "guarded_division 0 0 5 6 3",
    "rounded_by_hand 2 1 7 1e30 -1",
    "idle_lanes 0 0 5 6 3",
    "idle_lanes_beside_a_mask 1e30 0 5 1 -inf",
    "masked_by_choice 1e30 0",
    "sigmoid -100 0",
    "silu -100 0",
    "mish 100 0",
    "int_to_half 65519 0 3 -65519 0",
    "int_to_half_toward_zero 70000 0",
    "atomic_f32 1e36 0",
    "atomic_f64 1e36 0",
    "atomic_half2 256 0",
    "atomic_half 256 0",
    "atomic_shared_half 1 0",
    f"atomic_onto_a_mask -1000 {F16_MASK}",
    "asserts 1 2",
    "traps 1e10 0",
]

FAULTY = {
    "unguarded_division 1 1 5 0 0": ("divides before a choice", "error nan f32 born stored"),
    "rounded_by_hand 2 1 7 1e30 1": ("squares before integer code", "error inf f32 born stored"),
    "idle_lanes 0 0 5 nan 3": ("loads in every lane", "error nan f32 loaded stored"),
    "idle_lanes 0 0 69 nan 3": ("loads in every lane", "error nan f32 loaded stored"),
    "idle_lanes 0 0 5 inf inf": ("divides in every lane", "error nan f32 born stored"),
    "idle_lanes_beside_a_mask 1e30 0 5 1 -inf 100 1e30 1": ("adds a mask", "error inf f32 born stored"),
    "idle_overflow_beside_a_real_nan 1e30 0 5 1 -inf": ("subtracts itself", "error nan f32 born stored"),
    "shuffled_from_an_idle_lane 1 1 4 1e30 0": ("squares for a neighbour", "error inf f32 born stored"),
    "masked_by_choice 1e30 0 9 1e30 1": ("squares before a mask", "error inf f32 born stored"),
    "reciprocal_of_softplus 100 0": ("takes a logarithm between", "warning inf f32 born swallowed"),
    "huge_over_exponential 89 1e38": ("divides something huge", "warning inf f32 born swallowed"),
    "normalise 1e30 0": ("normalises", "warning inf f32 born swallowed"),
    "int_to_half 1 0 3 65520 0": ("converts an int", "error inf f16 born stored"),
    "int_to_half 1 0 3 -70000 0": ("converts an int", "error inf f16 born stored"),
    "long_to_half 1e12 0": ("converts a long long", "error inf f16 born stored"),
    "atomic_f32 1e37 0": ("sums f32", "error inf f32 born stored"),
    "atomic_f32 1 0 3 inf 0 90 -inf 0": ("sums f32", "error nan f32 born stored"),
    "atomic_f32_with_result 1e37 0": ("sums f32 and reads it", "error inf f32 born stored"),
    "atomic_f64 1e37 0": ("sums f64", "error inf f64 born stored"),
    "atomic_half2 1000 0": ("sums a pair of f16", "error inf f16 born stored"),
    "atomic_shared_half 5000 0": ("sums in shared memory", "error inf f16 born stored"),
    "atomic_half 1000 0": ("sums one f16", "error inf f16 born stored"),
    "atomic_bf16 1e37 0": ("sums bf16", "error inf bf16 born stored"),
}

FATAL = {
    "asserts 1 2 70 0 0": ("divides before an assertion", "error nan f32 born trapped"),
    "asserts 0 0": ("divides before an assertion", "error nan f32 born trapped"),
    "asserts_on_input 1 1 70 nan 1": ("tests what it loaded", "error nan f32 loaded trapped"),
    "traps 1e30 0": ("squares before a trap", "error inf f32 born trapped"),
}


@pytest.fixture(scope="module")
def program(gpu):
    return gpu.compile(SOURCE)


@pytest.mark.parametrize("arguments", HEALTHY)
def test_healthy_code_is_quiet(gpu, program, arguments):
    run = gpu.undisturbed([program, *arguments.split()])
    assert not run.alarms, run


@pytest.mark.parametrize("arguments", FAULTY)
def test_a_fault_is_one_finding_at_its_line(gpu, program, arguments):
    run = gpu.undisturbed([program, *arguments.split()])
    assert alarms(run) == [at(*FAULTY[arguments])], run
    assert not any(step["inferred"] for step in run.alarms[0]["story"]), run


@pytest.mark.parametrize(
    "arguments",
    ["unguarded_division 1 1 5 0 0", "rounded_by_hand 2 1 7 1e30 1", "atomic_half2 1000 0", "int_to_half 70000 0"],
)
def test_fast_mode_sees_it_too(gpu, program, arguments):
    assert len(gpu.undisturbed([program, *arguments.split()], "--fast").errors) == 1


def test_under_fast_a_mask_does_not_hide_an_overflow_in_its_launch(gpu, program):
    run = gpu.undisturbed([program, *["idle_lanes_beside_a_mask", "1", "-inf", "100", "1e30", "1"]], "--fast")
    assert len(run.errors) == 1, run


def test_an_integer_that_overflows_is_shown(gpu, program):
    assert gpu.run([program, "int_to_half", -70000, 0]).errors[0]["message"].startswith("-70000 does not fit in f16")


@pytest.mark.parametrize("mode", [[], ["--fast"]], ids=["exact", "fast"])
@pytest.mark.parametrize("arguments", FATAL)
def test_a_value_that_kills_its_kernel_is_blamed(gpu, program, arguments, mode):
    run = gpu.run([program, *arguments.split()], *mode)

    assert run.stdout == "died\n", run
    assert alarms(run) == [at(*FATAL[arguments])], run
    assert [step["what"] for step in run.alarms[0]["story"]] == ["trapped"]
    assert "a kernel died" in run.stderr


def test_an_unrelated_nan_is_not_blamed_for_a_death(gpu, program):
    run = gpu.run([program, "asserts_an_index", 0, 0], "--error-exitcode", 9)

    assert not run.alarms, run
    assert (run.status, run.report["complete"]) == (9, False), run
    assert "an assertion failed" in run.report["problems"][0]


def test_a_death_is_reported_though_the_program_never_waits(gpu, program):
    run = gpu.run([program, "traps", "1e30", 0], env={"NEVER_WAIT": "1"})
    assert "a kernel died" in run.report["problems"][0], run


@pytest.mark.parametrize("threads", ["0", "2048"])
def test_a_refused_launch_is_named(gpu, program, threads):
    run = gpu.undisturbed([program, "sigmoid", 1, 1], "--error-exitcode", 9, env={"FIRST_TRY_THREADS": threads})

    assert "refused" in run.stdout
    (notice,) = run.report["notices"]
    assert "refused to launch sigmoid(" in notice and f"({threads}, 1, 1)" in notice
    assert notice in run.stderr


def test_last_seen_is_the_last_though_the_finding_was_printed_long_before(gpu, program):
    run = gpu.run([program, "unguarded_division", 0, 0], env={"PASS_ON_ROUNDS": "10"})

    assert run.errors[0]["story"][-1]["launch"] == 11
    mentions = [line for line in run.stderr.splitlines() if "last seen" in line]
    assert mentions and all("(launch 11," in line for line in mentions), run
