"""Tensors' names, and the parts of --dump that PyTorch on the CPU can show."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
import torch.utils.flop_counter
from nanscope import _dump, _inputs, _replay, _tensors
from probe import Context, library
from torch import nn

library.probe_start()
library.probe_launch_on_allocation()


def mode_dependent_results():
    torch.manual_seed(0)
    x = torch.rand(40, 40, requires_grad=True)
    (x + 0.5).prod(1).sum().backward()
    return torch.cat([torch.linalg.svdvals(x.detach()), x.grad.flatten()])


PLAIN = mode_dependent_results()
with torch.utils.flop_counter.FlopCounterMode(display=False):
    UNDER_A_MODE = mode_dependent_results()
_dump.hook_torch(torch)


class Names(unittest.TestCase):
    def test_parameters_buffers_gradients_and_state(self):
        model = nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5))
        extra = torch.ones(2, requires_grad=True)
        optimizer = torch.optim.Adam([*model.parameters(), extra])
        batch = torch.rand(3, 7).T
        (model(batch).sum() + extra.sum()).backward()
        optimizer.step()
        sparse = torch.eye(2).to_sparse()

        lines = _tensors.listing("cpu").splitlines()
        weight = model[0].weight
        for tensor, text in [
            (weight, "4 2 5 3 3 1 0.weight"),
            (weight.grad, "4 2 5 3 3 1 0.weight.grad"),
            (optimizer.state[weight]["exp_avg"], "4 2 5 3 3 1 0.weight.exp_avg"),
            (model[1].running_var, "4 1 5 1 1.running_var"),
            (extra, "4 1 2 1 param_groups[0]['params'][4]"),
            (batch, "4 2 7 3 1 7 "),
        ]:
            self.assertIn(f"{tensor.data_ptr()} {text}", lines)
        self.assertTrue(sparse.is_sparse)


class Dump(unittest.TestCase):
    def test_the_mode_changes_no_bit(self):
        self.assertEqual(torch._C._len_torch_dispatch_stack(), 1)
        self.assertFalse(torch.equal(PLAIN, UNDER_A_MODE))
        self.assertTrue(torch.equal(PLAIN, mode_dependent_results()))

    def test_the_mode_changes_no_operator_or_stack(self):
        x = torch.rand(4, 4)
        nn.functional.linear(x, x, x[0])
        seen = Context(library.probe_latest_allocation())
        self.assertEqual((seen.operator, seen.stack[0][0]), ("aten::linear", __file__))

    def test_observing_lets_autograd_save_outputs(self):
        runtime = mock.Mock(**{"launch_count.return_value": 0, "is_at_stake.return_value": False})
        x = nn.Parameter(torch.zeros(3))
        with mock.patch.multiple(_dump, _can_observe=lambda: True, _runtime=runtime):
            (x.tanh() + x.detach()).sum().backward()
        self.assertEqual(x.grad.tolist(), [1, 1, 1])
        self.assertGreater(runtime.is_at_stake.call_count, 3)

    def test_functions_are_still_compiled(self):
        graphs = []
        compiled = torch.compile(lambda x: x.sin() + 1, backend=lambda graph, _: graphs.append(graph) or graph)
        self.assertEqual(compiled(torch.zeros(1)).item(), 1)
        self.assertEqual(len(graphs), 1)

    def test_saved_arguments_keep_their_strides_and_leave_the_rest_behind(self):
        whole = torch.rand(1000, 1000)
        views = [whole[3:5, 10:20:2].T, whole[0, :3].expand(5, 3), whole[:0]]
        options = {"dtype": torch.half, "memory_format": torch.channels_last, "layout": torch.strided, "p": -1e400}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "inputs.pt")
            _inputs.save({"arguments": ((views, views[0]), options)}, path)
            (loaded, again), kwargs = _replay.restored(torch.load(path, weights_only=True)["arguments"])
            self.assertLess(path.stat().st_size, 10_000)
        self.assertEqual(kwargs, options)
        self.assertIs(again, loaded[0])
        for view, copy in zip(views, loaded, strict=True):
            self.assertTrue(torch.equal(view, copy))
        self.assertEqual([copy.stride() for copy in loaded[:2]], [view.stride() for view in views[:2]])
