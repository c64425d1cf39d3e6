"""Starts its other rank as Lightning's DDP does: after CUDA has started, and with no RANK."""

import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
import device

if "LOCAL_RANK" in os.environ:
    device.divide(0, 0)
else:
    device.divide(1, 2)
    os.environ.update(NODE_RANK="0", LOCAL_RANK="0", WORLD_SIZE="2")
    subprocess.run([sys.executable, __file__], env={**os.environ, "LOCAL_RANK": "1"}, check=True)
    device.divide(1, 0)
    del os.environ["WORLD_SIZE"]
