"""Training runs that go wrong in a known step, tensor and operator. Name one function."""

import sys

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 4))
        self.register_buffer("gain", torch.ones(2, 4))

    def forward(self, x):
        return self.body(x) * self.gain[1]


def train(loss_of, before=None, steps=12, micro_batches=1, scaled=False):
    model = Net().cuda()
    optimizer = torch.optim.Adam(model.parameters())
    scaler = torch.amp.GradScaler(enabled=scaled, init_scale=2.0**24)
    for step in range(steps):
        batch = torch.randn(8, 16)
        if before:
            before(step, model, optimizer, batch)
        optimizer.zero_grad()
        for _ in range(micro_batches):
            with torch.autocast("cuda", enabled=scaled):
                loss = loss_of(step, model(batch.cuda()))
            scaler.scale(loss).backward()  # backward
        scaler.step(optimizer)
        scaler.update()
        print(step, loss.item())


def squares(_step, out):
    return out.float().square().mean()


def bad_root(step, out):
    variance = out.float().var() - (100 if step >= 7 else 0)
    return variance.sqrt()  # bad_root


def plant(tensor, index):
    copy = tensor.detach().cpu()
    copy[index] = float("nan")
    tensor.data.copy_(copy)


def in_step_5(action):
    return lambda step, *things: action(*things) if step == 5 else None


def weight():
    train(squares, in_step_5(lambda model, *_: plant(model.body[2].weight, (3, 9))))


def buffer():
    train(squares, in_step_5(lambda model, *_: plant(model.gain, (1, 2))))


def optimizer_state():
    train(squares, in_step_5(lambda model, adam, _: plant(adam.state[model.body[0].bias]["exp_avg"], 17)))


def batch():
    train(squares, in_step_5(lambda _model, _adam, batch: batch[6, 11].fill_(float("nan"))))


def eager():
    train(bad_root)


def accumulated():
    train(bad_root, micro_batches=3)


def scaled():
    train(bad_root, scaled=True)


def healthy_scaled():
    train(squares, scaled=True)


def gradient():
    train(lambda step, out: (out * (step != 7)).square().sum().sqrt())  # gradient


def tested_loss():
    """As Hugging Face's Trainer does, it sums the losses, divides by their number, and logs only finite results."""
    model = Net().cuda()
    for step in range(4):
        labels = torch.full((8,), -100 if step == 2 else 1).cuda()
        total = nn.functional.cross_entropy(model(torch.randn(8, 16).cuda()), labels, reduction="sum")
        loss = total / (labels >= 0).sum()  # tested_loss
        loss.backward()
        print(step, 0 if loss.isnan() else loss.item())


def masked_row():
    def loss_of(step, out):
        mask = torch.zeros(8, 4)
        mask[3] = float("-inf") if step == 7 else 0
        return (out + mask.cuda()).softmax(-1).square().sum()

    train(loss_of)


def inference():
    model = Net().cuda().eval()
    with torch.no_grad():
        for step in range(12):
            print(step, bad_root(step, model(torch.randn(8, 16).cuda())).item())


def triton_kernel():
    import triton
    import triton.language as tl

    @triton.jit
    def normalise(rows, out, WIDTH: tl.constexpr):  # noqa: N803
        at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
        row = tl.load(rows + at)
        tl.store(out + at, row / tl.sum(row))

    for step in range(6):
        rows = torch.rand(4, 64, device="cuda")
        rows[2] *= step != 3
        out = torch.empty_like(rows)
        normalise[(4,)](rows, out, WIDTH=64)
        print(step, out.sum().item())


def compiled():
    normalise = torch.compile(lambda rows: rows / rows.sum(1, keepdim=True))
    for step in range(6):
        rows = torch.rand(4, 64, device="cuda")
        rows[2] *= step != 3
        print(step, normalise(rows).sum().item())


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
