"""`nanscope inspect` on folders, and on fatbin entries other than a plain cubin or PTX."""

import shutil
import struct
import subprocess

import pytest
from command import audit, cubin, nanscope
from test_inspect import PTX, TOOLS, write_ptx

PTX_KIND, CUBIN_KIND, JOINED_KIND, FUTURE_KIND = 1, 2, 0x100, 0x4000
HEADER_BYTES = 64


def header(kind, length_or_offset, size, sm=0):
    return struct.pack("<HHIQ12xI32x", kind, 0x101, length_or_offset, size, sm)


def padded(payload):
    return payload + bytes(-len(payload) % 8)


def entry(kind, payload, sm=90):
    return header(kind, HEADER_BYTES, len(padded(payload)), sm) + padded(payload)


def joined(*parts, claimed=None):
    """As `nvcc --concat` lays them out, but not compressed. Each part is a kind, a payload and a target."""
    headers, payloads = b"", b""
    for number, (kind, payload, sm) in enumerate(parts):
        headers += header(kind, len(payloads), len(padded(payload)), sm) + b"file.cu\0" * number
        payloads += padded(payload)
    table = struct.pack("<II", claimed or len(parts), len(headers) + 8) + headers
    return header(JOINED_KIND, HEADER_BYTES + len(table), len(payloads)) + table + payloads


def write_fatbin(path, *entries):
    path.write_bytes(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries))
    return path


def without_fp64():
    return entry(CUBIN_KIND, cubin("functions_fast").read_bytes())


def test_joined_cubins_are_audited_like_any(tmp_path):
    files = {sm: cubin("shapes_accurate", sm) for sm in (80, 90, 120)}
    parts = [(CUBIN_KIND, file.read_bytes(), sm) for sm, file in files.items()]

    assert audit(write_fatbin(tmp_path / "all", joined(*parts)))["kernels"] == [
        kernel for file in files.values() for kernel in audit(file)["kernels"]
    ]
    beside = write_fatbin(tmp_path / "beside", without_fp64(), joined(*parts))
    assert nanscope("inspect", "--require", "no-fp64", beside).returncode == 1


def test_of_joined_ptx_the_newest_is_audited(tmp_path):
    parts = [(PTX_KIND, PTX.replace("sm_52", f"sm_{sm}").encode(), sm) for sm in (80, 90, 86)]

    (kernel,) = audit(write_fatbin(tmp_path / "all", joined(*parts)))["kernels"]
    assert (kernel["name"], kernel["arch"]) == ("wave", "sm_90")


@pytest.mark.parametrize(("claimed", "message"), [(1, "do not add up"), (3, "do not add up"), (257, "at most 256")])
def test_a_wrong_count_of_joined_entries_is_an_error(tmp_path, claimed, message):
    part = (CUBIN_KIND, cubin("shapes_fast").read_bytes(), 90)

    done = nanscope("inspect", write_fatbin(tmp_path / "all", joined(part, part, claimed=claimed)))
    assert (done.returncode, message in done.stderr) == (2, True), done


@pytest.mark.parametrize("unknown", [entry(FUTURE_KIND, b"code"), joined((FUTURE_KIND, b"code", 90))])
def test_an_unknown_entry_fails_and_the_rest_is_audited(tmp_path, unknown):
    file = write_fatbin(tmp_path / "all", without_fp64(), unknown)

    document = audit(file, status=1)
    assert not document["complete"]
    assert "is of kind 0x4000" in document["problems"][0]
    assert document["kernels"] == audit(cubin("functions_fast"))["kernels"]
    assert "--require no-fp64: broken in 1 place" in nanscope("inspect", "--require", "no-fp64", file).stdout
    assert nanscope("inspect", "--sites", file).returncode == 1
    alone = nanscope("inspect", write_fatbin(tmp_path / "alone", unknown))
    assert (alone.returncode, "is of kind 0x4000" in alone.stderr) == (2, True), alone


def test_lto_code_meets_no_requirement_unless_it_is_in_a_library(tmp_path):
    source = tmp_path / "half.cu"
    source.write_text("__global__ void halve(float* x) { *x /= 2; }\n")
    unlinked, library = tmp_path / "half.o", tmp_path / "half.so"
    nvcc = [TOOLS / "nvcc", "-Xcompiler=-fPIC"]
    subprocess.run([*nvcc, "-dc", "-gencode=arch=compute_90,code=lto_90", source, "-o", unlinked], check=True)
    subprocess.run([*nvcc, "-shared", "--no-device-link", "-cudart=none", unlinked, "-o", library], check=True)
    mixed = tmp_path / "mixed"
    machine_code = write_fatbin(mixed, without_fp64()).read_bytes()
    mixed.write_bytes(unlinked.read_bytes() + machine_code)
    library.write_bytes(library.read_bytes() + machine_code)

    assert "1 module is compiled only when linked" in nanscope("inspect", unlinked).stderr
    assert not audit(mixed)["complete"]
    assert nanscope("inspect", "--require", "no-fp64", mixed).returncode == 1
    assert nanscope("inspect", "--require", "no-fp64", library).returncode == 0


def test_a_folder_is_audited_once_for_each_file_with_gpu_code(tmp_path):
    (tmp_path / "inner").mkdir()
    first = shutil.copy(cubin("shapes_fast"), tmp_path / "inner/shapes.cubin")
    (tmp_path / "inner/shapes.ptx").write_text(PTX)
    (tmp_path / "link.cubin").symlink_to(first)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "notes.txt").write_text("no code")
    second = write_ptx(tmp_path)

    assert audit(tmp_path)["kernels"] == audit(first)["kernels"] + audit(second)["kernels"]
    done = nanscope("inspect", "--require", "no-fp64", tmp_path)
    assert done.returncode == 1
    assert [line for line in done.stdout.splitlines() if line.startswith("== ")] == [f"== {first}", f"== {second}"]


def test_a_damaged_file_in_a_folder_is_named_and_the_rest_is_audited(tmp_path):
    whole = write_fatbin(tmp_path / "whole", without_fp64())
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:-1])

    document = audit(tmp_path, status=1)
    (problem,) = document["problems"]
    assert problem.startswith(f"'{tmp_path}/cut': a fatbin is cut short")
    assert document["kernels"] == audit(whole)["kernels"]


def test_a_folder_without_gpu_code_is_an_error(tmp_path):
    done = nanscope("inspect", tmp_path)

    assert (done.returncode, "holds no GPU machine code" in done.stderr) == (2, True), done
