"""Where PyTorch runs, and in what precision."""

import os
import threading

import numpy as np
import torch
from numpy.typing import NDArray

from poselets._utils.parallel import available_cores

FLOAT32_VARIABLE = "POSELET_STUDIO_FLOAT32"  # if set, bfloat16 is not used
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# A CPU without instructions for bfloat16 is many times slower in it.
_BFLOAT16 = DEVICE.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
PRECISION = torch.bfloat16 if _BFLOAT16 and not os.environ.get(FLOAT32_VARIABLE) else torch.float32
LOADING = threading.Lock()  # held while a network loads, so that two threads do not both load it
_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def share_cores() -> None:
    """Call before PyTorch works, in each thread: in the engine's pool it gets one core, and elsewhere all."""
    torch.set_num_threads(available_cores())


def normalised(image: NDArray[np.uint8]) -> torch.Tensor:
    """A (height, width, 3) picture as the (1, 3, height, width) input of a network that expects ImageNet's scale."""
    return torch.from_numpy((image - _MEAN) / _DEVIATION).permute(2, 0, 1)[None].to(DEVICE, PRECISION)


def mixed_precision() -> torch.autocast:
    """A context in which float32 weights are multiplied in `PRECISION`."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=torch.bfloat16 == PRECISION)
