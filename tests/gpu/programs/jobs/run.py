"""Small, healthy machine-learning jobs, written as users write them. None should give an error under nanscope.

    run.py --list
    run.py NAME [--plant SEED] [--deterministic]

With --plant, one NaN is put into a tensor on the host, and `planted: JSON` names the line that copies it to the device.
An odd seed picks a batch if the job has floating-point batches, and any other seed picks a parameter. The last line,
`reached: true` or `reached: false`, says whether the NaN spoiled the results or raised an exception.
"""

import argparse
import importlib
import math
import os
import time
import traceback

import plant

# FUNCTION_PRECISION calls FUNCTION(PRECISION) of LIBRARY_jobs.py, which returns its losses or outputs as floats.
LIBRARIES = {
    "torch": ["ctc_fp32", "ctc_fp16", "unit_test_fp32"],
    "transformers": [
        "gpt2_fp32",
        "gpt2_fp16",
        "llama_bf16",
        "llama_fp16",
        "t5_fp32",
        "t5_fp16",
        "bert_fp16",
        "mixtral_bf16",
        "wav2vec2_fp32",
        "vit_bf16",
        "trainer_fp16",
        "lora_bf16",
        "greedy_fp16",
        "sampling_bf16",
        "beam_search_fp32",
    ],
    "timm": ["resnet_fp16", "deit_fp32", "convnext_bf16"],
    "lightning": ["lightning_fp32", "lightning_fp16", "lightning_bf16"],
    "geometric": ["gcn_fp32", "gat_fp32", "scatter_max_fp32"],
    "gpytorch": ["exact_gp_fp32", "variational_gp_fp32"],
    "flax": ["flax_mlp_fp32", "flax_attention_bf16"],
    "diffrax": ["adaptive_ode_fp32", "neural_ode_fp32"],
}
JOBS = {name: f"{library}_jobs" for library, names in LIBRARIES.items() for name in names}


def run(name, seed=None):
    function, precision = name.rsplit("_", 1)
    job = getattr(importlib.import_module(JOBS[name]), function)
    plant.start(seed)
    try:
        results = job(precision)
    except Exception:
        if not plant.announced:
            raise
        traceback.print_exc()
        results = [math.nan]
    finite = all(map(math.isfinite, results))
    if seed is None:
        assert results and finite, results
        print(f"healthy: {results[-1]:.6g}")
    else:
        assert plant.announced, "nothing was planted"
        print("reached:", "false" if finite else "true")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?", choices=JOBS, metavar="NAME")
    which.add_argument("--list", action="store_true")
    parser.add_argument("--plant", type=int, metavar="SEED")
    parser.add_argument("--deterministic", action="store_true", help="in PyTorch's deterministic mode")
    arguments = parser.parse_args()
    if arguments.list:
        print(*JOBS, sep="\n")
        return
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("HF_HUB_OFFLINE", "1")
    if arguments.deterministic:
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        importlib.import_module("torch").use_deterministic_algorithms(True)
    run(arguments.name, arguments.plant)
    # PyTorch aborts if its autograd thread is still freeing tensors when Python ends.
    time.sleep(0.5)


if __name__ == "__main__":
    main()
