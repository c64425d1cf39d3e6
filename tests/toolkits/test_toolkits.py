"""What other CUDA toolkits make."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from nvrtc import Nvrtc
from wheels import fetch

BUILD = Path(os.environ["NANSCOPE_BUILD"])
MATH = Path(__file__).parents[1] / "pipeline/kernels/math.cu"
BUILDS = {
    "pipeline_math": ["-lineinfo"],
    "pipeline_math_fast": ["-lineinfo", "--use_fast_math"],
    "pipeline_math_debug": ["-G"],
}


def expanded(version):
    """With -G, NVRTC up to 12.1 gives no lines to a kernel that a macro wrote."""
    text = MATH.read_text()
    includes = re.findall(r"^#include .*\n", text, re.MULTILINE)
    major, minor = version.split(".")
    defines = ["-D__CUDACC_RTC__", f"-D__CUDACC_VER_MAJOR__={major}", f"-D__CUDACC_VER_MINOR__={minor}"]
    body = re.sub(r"^#include .*\n", "", text, flags=re.MULTILINE)
    preprocess = [os.environ["CXX"], "-E", "-P", "-undef", "-xc++", *defines, "-"]
    return "".join(includes) + subprocess.check_output(preprocess, input=body, text=True)


@pytest.mark.parametrize("version", ["11.8", "12.1", "12.8", "13.2", "13.5"])
def test_math(version):
    nvrtc = Nvrtc(fetch(version))
    cubins = BUILD / "tests/toolkits" / version
    cubins.mkdir(exist_ok=True)
    source = expanded(version)
    for name, flags in BUILDS.items():
        image = nvrtc.compile(source, MATH, ["-std=c++17", "-arch=sm_90", *flags])
        (cubins / f"{name}.sm_90.cubin").write_bytes(image)

    sweep = [BUILD / "tests/pipeline/pipeline_test", "--gtest_brief=1", "--gtest_filter=*Math*:Power.*"]
    assert subprocess.run(sweep, env={**os.environ, "NANSCOPE_TEST_MATH": str(cubins)}).returncode == 0


def math_by_kernel(cubin, output):
    command = [BUILD / "bin/nanscope", "inspect", "--verify", "--json", output, cubin]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    kernels = json.loads(output.read_text())["kernels"]
    return {kernel["name"]: {(math["function"], math["form"]) for math in kernel["math"]} for kernel in kernels}


@pytest.mark.parametrize(("version", "sm"), [("11.8", 80), ("12.8", 120), ("13.2", 120), ("13.5", 100)])
def test_other_targets(tmp_path, version, sm):
    """The interpreter cannot run these, so the audit must name the same functions as it does for sm_90."""
    cubin = tmp_path / "math.cubin"
    cubin.write_bytes(Nvrtc(fetch(version)).compile(expanded(version), MATH, ["-std=c++17", f"-arch=sm_{sm}"]))
    found = math_by_kernel(cubin, tmp_path / "found.json")

    usual = math_by_kernel(BUILD / "cubins/pipeline_math.sm_90.cubin", tmp_path / "usual.json")
    wide = {name: math for name, math in usual.items() if "f16_" not in name}  # Old toolkits lack htanh.
    expected = {name: math for name, math in wide.items() if math == {(name.split("_")[0], "accurate")}}
    assert {"pow_of_two_f32_1", "acosh_f32_1", "expm1_f32_1"} <= expected.keys()
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize("options", [[], ["--compress-all", "--ident=a.cu"], ["--compress-mode=speed"]])
def test_concat(tmp_path, options):
    fatbinary = next(fetch("nvcc").glob("nvidia/*/bin/fatbinary"))
    images = [
        f"--image3=kind=elf,sm={sm},file={BUILD}/cubins/audit_{name}_accurate.sm_{sm}.cubin"
        for name, sm in (("shapes", 80), ("functions", 90), ("shapes", 120))
    ]

    def audit(name, *more):
        subprocess.run([fatbinary, f"--create={tmp_path / name}", *options, *more, *images], check=True)
        command = [BUILD / "bin/nanscope", "inspect", "--require", "no-fp64", tmp_path / name]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, sorted(done.stdout.splitlines())

    status, lines = audit("joined", "--concat")
    assert (status, lines) == audit("plain")
    assert status == 1
    assert [line.split(":")[0] for line in lines if ": analysed " in line] == ["sm_120", "sm_80", "sm_90"]
    assert (tmp_path / "joined").read_bytes() != (tmp_path / "plain").read_bytes()
