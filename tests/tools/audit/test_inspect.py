"""The inputs, flags and output of `nanscope inspect`."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from command import audit, cubin, nanscope

TOOLS = Path(os.environ["CUDA_HOME"]) / "bin"
PTX = """// A comment may come first.
.version 8.0
.target sm_52
.address_size 64
.file 1 "FILE"
.extern .func elsewhere();
.visible .entry wave(.param .u64 p) {
  .reg .u64 a;
  .reg .f32 x;
  ld.param.u64 a, [p];
  ld.global.f32 x, [a];
  .loc 1 7 1
  cos.approx.ftz.f32 x, x;
  .loc 1 8 1
  st.global.f32 [a], x;
  ret;
}
"""


def write_ptx(folder, text=PTX):
    path = folder / "wave.ptx"
    path.write_text(text)
    return path


def fatbin(folder, *images):
    path = folder / "all.fatbin"
    subprocess.run([TOOLS / "fatbinary", f"--create={path}", *(f"--image3={image}" for image in images)], check=True)
    return path


def code_offset(image, kernel):
    """Where a kernel's first instruction lies in a cubin."""
    (table,) = struct.unpack_from("<Q", image, 40)
    count, names = struct.unpack_from("<HH", image, 60)
    sections = [struct.unpack_from("<I20xQ", image, table + 64 * n) for n in range(count)]
    wanted = f".text.{kernel}\0".encode()
    return next(offset for name, offset in sections if image.startswith(wanted, sections[names][1] + name))


def test_text_gives_line_form_size_and_advice():
    text = nanscope("inspect", cubin("shapes_accurate")).stdout

    assert re.search(r"audit of literals \(sm_90\): \d+ instructions\n", text)
    assert re.search(r"shapes.cu:\d+ +accurate sin \(f32\) +\d+ instructions\n", text)
    assert re.search(r"shapes.cu:\d+ +FP64 promoted from FP32 +3 instructions, first F2F.F64.F32 ", text)
    assert re.search(r"audit of no_math .*nothing to note\n", text)
    advice = r"accurate sin, to make it fast:\n +CUDA C\+\+: __sinf.*\n +Numba: +fastmath.*\n +Cost: .*2 ulp.*-21.41"
    assert len(re.findall(advice, text)) == 1


def test_sass_labels_the_instructions():
    text = nanscope("inspect", "--sass", cubin("functions_fast")).stdout

    assert re.search(r"functions.cu:12\n(      .*\n)*      0x[0-9a-f]{4}  MUFU.COS R\d+, R\d+ +// fast cos\n", text)
    assert re.search(r"  STG.E [^/\n]*\n", text)


def test_verify_audits_only_when_asked():
    alone = nanscope("inspect", "--verify", cubin("shapes_fast"))
    both = nanscope("inspect", "--verify", "--require", "no-fp64", cubin("shapes_fast"))

    assert (alone.returncode, both.returncode) == (0, 1)
    assert "rewrote and verified 7 of 7" in alone.stdout
    assert "rewrote and verified 7 of 7" in both.stdout
    assert "audit of" not in alone.stdout


@pytest.mark.parametrize(
    ("build", "rule", "violation"),
    [
        ("functions_fast", "fast-math,no-fp64", None),
        ("functions_fast_debug", "fast-math", None),
        ("functions_accurate", "no-fp64", None),
        ("functions_accurate", "fast-math", r"functions.cu:12: accurate cos \(f32\) in alone_cos \(sm_90\)"),
        ("functions_div", "fast-math", r"accurate sqrt \(f32\) in alone_sqrt"),
        ("shapes_fast", "fast-math", r"accurate cos \(f64\) in literals"),
        ("shapes_fast", "no-fp64", r"shapes.cu:\d+: FP64 promoted from FP32 in literals"),
    ],
)
def test_require(build, rule, violation):
    done = nanscope("inspect", "--require", rule, cubin(build))

    assert done.returncode == (1 if violation else 0), done
    assert re.search(violation or r"--require [\w-]+: holds\n$", done.stdout)


def test_an_instruction_whose_guard_never_holds(tmp_path):
    listing = nanscope("inspect", "--sass", cubin("functions_fast")).stdout
    cosine = int(re.search(r"in alone_cos:.*?(0x[0-9a-f]{4})  MUFU.COS", listing, re.DOTALL)[1], 16)
    image = bytearray(cubin("functions_fast").read_bytes())
    image[code_offset(image, "alone_cos") + cosine + 1] |= 0xF0  # The guard, as !PT.
    patched = tmp_path / "patched.cubin"
    patched.write_bytes(image)

    (kernel,) = (kernel for kernel in audit(patched)["kernels"] if kernel["name"] == "alone_cos")
    assert kernel["math"] == []
    assert [(line["line"], line["reason"]) for line in kernel["never_executed"]] == [(12, "guard")]
    assert re.search(r"never executes: guard is !PT +1 instruction: @!PT MUFU.COS", nanscope("inspect", patched).stdout)


def test_unreadable_code_meets_no_requirement(tmp_path):
    image = bytearray(cubin("functions_fast").read_bytes())
    start = code_offset(image, "alone_cos")
    image[start : start + 16] = bytes(16)
    damaged = tmp_path / "damaged.cubin"
    damaged.write_bytes(image)

    document = audit(damaged, status=1)
    (kernel,) = (kernel for kernel in document["kernels"] if kernel["problems"])
    assert (document["complete"], kernel["name"], kernel["fp64_instructions"]) == (False, "alone_cos", None)
    assert "code that was not audited in alone_cos" in nanscope("inspect", "--require", "no-fp64", damaged).stdout


@pytest.mark.parametrize(("options", "arch"), [((), "sm_75"), (("--arch", "sm_120"), "sm_120")])
def test_ptx_is_compiled(tmp_path, options, arch):
    (kernel,) = audit(write_ptx(tmp_path), *options)["kernels"]

    assert (kernel["name"], kernel["arch"]) == ("wave", arch)
    assert [(math["function"], math["form"], math["line"]) for math in kernel["math"]] == [("cos", "fast", 7)]


def test_ptx_that_calls_another_file_is_audited_in_part(tmp_path):
    ptx = write_ptx(tmp_path, PTX.replace("ret;", "call elsewhere, ();\nret;"))

    (kernel,) = audit(ptx)["kernels"]
    assert len(kernel["math"]) == 1
    assert "in another file" in kernel["problems"][0]
    assert nanscope("inspect", "--require", "fast-math", ptx).returncode == 1


def test_a_kernel_is_audited_as_it_was_linked(tmp_path):
    callee = tmp_path / "callee.ptx"
    callee.write_text(PTX[: PTX.index(".extern")] + ".visible .func elsewhere() { ret; }\n")
    caller = write_ptx(tmp_path, PTX.replace("ret;", "call elsewhere, ();\nret;"))
    for ptx in (caller, callee):
        subprocess.run([TOOLS / "ptxas", "-arch=sm_90", "-c", ptx, "-o", f"{ptx}.cubin"], check=True)
    linked = tmp_path / "linked.cubin"
    subprocess.run([TOOLS / "nvlink", "-arch=sm_90", f"{caller}.cubin", f"{callee}.cubin", "-o", linked], check=True)
    images = [fatbin(tmp_path, f"kind=elf,sm=90,file={file}").read_bytes() for file in (f"{caller}.cubin", linked)]
    program = tmp_path / "program"
    program.write_bytes(b"".join(images))

    assert [(kernel["name"], kernel["problems"]) for kernel in audit(program)["kernels"]] == [("wave", [])]


def test_a_fatbins_ptx_counts_only_without_machine_code(tmp_path):
    ptx = f"kind=ptx,sm=90,file={write_ptx(tmp_path, PTX.replace('sm_52', 'sm_90'))}"
    lone = fatbin(tmp_path, ptx).read_bytes()
    both = fatbin(tmp_path, ptx, f"kind=elf,sm=90,file={cubin('shapes_fast')}").read_bytes()
    library = tmp_path / "library"
    library.write_bytes(b"host code" + both + lone)

    names = [kernel["name"] for kernel in audit(library)["kernels"]]
    assert names.count("wave") == names.count("literals") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PTX.replace("cos.approx", "cosine.approx"), "ptxas cannot compile its PTX for sm_75: line 13"),
        (".version 8.0\n", "no .target"),
        ("int main() {}\n", "holds no GPU machine code"),
    ],
)
def test_bad_ptx_is_an_error_and_spares_the_earlier_audit(tmp_path, text, message):
    output = tmp_path / "audit.json"
    assert nanscope("inspect", "--json", output, write_ptx(tmp_path)).returncode == 0
    earlier = output.read_text()

    done = nanscope("inspect", "--json", output, write_ptx(tmp_path, text))

    assert done.returncode == 2
    assert message in done.stderr
    assert output.read_text() == earlier


def test_json_never_replaces_the_input(tmp_path):
    ptx = write_ptx(tmp_path)

    assert "would overwrite" in nanscope("inspect", "--json", ptx, ptx).stderr
    assert ptx.read_text() == PTX


def test_names_and_paths_cannot_drive_the_terminal(tmp_path):
    image = cubin("functions_accurate").read_bytes()
    hostile = tmp_path / "hostile.cubin"
    hostile.write_bytes(image.replace(b"alone_cos", b"a\x1b[2J\xff\ncs").replace(b"functions.cu", b"func\x1b[2Js.cu"))

    text = nanscope("inspect", "--sass", "--require", "fast-math", hostile).stdout

    assert "\x1b" not in text
    assert r"func\x1b[2Js.cu:12: accurate cos (f32) in a\x1b[2J\xff\x0acs" in text
    assert audit(hostile)["complete"]
