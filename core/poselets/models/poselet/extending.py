"""Adding a poselet to a trained model."""

from dataclasses import replace

import msgspec
import numpy as np

from poselets._utils.arrays import flatten, unflatten
from poselets.learning.mlp import MLP
from poselets.models.poselet.descriptions import group_sizes
from poselets.models.poselet.model import PoseletModel, Poselets, StageParameters, Verifier
from poselets.models.segmentation.model import MASK_CELL, MASK_MARGIN


def with_poselet(model: PoseletModel, added: Poselets) -> PoseletModel:
    """The model with one more poselet, which votes and scores as a typical one does.

    Its Q is its q, and it is no context for the others. It borrows the mask of the poselet that is most like it.
    """
    count, old, new = len(model.poselets), flatten(model.poselets, ""), flatten(added, "")
    arrays = {key: _stacked(old[key], new[key], -1 if key == ".examples.photo" else 0) for key in old}
    layers = {
        (size + (size == count), scores): _wider_layers(each, added) if size == count else each
        for (size, scores), each in model.layers.items()
    }
    return replace(
        model,
        info=msgspec.structs.replace(model.info, coverage=model.info.coverage + model.info.coverage[-1:]),
        poselets=unflatten(Poselets, arrays, ""),
        layers=layers,
        shapes=model.shapes
        and replace(model.shapes, masks=_stacked(model.shapes.masks, _mask(model, added), 0)),
        verifier=model.verifier and _wider_verifier(model.verifier, model.extractor.channels),
    )


def _stacked(first: np.ndarray, second: np.ndarray, fill: int) -> np.ndarray:
    """Joined along the first axis, with the others padded at their ends."""
    shape = np.maximum(first.shape, second.shape)[1:]
    padded = (
        np.pad(each, [(0, 0), *((0, gap) for gap in shape - each.shape[1:])], constant_values=fill)
        for each in (first, second)
    )
    return np.concatenate(list(padded)).astype(first.dtype)


def _wider_layers(layers: StageParameters, added: Poselets) -> StageParameters:
    count = len(layers.context)
    context = np.pad(np.insert(layers.context, count, 0, axis=1), [(0, 1), (0, 0)])
    context[-1, [count + 1, -1]] = added.statistics.logistic[0]  # the weight of its margin, and the bias
    scoring = layers.scoring.reshape(2, count)
    return replace(layers, context=context, scoring=np.column_stack([scoring, scoring.mean(axis=1)]).ravel())


def _wider_verifier(verifier: Verifier, channels: int) -> Verifier:
    """With two more inputs, whose weights are 0."""
    end = len(verifier.mean) - group_sizes(verifier.poselets, channels)["appearance"]

    def wider(array: np.ndarray) -> np.ndarray:
        return np.insert(array, [end - verifier.poselets, end], 0, axis=-1)

    box_regressor, score_head = (
        MLP((wider(each.weights[0]), *each.weights[1:]))
        for each in (verifier.box_regressor, verifier.score_head)
    )
    adaptations = tuple(
        replace(each, exemplars=replace(each.exemplars, description=wider(each.exemplars.description)))
        for each in verifier.adaptations
    )
    return Verifier(
        verifier.poselets + 1,
        wider(verifier.mean),
        box_regressor,
        score_head,
        verifier.threshold,
        adaptations,
    )


def _mask(model: PoseletModel, added: Poselets) -> np.ndarray:
    """(1, height, width) the mask of the poselet whose keypoints lie most like its own, centred on its window."""
    assert model.shapes
    known, own = model.poselets.statistics, added.statistics
    gaps = np.linalg.norm(known.keypoint_mean - own.keypoint_mean, axis=2) @ own.keypoint_rate[0]
    shapes = model.poselets.filters.shape[nearest := gaps.argmin()], added.filters.shape[0]
    size, wanted = ((each + 2 * MASK_MARGIN) * MASK_CELL for each in shapes)
    rows, columns = (
        np.clip(np.arange(new) + (old - new) // 2, 0, old - 1) for old, new in zip(size, wanted, strict=True)
    )
    return model.shapes.masks[nearest][np.ix_(rows, columns)][None]
