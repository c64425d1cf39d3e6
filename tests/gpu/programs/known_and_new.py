"""A known NaN reaches the host in every step. With `new`, an unrelated one spoils the last loss."""

import contextlib
import sys

import torch

if "ignore" in sys.argv:
    from nanscope import ignore
else:
    ignore = contextlib.nullcontext

torch.manual_seed(0)
model = torch.nn.Linear(16, 4).to("cuda")
for step in range(4):
    batch = torch.randn(8, 16)
    if step == 3 and "new" in sys.argv:
        batch[2, 5] = float("nan")
    batch = batch.to("cuda")  # sends the batch
    hits = torch.zeros(4, device="cuda")
    with ignore():
        recall = hits / hits
    print("recall:", (100 * recall).mean().item(), "loss:", model(batch).square().mean().item())
