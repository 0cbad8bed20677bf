"""Scene model files."""

from dataclasses import fields
from pathlib import Path

import msgspec
import numpy as np

from poselets._utils.arrays import flatten, unflatten
from poselets.models.archive import Header, read_archive, write_archive
from poselets.models.scene.cascades import DEPTH, SCREEN_DEPTH, Trees
from poselets.models.scene.channels import CHANNELS
from poselets.models.scene.model import SceneMetadata, SceneModel
from poselets.models.scene.responses import BINS

KIND, FORMAT_VERSION = "scenes", 1
_PARTS = [field for field in fields(SceneModel) if field.name != "info"]
_MOST_CELLS = 32  # along a window


class _SceneHeader(Header):
    info: SceneMetadata


def save_scene_model(model: SceneModel, path: Path | str) -> None:
    """Write a scene model as one .npz file, whole or not at all."""
    write_archive(path, _SceneHeader(KIND, FORMAT_VERSION, model.info), _arrays(model))


def load_scene_model(path: Path | str) -> SceneModel:
    """Read a file of `save_scene_model`. Nothing in it can run code."""
    with read_archive(path, Header(KIND, FORMAT_VERSION)) as (text, arrays):
        parts = [unflatten(field.type, arrays, field.name) for field in _PARTS]  # type: ignore[arg-type]
        model = SceneModel(msgspec.json.decode(text, type=_SceneHeader).info, *parts)
        if not (model.layout.skeleton.is_sound and _has_its_shapes(model) and _is_in_range(model)):
            raise ValueError("the arrays do not fit together")
        return model


def _arrays(model: SceneModel) -> dict[str, np.ndarray]:
    parts = (flatten(getattr(model, field.name), field.name) for field in _PARTS)
    return {key: array for part in parts for key, array in part.items()}


def _has_its_shapes(model: SceneModel) -> bool:
    """Kernels do not check their indices, so every size and type that they rely on is checked here."""
    d, k = len(model.layout.detectors), len(model.layout.skeleton.names)
    c, stages = len(model.prior.weights), model.cascades.ends.shape[1]
    floats = {
        "cascades.cells": (d,),
        "responses.peak": (d,),
        "responses.mean": (d, 3),
        "responses.covariance": (d, 3, 3),
        "responses.false_rate": (d,),
        "responses.evidence": (d, 2),
        "prior.weights": (c,),
        "prior.means": (c, 3),
        "prior.covariances": (c, 3, 3),
        "prior.presence": (k,),
        "prior.part_means": (k, 3),
        "prior.part_covariances": (k, 3, 3),
        "acceptance.margins": (2,),
        "acceptance.sharpness": (),
        "alone.margins": (d, 2),
        "alone.sharpness": (d,),
    }
    integers = {
        "cascades.window": (d, 2),
        "cascades.ends": (d, stages),
        "cascades.thresholds": (d, stages),
        "responses.hits": (d, BINS, BINS, BINS),
        "responses.trials": (d, BINS, BINS, BINS),
        "prior.counts": (len(model.prior.counts),),
    }
    wanted = {key: (shape, np.dtype(np.float64)) for key, shape in floats.items()}
    wanted |= {key: (shape, np.dtype(np.int64)) for key, shape in integers.items()}  # type: ignore[misc]
    for name, depth in ("screen", SCREEN_DEPTH), ("trees", DEPTH):
        blank = Trees.blank((d, getattr(model.cascades, name).leaves.shape[1]), depth)
        wanted |= {key: (each.shape, each.dtype) for key, each in flatten(blank, f"cascades.{name}").items()}
    return all(
        (array.shape, array.dtype) == wanted[key] and np.isfinite(array).all()
        for key, array in _arrays(model).items()
    )


def _is_in_range(model: SceneModel) -> bool:
    cascades, responses, prior = model.cascades, model.responses, model.prior
    features = CHANNELS * cascades.window.prod(axis=1)[:, None, None, None]
    covariances = np.concatenate([responses.covariance, prior.covariances, prior.part_covariances])
    checks = (
        (cascades.window > 0) & (cascades.window <= _MOST_CELLS) & (cascades.window % 2 == 0),
        (cascades.cells >= 1) & (cascades.cells <= _MOST_CELLS),
        cascades.screen.features < features,
        cascades.trees.features < features,
        cascades.ends[:, 0] == 0,
        np.diff(cascades.ends, append=cascades.trees.leaves.shape[1]) >= 0,
        np.linalg.eigvalsh(covariances) > 0,
        np.abs(responses.covariance) < 1,
        (responses.false_rate > 0) & (responses.peak >= 0),
        (prior.presence > 0) & (prior.presence < 1),
        prior.weights > 0,
        (model.alone.margins > 0) & (model.acceptance.margins > 0),
        prior.counts >= 0,
        0 < model.layout.aspect < np.inf,
    )
    return all(np.all(each) for each in checks)
