"""--break: raises FindingsError in the program's own frame.

The runtime calls this from inside a launch, where nothing can be raised. So the frame is traced, and the exception
comes from the trace function once the frame runs again.
"""

from __future__ import annotations

import ctypes
import dis
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from nanscope import _runtime
from nanscope._results import FindingsError
from nanscope._setup import read_report

# An expression has its value at one of these, and no variable has been assigned yet.
_STATEMENT_ENDS = ("STORE_", "POP_TOP", "POP_JUMP", "RETURN_", "YIELD_", "UNPACK_")
_FRAMEWORKS = {"torch", "triton", "jax", "jaxlib", "cupy", "cupyx", "numba", "numba_cuda", "nanscope"}


def _check() -> None:
    report = read_report(_runtime.Extent.AT_BREAK)
    if report.errors:
        raise FindingsError(report)


def _ends_statement(frame: FrameType) -> bool:
    operation = next(code for code in frame.f_code.co_code[frame.f_lasti :: 2] if code != dis.EXTENDED_ARG)
    return dis.opname[operation].startswith(_STATEMENT_ENDS)


def _forget_traceback(error: BaseException) -> None:
    # Before 3.11 a bare `raise` takes the traceback from the interpreter. This call steals its references.
    references = ctypes.py_object(type(error)), ctypes.py_object(error.with_traceback(None))
    for reference in references:
        ctypes.pythonapi.Py_IncRef(reference)
    ctypes.pythonapi.PyErr_SetExcInfo(*references, None)


class Tripwire:
    """Calls `check` when a frame next runs an instruction for which `is_due` holds. What it raises is the frame's."""

    def __init__(self, frame: FrameType, is_due: Callable[[FrameType], bool], check: Callable[[], None]) -> None:
        self.is_due = is_due
        self._check = check
        self._before = sys.gettrace(), frame.f_trace, frame.f_trace_opcodes
        frame.f_trace, frame.f_trace_opcodes = self, True
        sys.settrace(self._before[0] or (lambda *_: None))

    def __call__(self, frame: FrameType, event: str, _: object) -> Any:
        is_due = event == "opcode" and self.is_due(frame)
        if not is_due and event not in ("return", "exception"):
            return self
        tracer, frame.f_trace, frame.f_trace_opcodes = self._before
        sys.settrace(tracer)
        try:
            if is_due:
                self._check()
        except Exception as error:
            _forget_traceback(error)  # A debugger stops in the innermost frame, which must not be this one.
            raise
        return frame.f_trace


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _FRAMEWORKS:
            yield frame
        frame = frame.f_back


def _arm(frame: FrameType | None, is_due: Callable[[FrameType], bool]) -> str:
    if frame is None:
        return ""
    if isinstance(frame.f_trace, Tripwire):
        frame.f_trace.is_due = is_due
    else:
        Tripwire(frame, is_due, _check)
    return "armed"


def _is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "__main__" or _runtime.is_users_source(frame.f_code.co_filename)


def check_after_statement() -> str:
    """A launch has met an exceptional value, which the rest of the user's statement may yet mask."""
    return _arm(next(filter(_is_users, _callers()), None), _ends_statement)


def check_at_once() -> str:
    """A value is known to matter. The user's statement may be a whole `trainer.train()`, so it is not waited for."""
    return _arm(next(_callers(), None), lambda _: True)
