"""Calls into the library that nanscope injects. See src/inject/entry_points.cpp and src/host_stack/python."""

from __future__ import annotations

import contextlib
import ctypes
import enum
import functools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Frame(NamedTuple):
    file: str
    line: int
    function: str


Stack = tuple[Frame, ...]  # Innermost frame first.


class Operation(NamedTuple):
    name: str  # As PyTorch spells it: div, log, sqrt.
    stack: Stack


class _CFrame(ctypes.Structure):
    _fields_ = (("file", ctypes.c_char_p), ("function", ctypes.c_char_p), ("line", ctypes.c_uint32))


class _CStack(ctypes.Structure):
    _fields_ = (("frames", ctypes.POINTER(_CFrame)), ("size", ctypes.c_size_t))


class _COperation(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("stack", _CStack))


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])


def _c_stack(stack: Stack) -> _CStack:
    frames = [_CFrame(os.fsencode(frame.file), frame.function.encode(), frame.line) for frame in stack]
    return _CStack((_CFrame * len(frames))(*frames), len(frames))


def _c_operations(operations: Sequence[Operation]) -> tuple[ctypes.Array[_COperation], ctypes.c_size_t]:
    distinct = [_COperation(name.encode(), _c_stack(stack)) for name, stack in dict.fromkeys(operations)]
    return (_COperation * len(distinct))(*distinct), ctypes.c_size_t(len(distinct))


def describe_line(file: str, line: int, operations: Sequence[Operation]) -> None:
    """Says what the kernels launched from a line of generated code compute."""
    library().nanscope_describe_line(os.fsencode(file), ctypes.c_uint32(line), *_c_operations(operations))


def describe_kernel(kernel: str, fusion: str, operations: Sequence[Operation], caller: Stack) -> None:
    """Says what the next new kernel of this name computes."""
    arguments = (kernel.encode(), fusion.encode(), *_c_operations(operations), ctypes.byref(_c_stack(caller)))
    library().nanscope_describe_kernel(*arguments)


def open_region(label: str) -> int:
    function = library().nanscope_open_region
    function.restype = ctypes.c_uint64
    return int(function(label.replace("\0", "\\0").encode(errors="backslashreplace")))


def close_region(region: int) -> None:
    library().nanscope_close_region(ctypes.c_uint64(region))


def _ask(name: str, *arguments: object) -> bool:
    function = getattr(library(), name)
    function.restype = ctypes.c_bool
    return bool(function(*arguments))


def listen() -> bool:
    """From now on, this process hears of those in its run that cannot keep records."""
    return _ask("nanscope_listen")


def is_users_source(path: str) -> bool:
    return _ask("nanscope_is_users_source", os.fsencode(path))


def hide_dispatch_mode() -> bool:
    """Keeps the first TorchDispatchMode from changing results and host stacks. False if this PyTorch prevents that."""
    return _ask("nanscope_hide_dispatch_mode")


def launch_count() -> int:
    function = library().nanscope_launch_count
    function.restype = ctypes.c_uint64
    return int(function())


def is_at_stake(launches: range) -> bool:
    """Whether a value that matters, or still may, started in one of these launches."""
    return bool(launches) and _ask("nanscope_is_at_stake", ctypes.c_uint64(launches[0]), ctypes.c_uint64(launches[-1]))


def note_block(address: int, size: int, stream: int) -> None:
    """A pool has handed out a block for use in the stream or, with a negative size, taken it back."""
    library().nanscope_note_block(ctypes.c_uint64(address), ctypes.c_int64(size), ctypes.c_void_p(stream))


@contextlib.contextmanager
def own_calls() -> Iterator[None]:
    """The launches and copies inside are not the program's, so they are neither numbered nor followed."""
    library().nanscope_set_own_calls(ctypes.c_bool(True))
    try:
        yield
    finally:
        library().nanscope_set_own_calls(ctypes.c_bool(False))


class Extent(enum.IntEnum):
    """As in src/inject/self_report.h."""

    EVERYTHING = 0
    EVERYTHING_AT_EXIT = 1
    UNSETTLED = 2
    UNSETTLED_THEN_SETTLE_ALL = 3
    AT_BREAK = 4


def report(extent: Extent, whole_run: bool) -> tuple[bytes | None, str]:
    """The report as JSON and as text, or else None and what failed."""
    function = library().nanscope_report
    function.restype = ctypes.c_char_p
    text = ctypes.c_char_p()
    document = function(ctypes.c_uint8(extent), ctypes.c_bool(whole_run), ctypes.byref(text))
    return document, (text.value or b"").decode(errors="replace")
