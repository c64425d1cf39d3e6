"""A fault in a compiled forward, and one in a compiled backward. Each is in the middle of a fused kernel."""

import torch


@torch.compile
def entropy(p):
    scaled = p * 0.5
    logarithm = torch.log(scaled)  # FORWARD
    return logarithm + 1.0


@torch.compile
def spread(variance):
    shifted = variance - 1.0
    root = torch.sqrt(shifted)  # BACKWARD
    return root + 3.0


variance = torch.ones(64, device="cuda", requires_grad=True)
spread(variance).sum().backward()
print(variance.grad.cpu().isinf().all().item())
print(entropy(torch.full((64,), -1.0, device="cuda")).cpu().isnan().all().item())  # CALL
