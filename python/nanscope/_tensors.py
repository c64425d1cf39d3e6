"""Lists the program's tensors, with the names that its models and optimisers have for them.

The runtime calls this on a helper thread, and only once it has a bad value to place. So nothing is hooked, and a
healthy run pays nothing. It reads attributes directly: the program's own methods must not run.
"""

from __future__ import annotations

import gc
import itertools
import sys
from collections.abc import Iterator
from typing import Any


def _family(base: type) -> set[type]:
    return {base}.union(*map(_family, type.__subclasses__(base)))


def _instances(classes: set[type]) -> list[Any]:
    # All in one call, which keeps the GIL: holding on to a tuple that another thread is building would break that.
    objects, same = itertools.tee(itertools.chain.from_iterable(map(gc.get_objects, [None])))
    return list(itertools.compress(objects, map(classes.__contains__, map(type, same))))


def _children(module: Any) -> dict[str, Any]:
    return {name: child for name, child in vars(module).get("_modules", {}).items() if child is not None}


def _attributes(module: Any, prefix: str, visited: set[int]) -> Iterator[tuple[str, Any]]:
    if id(module) in visited:
        return
    visited.add(id(module))
    own = vars(module)
    for table in (own.get("_parameters", {}), own.get("_buffers", {}), own):
        yield from ((f"{prefix}{name}", value) for name, value in list(table.items()))
    for name, child in _children(module).items():
        yield from _attributes(child, f"{prefix}{name}.", visited)


def _names(modules: list[Any], optimizers: list[Any]) -> dict[int, str]:
    """By id. As in a state_dict, a name starts inside the outermost module, and a shared tensor has its first."""
    names: dict[int, str] = {}
    inner = {id(child) for module in modules for child in _children(module).values()}
    visited: set[int] = set()
    for model in sorted((m for m in modules if id(m) not in inner), key=lambda m: -len(_children(m))):
        for name, value in _attributes(model, "", visited):
            names.setdefault(id(value), name)
    for own in map(vars, optimizers):
        for number, group in enumerate(own.get("param_groups", ())):
            for position, parameter in enumerate(group["params"]):
                name = names.setdefault(id(parameter), f"param_groups[{number}]['params'][{position}]")
                for key, value in own.get("state", {}).get(parameter, {}).items():
                    names.setdefault(id(value), f"{name}.{key}")
    return names


def listing(device: str = "cuda") -> str:
    """A line for each tensor: address, element size, number of axes, shape, strides and name."""
    torch = sys.modules["torch"]
    # Another subclass may have no memory of its own.
    plain = {torch.Tensor} | _family(torch.nn.Parameter)
    models, optimizers = _family(torch.nn.Module), _family(torch.optim.Optimizer)
    found = _instances(plain | models | optimizers)
    names = _names([x for x in found if type(x) in models], [x for x in found if type(x) in optimizers])
    lines = []
    with torch._C.DisableTorchFunction():
        tensors = [(x, names.get(id(x), "")) for x in found if type(x) in plain]
        tensors += [(x.grad, f"{name}.grad") for x, name in tensors if name and x.is_leaf and type(x.grad) in plain]
        for tensor, name in tensors:
            try:
                numbers = [tensor.data_ptr(), tensor.element_size(), tensor.dim(), *tensor.shape, *tensor.stride()]
            except RuntimeError:  # It is sparse, nested, or a transform's wrapper.
                continue
            if tensor.device.type == device and tensor.numel() > 0:
                lines.append(" ".join([*map(str, numbers), "".join(filter(str.isprintable, name))]) + "\n")
    return "".join(lines)
