"""Every function of CUDA's math API, on edge values: a birth is an error, and a finite result is no alarm."""

import itertools
import json
import math
import re
import struct
from pathlib import Path

import pytest
from harness import REPOSITORY

SOURCE = REPOSITORY / "tests" / "pipeline" / "kernels" / "math.cu"
CALLER = Path(__file__).parent / "programs" / "math_calls.py"

# How struct packs the format, how it packs its bits, and how many low bits of those are dropped.
FORMATS = {"f16": ("e", "H", 0), "bf16": ("f", "I", 16), "f32": ("f", "I", 0), "f64": ("d", "Q", 0)}
LARGEST = {"f16": 65504.0, "bf16": 3.38e38, "f32": 3.4e38, "f64": 1.79e308}


def encode(format, number):
    packing, word, dropped = FORMATS[format]
    return struct.unpack(word, struct.pack(packing, number))[0] >> dropped


def decode(format, bits):
    packing, word, dropped = FORMATS[format]
    return struct.unpack(packing, struct.pack(word, bits << dropped))[0]


def format_of(kernel):
    return kernel.split("_")[-2]


def edge_calls(kernel):
    format, arity = format_of(kernel), int(kernel[-1])
    numbers = [0, 1, -2.5]
    if arity < 3:
        numbers += [-1, -0.3, 3, 200, LARGEST[format]]
    if arity < 2:
        numbers += [-0.0, 0.5, 0.9, 2, -2, -3, 12, -12, 30, -30, 40, 100, -100, 800, -800, -LARGEST[format] / 8]
    edges = [encode(format, number) for number in numbers] + [1] * (arity < 3)  # The least subnormal.
    return list(itertools.product(*[edges if n < arity else [encode(format, 1)] for n in range(3)]))


@pytest.mark.parametrize("flags", ["", "--use_fast_math", "-G"])
def test_edge_values(gpu, flags):
    cubin = gpu.compile(SOURCE, "-cubin", *flags.split())
    kernels = {name.decode() for name in re.findall(rb"\.text\.(\w+_b?f\d\d_\d)\0", cubin.read_bytes())}
    calls = {kernel: edge_calls(kernel) for kernel in sorted(kernels)}
    plain = gpu.plain([CALLER, cubin], stdin=json.dumps(calls))
    assert plain.status == 0, plain
    results = json.loads(plain.stdout)

    def check(wanted):
        """The calls whose result is `wanted`, by kernel, and the alarms that they raise."""
        chosen = {
            kernel: [
                call for call, bits in zip(all, results[kernel], strict=True) if wanted(decode(format_of(kernel), bits))
            ]
            for kernel, all in calls.items()
        }
        chosen = {kernel: some for kernel, some in chosen.items() if some}
        return set(chosen), gpu.undisturbed([CALLER, cubin], "--all", stdin=json.dumps(chosen)).alarms

    healthy, alarms = check(math.isfinite)
    assert len(healthy) > 200
    assert {f["kernel"] for f in alarms if f["severity"] == "error"} == set()
    for wanted, kinds in ((math.isnan, {"nan"}), (math.isinf, {"inf", "div0"})):
        faulty, alarms = check(wanted)
        births = [f for f in alarms if (f["severity"], f["origin"]) == ("error", "born") and f["kind"] in kinds]
        assert {f["kernel"] for f in births} == faulty
        # With -G, a helper that is called from several places gives its own line.
        assert flags == "-G" or {f["file"] for f in births} == {str(SOURCE)}
