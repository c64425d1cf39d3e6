"""Two NCCL ranks share one GPU, each as if on a host of its own. The last sum overflows."""

import os
import subprocess
import sys
import tempfile


def run_rank(rank: int, store: str) -> None:
    import torch
    import torch.distributed as dist

    dist.init_process_group("nccl", init_method=f"file://{store}", rank=rank, world_size=2)
    sums = [(dist.ReduceOp.SUM, 1.5)] * 2
    for operation, value in [*sums, *[(dist.ReduceOp.PRODUCT, 3.0)] * 4, (dist.ReduceOp.SUM, 3e38)]:
        values = torch.full((4096,), value, device="cuda")
        dist.all_reduce(values, operation)
        result = values.cpu().unique().tolist()
        if rank == 0:
            print(result)
    dist.destroy_process_group()


def main() -> int:
    # The protocol LL is inlined in the kernel. Simple lies behind the table.
    settings = {"NCCL_PROTO": "Simple", "NCCL_SOCKET_IFNAME": "lo", "NCCL_NET": "Socket", "NCCL_RAS_ENABLE": "0"}
    with tempfile.TemporaryDirectory() as folder:
        ranks = [
            subprocess.Popen(
                [sys.executable, __file__, str(rank), f"{folder}/store"],
                env=os.environ | settings | {"NCCL_HOSTID": f"host{rank}"},
            )
            for rank in range(2)
        ]
        return max(abs(rank.wait()) for rank in ranks)


if __name__ == "__main__":
    sys.exit(run_rank(int(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else main())
