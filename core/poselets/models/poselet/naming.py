"""A name for a poselet, from the keypoints in its window and the way that the object faces."""

import re
from string import digits

import numpy as np
from numpy.typing import NDArray

from poselets.labels.names import parse_names
from poselets.labels.skeleton import Skeleton

_HEAD = re.compile(r"head|nose|snout|beak|mouth|chin|(eye|ear)(base|tip)?")
_LIMBS = {"elbow": "arm", "wrist": "arm", "knee": "leg", "ankle": "leg"}
_PLURAL = "shoulder", "hip"  # even if only one shows
_SIDE = re.compile(r"left|right|\b[lr]\b")
_USUAL = 0.4  # a keypoint counts if this share of the poselet's objects have it
_BROAD = 0.3  # shoulders this wide, over the torso's length, are seen from the front or from behind
_TURNED = 0.4  # by how much more often one ear or eye shows than the other, in profile


def name_poselet(
    skeleton: Skeleton, shape: NDArray[np.integer], points: NDArray[np.floating], rates: NDArray[np.floating]
) -> str:
    """Such as "head and shoulders, frontal". Left and right are the viewer's.

    `shape` is its window's rows and columns, `points` the (K, 2) mean keypoints in cells from the window's centre,
    and `rates` the (K,) share of its objects that have each.
    """
    head = np.array([bool(_HEAD.fullmatch(each.part)) for each in parse_names(skeleton.names)])
    usual = rates >= min(_USUAL, rates.max())
    reach = np.where(usual, abs(points / shape[::-1]).max(axis=1), np.inf)
    inside = reach <= max(0.5, reach.min())
    facing = _facing(skeleton, points, rates * usual, rates, head)
    return _parts(skeleton, inside, head) + (f", {facing}" if facing else "")


def _parts(skeleton: Skeleton, inside: np.ndarray, head: np.ndarray) -> str:
    """The parts that (K,) keypoints make up, in the skeleton's order."""
    sides: dict[str, set[str]] = {}  # of every part, and which of its sides are inside
    for index, (name, parsed) in enumerate(zip(skeleton.names, parse_names(skeleton.names), strict=True)):
        part = name.replace("_", " ").lower()
        if parsed.side:
            part = " ".join(_SIDE.sub("", part).split()) if _SIDE.search(part) else parsed.part.rstrip(digits)
        part = "head" if head[index] and not head.all() else _LIMBS.get(parsed.part, part)
        sides.setdefault(part, set()).update([parsed.side] if inside[index] else [])
    shown = [part for part, its in sides.items() if its]
    if len(shown) == len(sides) > 2:
        return "all parts" if head.all() or not head.any() else "whole body"
    if {"shoulder", "hip"} <= set(shown):
        shown = ["torso" if part == "shoulder" else part for part in shown if part not in ("arm", "hip")]
    elif len(shown) > 2:
        shown = [part for part in shown if part != "arm"]
    plural = {part for part, its in sides.items() if len(its) > 1}.union(_PLURAL) - {"head", "torso"}
    words = [
        f"{part.removesuffix('s')}s".replace("foots", "feet") if part in plural else part for part in shown
    ]
    return " and ".join(words) if len(words) <= 2 else f"{words[0]} to {words[-1]}"


def _facing(
    skeleton: Skeleton, points: np.ndarray, weights: np.ndarray, rates: np.ndarray, head: np.ndarray
) -> str:
    """Empty if the skeleton does not tell. `weights` are the `rates` of the keypoints that count."""
    pairs = np.array([pair for pair in skeleton.mirror_pairs if head[pair[0]]], int).reshape(-1, 2)
    turn = max(rates[pairs[:, 0]] - rates[pairs[:, 1]], key=abs, default=0)
    profile = "facing left" if turn > 0 else "facing right"
    if skeleton.torso:
        corners = points[list(skeleton.torso)]
        across, down = corners[2:].mean(axis=0) - corners[:2].mean(axis=0)
        if down > abs(across):  # upright
            breadth = (corners[0, 0] - corners[1, 0]) / down
            if breadth < -_BROAD:
                return "from behind"
            if abs(turn) > _TURNED:
                return profile
            return "frontal" if breadth > _BROAD else profile if abs(turn) > _TURNED / 2 else ""
    if head.all():
        return profile if abs(turn) > _TURNED else "frontal"
    if not (weights[head].any() and weights[~head].any()):
        return ""
    x, y = np.subtract(*(np.average(points[each], 0, weights[each]) for each in (head, ~head)))
    return "facing " + (("right" if x > 0 else "left") if abs(x) > abs(y) else "down" if y > 0 else "up")
