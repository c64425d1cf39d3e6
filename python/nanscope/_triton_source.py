"""Writes a Triton kernel out as a module that needs none of the user's others, whose import might start training."""

from __future__ import annotations

import ast
import inspect
import sys
from types import ModuleType
from typing import Any

_HEADER = "from math import inf, nan\n\nimport triton\n"


def _define(name: str, value: Any, lines: dict[str, str]) -> None:
    if name in lines:
        return
    triton = sys.modules["triton"]
    lines[name] = ""
    if isinstance(value, triton.JITFunction) and not value.__module__.startswith("triton."):
        scope = {**value.fn.__globals__, **inspect.getclosurevars(value.fn).nonlocals}
        for node in ast.walk(ast.parse(value.src)):
            if isinstance(node, ast.Name) and node.id in scope:
                _define(node.id, scope[node.id], lines)
        del lines[name]  # It goes after what it uses.
        alias = "" if name == value.__name__ else f"\n\n{name} = {value.__name__}"
        lines[name] = f"\n\n@triton.jit\n{value.src.rstrip()}\n{alias}"
    elif isinstance(value, ModuleType):
        lines[name] = "" if name == "triton" else f"import {value.__name__} as {name}"
    elif isinstance(value, triton.language.constexpr):
        lines[name] = f"{name} = triton.language.constexpr({value.value!r})"
    elif isinstance(value, (bool, int, float, str, triton.language.dtype)):
        lines[name] = f"{name} = {value!r}"
    elif getattr(value, "__module__", "").startswith("triton.") and hasattr(value, "__name__"):
        lines[name] = f"from {value.__module__} import {value.__name__} as {name}"


def module_for(kernel: Any) -> str:
    lines: dict[str, str] = {}
    _define(kernel.__name__, kernel, lines)
    return _HEADER + "\n".join(filter(None, lines.values()))
