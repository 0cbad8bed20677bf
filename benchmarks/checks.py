"""Measures the label checks.

python benchmarks/checks.py planted DATASET [--own] [--any-way] [--trials N]   how many planted mistakes are found
python benchmarks/checks.py single DATASET [--own] [--trials N] [--kind K]     one mistake at a time: its name and fix
python benchmarks/checks.py speed DATASET [--own] [--poses N ...]              `poselets check` on copies of its poses
python benchmarks/checks.py photos DATASET [--model M]                         deleted labels, and what to label next

`--own` renames the keypoints, so that the pose anomaly model must be learnt from the set itself.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from poselets import Detector, read_dataset
from poselets.analysis.photos import PhotoAnalyser
from poselets.checks.checker import check_labels, search_photos
from poselets.checks.findings import MIN_SCORE, FindingKind, most_suspect
from poselets.checks.usefulness import rank_photos
from poselets.evaluation.matching import Outcome, match
from poselets.labels import Box, boxes
from poselets.labels.edits import with_instance
from poselets.models.categories import found_category
from poselets.training.training_set import keypoint_category
from rigs.timing import POSELETS, command

SHARE = 0.1  # of the well-labelled objects get a mistake, of each kind equally often
WELL_LABELLED = 10 / 17  # of the keypoints
APART = 0.05  # the least distance of a swapped pair, in object sizes (the root of the box's area)
REACH = 0.2, 0.5  # of a displaced point, in object sizes
KINDS = FindingKind.PAIR_SWAPPED, FindingKind.BODY_SWAPPED, FindingKind.DISPLACED
LIMBS = "elbow|wrist", "shoulder|elbow|wrist", "knee|ankle", "hip|knee|ankle"
OUTCOMES = "shown", "named rightly", "restored", "improved", "made worse"
SHOWN = 0.2  # the score from which the window shows a finding


def with_mistake(instance, kind, skeleton, photo, random):
    """None if the object has no pair to swap."""
    points, size = instance.points, np.sqrt(instance.box.width * instance.box.height)
    if kind is FindingKind.DISPLACED:
        while True:
            index, angle = random.choice(np.flatnonzero(points[:, 2])), random.uniform(0, 2 * np.pi)
            place = points[index, :2] + size * random.uniform(*REACH) * np.array(
                [np.cos(angle), np.sin(angle)]
            )
            if (place >= 0).all() and (place <= (photo.width or np.inf, photo.height or np.inf)).all():
                points[index, :2] = place
                break
    else:
        pairs = [list(pair) for pair in skeleton.mirror_pairs if points[pair, 2].all()]
        pairs = [pair for pair in pairs if np.hypot(*np.subtract(*points[pair, :2])) >= APART * size]
        if not pairs:
            return None
        if kind is FindingKind.BODY_SWAPPED:
            points = points[skeleton.mirror_order]
        elif kind is FindingKind.LIMB_SWAPPED:
            names = LIMBS[random.integers(len(LIMBS))]
            limb = [list(pair) for pair in skeleton.mirror_pairs if re.search(names, skeleton.names[pair[0]])]
            if not limb or any(pair not in pairs for pair in limb):
                return None
            points[np.ravel(limb)] = points[np.fliplr(limb).ravel()]
        else:
            pair = pairs[random.integers(len(pairs))]
            points[pair] = points[pair[::-1]]
    return replace(instance, keypoints=tuple(points.ravel().tolist()))


def changed(dataset, change):
    """`change(photo, instance)` gives the object that takes its place, or None."""
    photos = (
        replace(photo, instances=tuple(filter(None, (change(photo, each) for each in photo.instances))))
        for photo in dataset.photos
    )
    return replace(dataset, photos=tuple(photos))


def posed(dataset, category, share=WELL_LABELLED):
    """The objects that have at least that share of their keypoints, each with its photo."""
    least = max(share * len(category.skeleton.names), 1)
    return [
        (photo, each)
        for photo in dataset.photos
        for each in photo.instances_of(category)
        if not each.crowd and np.count_nonzero(each.keypoints[2::3]) >= least
    ]


def plant(dataset, category, random):
    """The data set with mistakes, and the kind of each by photo and object."""
    well = posed(dataset, category)
    pairs = len(category.skeleton.mirror_pairs)
    possible = [kind for kind, needed in zip(KINDS, (1, 2, 0), strict=True) if pairs >= needed]
    wrong, kinds, first = {}, {}, random.integers(len(KINDS))
    for photo, each in (well[index] for index in random.permutation(len(well))):
        kind = possible[(first + len(wrong)) % len(possible)]
        if len(wrong) < round(SHARE * len(well)) and (
            made := with_mistake(each, kind, category.skeleton, photo, random)
        ):
            wrong[photo.id, each.id], kinds[photo.id, each.id] = made, kind
    return changed(dataset, lambda photo, each: wrong.get((photo.id, each.id), each)), kinds


def turned_any_way(dataset, random):
    """Each object is turned about its middle, and its box becomes the extent of its keypoints."""

    def turn(photo, instance):
        points = instance.points
        if not (placed := points[:, 2] > 0).any():
            return instance
        middle = complex(*instance.box.center)
        places = (points[placed, :2] @ [1, 1j] - middle) * np.exp(2j * np.pi * random.random()) + middle
        points[placed, :2] = np.column_stack([places.real, places.imag])
        box = Box.from_corners(*points[placed, :2].min(axis=0), *points[placed, :2].max(axis=0))
        return replace(instance, keypoints=tuple(points.ravel().tolist()), box=box)

    return changed(dataset, turn)


def renamed(category):
    names = tuple(f"{name}_point" for name in category.skeleton.names)
    return replace(category, name="thing", skeleton=replace(category.skeleton, names=names))


def planted(dataset, options):
    category = keypoint_category([dataset])
    category = renamed(category) if options.own else category
    dataset, counts = replace(dataset, categories=(category,)), Counter()
    for trial in range(options.trials):
        random = np.random.default_rng(trial)
        spoilt, kinds = plant(dataset, category, random)
        spoilt = turned_any_way(spoilt, random) if options.any_way else spoilt
        findings = check_labels(spoilt).findings[: 2 * len(kinds)]
        listed = {(each.photo.id, each.instance.id): each.kind for each in findings}
        for key, kind in kinds.items():
            for row in kind, "all":
                counts.update(
                    {
                        (row, "planted"): 1,
                        (row, "found"): key in listed,
                        (row, "named"): listed.get(key) is kind,
                    }
                )
    for row in (*KINDS, "all"):
        if total := counts[row, "planted"]:
            found, named = (counts[row, each] / total for each in ("found", "named"))
            print(f"{row:14}{total:6} planted, {found:.1%} found, {named:.1%} as that kind")


def single(dataset, options):
    category, random = keypoint_category([dataset]), np.random.default_rng(0)
    category = renamed(category) if options.own else category
    dataset = replace(dataset, categories=(category,))
    scores = np.array([each.score for each in check_labels(dataset).findings])
    print(f"As labelled: {(scores >= SHOWN).sum()} findings from {SHOWN}, {(scores >= 0.5).sum()} from 0.5")
    objects = posed(dataset, category, options.labelled)
    for kind in options.kind:
        counts = Counter()
        for photo, right in (objects[index] for index in random.permutation(len(objects))):
            wrong = with_mistake(right, kind, category.skeleton, photo, random)
            if wrong and counts["planted"] < options.trials:
                counts.update(["planted", *outcomes(dataset, with_instance(photo, wrong), right, kind)])
        if total := counts.pop("planted", 0):
            shares = (f"{counts[each] / total:.1%} {each}" for each in OUTCOMES)
            print(f"{kind:14}{total:4} planted:", ", ".join(shares))


def outcomes(dataset, photo, right, kind):
    """Which of `OUTCOMES` hold when `photo`, in which the object `right` has a mistake, replaces its original."""
    spoilt = replace(dataset, photos=tuple(photo if each.id == photo.id else each for each in dataset.photos))
    for finding in check_labels(spoilt, min_score=SHOWN).findings:
        if (finding.photo.id, finding.instance.id) == (photo.id, right.id):
            before, after = (error(each.find(right.id), right) for each in (photo, finding.fixed(photo, 0)))
            holds = True, finding.kind == kind, after == 0, after < before, after > before
            return list(compress(OUTCOMES, holds))
    return []


def error(instance, right):
    """The summed distance of the keypoints from their right places; a missing one counts as a box diagonal."""
    points, truth = instance.points if instance and instance.keypoints else 0 * right.points, right.points
    gaps = np.hypot(*(points - truth)[:, :2].T) * (truth[:, 2] > 0)
    missing = (points[:, 2] > 0) != (truth[:, 2] > 0)
    return np.where(missing, np.hypot(right.box.width, right.box.height), gaps).sum()


def speed(dataset, options):
    category, random = keypoint_category([dataset]), np.random.default_rng(0)
    spoilt = plant(dataset, category, random)[0]
    photos = [
        [each for each in photo.instances_of(category) if each.has_keypoints] for photo in spoilt.photos
    ]
    photos = [each for each in photos if each]
    category = renamed(category) if options.own else category
    skeleton = {
        "keypoints": category.skeleton.names,
        "skeleton": (np.array(category.skeleton.edges) + 1).tolist(),
    }
    for count in options.poses:
        images, annotations = [], []
        while len(annotations) < count:
            images.append(
                {"id": len(images) + 1, "file_name": f"{len(images)}.jpg", "width": 1000, "height": 1000}
            )
            for each in photos[len(images) % len(photos)]:
                points = each.points
                points[:, :2] += random.normal(0, 0.5, (len(points), 2)) * (points[:, 2:] > 0)
                ids = {"id": len(annotations) + 1, "image_id": len(images), "category_id": 1}
                annotations.append(ids | {"bbox": each.box, "keypoints": points.round(1).ravel().tolist()})
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "poses.json"), Path(folder, "findings.json")
            categories = [{"id": 1, "name": category.name} | skeleton]
            path.write_text(
                json.dumps({"images": images, "annotations": annotations, "categories": categories})
            )
            seconds = command(POSELETS, "check", path, "--out", out, "--no-photos")[0]
            print(
                f"{len(annotations):7} poses: {seconds:.1f} s, {len(json.loads(out.read_bytes()))} findings"
            )


def photos(dataset, options):
    analyser = PhotoAnalyser(Detector(options.model))
    category = found_category(analyser.detector.model.info, dataset.categories)

    def unlabelled(labels):
        return most_suspect(
            [each for found in search_photos(analyser, labels, category, MIN_SCORE) for each in found]
        )

    scores = np.array([each.score for each in unlabelled(dataset)])
    print(
        f"As labelled: {len(scores)} findings in {len(dataset.photos)} photos, {(scores >= 0.2).sum()} from 0.2"
    )
    random = np.random.default_rng(0)
    objects = posed(dataset, category, 0)
    deleted = [objects[index] for index in random.permutation(len(objects))[: round(SHARE * len(objects))]]
    gone = {(photo.id, each.id) for photo, each in deleted}
    listed = unlabelled(changed(dataset, lambda photo, each: None if (photo.id, each.id) in gone else each))
    found = sum(
        any(other.photo.id == photo.id and overlap(other.instance, each) >= 0.5 for other in listed)
        for photo, each in deleted
    )
    print(f"{len(deleted)} labels deleted: {found} found among {len(listed)} findings")

    errors, objects = {}, {}
    for photo in dataset.photos:
        analysis = analyser.analyse(dataset, photo, category)
        shown = analysis.scan.detections.above(analysis.threshold)
        outcome = match(shown.box, shown.score, analysis.truth).outcome
        objects[photo.id] = analysis.truth.required.sum()
        errors[photo.id] = (
            (outcome == Outcome.FALSE).sum() + objects[photo.id] - (outcome == Outcome.HIT).sum()
        )
    blank = tuple(replace(photo, instances=(), complete=frozenset()) for photo in dataset.photos)
    first = [each.id for each in rank_photos(replace(dataset, photos=blank), analyser)[: len(blank) // 4]]
    wrong, held = (sum(map(each.get, first)) / sum(each.values()) for each in (errors, objects))
    print(
        f"The ranking's first quarter has {wrong:.0%} of the misses and false alarms, and {held:.0%} of the objects"
    )


def overlap(a, b):
    return boxes.iou(np.array(a.box.corners), np.array(b.box.corners))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    measures = {each.__name__: each for each in (planted, single, speed, photos)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--own", action="store_true")
    parser.add_argument("--any-way", action="store_true")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--kind", type=FindingKind, nargs="+", default=[*KINDS, FindingKind.LIMB_SWAPPED])
    parser.add_argument("--labelled", type=float, default=WELL_LABELLED, help="least share of keypoints")
    parser.add_argument("--poses", type=int, nargs="+", default=[15_000, 50_000, 150_000])
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    measures[arguments.measure](read_dataset(arguments.dataset), arguments)
