"""Wall time and peak memory of a whole `poselets train` command, on Linux or macOS.

python benchmarks/training.py DATASET... --out MODEL [any other option of `poselets train`]
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("poselets"), "train", *sys.argv[1:]], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB at most")
