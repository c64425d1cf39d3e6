"""Turns the checks on from inside a program, by giving it the environment that `nanscope run` would."""

from __future__ import annotations

import atexit
import ctypes
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from typing import Union

from nanscope import _bootstrap, _runtime
from nanscope._command import command
from nanscope._results import Error, Report

Option = Union[bool, int, str, "os.PathLike[str]", Sequence[str], None]  # noqa: UP007 (evaluated by Python 3.9 too)

_INJECTION = "CUDA_INJECTION64_PATH"
_OPTIONS = "NANSCOPE_ENABLED_WITH"  # So that a spawned worker, which runs the same `enable` again, is not warned.
_CUDA_SUCCESS = 0

_enabling_process: int | None = None  # It also reports on the processes that it starts.


def is_enabled() -> bool:
    """Whether this process is being checked, by `enable` or by `nanscope run`."""
    return os.environ.get(_INJECTION, "").endswith("/libnanscope_inject.so") and "NANSCOPE_RUN" in os.environ


def enable(**options: Option) -> None:
    """Checks every kernel that this process, or a child of it, launches from now on. Call it before CUDA starts.

    The options are those of `nanscope run`: `fast=True`, `check="all"`, `skip_kernels=["gemm"]`. The report is printed
    at exit. If checks are on already, this does nothing.
    """
    flags = _as_flags(options)
    if not is_enabled():
        is_temporary = not _keeps_records(flags)
        start(flags)
        atexit.register(_print_report, is_temporary)  # Handlers run in reverse, so the records are still there.
    elif flags and shlex.join(flags) != os.environ.get(_OPTIONS):
        warnings.warn("nanscope is enabled already, so these options have no effect", RuntimeWarning, stacklevel=2)


def start(flags: list[str]) -> None:
    global _enabling_process
    if other := os.environ.get(_INJECTION):
        raise Error(f"a process has room for one CUDA tool, and {_INJECTION} names another: {other}")
    if _cuda_has_started():
        raise Error(
            "CUDA has already started in this process, so it is too late. Call nanscope.enable() before anything "
            "uses CUDA, even torch.cuda.is_available() (in a notebook, restart the kernel); or use `nanscope run`"
        )
    if _keeps_records(flags):
        variables = _variables(flags)
    else:
        folder = tempfile.mkdtemp(prefix="nanscope-")
        atexit.register(_remove_folder, folder, os.getpid())
        variables = _variables([*flags, "--out", folder])
    try:
        ctypes.CDLL(variables[_INJECTION])  # The driver would pass over a library that does not load, silently.
    except OSError as error:
        raise Error(f"this installation of nanscope is broken: {error}") from None
    os.environ.update({**variables, _OPTIONS: shlex.join(flags)})
    if not _runtime.listen():
        warnings.warn("nanscope cannot hear of a child that fails to keep records", RuntimeWarning, stacklevel=3)
    _bootstrap.start()
    _enabling_process = os.getpid()


def read_report(extent: _runtime.Extent) -> Report:
    if not is_enabled():
        raise Error("nothing is being checked: call nanscope.enable() before CUDA starts, or use `nanscope run`")
    document, text = _runtime.report(extent, whole_run=_enabling_process == os.getpid())
    if document is None:
        raise Error(text)
    return Report(text, json.loads(document))


def _as_flags(options: Mapping[str, Option]) -> list[str]:
    flags = []
    for name, value in sorted(options.items()):
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, (str, os.PathLike)):
            flags += [flag, os.fspath(value)]
        elif isinstance(value, Sequence):
            flags += [flag, ",".join(value)]
        elif value is not None and value is not False:
            flags += [flag, str(value)]
    return flags


def _keeps_records(flags: list[str]) -> bool:
    return "--out" in flags or bool(os.environ.get("NANSCOPE_OUT"))


def _cuda_has_started() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == _CUDA_SUCCESS)


def _variables(flags: list[str]) -> dict[str, str]:
    try:
        done = subprocess.run([command(), "env", *flags], capture_output=True, check=False)
    except OSError as error:
        raise Error(f"cannot run '{command()}': {error.strerror}") from None
    if done.returncode != 0:
        raise Error(os.fsdecode(done.stderr).strip().rpartition("nanscope: error: ")[2])
    for line in os.fsdecode(done.stderr).splitlines():
        if line.startswith("nanscope: warning: "):
            warnings.warn(line, RuntimeWarning, stacklevel=4)
    assignments = (word.partition("=") for word in shlex.split(os.fsdecode(done.stdout)) if word != "export")
    return {name: value for name, _, value in assignments}


# A forked child inherits these two.
def _print_report(is_temporary: bool) -> None:
    if _enabling_process != os.getpid():
        return
    if is_temporary:  # Nobody could read later records, and some, such as exponent ranges, come only at the end.
        _runtime.library().nanscope_finish()
    print(read_report(_runtime.Extent.EVERYTHING_AT_EXIT), file=sys.stderr)


def _remove_folder(folder: str, owner: int) -> None:
    if owner == os.getpid():
        shutil.rmtree(folder, ignore_errors=True)
