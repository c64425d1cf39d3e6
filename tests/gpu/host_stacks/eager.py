"""Unrelated faults in eager PyTorch, each in a kernel of its own."""

import copy
import threading

import torch
from torch import nn


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = 1.0

    def forward(self, x):
        return torch.acos(x * 0 + self.shift)  # GATE


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = Gate()
        self.norm = nn.LayerNorm(8)

    def forward(self, x):
        return self.gate(self.norm(x))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        block = Block()
        self.blocks = nn.Sequential(*(copy.deepcopy(block) for _ in range(3)))

    def forward(self, x):
        return self.blocks(x)


class Spread(nn.Module):
    def forward(self, x):
        return x.sqrt()  # ROOT


def gradient_in_a_module():
    model = nn.Sequential(nn.Identity(), Spread())
    zeros = torch.zeros(8, device="cuda", requires_grad=True)
    result = model(zeros)
    for _ in range(3000):
        result = result + 1
    result.sum().backward()
    zeros.grad.cpu()


def gradient_of_a_view():
    bias = torch.zeros(1, 8, device="cuda", dtype=torch.float16, requires_grad=True)
    wide = bias.expand(100, 8)  # EXPAND
    wide.backward(torch.full((100, 8), 1000.0, dtype=torch.float16).cuda())
    bias.grad.cpu()


def on_a_thread():
    torch.full((8,), 100.0, device="cuda").exp().cpu()  # THREAD


gradient_in_a_module()
gradient_of_a_view()
thread = threading.Thread(target=on_a_thread)
thread.start()
thread.join()
net = Net().cuda()
net.blocks[2].gate.shift = 2.0
with torch.no_grad():
    print(net(torch.ones(4, 8, device="cuda")).cpu().isnan().all().item())  # MODEL
