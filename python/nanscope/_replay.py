"""Runs one PyTorch operator or Triton kernel again, on the inputs that `nanscope run --dump` saved beside this file.

    python replay.py                 # counts the NaNs and infinities that go in and come out
    nanscope run python replay.py    # gives the finding again

Loading inputs.pt runs no code. A Triton kernel's source is in kernel.py, where you can try a fix.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

INPUTS = Path(__file__).with_name("inputs.pt")


def restored(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(map(restored, value))
    if isinstance(value, torch.device) and value.type == "cuda":
        return torch.device("cuda")
    if not isinstance(value, dict):
        return value
    if "torch." in value:
        return getattr(torch, value["torch."])
    if "triton.language.dtype" in value:
        return importlib.import_module("triton.language").dtype(value["triton.language.dtype"])
    return {key: restored(item) for key, item in value.items()}


def tensors_in(value: Any, label: str) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield label, value
    elif isinstance(value, (list, tuple, dict)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tensors_in(item, f"{label}[{key}]")


def show(value: Any, label: str) -> None:
    for name, tensor in tensors_in(value, label):
        text = f"{name}: {str(tensor.dtype).removeprefix('torch.')} {tuple(tensor.shape)}"
        if tensor.is_floating_point() and tensor.layout == torch.strided:
            values = tensor.cpu().double()
            finite = values[values.isfinite()]
            text += f", {int(values.isnan().sum())} NaN, {int(values.isinf().sum())} infinite"
            if 0 < finite.numel() < values.numel():
                text += f", the first at {values.isfinite().logical_not().nonzero()[0].tolist()}"
            text += f", the others from {finite.min():g} to {finite.max():g}" if finite.numel() > 0 else ""
        print(text)


def main() -> None:
    def on_this_gpu(storage: Any, location: str) -> Any:
        return storage if location == "cpu" else storage.cuda()

    saved = torch.load(INPUTS, map_location="cpu", weights_only=True)
    name = saved["name"]
    print(name)
    show(saved["arguments"][0], "args")
    show(saved["arguments"][1], "kwargs")

    args, kwargs = restored(torch.load(INPUTS, map_location=on_this_gpu, weights_only=True)["arguments"])
    result = None
    if not INPUTS.with_name("kernel.py").exists():
        result = functools.reduce(getattr, name.split("."), torch.ops)(*args, **kwargs)
    elif "grid" in saved:
        getattr(importlib.import_module("kernel"), name)[tuple(saved["grid"])](*args, **kwargs)
    else:  # torch.compile made it.
        getattr(importlib.import_module("kernel"), name).run(*args, stream=torch.cuda.current_stream().cuda_stream)

    if result is not None:
        show(result, "result")
    else:
        show(args, "afterwards, args")
        show(kwargs, "afterwards, kwargs")


if __name__ == "__main__":
    main()
