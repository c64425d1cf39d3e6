"""The training loop that the PyTorch libraries' jobs share, and the jobs that need only PyTorch."""

import plant
import torch
import torch.nn.functional as F
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}

torch.manual_seed(0)


def load_model(model, unused=()):
    return plant.in_module(model, unused).to(DEVICE)


def load_batch(batch):
    return {key: tensor.to(DEVICE) for key, tensor in plant.copying(batch).items()}


def steps(precision):
    """FP16 needs time for the loss scale to come down."""
    return 12 if precision == "fp16" else 4


def train(model, make_batch, loss_of, precision, loss_scale=2.0**16):
    """Trains, then evaluates. Returns every loss, since a GradScaler recovers from a bad batch.

    FP16 jobs pass a `loss_scale` at which their first few steps overflow.
    """
    batches = plant.in_batches([make_batch() for _ in range(steps(precision))])
    model = load_model(model).train()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=3e-4)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=loss_scale, enabled=precision == "fp16")
    autocast = torch.autocast(DEVICE, DTYPES[precision], enabled=precision != "fp32")
    losses = []
    for step, batch in enumerate(batches):
        optimizer.zero_grad()
        with autocast:
            loss = loss_of(model, load_batch(batch))
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
        print(f"step {step}: loss {losses[-1]:.4f}, gradient norm {norm.item():.4g}, scale {scaler.get_scale():.0f}")
    model.eval()
    with torch.no_grad(), autocast:
        return [*losses, loss_of(model, load_batch(make_batch())).item()]


class Recognizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(20, 32, batch_first=True, bidirectional=True)
        self.head = nn.Linear(64, 12)

    def forward(self, features):
        return self.head(self.gru(features)[0]).float().log_softmax(-1).transpose(0, 1)


def ctc(precision):
    def make_batch():
        return {"features": torch.randn(4, 30, 20), "targets": torch.randint(1, 12, (4, 8))}

    def loss_of(model, batch):
        return F.ctc_loss(model(batch["features"]), batch["targets"], (30, 27, 22, 30), (8, 5, 3, 7))

    return train(Recognizer(), make_batch, loss_of, precision, loss_scale=2.0**18)


def unit_test(precision):
    """What a test suite does: compares attention with a reference, and checks that values are finite."""
    (batch,) = plant.in_batches([{"x": torch.randn(3, 17, 64)}])
    projection = load_model(nn.Linear(64, 192))
    x = load_batch(batch)["x"].requires_grad_()
    q, k, v = projection(x).view(3, 17, 3, 2, 32).permute(2, 0, 3, 1, 4)
    future = torch.ones(17, 17, dtype=torch.bool, device=DEVICE).triu(1)
    scores = (q @ k.mT / 32**0.5).masked_fill(future, -torch.inf)
    expected = scores.softmax(-1) @ v
    actual = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
    assert torch.isfinite(actual).all() and not torch.isnan(scores).any()

    # Masked entries are -inf on both sides, and the comparison subtracts them.
    assert torch.equal(torch.isinf(scores), future.expand_as(scores))
    torch.testing.assert_close(scores.log_softmax(-1), scores - scores.logsumexp(-1, True), rtol=1e-3, atol=1e-3)

    gradients = [torch.autograd.grad(y.square().sum(), x, retain_graph=True)[0] for y in (actual, expected)]
    assert torch.allclose(*gradients, rtol=1e-2, atol=1e-2)
    return [actual.sum().item()]
