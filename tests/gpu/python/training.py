"""The Python package with PyTorch, whose backward pass runs on a thread of its own."""

import warnings

import nanscope
import torch

nanscope.enable()  # Importing PyTorch does not start CUDA.


def errors():
    try:
        return nanscope.check().errors
    except nanscope.FindingsError as error:
        print(error)
        return error.report.errors


def backward(value):
    x = torch.full((64,), value, device="cuda", requires_grad=True)
    loss = torch.sqrt(x).sum()  # ORIGIN
    with torch.cuda.nvtx.range("backward"):
        loss.backward()


for step, value in enumerate([1.0, 0.0, 4.0, 0.0]):
    with nanscope.region(f"step {step}"):
        backward(value)
    found = [(finding.operator, finding.regions) for finding in errors()]
    assert found == ([] if value else [("SqrtBackward0", (f"step {step}", "backward"))]), (step, found)

with nanscope.ignore():
    backward(0.0)
assert not errors()

# A check waits for every stream. A graph has the labels of its replay, and may be paused.
x = torch.ones(64, device="cuda")
stream = torch.cuda.Stream()
graph = torch.cuda.CUDAGraph()
torch.log(x)
with torch.cuda.graph(graph):
    logarithms = torch.log(x)
x.fill_(-1)
torch.cuda.synchronize()
with torch.cuda.stream(stream), nanscope.region("replay"):
    torch.cuda._sleep(200_000_000)
    graph.replay()
found = [(finding.kind, finding.regions) for finding in errors()]
assert found == [("nan", ("replay",))], found

nanscope.pause()
graph.replay()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    paused = nanscope.check()
assert "nanscope.pause()" in str(paused) and not paused.findings, paused
assert [warning.category for warning in caught] == [nanscope.UncheckedWarning], caught
