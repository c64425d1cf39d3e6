"""What the audit makes of compiled code."""

import pytest
from command import cubin, expected_math, forms, found_math, kernels, lines_by_kernel, lines_with, nanscope

TARGETS = [80, 90, 120]
FUNCTIONS = ["sin", "cos", "sincos", "tan", "exp", "exp10", "log", "log2", "log10", "pow", "division", "sqrt", "tanh"]
SHAPES_BUILDS = [("accurate", 80), ("accurate", 90), ("accurate", 120), ("fast", 90), ("accurate_debug", 90)]


@pytest.mark.parametrize(("variant", "arch"), [("", 80), ("", 90), ("", 120), ("_debug", 90)])
@pytest.mark.parametrize("form", ["accurate", "fast"])
def test_each_function_is_classed_alone_and_mixed(form, variant, arch):
    audited = kernels(f"functions_{form}{variant}", arch)

    assert audited.keys() == lines_by_kernel("functions").keys() >= {f"alone_{name}" for name in FUNCTIONS}
    assert sorted(name for _, name in found_math(audited["mixed"])) == sorted(FUNCTIONS)
    for name, kernel in audited.items():
        assert found_math(kernel) == expected_math("functions", name), name
        assert forms(kernel) == {(form, "f32")}, name
        assert kernel["arch"] == f"sm_{arch}"
        # The accurate sine has FP64 of its own.
        assert (kernel["fp64_instructions"], kernel["promoted"]) == (0, False), name
        assert kernel["never_executed"] == kernel["problems"] == [], name
        assert all(math["file"].endswith("functions.cu") and all(math["advice"].values()) for math in kernel["math"])


@pytest.mark.parametrize("form", ["accurate", "fast"])
def test_line_information_is_not_needed(form):
    audited = kernels(f"functions_{form}_bare")

    for name in ["mixed", "folded", "control_flow", *(f"alone_{function}" for function in FUNCTIONS)]:
        expected = {function for _, function in expected_math("functions", name)}
        assert found_math(audited[name]) == [(None, function) for function in sorted(expected)], name
        assert forms(audited[name]) == {(form, "f32")}, name
    assert "compile with -lineinfo" in nanscope("inspect", cubin(f"functions_{form}_bare")).stdout


@pytest.mark.parametrize(("build", "fast"), [("ftz", set()), ("div", {"division"}), ("sqrt", {"sqrt"})])
def test_each_flag_changes_only_its_own_part(build, fast):
    for name, kernel in kernels(f"functions_{build}").items():
        assert found_math(kernel) == expected_math("functions", name), name
        assert all((math["form"] == "fast") == (math["function"] in fast) for math in kernel["math"]), name
        assert bool(kernel["flush_to_zero"]) == (build == "ftz"), name


@pytest.mark.parametrize("arch", TARGETS)
def test_only_fast_math_flushes(arch):
    assert not any(kernel["flush_to_zero"] for kernel in kernels("functions_accurate", arch).values())
    assert not any(kernel["flush_to_zero"] for kernel in kernels("shapes_accurate", arch).values())
    flushing = [line["line"] for line in kernels("functions_fast", arch)["alone_exp"]["flush_to_zero"]]
    assert flushing == lines_with("functions", "alone_exp", "is exp")


@pytest.mark.parametrize("arch", TARGETS)
def test_sizes_and_copies(arch):
    accurate, fast = kernels("functions_accurate", arch), kernels("functions_fast", arch)

    sizes = {name: fast[f"alone_{name}"]["math"][0]["instructions"] for name in ("cos", "log2", "pow", "tan")}
    assert sizes == {"cos": 2, "log2": 1, "pow": 3, "tan": 5}
    assert 40 < accurate["alone_cos"]["math"][0]["instructions"] < accurate["alone_cos"]["instructions"]
    (division,) = accurate["alone_division"]["math"]
    assert 80 < division["subroutine_instructions"] < division["instructions"] < 120
    for audited in (accurate, fast):
        (logarithm,) = (math for math in audited["control_flow"]["math"] if math["function"] == "log")
        assert logarithm["count"] >= 4


@pytest.mark.parametrize(("build", "arch"), SHAPES_BUILDS)
def test_other_shapes(build, arch):
    audited = kernels(f"shapes_{build}", arch)

    for name in ("intrinsics", "doubles", "literals", "no_math", "calls", "branches"):
        assert found_math(audited[name]) == expected_math("shapes", name), name
    assert forms(audited["intrinsics"]) == {("fast", "f32")}
    assert forms(audited["doubles"]) == {("accurate", "f64")}
    assert audited["no_math"]["fp64_instructions"] == 0


@pytest.mark.parametrize(("build", "arch"), SHAPES_BUILDS)
def test_a_double_literal_is_a_promotion_and_a_double_array_is_not(build, arch):
    audited = kernels(f"shapes_{build}", arch)

    literals = audited["literals"]
    promoted = lines_with("shapes", "literals", "promoted")
    assert [(line["line"], line["promoted"]) for line in literals["fp64"]] == [(line, True) for line in promoted]
    assert literals["promoted"]
    assert literals["fp64_instructions"] == sum(line["instructions"] for line in literals["fp64"])
    assert [math["format"] for math in literals["math"]] == ["f32", "f64", "f64"]
    assert audited["doubles"]["fp64_instructions"] > 0
    assert not audited["doubles"]["promoted"]


@pytest.mark.parametrize("arch", TARGETS)
def test_doubt_is_said(arch):
    unsettled = kernels("shapes_accurate", arch)["unsettled"]["math"]

    assert [(math["function"], math["alternatives"]) for math in unsettled] == [
        ("exp2", ["exp", "exp10", "pow"]),
        ("log2", ["log", "log10"]),
        ("exp2", []),
    ]
    assert kernels("functions_fast", arch)["alone_tan"]["math"][0]["alternatives"] == ["sin / cos"]
    assert kernels("functions_accurate", arch)["alone_tan"]["math"][0]["alternatives"] == []
    assert "may also be exp, or exp10, or pow" in nanscope("inspect", cubin("shapes_accurate", arch)).stdout
