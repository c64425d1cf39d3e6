"""Plants one NaN on the host, or nothing without a seed. A batch is a dict of PyTorch tensors or NumPy arrays.

A job offers its batches first and its parameters second. Each function returns its argument, so that it can be called
on the very line that copies to the device, which is the line that gets printed.
"""

import json
import math
import os
import random
import sys

announced = False
_random = None
_wants_batch = False
_batch = None  # The name and the tensor, once a batch holds the NaN.


def start(seed):
    global announced, _random, _wants_batch, _batch
    announced, _batch = False, None
    _random = None if seed is None else random.Random(seed)
    _wants_batch = seed is not None and seed % 2 == 1


def in_batches(batches):
    """May plant in a batch. `copying` announces it."""
    global _batch
    floats = [(f"{key}[{i}]", x) for i, batch in enumerate(batches) for key, x in batch.items() if _is_float(x)]
    if _wants_batch and floats:
        _batch = _random.choice(floats)
        _spoil(_batch[1])
    return batches


def copying(batches):
    """Says that the calling line copies this batch, or this list of batches."""
    if _batch and not announced:
        for batch in [batches] if isinstance(batches, dict) else batches:
            if any(x is _batch[1] for x in batch.values()):
                _announce("batch", _batch[0])
    return batches


def in_module(model, unused=()):
    """May plant in a PyTorch module that the calling line copies. Names that end as one of `unused` are left alone."""
    if _random and not _batch:
        from torch import nn

        name, parameter = _random.choice([item for item in model.named_parameters() if not item[0].endswith(unused)])
        is_table = isinstance(model.get_submodule(name.rpartition(".")[0]), nn.Embedding)
        # Every job looks up row 0: the start token, the first position, the first segment, or distance 0.
        _spoil(parameter.data[0] if is_table else parameter.data)
        _announce("parameter", name)
    return model


def in_tree(parameters):
    """May plant in a JAX tree of NumPy arrays that the calling line copies."""
    if _random and not _batch:
        from jax import tree_util

        path, leaf = _random.choice(tree_util.tree_leaves_with_path(parameters))
        name = tree_util.keystr(path)
        _spoil(leaf[0] if name.endswith("['embedding']") else leaf)
        _announce("parameter", name)
    return parameters


def _is_float(tensor):
    return "float" in str(tensor.dtype)


def _spoil(tensor):
    assert str(tensor.device) == "cpu", "the NaN must be planted on the host"
    tensor[tuple(_random.randrange(size) for size in tensor.shape)] = math.nan


def _announce(what, name):
    global announced
    announced = True
    frame = sys._getframe(2)
    where = {"file": os.path.basename(frame.f_code.co_filename), "line": frame.f_lineno}
    print("planted:", json.dumps({"what": what, "name": name, **where}), flush=True)
