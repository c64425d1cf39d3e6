"""Tells the runtime of the blocks that CuPy's pool hands out, since the driver sees only the pool."""

from __future__ import annotations

import threading
from types import ModuleType
from typing import Any

from nanscope import _runtime


def hook_pool(cuda: ModuleType) -> None:
    class Hook(cuda.MemoryHook):  # type: ignore[misc,name-defined]
        name = "nanscope"

        def malloc_postprocess(self, *, mem_ptr: int, mem_size: int, **_: Any) -> None:
            if mem_ptr != 0:
                _runtime.note_block(mem_ptr, mem_size, cuda.get_current_stream().ptr)

        def free_preprocess(self, *, mem_ptr: int, mem_size: int, **_: Any) -> None:
            _runtime.note_block(mem_ptr, -mem_size, 0)

    # CuPy keeps its hooks for each thread.
    start = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def start_with_hook(thread: threading.Thread) -> None:
        with Hook():
            start(thread)

    threading.Thread._bootstrap_inner = start_with_hook  # type: ignore[attr-defined]
    Hook().__enter__()
