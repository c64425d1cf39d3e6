"""Pools that hand out used blocks. Name one function. Those that start with `healthy` have no bug."""

import sys

import torch


def routed_rows():
    tokens = torch.randn(64, 128, device="cuda")
    (tokens * 3).sum()
    output = torch.empty_like(tokens)  # routed_rows
    output.index_copy_(0, torch.arange(48, device="cuda"), tokens[:48])
    return (tokens + output).sum().item()


def in_a_graph():
    tokens = torch.randn(64, 128, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        (tokens * 3).sum()
        output = torch.empty_like(tokens)  # in_a_graph
        output[:48] = tokens[:48]
        total = (tokens + output).sum()
    for _ in range(4):
        graph.replay()
    return total.item()


def cupy_pool():
    import cupy

    values = cupy.ones(4096, "f")
    (values * 3).sum()
    rest = cupy.empty(4096, "f")  # cupy_pool
    rest[:4000] = 1
    return float((values + rest).sum())


def healthy_across_streams():
    """The fill waits behind the products, and the other stream's write must wait for the fill."""
    busy, side = torch.rand(4096, 4096, device="cuda"), torch.cuda.Stream()
    host = torch.ones(1 << 16).pin_memory()
    total = 0
    for _ in range(4):
        for _ in range(10):
            torch.mm(busy, busy, out=torch.empty_like(busy))
        first, second = torch.empty(2, 1 << 16, device="cuda")
        with torch.cuda.stream(side):
            first.copy_(host, non_blocking=True)
            second.fill_(2)
        torch.cuda.synchronize()
        total += (first + second).sum().item()
    return total


def healthy_compiled_graphs():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Tanh(), torch.nn.Linear(64, 8)).cuda()
    forward = torch.compile(model, mode="reduce-overhead")
    losses = []
    for step in range(8):
        model.zero_grad()
        loss = forward(torch.randn(16 if step % 4 else 32, 64, device="cuda")).square().mean()
        loss.backward()
        losses.append((loss.item(), model[0].weight.grad.sum().item()))
    return losses


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
