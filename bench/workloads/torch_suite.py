"""Every PyTorch workload in one process, since starting one takes longer than they do. Arguments as for torch_ops.py.

After its imports it prints `ready` and waits for a line on stdin, so that several can load side by side and then
take turns on the GPU.
"""

import importlib
import sys
import time
from collections.abc import Callable

import gpt
import harmless
import torch
import torch._dynamo  # The optimizer would import it later, which takes seconds.
from timing import NAMES, measure, prepare_and_measure, repeat_seconds

print("ready", flush=True)
sys.stdin.readline()

start = time.perf_counter()
torch_ops = importlib.import_module("torch_ops")
print(f"untimed {time.perf_counter() - start - sum(repeat_seconds):.3f}", flush=True)


def anomaly_mode() -> torch.Tensor:
    with torch.autograd.set_detect_anomaly(True):
        return torch_ops.train_step()


prepare_and_measure("triton", lambda: importlib.import_module("triton_norm").prepare())
prepare_and_measure("decode", gpt.prepare_decode)
prepare_and_measure("graph_replay", gpt.GraphReplay)
prepare_and_measure("scaler_steps", harmless.prepare_scaler_steps)
prepare_and_measure("t5_step", harmless.prepare_t5_step)
measure("anomaly_mode", anomaly_mode)  # Last, since only the plain process takes these turns.


def prepare_diverged() -> Callable[[], torch.Tensor]:
    torch_ops.batch[0, 0, 0] = float("nan")  # After one step it is in every weight.
    return torch_ops.train_step


if "diverged_train_step" in NAMES:
    prepare_and_measure("diverged_train_step", prepare_diverged)
