"""The Segment Anything Model 2.1 (Ravi et al., 2024): a slow image encoder, and a quick decoder of prompts."""

from functools import cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from poselets.features.pretrained import SAM2
from poselets.features.runtime import DEVICE, LOADING, PRECISION, normalised, share_cores

if TYPE_CHECKING:
    from transformers import Sam2Model

_SIDE = 1024  # pixels of the encoder's input
Embedding = list[torch.Tensor]


@torch.inference_mode()
def embed(image: NDArray[np.uint8]) -> Embedding:
    """For a (height, width, 3) picture of any shape."""
    with LOADING:
        network = _network()
    share_cores()
    method = cv2.INTER_AREA if min(image.shape[:2]) > _SIDE else cv2.INTER_LINEAR
    batch = normalised(np.asarray(cv2.resize(image, (_SIDE, _SIDE), interpolation=method), np.uint8))
    return [each.to(PRECISION) for each in network.get_image_embeddings(batch)]


@torch.inference_mode()
def decode(
    embedding: Embedding,
    points: NDArray[np.floating],
    labels: NDArray[np.integer],
    previous: NDArray[np.floating] | None = None,
    several: bool = False,
) -> NDArray[np.float32]:
    """(1, 256, 256) mask logits over the picture; or `several`, 3 of them, with the likeliest first.

    (n, 2) points run from 0 to 1 across it. Their labels are 0 for background, 1 for the object, and 2 and 3 for
    the corners of its box. `previous` is the (256, 256) logits of a mask to improve on.
    """
    network = _network()
    share_cores()
    sparse, dense = network.get_prompt_embeddings(
        torch.tensor(points * _SIDE - 0.5, dtype=torch.float32, device=DEVICE)[None, None],
        torch.tensor(labels, device=DEVICE)[None, None],
        input_masks=None if previous is None else torch.tensor(previous, device=DEVICE)[None, None],
    )
    logits, quality, *_ = network.mask_decoder(
        embedding[-1], _positions(), sparse.to(PRECISION), dense.to(PRECISION), several, embedding[:-1]
    )
    return logits[0, 0, quality[0, 0].argsort(descending=True)].float().cpu().numpy()


@cache
def _positions() -> torch.Tensor:
    return _network().get_image_wide_positional_embeddings().to(PRECISION)


@cache
def _network() -> "Sam2Model":
    file = SAM2.checked_file()
    from transformers import Sam2Config, Sam2Model
    from transformers.utils import logging

    logging.disable_progress_bar()
    network = Sam2Model.from_pretrained(file.parent, config=Sam2Config(), use_safetensors=True).to(DEVICE)
    for part in network.vision_encoder, network.mask_decoder:  # bfloat16 is too coarse for the prompts
        part.to(PRECISION)
    return network.eval()
