"""Model files: what a poselet model keeps in its archive."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from poselets._utils.arrays import flatten, unflatten
from poselets._utils.errors import PoseletsError
from poselets.features.deep import DeepExtractor
from poselets.features.extractor import FeatureExtractor, HogExtractor
from poselets.models.archive import Header, read_archive, write_archive
from poselets.models.pose.deep.weights import DeepPoseWeights
from poselets.models.pose.keypoint_maps import FIELD
from poselets.models.pose.weights import MixturePoseWeights
from poselets.models.poselet.bounds import REGRESSION_FEATURES
from poselets.models.poselet.context import OWN_FEATURES
from poselets.models.poselet.descriptions import group_sizes
from poselets.models.poselet.model import (
    ModelMetadata,
    PoseletModel,
    Poselets,
    Scores,
    StageParameters,
    Verifier,
)
from poselets.models.segmentation.model import MASK_CELL, MASK_MARGIN, ShapeModel

FORMAT_VERSION = 2
_KIND = "poselets"
_OPTIONAL: dict[str, type] = {"shapes": ShapeModel, "poses": MixturePoseWeights, "verifier": Verifier}
_EXTRACTORS: dict[str, type[FeatureExtractor]] = {each.name: each for each in (HogExtractor, DeepExtractor)}
_RENAMED_IN_VERSION_2 = {
    "hidden": "weights.0",
    "output": "weights.1",
    "mover": "box_regressor",
    "judge": "score_head",
}


class _Metadata(Header):
    info: ModelMetadata
    layers: list[tuple[int, Scores]]
    extractor: str = HogExtractor.name


def save_model(model: PoseletModel, path: Path | str) -> None:
    """Write a model as one .npz file, whole or not at all."""
    metadata = _Metadata(_KIND, FORMAT_VERSION, model.info, list(model.layers), model.extractor.name)
    arrays = flatten(model.poselets, "poselets") | flatten(model.extractor, "extractor")
    for key, layers in model.layers.items():
        arrays |= flatten(layers, _layers_name(*key))
    for name in _OPTIONAL:
        arrays |= flatten(getattr(model, name), name)
    write_archive(path, metadata, arrays)


def load_model(path: Path | str) -> PoseletModel:
    """Read a file of `save_model`. Nothing in it can run code."""
    with read_archive(path, Header(_KIND, FORMAT_VERSION)) as (text, arrays):
        metadata = msgspec.json.decode(text, type=_Metadata)
        if metadata.extractor not in _EXTRACTORS:
            raise PoseletsError(
                f"{path} uses {metadata.extractor!r} features; upgrade Poselet Studio to use it"
            )
        if metadata.version == 1:
            arrays = {_key_since_version_2(key): array for key, array in arrays.items()}
        layers = {key: unflatten(StageParameters, arrays, _layers_name(*key)) for key in metadata.layers}
        present = {key.partition(".")[0] for key in arrays}
        deep = metadata.extractor == DeepExtractor.name
        kinds: dict[str, type] = {**_OPTIONAL, "poses": DeepPoseWeights} if deep else _OPTIONAL
        parts: dict[str, Any] = {
            name: unflatten(kind, arrays, name) for name, kind in kinds.items() if name in present
        }
        parts["extractor"] = unflatten(_EXTRACTORS[metadata.extractor], arrays, "extractor")
        return _checked(PoseletModel(metadata.info, unflatten(Poselets, arrays, "poselets"), layers, **parts))


def load_metadata(path: Path | str) -> ModelMetadata:
    """Quick, since it reads none of the weights."""
    with read_archive(path, Header(_KIND, FORMAT_VERSION)) as (text, _):
        return msgspec.json.decode(text, type=_Metadata).info


def _key_since_version_2(key: str) -> str:
    return ".".join(_RENAMED_IN_VERSION_2.get(part, part) for part in key.split("."))


def _layers_name(count: int, scores: Scores) -> str:
    return f"layers_{count}_{'context' if scores == 'Q' else 'plain'}"  # file systems may ignore letter case


def _checked(model: PoseletModel) -> PoseletModel:
    """Kernels do not check their indices, so the sizes that they rely on must agree."""
    poselets, count, channels = model.poselets, len(model.poselets), model.extractor.channels
    fits = [
        max(model.counts) == count,
        all(len(array) == count for array in flatten(poselets, "").values()),
        poselets.filters.weights.shape[3:] == (channels,),
        poselets.statistics.keypoint_mean.shape == (count, len(model.info.skeleton.names), 2),
        *(
            (layers.context.shape, layers.scoring.shape, layers.regression.shape)
            == ((n, n + OWN_FEATURES + 1), (2 * n,), (REGRESSION_FEATURES, 4))
            for (n, _), layers in model.layers.items()
        ),
    ]
    if model.shapes:
        extent = (poselets.filters.shape.max(axis=0) + 2 * MASK_MARGIN) * MASK_CELL
        fits.append(bool((model.shapes.masks.shape >= np.array([count, *extent])).all()))
    if poses := model.poses:
        fits.append(len(poses.vote_spread) == len(model.info.skeleton.names))
    if isinstance(poses, MixturePoseWeights):
        fits.append(len(poses.network.first) == FIELD**2 * channels + 1)
    if verifier := model.verifier:
        inputs = sum(group_sizes(count, channels).values())
        sizes = len(verifier.mean), *(each.sizes[0] for each in (verifier.box_regressor, verifier.score_head))
        fits.append(verifier.poselets == count and set(sizes) == {inputs})
        appearance = group_sizes(count, channels)["appearance"]
        fits += [each.fits(inputs, appearance, channels) for each in verifier.adaptations]
    if not all(fits):
        raise ValueError("the arrays do not fit together")
    return model
