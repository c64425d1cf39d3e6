# expect: kind=inf format=any
# Unscaled features overflow an fp16 linear layer at BERT's sizes. cuBLASLt picks a kernel with a fused bias for it.
import sys

import torch

fixed = sys.argv[1:] == ["fixed"]
layer = torch.nn.Linear(768, 3072).to("cuda", torch.float16)
features = torch.full((4096, 768), 1.0 if fixed else 100.0, device="cuda", dtype=torch.float16)
with torch.no_grad():
    layer.weight.fill_(1)
    hidden = layer(features)  # ORIGIN

print("result:", "ok" if hidden.cpu().isfinite().all() else "bad")
