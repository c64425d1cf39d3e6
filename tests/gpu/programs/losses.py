"""Finite values that PyTorch programs lose. The argument names a function."""

import sys

import torch
from torch import nn


class Island(nn.Linear):
    def forward(self, x):
        narrow = nn.functional.linear(x.half(), self.weight.half())
        return narrow.float()  # unscaled_gradients


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(64, 64)
        self.island = Island(64, 256, bias=False)

    def forward(self, x):
        return self.island(self.first(x))


def train(weight):
    model = Model().cuda()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(3):
        optimiser.zero_grad()
        (weight * model(torch.randn(1024, 64, device="cuda")).square().mean()).backward()
        optimiser.step()
    return model.first.weight


def unscaled_gradients():
    return train(1e-3)


def stale_scale():
    x = 300 * torch.randn(64, 512, device="cuda")
    return x.clamp(-448, 448).to(torch.float8_e4m3fn)  # stale_scale


def moving_average():
    weights = (2 + torch.rand(4096, device="cuda")).bfloat16()
    average = weights - 0.5
    for _ in range(200):
        average = torch.lerp(average, weights, 1e-3)  # moving_average
    return average


def scattered_counts():
    counts = torch.zeros(4, device="cuda", dtype=torch.half)
    bins = torch.arange(1 << 20, device="cuda") % 4
    ones = torch.ones(1 << 20, device="cuda", dtype=torch.half)
    return counts.index_add_(0, bins, ones)  # scattered_counts


def one_pass_variance():
    x = 1000 + torch.randn(512, 256, device="cuda")
    squares, mean = x.square().mean(1), x.mean(1)
    return squares - mean.square()  # one_pass_variance


def long_positions():
    positions = torch.arange(4096, device="cuda")
    return positions.to(torch.bfloat16)  # long_positions


def kahan_updates():
    value = (1 + torch.rand(1024, device="cuda")).bfloat16()
    carried = torch.zeros_like(value)
    for _ in range(300):
        carried += 2e-4
        moved = value + carried
        carried -= moved - value
        value = moved
    return value


def checked_solution():
    matrix = torch.randn(256, 256, device="cuda") + 30 * torch.eye(256, device="cuda")
    load = torch.randn(256, device="cuda")
    solution = torch.linalg.solve(matrix, load)
    assert torch.allclose(matrix @ solution, load, atol=1e-4)
    assert (matrix @ solution - load).norm() < 1e-3
    return (matrix @ solution - load).abs().max()


def masked_attention():
    scores = 30 * torch.randn(8, 256, 256, device="cuda")
    mask = torch.full((256, 256), -1e9, device="cuda").triu(1)
    return sum((scores + mask).softmax(-1).half().float() for _ in range(50))


def normalised_loss():
    x = torch.randn(256, 512, device="cuda", requires_grad=True)
    nn.functional.layer_norm(x, [512]).square().mean().backward()
    return x.grad


def healthy():
    parts = train(1e3), kahan_updates(), checked_solution(), masked_attention(), normalised_loss()
    return sum(part.sum() for part in parts)


if __name__ == "__main__":
    torch.manual_seed(0)
    print(globals()[sys.argv[1]]().float().sum().item())
