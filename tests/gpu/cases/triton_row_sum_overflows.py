# expect: kind=inf format=f32 findings=1
# Each energy is finite, and their sum is not. The addition is inlined from Triton's own library.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def total_energy(energies, out, count: tl.constexpr):
    row = tl.load(energies + tl.arange(0, count))
    total = tl.sum(row, 0)  # ORIGIN
    largest = tl.max(row, 0)
    tl.store(out, total - largest)


fixed = sys.argv[1:] == ["fixed"]
out = torch.zeros(1, device="cuda")
total_energy[(1,)](torch.full((1024,), 1.0 if fixed else 1e36, device="cuda"), out, 1024)

print("result:", "ok" if out.cpu().isfinite().all() else "bad")
