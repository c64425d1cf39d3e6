"""Each planted exception comes back as exactly one finding, at its line."""

from pathlib import Path

import pytest
from harness import REPOSITORY, gpu_architecture, line_of

PROGRAMS = Path(__file__).parent / "programs"
FIELDS = ("kernel", "kind", "format", "origin", "fate", "line")


def planted(run, kinds: set[str]) -> set[tuple]:
    rows = [line.split() for line in run.stdout.splitlines()]
    return {(*row[:5], int(row[5])) for row in rows if row[1] in kinds}


def found(run) -> list[tuple]:
    return sorted(tuple(finding[field] for field in FIELDS) for finding in run.alarms)


def test_demo(gpu):
    source = REPOSITORY / "examples" / "dot_product.cu"
    run = gpu.undisturbed(gpu.compile(source))

    assert [(f["kind"], f["file"], f["line"]) for f in run.alarms] == [
        ("nan", str(source), line_of(source, "/ spread;"))
    ]
    assert "0 / 0" in run.stderr


@pytest.mark.parametrize("flags", ["", "-rdc=true", "-G"])
def test_each_format_and_kind(gpu, flags):
    run = gpu.undisturbed(gpu.compile(PROGRAMS / "planted.cu", *flags.split()))

    expected = planted(run, {"nan", "inf", "div0"})
    print(f"missed: {sorted(expected - set(found(run)))}\nextra: {sorted(set(found(run)) - expected)}")
    assert found(run) == sorted(expected)


@pytest.mark.parametrize("flags", ["", "-ftz=true"])
def test_subnormals_and_flushes(gpu, flags):
    run = gpu.undisturbed(gpu.compile(PROGRAMS / "planted.cu", *flags.split()), "--check", "subnormal")

    expected = {(kernel, format, line) for kernel, _, format, _, _, line in planted(run, {"subnormal"})}
    assert {(f["kernel"], f["format"], f["line"]) for f in run.alarms} == expected
    assert {(f["kind"], f["severity"]) for f in run.alarms} == {("subnormal", "warning")}


def test_a_flood_hides_nothing_else(gpu):
    source = PROGRAMS / "flood.cu"
    run = gpu.undisturbed(gpu.compile(source))

    root, product = line_of(source, "// root"), line_of(source, "// product")
    assert {(f["kind"], f["line"], f["launch"]) for f in run.alarms} == {
        ("nan", root, 1),
        ("div0", root, 2),
        ("inf", product, 2),
    }


@pytest.mark.parametrize(("bug", "kind"), [("overflow", "inf"), ("nan", "nan")])
def test_a_later_bug_in_a_flooded_kernel_is_found(gpu, bug, kind):
    source = PROGRAMS / "late_bug.cu"
    run = gpu.undisturbed([gpu.compile(source), bug])

    births = {(f["kind"], f["line"], f["launch"]) for f in run.errors if f["origin"] != "loaded"}
    assert births == {("nan", line_of(source, "// root"), 1), (kind, line_of(source, "// product"), 300)}, run


@pytest.mark.parametrize("scenario", ["read", "overwritten"])
def test_a_later_value_is_followed_through_a_flooded_kernel(gpu, scenario):
    source = PROGRAMS / "unrolled_flood.cu"
    run = gpu.undisturbed([gpu.compile(source), scenario])

    later = [f for f in run.alarms if f["line"] == line_of(source, "// second bug")]
    assert not [f for f in run.alarms if f["origin"] == "loaded"], run
    if scenario == "read":
        assert [f["outcome"] for f in later] == ["reached_host"], run
        assert ("passed", line_of(source, "// halves")) in [(step["what"], step["line"]) for step in later[0]["story"]]
    else:
        assert not later, run


def test_no_probe_finds_nothing(gpu):
    plain, checked = gpu.both(gpu.compile(PROGRAMS / "planted.cu"), "--probe", "none")

    assert (checked.status, checked.stdout) == (0, plain.stdout)
    assert not checked.findings


@pytest.mark.parametrize(
    ("kernel", "format"), [("hmma_f16", "f16"), ("hmma_bf16", "f32"), ("hmma_tf32", "f32"), ("dmma", "f64")]
)
def test_tensor_cores(gpu, kernel, format):
    if gpu_architecture() < 80:
        pytest.skip("BF16, TF32 and FP64 tensor cores need sm_80")
    source = PROGRAMS / "tensor_cores.cu"
    run = gpu.undisturbed([gpu.compile(source), kernel])

    assert [finding[1:] for finding in found(run)] == [
        ("inf", format, "born", "stored", line_of(source, f"// {kernel}"))
    ]


# An infinity from the tensor cores counts as passed on once another was stored, so each of those starts a process.
@pytest.mark.parametrize(
    "formats",
    [
        {"bf16_gemm": "f32", "fp16_output_cast": "f16", "fp8_gemm": "f16", "replayed_graph": "f32"},
        {"cudnn_attention": "f32"},
        {"flash_attention": "f32"},
    ],
    ids="+".join,
)
def test_overflows_inside_libraries(gpu, formats):
    source = PROGRAMS / "library_overflows.py"
    names = [name for name in formats if name != "fp8_gemm" or gpu_architecture() >= 89]
    run = gpu.undisturbed([source, *names])

    first_at_line = {f["line"]: (f["kind"], f["format"], f["origin"]) for f in reversed(run.errors)}
    assert first_at_line == {line_of(source, f"# {name}"): ("inf", formats[name], "born") for name in names}, run
