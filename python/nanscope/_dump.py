"""--dump: saves the inputs of each PyTorch operator or Triton kernel in which a value that may matter has started.

Only later is it known which is the first error. So each goes to a folder of its own, and is removed once its value has
proved harmless. `nanscope run` keeps the right one: see src/cli/dump.cpp. The runtime knows this file by its name.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from nanscope import _inputs, _runtime, _triton_source

_MIB = 1 << 20
_LIMITS_ON_DISK = 4  # For all the values that are undecided at one time.


class Call(NamedTuple):
    name: str
    details: Mapping[str, Any]  # What replay.py needs besides the arguments.
    kernel_source: str | None = None


class Candidates:
    def __init__(self, folder: Path, limit: int) -> None:
        self._folder = folder
        self.limit = limit
        self._lock = threading.Lock()
        self._sizes: dict[range, int] = {}  # By launches.

    def _path(self, launches: range) -> Path:
        return self._folder / f"{os.getpid()}-{launches[0]}-{launches[-1]}"

    def add(self, launches: range, describe: Callable[[], Call], arguments: Any) -> None:
        with self._lock:
            for harmless in [saved for saved in self._sizes if not _runtime.is_at_stake(saved)]:
                shutil.rmtree(self._path(harmless), ignore_errors=True)
                del self._sizes[harmless]
            if launches in self._sizes:  # An inner call has made the same launches.
                return
            self._sizes[launches] = 0
            partial = self._path(launches).with_suffix(".partial")
            partial.mkdir()
            try:
                self._sizes[launches] = self._save(partial, describe(), arguments)
            except Exception as error:
                for file in list(partial.iterdir()):
                    file.unlink()
                (partial / "refusal").write_text(str(error).partition("\n")[0] or repr(error), errors="replace")
            partial.rename(self._path(launches))

    def _save(self, folder: Path, call: Call, arguments: Any) -> int:
        if isinstance(arguments, Exception):
            raise arguments
        size = _inputs.size_of(arguments)
        self.require_room(size)
        if size + sum(self._sizes.values()) > _LIMITS_ON_DISK * self.limit:
            raise ValueError("the inputs of earlier undecided values had used up the room: raise --dump-limit")
        _inputs.save({"name": call.name, **call.details, "arguments": arguments}, folder / "inputs.pt")
        shutil.copyfile(Path(__file__).with_name("_replay.py"), folder / "replay.py")
        if call.kernel_source is not None:
            (folder / "kernel.py").write_text(call.kernel_source, encoding="utf-8")
        return size

    def require_room(self, size: int) -> None:
        if size > self.limit:
            raise ValueError(f"they take {-(-size // _MIB):,} MiB, and --dump-limit is {self.limit // _MIB:,}")


@functools.cache
def _candidates() -> Candidates:
    return Candidates(Path(os.environ["NANSCOPE_DUMP"], "undecided"), int(os.environ["NANSCOPE_DUMP_LIMIT"]) * _MIB)


@contextlib.contextmanager
def _unobserved() -> Iterator[None]:
    torch = sys.modules["torch"]
    with _runtime.own_calls(), torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        yield


def _can_observe() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.cuda.is_initialized() and not torch.cuda.is_current_stream_capturing()


def _observe(run: Callable[[], Any], describe: Callable[[], Call], arguments: Any, written: Any) -> Any:
    """`written` are those of the arguments that the call may change."""
    if written:
        try:
            _candidates().require_room(_inputs.size_of(written))
            with _unobserved():
                arguments = _inputs.with_copies(arguments, written)
        except Exception as error:  # It matters only if a value starts here.
            arguments = error
    before = _runtime.launch_count()
    result = run()
    launches = range(before + 1, _runtime.launch_count() + 1)
    if _runtime.is_at_stake(launches):
        # On a full disk the run goes on, and says at its end that nothing was saved.
        with contextlib.suppress(OSError), _unobserved():
            _candidates().add(launches, describe, arguments)
    return result


def _written_by(operator: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
    parameters = operator._schema.arguments
    given = {**{parameter.name: value for parameter, value in zip(parameters, args)}, **kwargs}
    return [given.get(p.name) for p in parameters if p.alias_info is not None and p.alias_info.is_write]


def hook_torch(torch: ModuleType) -> None:
    class Observer(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc,name-defined]
        supports_higher_order_operators = True

        @classmethod
        def ignore_compile_internals(cls) -> bool:
            return True

        def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = kwargs or {}
            if not isinstance(operator, torch._ops.OpOverload) or not _can_observe():
                return operator(*args, **kwargs)
            if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):
                return NotImplemented  # The subclass goes first, and we see the operators that it calls.
            written = _written_by(operator, args, kwargs)
            return _observe(lambda: operator(*args, **kwargs), lambda: Call(str(operator), {}), (args, kwargs), written)

    # Before it had this method, any mode turned torch.compile off.
    if hasattr(Observer.__base__, "ignore_compile_internals") and _runtime.hide_dispatch_mode():
        atexit.register(Observer().__enter__().__exit__, None, None, None)


def hook_triton(jit: ModuleType) -> None:
    original = jit.JITFunction.run

    @functools.wraps(original)
    def run(self: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        if warmup or not _can_observe():
            return original(self, *args, grid=grid, warmup=warmup, **kwargs)
        blocks: list[Any] = []

        def noted_grid(bound: Any) -> Any:
            blocks[:] = grid(bound) if callable(grid) else grid
            return blocks

        def describe() -> Call:
            return Call(self.__name__, {"grid": [int(n) for n in blocks]}, _triton_source.module_for(self))

        launch = functools.partial(original, self, *args, grid=noted_grid, warmup=False, **kwargs)
        return _observe(launch, describe, (args, kwargs), (args, kwargs))

    jit.JITFunction.run = run


def hook_inductor(heuristics: ModuleType) -> None:
    original = heuristics.CachingAutotuner.run

    @functools.wraps(original)
    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        launch = functools.partial(original, self, *args, **kwargs)
        if not _can_observe():
            return launch()

        def describe() -> Call:  # Each kernel has a file of its own.
            return Call(self.inductor_meta["kernel_name"], {}, Path(self.filename).read_text(encoding="utf-8"))

        return _observe(launch, describe, (args, {}), args)

    heuristics.CachingAutotuner.run = run
