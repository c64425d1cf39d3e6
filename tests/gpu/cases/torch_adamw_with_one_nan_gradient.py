# expect: kind=nan format=f32 findings=1
# One of ten gradients is NaN. Nothing here is zero, so the only 0 / 0 is in lanes past the tensor's end,
# which store nothing.
import sys

import torch

fixed = sys.argv[1:] == ["fixed"]
weights = torch.nn.Parameter(torch.ones(10, device="cuda"))
squares = torch.ones(10)
squares[1] = 1.0 if fixed else -1.0
weights.grad = squares.to("cuda").sqrt()  # ORIGIN
torch.optim.AdamW([weights]).step()

print("result:", "ok" if weights.detach().cpu().isfinite().all() else "bad")
