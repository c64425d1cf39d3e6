"""Waits for the program to import a compiler whose kernels need explaining, and hooks it then.

Stacks, operators and module paths need nothing from here: the runtime reads them itself. But only Inductor and XLA
know which of the user's lines they fused into a kernel. This file runs at start-up, and so imports nothing new.

It also lets the runtime finish its records before os._exit, which is how multiprocessing ends its workers.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# A module of the program's, and the module and function of ours that hook it.
_HOOKS = {
    "jax._src.compiler": ("nanscope._xla", "hook_compiler"),
    "torch._dynamo.output_graph": ("nanscope._inductor", "hook_dynamo"),
    "torch._inductor.output_code": ("nanscope._inductor", "hook_inductor"),
}
if os.environ.get("NANSCOPE_DUMP"):
    _HOOKS["torch"] = ("nanscope._dump", "hook_torch")
    _HOOKS["triton.runtime.jit"] = ("nanscope._dump", "hook_triton")
    _HOOKS["torch._inductor.runtime.triton_heuristics"] = ("nanscope._dump", "hook_inductor")
if any(os.environ.get(f"NANSCOPE_{name}", "0") != "0" for name in ("POISON", "DIGEST")):
    _HOOKS["cupy.cuda"] = ("nanscope._cupy", "hook_pool")


def _hook(module: "ModuleType") -> None:
    ours, function = _HOOKS[module.__name__]
    try:
        __import__(ours)
        getattr(sys.modules[ours], function)(module)
    except Exception:  # A version that we do not know: its kernels are reported at the line that launched them.
        return


def _hook_once_loaded(spec: "ModuleSpec") -> None:
    # The module keeps its own loader, which gets its own method back.
    loader = spec.loader
    if loader is None or isinstance(loader, type) or not hasattr(loader, "exec_module"):
        return
    attributes = getattr(loader, "__dict__", None)
    if attributes is None or "exec_module" in attributes:
        return
    execute = loader.exec_module

    def exec_module(module: "ModuleType") -> None:
        attributes.pop("exec_module", None)
        execute(module)
        if module.__name__ == spec.name:
            _hook(module)

    attributes["exec_module"] = exec_module


class _ImportWatcher:
    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in _HOOKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                _hook_once_loaded(spec)
                return spec
        return None


class _Exit:
    """Stands in for os._exit. Like a built-in function, it pickles by name and does not bind as a method."""

    __module__ = "os"

    def __init__(self, original: "Callable[[int], object]") -> None:
        self.__name__ = self.__qualname__ = "_exit"
        self._original = original
        self._library = os.environ.get("CUDA_INJECTION64_PATH")

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, status: int) -> None:
        try:
            library = self._library or os.environ.get("CUDA_INJECTION64_PATH")  # `enable` sets it later.
            # With any other status, os._exit may raise and the program go on.
            if library and isinstance(status, int) and abs(status) < 2**31:
                import ctypes

                ctypes.CDLL(library, os.RTLD_NOLOAD).nanscope_finish()
        finally:  # Also if the library is not loaded, because the process never used CUDA.
            self._original(status)


def start() -> None:
    if any(isinstance(finder, _ImportWatcher) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _ImportWatcher())
    vars(os)["_exit"] = _Exit(os._exit)
    for name in _HOOKS.keys() & sys.modules.keys():
        _hook(sys.modules[name])
