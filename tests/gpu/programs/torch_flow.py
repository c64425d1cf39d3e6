"""Values that travel through PyTorch's memory. Name one function. Those that start with `healthy` have no bug."""

import sys

import torch
import torch.nn.functional as F
from torch import nn


def cast_to_fp8():
    x = torch.rand(256, 256, device="cuda")
    x[3, 5] = 1000
    small = x.to(torch.float8_e4m3fn)  # cast_to_fp8
    return small.float().sum().item()


def cast_before_an_fp8_product():
    x, one = torch.rand(256, 256, device="cuda"), torch.ones((), device="cuda")
    weights = x.to(torch.float8_e4m3fn)
    x[3, 5] = 1000
    small = x.to(torch.float8_e4m3fn)  # cast_before_an_fp8_product
    return torch._scaled_mm(small, weights.T, one, one, out_dtype=torch.bfloat16).sum().item()


def gradient_through_where():
    x = torch.linspace(-1, 1, 64, device="cuda", requires_grad=True)
    y = torch.where(x > 0, x.sqrt(), 0)  # gradient_through_where
    y.sum().backward()
    return x.grad.sum().item()


def across_copies_and_streams():
    torch.where(torch.zeros(8, device="cuda") > 0, torch.zeros(8, device="cuda").log(), 0).sum().item()
    x = torch.rand(1024, 1024, device="cuda")
    x[7, 9] = -1
    roots = x.sqrt()  # across_copies_and_streams
    rows = torch.cat([roots.T.contiguous(), x])[torch.randperm(2048, device="cuda")].bfloat16().clone()
    side, host = torch.cuda.Stream(), torch.empty(2048, 1024, dtype=torch.bfloat16, pin_memory=True)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        host.copy_(rows @ x.bfloat16(), non_blocking=True)
    side.synchronize()
    return host.sum().item()


def never_read():
    model = nn.Linear(8, 2).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(4):
        x = torch.full((4, 8), 2.0 - step, device="cuda")
        x = x / x.norm()  # never_read
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()


def rubbish():
    earlier = torch.full((4096,), -1, dtype=torch.int32, device="cuda")
    del earlier
    total = torch.empty(4096, device="cuda")  # allocates
    total += 1  # rubbish
    return total.sum().item()


class Normalise(nn.Module):
    def forward(self, x):
        return x / x.sum()  # two_modules


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = Normalise(), Normalise()

    def forward(self, x):
        return [head(x).mean().item() for head in (self.left, self.right)]


def two_modules():
    return TwoHeads()(torch.zeros(8, device="cuda"))


def healthy_repairs():
    x = torch.rand(4096, device="cuda")
    x[::7] = 0
    ratio = x / x
    totals = [
        ratio.nan_to_num().sum(),
        ratio.nanmean(),
        ratio[~ratio.isnan()].sum(),
        ratio.masked_fill(x == 0, 0).sum(),
    ]
    logs = x.log()
    totals += [logs.clamp(min=-100).sum(), logs.exp().sum(), logs[x > 0].mean(), logs.softmax(0).max()]
    return torch.stack(totals).tolist()


def healthy_skipping_by_hand():
    model = nn.Linear(8, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for step in range(6):
        x = torch.full((4, 8), float(step % 3), device="cuda")
        loss = model(x / x.norm()).square().mean()
        if torch.isfinite(loss):
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return model.weight.sum().item()


def healthy_scaled_convolutions():
    layers = [nn.Conv2d(64, 128, 3, 2), nn.BatchNorm2d(128), nn.ReLU(), nn.Conv2d(128, 256, 3, 2), nn.Conv2d(256, 8, 1)]
    model = nn.Sequential(nn.Conv2d(3, 64, 3), *layers).cuda().to(memory_format=torch.channels_last)
    optimizer, scaler = torch.optim.AdamW(model.parameters(), fused=True), torch.amp.GradScaler(init_scale=2.0**28)
    for _ in range(16):
        images = torch.randn(32, 3, 56, 56, device="cuda").to(memory_format=torch.channels_last)
        with torch.autocast("cuda", torch.float16):
            loss = F.cross_entropy(model(images).mean((2, 3)), torch.randint(8, (32,), device="cuda"))
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    assert scaler.get_scale() < 2.0**28
    return loss.item()


torch.manual_seed(0)
print(globals()[sys.argv[1]]())
