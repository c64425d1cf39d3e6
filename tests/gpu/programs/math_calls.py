"""Launches kernels of tests/pipeline/kernels/math.cu from a cubin, with one thread for each call.

Reads {kernel: [[x, y, z], ...]} as JSON, and prints {kernel: [result, ...]}. Each number is given as its bits.
"""

import ctypes
import json
import struct
import sys

PACKING = {"f16": "H", "bf16": "H", "f32": "I", "f64": "Q"}
MOST_BYTES = 8 * 1024

driver = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if status := getattr(driver, name)(*arguments):
        sys.exit(f"{name} gave {status}")


def main() -> None:
    context, module, function = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    with open(sys.argv[1], "rb") as cubin:
        call("cuModuleLoadData", ctypes.byref(module), cubin.read())
    buffers = [ctypes.c_uint64() for _ in range(4)]
    for buffer in buffers:
        call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(MOST_BYTES))
    parameters = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))

    results = {}
    for kernel, calls in json.load(sys.stdin).items():
        layout = struct.Struct(f"{len(calls)}{PACKING[kernel.split('_')[-2]]}")
        size = ctypes.c_size_t(layout.size)
        for n, buffer in enumerate(buffers[:-1]):
            call("cuMemcpyHtoD_v2", buffer, layout.pack(*(arguments[n] for arguments in calls)), size)
        call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        call("cuLaunchKernel", function, 1, 1, 1, len(calls), 1, 1, 0, None, parameters, None)
        output = ctypes.create_string_buffer(layout.size)
        call("cuMemcpyDtoH_v2", output, buffers[-1], size)
        results[kernel] = layout.unpack(output.raw)
    print(json.dumps(results))


main()
