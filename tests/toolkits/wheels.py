"""The wheels of the CUDA toolkits that we test beside the one that builds the tests."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

WHEELS = {
    "11.8": "nvidia-cuda-nvrtc-cu11==11.8.89 nvidia-cuda-runtime-cu11==11.8.89 nvidia-cuda-cccl-cu11==11.8.89",
    # Its own CCCL wheel lacks <cuda/std/complex>.
    "12.1": "nvidia-cuda-nvrtc-cu12==12.1.105 nvidia-cuda-runtime-cu12==12.1.105 nvidia-cuda-cccl-cu11==11.8.89",
    "12.8": "nvidia-cuda-nvrtc-cu12==12.8.93 nvidia-cuda-runtime-cu12==12.8.90 nvidia-cuda-cccl-cu12==12.8.90",
    "13.2": "nvidia-cuda-nvrtc==13.2.86 nvidia-cuda-runtime==13.2.86 nvidia-cuda-cccl==13.2.86",
    "13.5": "nvidia-cuda-nvrtc==13.5.79 nvidia-cuda-runtime==13.5.76 nvidia-cuda-cccl==13.3.5.0.6",
    "nvcc": "nvidia-cuda-nvcc==13.5.79.post1",
}


def fetch(name):
    """The folder that holds them."""
    folder = Path(os.environ["NANSCOPE_TEST_TOOLKITS"]) / name
    record = folder / "installed"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests that run side by side may want the same.
        if not record.exists() or record.read_text() != WHEELS[name]:
            shutil.rmtree(folder, ignore_errors=True)
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, "--no-deps", "--no-compile", "--target", folder, *WHEELS[name].split()], check=True)
            record.write_text(WHEELS[name])
    return folder
