# expect: kind=inf format=f32 findings=1
# Every message is finite. A hub receives so many that their atomic sum is not.
import sys

import torch

fixed = sys.argv[1:] == ["fixed"]
messages = torch.full((4096, 8), 1.0 if fixed else 1e36, device="cuda")
hub = torch.zeros(4096, dtype=torch.long, device="cuda")
nodes = torch.zeros(16, 8, device="cuda").index_add(0, hub, messages)  # ORIGIN

print("result:", "ok" if nodes.cpu().isfinite().all() else "bad")
