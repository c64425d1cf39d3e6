"""Operators and forward lines, with PyTorch on the CPU."""

import os
import threading
import unittest
import weakref

import torch
from probe import NO_KERNEL, Context, launch, library, this_line

library.probe_start()
library.probe_launch_on_allocation()


def look():
    return Context(launch(*NO_KERNEL))


def watch(tensor):
    """Gives a list that will hold the context in which the tensor's autograd node runs."""
    seen = []
    tensor.grad_fn.register_hook(lambda *_: seen.append(look()))
    return seen


def own_line(stack):
    return next(line for file, line, _ in stack if file == __file__)


def on_another_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


class Torch(unittest.TestCase):
    def setUp(self):
        self.x = torch.rand(4, requires_grad=True)

    def check(self, seen, node, line):
        self.assertEqual([(c.operator, own_line(c.forward)) for c in seen], [(node, line)])

    def test_the_operator_is_the_one_that_python_called(self):
        a = torch.rand(4, 4)
        calls = {
            "aten::div": (torch.div, a, a),
            "aten::sub": (torch.sub, a, a),
            "aten::sum": (torch.sum, a, 0),
            "aten::linear": (torch.nn.functional.linear, a, a, a[0]),
            "aten::log_softmax": (torch.log_softmax, a, 0),
            "aten::layer_norm": (torch.layer_norm, a, [4]),
            "aten::_foreach_sqrt": (torch._foreach_sqrt, [a]),
        }
        for name, (function, *arguments) in [*calls.items()] * 2:
            function(*arguments)
            self.assertEqual(Context(library.probe_latest_allocation()).operator, name)
        self.assertEqual(look().operator, "")

    def test_backward_on_another_thread_long_after_its_forward(self):
        root, line = self.x.sqrt(), this_line()
        seen = watch(root)
        for _ in range(5000):
            root = root + 1
        on_another_thread(root.sum().backward)
        self.check(seen, "SqrtBackward0", line)

    def test_a_forward_that_computes_nothing(self):
        wide, line = self.x.expand(3, 4), this_line()
        seen = watch(wide)
        (wide * 2).sum().backward()
        self.check(seen, "ExpandBackward0", line)

    def test_threads_count_their_nodes_apart(self):
        made = []
        on_another_thread(lambda: made.append((self.x.exp(), this_line())))
        on_another_thread(lambda: made.append((self.x.log(), this_line())))
        (first, first_line), (second, second_line) = made
        self.assertEqual(first.grad_fn._sequence_nr(), second.grad_fn._sequence_nr())
        seen = watch(first), watch(second)
        (first + second).sum().backward()
        self.check(seen[0], "ExpBackward0", first_line)
        self.check(seen[1], "LogBackward0", second_line)

    def test_a_custom_function(self):
        class Twice(torch.autograd.Function):
            forward = staticmethod(lambda _, x: x * 2)

            @staticmethod
            def backward(_, gradient):
                doubled = gradient.add(gradient)
                seen.append(Context(library.probe_latest_allocation()))
                return doubled

        seen = []
        result, line = Twice.apply(self.x), this_line()
        result.sum().backward()
        self.check(seen, "aten::add", line)

    def test_a_gradient_of_a_gradient(self):
        root, line = self.x.sqrt(), this_line()
        (gradient,) = torch.autograd.grad(root.sum(), self.x, create_graph=True)
        seen = watch(gradient)
        gradient.sum().backward()
        self.check(seen, "DivBackward0", line)

    def test_accumulating_a_gradient(self):
        seen = []
        self.x.register_post_accumulate_grad_hook(lambda _: seen.append(look()))
        square, line = self.x.square(), this_line()
        square.sum().backward()
        self.check(seen, "AccumulateGrad", line)

    def test_module_paths_forward_and_backward(self):
        model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 3)
        seen = []
        model.layers[2].linear1.register_forward_hook(lambda _, __, out: seen.extend([look(), watch(out)]))
        model(torch.rand(1, 2, 8)).sum().backward()
        forward, (backward,) = seen
        self.assertEqual([forward.module, backward.module], ["TransformerEncoder.layers.2.linear1"] * 2)

    def test_nodes_are_freed_after_backward(self):
        class Keeper(torch.autograd.Function):
            forward = staticmethod(lambda _, x: x.clone())
            backward = staticmethod(lambda _, gradient: look() and gradient)

        result = Keeper.apply(self.x)
        node = weakref.ref(result.grad_fn)
        result.sum().backward()
        self.assertIsNotNone(node())
        del result
        self.assertIsNone(node())

    def test_a_forked_child_can_run_operators(self):
        child = os.fork()
        if child == 0:
            os._exit(0 if self.x.sqrt().grad_fn else 1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
