"""`nanscope diff`."""

import json
import resource

import pytest
from command import audit, cubin, nanscope


@pytest.fixture
def diff(tmp_path):
    def run(before, after, *options):
        for name, document in (("a.json", before), ("b.json", after)):
            (tmp_path / name).write_text(document if isinstance(document, str) else json.dumps(document))
        return nanscope("diff", *options, "a.json", "b.json", cwd=tmp_path)

    return run


def with_math(*math, name="k", arch="sm_90", file="k.cu", **more):
    items = [{"function": function, "form": form, "file": file, "line": line} for function, form, line in math]
    return {"schema": 1, "kernels": [{"name": name, "arch": arch, "fp64_instructions": 0, "math": items} | more]}


def with_findings(*findings, **more):
    keys = ("kind", "line", "severity", "fate")
    fixed = {"kernel": "k", "format": "f32", "file": "k.cu", "origin": "born"}
    return {"schema": 1, "findings": [dict(zip(keys, finding, strict=True)) | fixed for finding in findings]} | more


def test_fast_math_changes_every_form(diff):
    accurate, fast = audit(cubin("functions_accurate")), audit(cubin("functions_fast"))

    done = diff(accurate, fast)

    assert done.returncode == 0
    assert "functions.cu:12  cos: accurate (f32) -> fast (f32)\n" in done.stdout
    assert "math in alone_exp:\n  added    flush to zero\n" in done.stdout
    assert done.stdout.count("  changed ") == sum(len(kernel["math"]) for kernel in accurate["kernels"])
    assert diff(accurate, fast, "--exit-code").returncode == 1


def test_target_and_line_information_are_no_differences(diff):
    accurate = audit(cubin("functions_accurate"))

    for other in (cubin("functions_accurate", 120), cubin("functions_accurate_bare")):
        done = diff(accurate, audit(other), "--exit-code")
        assert (done.returncode, done.stdout) == (0, "no differences\n")


def test_math_is_added_removed_and_moved(diff):
    before = with_math(("sin", "fast", 3), ("exp", "fast", 4), ("log", "fast", 5), file="old/k.cu")
    after = with_math(("sin", "fast", 3), ("exp", "fast", 9), ("pow", "accurate", 6), fp64_instructions=2)

    assert diff(before, after).stdout.splitlines() == [
        "math in k:",
        "  added    FP64",
        "  removed  old/k.cu:5  log: fast (f32)",
        "  added    k.cu:6  pow: accurate (f32)",
        "  moved    k.cu:9  exp: fast (f32), from old/k.cu:4",
        "4 differences: 1 moved, 2 added, 1 removed",
    ]


def test_exceptions_are_added_removed_moved_and_changed(diff):
    before = with_findings(("nan", 1, "error", "stored"), ("inf", 2, "error", "stored"), ("div0", 3, "error", "stored"))
    after = with_findings(
        ("nan", 1, "warning", "swallowed"), ("inf", 4, "error", "stored"), ("subnormal", 5, "warning", "stored")
    )

    assert diff(before, after).stdout.splitlines() == [
        "exceptions in k:",
        "  changed  k.cu:1  nan (f32): error, born, stored -> warning, born, swallowed",
        "  removed  k.cu:3  div0 (f32): error, born, stored",
        "  moved    k.cu:4  inf (f32): error, born, stored, from k.cu:2",
        "  added    k.cu:5  subnormal (f32): warning, born, stored",
        "4 differences: 1 changed, 1 moved, 1 added, 1 removed",
    ]


def test_kernels_match_whatever_numbas_tags(diff):
    before, after = (with_math(name=f"__main__::k[abi:v1][abi:{tag}](float)") for tag in ("cw51", "cw52"))

    assert diff(before, after).stdout == "no differences\n"
    assert "math in other:\n  added    the kernel\n" in diff(before, with_math(name="other")).stdout


def test_several_targets_are_compared_one_by_one(diff):
    before, after = (with_math(("sin", form, 3)) for form in ("accurate", "fast"))
    for document in (before, after):
        document["kernels"] += with_math(("sin", "accurate", 3), arch="sm_80")["kernels"]

    assert diff(before, after).stdout.startswith("math in k (sm_90):\n  changed  k.cu:3  sin")


def test_what_is_not_compared_is_said(diff):
    assert "second is incomplete" in diff(with_findings(), with_findings(complete=False)).stdout
    assert "math is not compared" in diff(with_findings(), with_findings() | with_math()).stdout
    assert "exceptions are not compared" in diff(with_math(), with_findings() | with_math()).stdout
    unlike = diff(with_math(), with_findings())
    assert unlike.returncode == 2
    assert "nanscope run --audit" in unlike.stderr


def test_text_from_a_file_cannot_drive_the_terminal(diff):
    hostile = with_math(("\x1b[1m", "\x1b[2m", 1), name="\x1b[3m", file="\x1b[4m")

    text = diff(with_math(), hostile).stdout

    assert "\x1b" not in text
    assert all(rf"\x1b[{n}m" in text for n in range(1, 5))


BAD = {
    "is empty": lambda: "",
    "is not valid JSON: parse error at line 1, column 14": lambda: '{"schema": 1,',
    "is not valid JSON: number overflow": lambda: '{"schema": 1e999}',
    "nested more than 64 deep": lambda: "[" * 1_000_000,
    "more than 8,000,000 values": lambda: "[" + "{}," * 5_000_000 + "{}]",
    "its top level is not an object": lambda: "[]",
    "it has no .schema": lambda: "{}",
    "has schema 2": lambda: {"schema": 2, "kernels": []},
    "no .kernels and no .findings": lambda: {"schema": 1},
    ".kernels is not a list": lambda: {"schema": 1, "kernels": {}},
    ".kernels[0].math[0].line is not a whole number": lambda: with_math(("sin", "fast", -1)),
    "it has no .findings[0].severity": lambda: {"schema": 1, "findings": [{}]},
}


def cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@pytest.mark.parametrize("message", BAD)
def test_a_bad_document_gets_a_quick_clear_error(diff, message):
    document = BAD[message]()
    start = cpu_seconds_of_children()

    done = diff(with_math(), document)

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("nanscope: error: 'b.json' ")
    assert message in done.stderr
    assert cpu_seconds_of_children() - start < 10


@pytest.mark.parametrize(
    ("path", "message"), [("/dev/zero", "larger than 256 MiB"), ("absent", "No such file"), ("/", "holds no digests")]
)
def test_a_bad_path_gets_a_clear_error(path, message):
    done = nanscope("diff", path, path)

    assert done.returncode == 2
    assert message in done.stderr


def test_brackets_in_a_name_are_not_nesting(diff):
    document = with_math(name='\\"' + "[" * 100)

    assert diff(document, document).stdout == "no differences\n"
