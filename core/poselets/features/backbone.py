"""The frozen backbone, DINOv2-small (Oquab et al., 2023), which describes each patch of a photo."""

import hashlib
import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from platformdirs import user_cache_path
from safetensors.torch import load_file
from torch.nn import functional

from poselets._utils.disk_cache import DiskCache
from poselets.features.pretrained import DINOV2
from poselets.features.runtime import DEVICE, LOADING, PRECISION, normalised, share_cores

PATCH = 14  # pixels
BLOCKS = 8, 12  # whose outputs are kept
WIDTH = 384 * len(BLOCKS)
UNIT = 16  # tokens are int8 multiples of 1 / UNIT
_HEADS, _TRAINED_SIDE = 6, 37  # the side, in patches, of the pictures that it was trained on
_PATCHES = 768  # in a photo of any size, which fixes the time that it takes
_CACHE_BYTES = 4 * 2**30  # about 7,000 photos
_Weights = dict[str, torch.Tensor]


def backbone_input(image: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], str]:
    """A (height, width, 3) photo resized to whole patches, and a key that changes with those pixels."""
    height, width = image.shape[:2]
    columns = int(np.clip(round((_PATCHES * width / height) ** 0.5), 1, _PATCHES))
    rows = max(round(_PATCHES / columns), 1)
    method = cv2.INTER_AREA if columns * PATCH < width else cv2.INTER_CUBIC
    pixels = np.asarray(cv2.resize(image, (columns * PATCH, rows * PATCH), interpolation=method), np.uint8)
    return pixels, f"{hashlib.sha256(pixels.data).hexdigest()[:32]}-{rows}x{columns}"


def tokens(pixels: NDArray[np.uint8], key: str) -> NDArray[np.int8]:
    """(rows, columns, WIDTH) for a `backbone_input`, from the disk cache if it is there."""
    shape, stored = (len(pixels) // PATCH, pixels.shape[1] // PATCH, WIDTH), _cache().get(key)
    if stored is None or len(stored) != np.prod(shape):
        stored = describe(pixels).tobytes()
        _cache().put(key, stored)
    return np.frombuffer(stored, np.int8).reshape(shape)


@torch.inference_mode()
def describe(pixels: NDArray[np.uint8]) -> NDArray[np.int8]:
    """(rows, columns, WIDTH) tokens for (rows × PATCH, columns × PATCH, 3) pixels."""
    with LOADING:
        weights = _weights()
    share_cores()
    states = [_embedded(normalised(pixels), weights)]
    for block in range(max(BLOCKS)):
        states.append(_block(states[-1], weights, f"encoder.layer.{block}"))
    patches = torch.stack([states[block][1:] for block in BLOCKS], dim=1).float()  # less the class token
    scaled = functional.layer_norm(patches, patches.shape[-1:])
    rounded = (UNIT * scaled).round().clamp(-127, 127).to(torch.int8).cpu().numpy()
    return rounded.reshape(len(pixels) // PATCH, pixels.shape[1] // PATCH, -1)


def _embedded(batch: torch.Tensor, weights: _Weights) -> torch.Tensor:
    """(1 + patches, 384) the class token and each patch of one photo, with their positions."""
    name, learned = "embeddings.patch_embeddings.projection", weights["embeddings.position_embeddings"][0]
    patches = functional.conv2d(batch, weights[f"{name}.weight"], weights[f"{name}.bias"], stride=PATCH)
    grid = learned[1:].unflatten(0, (1, _TRAINED_SIDE, _TRAINED_SIDE)).permute(0, 3, 1, 2).float()
    places = functional.interpolate(grid, patches.shape[2:], mode="bicubic").to(PRECISION)
    return torch.cat([weights["embeddings.cls_token"][0] + learned[:1], (patches + places)[0].flatten(1).T])


def _block(state: torch.Tensor, weights: _Weights, prefix: str) -> torch.Tensor:
    """A transformer block on (tokens, 384). It is written out because importing `transformers` takes seconds."""

    def layer(name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return weights[f"{prefix}.{name}.weight"], weights[f"{prefix}.{name}.bias"]

    normed = functional.layer_norm(state, state.shape[1:], *layer("norm1"), eps=1e-6)
    inputs = (
        functional.linear(normed, *layer(f"attention.attention.{e}")) for e in ("query", "key", "value")
    )
    attended = _attention(*(each.unflatten(1, (_HEADS, -1)).transpose(0, 1) for each in inputs))
    mixed = functional.linear(attended.flatten(1), *layer("attention.output.dense"))
    state = state + mixed * weights[f"{prefix}.layer_scale1.lambda1"]
    normed = functional.layer_norm(state, state.shape[1:], *layer("norm2"), eps=1e-6)
    mixed = functional.linear(
        functional.gelu(functional.linear(normed, *layer("mlp.fc1"))), *layer("mlp.fc2")
    )
    return state + mixed * weights[f"{prefix}.layer_scale2.lambda1"]


def _attention(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """(tokens, heads, 64) from (heads, tokens, 64)."""
    if torch.bfloat16 != PRECISION:
        return functional.scaled_dot_product_attention(query[None], key[None], value[None])[0].transpose(0, 1)
    # One head's scores fit the CPU's cache, so in bfloat16 this is twice as quick as PyTorch's.
    heads = zip(query * query.shape[-1] ** -0.5, key, value, strict=True)
    return torch.stack([(q @ k.T).softmax(dim=1) @ v for q, k, v in heads], dim=1)


@cache
def _weights() -> _Weights:
    return {name: each.to(DEVICE, PRECISION) for name, each in load_file(DINOV2.checked_file()).items()}


@cache
def _cache() -> DiskCache:
    folder = os.environ.get("POSELET_STUDIO_CACHE") or user_cache_path("poselet-studio")
    return DiskCache(Path(folder, f"dinov2-{DINOV2.revision[:8]}"), _CACHE_BYTES)
