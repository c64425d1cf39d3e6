"""NVRTC from the wheels of one CUDA toolkit. It needs no host compiler, which an old nvcc would refuse as too new."""

import ctypes
from pathlib import Path


class Nvrtc:
    def __init__(self, folder: Path) -> None:
        # It opens its builtins by name, and finds them only if they are loaded already.
        ctypes.CDLL(str(next(folder.glob("nvidia/*/lib/libnvrtc-builtins.so.*"))))
        self._library = ctypes.CDLL(str(next(folder.glob("nvidia/*/lib/libnvrtc.so.*"))))
        self._includes = sorted([*folder.glob("nvidia/*/include"), *folder.glob("nvidia/*/include/cccl")])

    def compile(self, source: str, name: Path, flags: list[str]) -> bytes:
        program = ctypes.c_void_p()
        self._library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), bytes(name), 0, None, None)
        options = [flag.encode() for flag in [*flags, *(f"-I{folder}" for folder in self._includes)]]
        try:
            if self._library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)):
                raise RuntimeError(self._output(program, "ProgramLog").decode())
            return self._output(program, "CUBIN")
        finally:
            self._library.nvrtcDestroyProgram(ctypes.byref(program))

    def _output(self, program: ctypes.c_void_p, kind: str) -> bytes:
        size = ctypes.c_size_t()
        self._library[f"nvrtcGet{kind}Size"](program, ctypes.byref(size))
        output = ctypes.create_string_buffer(size.value)
        self._library[f"nvrtcGet{kind}"](program, output)
        return output.raw
