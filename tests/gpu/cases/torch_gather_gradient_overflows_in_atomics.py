# expect: kind=inf format=any
# Two hundred gradients of 1000 meet in one fp16 weight. Each is finite, and their atomic sum is not.
import sys

import torch

fixed = sys.argv[1:] == ["fixed"]
weights = torch.ones(4, device="cuda", dtype=torch.float32 if fixed else torch.float16, requires_grad=True)
picked = weights.gather(0, torch.zeros(200, dtype=torch.long, device="cuda"))  # ORIGIN
(picked.float() * 1000).sum().backward()
torch.optim.SGD([weights], lr=0.1).step()

print("result:", "ok" if weights.detach().cpu().isfinite().all() else "bad")
