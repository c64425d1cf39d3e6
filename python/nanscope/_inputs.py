"""The arguments of a call, as --dump copies and saves them. _replay.py reads what `save` writes."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _map(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, (list, tuple)):
        items = [_map(item, convert) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict):
        return {key: _map(item, convert) for key, item in value.items()}
    return convert(value)


def _tensors_in(value: Any) -> dict[int, Any]:
    """By id."""
    found: dict[int, Any] = {}
    _map(value, lambda leaf: isinstance(leaf, sys.modules["torch"].Tensor) and found.setdefault(id(leaf), leaf))
    return found


def _span(tensor: Any) -> int:
    """The elements from its first to its last, with the gaps."""
    if tensor.layout != sys.modules["torch"].strided or tensor.numel() == 0:
        return int(tensor.numel())
    return 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))


def _copy(tensor: Any) -> Any:
    """It has the same strides, which a Triton kernel is given apart, and none of the rest of a larger storage."""
    if tensor.layout != sys.modules["torch"].strided or tensor.numel() == 0:
        return tensor.detach().clone()
    return tensor.detach().as_strided((_span(tensor),), (1,)).clone().as_strided(tensor.shape, tensor.stride())


def size_of(value: Any) -> int:
    return sum(_span(tensor) * tensor.element_size() for tensor in _tensors_in(value).values())


def with_copies(value: Any, chosen: Any) -> Any:
    """The value, with a copy in the place of each of the chosen tensors."""
    copies = {key: _copy(tensor) for key, tensor in _tensors_in(chosen).items()}
    return _map(value, lambda leaf: copies.get(id(leaf), leaf))


def _plain(leaf: Any) -> Any:
    """What `torch.load` takes with `weights_only`."""
    torch = sys.modules["torch"]
    language = sys.modules.get("triton.language")
    if leaf is None or type(leaf) in (torch.Tensor, bool, int, float, complex, str, torch.dtype, torch.device):
        return leaf
    if isinstance(leaf, torch.Generator):
        return None
    if isinstance(leaf, (torch.layout, torch.memory_format)):
        return {"torch.": str(leaf).removeprefix("torch.")}
    if language is not None and isinstance(leaf, language.constexpr):
        return _plain(leaf.value)
    if language is not None and type(leaf) is language.dtype:
        return {"triton.language.dtype": leaf.name}
    raise TypeError(f"an argument of type {type(leaf).__name__} cannot be saved")


def save(call: dict[str, Any], path: Path) -> None:
    sys.modules["torch"].save(_map(with_copies(call, call), _plain), path)
