"""A simulated annotator labels a keypoint data set in the real window, and every action is counted.

    python benchmarks/assisted_labelling.py DATASET [--model M] [--photos N] [--no-proposals] [--one-object]

It starts from an empty project on copies of the photos, and works only by key and mouse events. For each object it
fixes the worst point on show, until every labelled point has a keypoint similarity of 0.5 or more and the others
are absent; then it starts again for 0.75. The result is checked against the project's stored labels. The baseline
is N, and one click or S for each keypoint. Neither side counts moving the mouse, zooming or
turning to the next photo.

A correction is harmful if another point was right before it, and is in a wrong place or gone after it.
"""

import argparse
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from poselet_studio.workspaces.annotate.place_tool import PlaceTool
from poselets.evaluation.coco_metrics import keypoint_sigmas, object_area
from poselets.formats.reading import read_dataset
from poselets.labels import Category, Instance, boxes
from poselets.labels.poses import LIKELY
from poselets.training.training_set import keypoint_category
from rigs.window import LEFT, rest, studio_on

SAME_OBJECT = 0.4  # a proposal with this IoU is corrected, and any other is rejected


class Annotator:
    def __init__(self, studio, category: Category, similarity: float) -> None:
        self.studio, self.editor = studio, studio.workspace.editor
        self.sigmas = keypoint_sigmas(category.skeleton.names)
        self.similarity = similarity
        self.actions: Counter[str] = Counter()
        self.objects: Counter[str] = Counter()
        self.seconds: list[float] = []  # of each correction
        self.following: list[float] = []  # seconds from a move of the mouse in a drag, to the painted result
        self.harm: list[tuple[bool, bool]] = []  # whether a correction moved a right point, and dropped one
        self.overlaps: list[tuple[float, float]] = []  # a proposal's IoU before and after its correction

    def press(self, key: str, kind: str) -> None:
        self.actions[kind] += 1
        self.studio.press(key)

    def label_photo(self, truths: list[Instance]) -> None:
        waiting, made, photo_id = list(truths), [], self.editor.photo.id
        while self.editor.photo.id == photo_id and self.editor.photo.proposals:
            self.studio.settle()
            proposal = self.editor.selected
            overlaps = [overlap(proposal, each) for each in waiting]
            if max(overlaps, default=0) < SAME_OBJECT:
                self.press("Del", "Delete: reject a proposal")
                continue
            self.objects["from a proposal"] += 1
            truth = waiting.pop(int(np.argmax(overlaps)))
            made.append((self.finish(truth), truth))
            label = self.studio.session.project.photo(photo_id).find(proposal.id)
            self.overlaps.append((max(overlaps), overlap(label, truth)))
        for truth in waiting:
            self.objects["from clicks"] += 1
            if not self.placing:
                self.press("N", "N: start an object")
            self.studio.settle()
            made.append((self.finish(truth), truth))
        stored = self.studio.session.project.photo(photo_id)
        assert len(stored.instances) == len(truths)
        for label_id, truth in made:
            assert self.quality(stored.find(label_id).points, truth).min() >= self.similarity

    def finish(self, truth: Instance) -> int:
        """Work on the current object until it is good enough. Gives its id."""
        self.studio.session.view.show_box(truth.box)
        started_by_click, label_id = self.placing, self.editor.active.id
        while True:
            self.studio.settle()
            if getattr(self.editor.active, "id", None) != label_id:
                return label_id  # its last click went on to the next photo
            shown = self.shown()
            if shown is None:
                self.answer(truth)
            elif (quality := self.quality(shown, truth)).min() < self.similarity:
                self.fix(int(quality.argmin()), truth)
                self.count_harm(label_id, quality, truth)
            else:
                break
        if self.placing or not started_by_click:  # the tool ends by itself once no keypoint is open
            self.press("Return", "Enter: accept")
        return label_id

    def count_harm(self, label_id: int, before: np.ndarray, truth: Instance) -> None:
        self.studio.settle()
        if getattr(self.editor.active, "id", None) == label_id and (shown := self.shown()) is not None:
            right = (before >= self.similarity) & (truth.points[:, 2] > 0)
            spoiled = right & (self.quality(shown, truth) < self.similarity)
            self.harm.append(((spoiled & (shown[:, 2] > 0)).any(), (spoiled & (shown[:, 2] == 0)).any()))

    @property
    def placing(self) -> bool:
        return isinstance(self.studio.workspace.canvas.tool, PlaceTool)

    def shown(self) -> np.ndarray | None:
        """(K, 3) the pose that Enter would leave; None while it is being placed and has no suggestions yet."""
        instance = self.editor.active
        if (suggestions := self.editor.suggestions.on(instance)) is None:
            return None if self.placing else instance.points
        return np.where(
            np.isnan(suggestions[:, :1]),
            self.editor.suggestions.placed(instance),
            suggestions[:, :3] * (suggestions[:, 2:3] >= LIKELY),
        )

    def quality(self, points: np.ndarray, truth: Instance) -> np.ndarray:
        """(K,) the similarity of each keypoint: 1 if rightly absent, 0 if wrongly absent or present."""
        area, wanted = object_area(truth), truth.points
        similarity = np.exp(-((points - wanted)[:, :2] ** 2).sum(axis=1) / (8 * area * self.sigmas**2))
        return np.where(wanted[:, 2] > 0, similarity * (points[:, 2] > 0), points[:, 2] == 0)

    def answer(self, truth: Instance) -> None:
        """Before there are suggestions: click the keypoint asked for, or get to the next that the object has."""
        asked = self.editor.next_keypoint
        later = np.flatnonzero(truth.points[asked:, 2])
        if truth.points[asked, 2]:
            self.click(truth.points[asked, :2])
        elif len(later) and later[0] > 1:
            self.pick(asked + later[0])
        else:
            self.press("S", "S: skip a keypoint")

    def fix(self, index: int, truth: Instance) -> None:
        target, wanted = truth.points[index, :2], truth.points[index, 2] > 0
        if self.editor.next_keypoint != index:
            handle = self.editor.suggestions.handles(self.editor.active)[index]
            if handle[2] and self.under_mouse(handle[:2]) == index:
                if not wanted:
                    return self.timed(lambda: self.press("Shift+S", "Shift+S: leave a point out"))
                return self.drag(handle[:2], target)
            self.pick(index)  # it lies under another point
        if self.placing:
            return self.click(target) if wanted else self.press("S", "S: skip a keypoint")
        if not wanted:
            return self.press("Del", "Delete: remove a point")
        return self.drag(self.editor.selected.points[index, :2], target)

    def drag(self, start: np.ndarray, end: np.ndarray) -> None:
        self.actions["Drag a point"] += 1
        mouse = self.studio.mouse
        mouse(QEvent.Type.MouseButtonPress, start, LEFT, LEFT)
        for at in start + 10 / self.studio.canvas.viewport.scale, end:  # the detour tells it from a click
            self.timed(partial(mouse, QEvent.Type.MouseMove, at, held=LEFT), self.following)
        self.timed(partial(mouse, QEvent.Type.MouseButtonRelease, end, LEFT))

    def under_mouse(self, at: np.ndarray) -> int | None:
        self.studio.hover(*at)
        if self.placing:
            return self.studio.workspace.canvas.tool.under
        hovered = self.editor.hovered
        return hovered.keypoint if hovered and hovered.id == self.editor.selected.id else None

    def click(self, at: np.ndarray) -> None:
        self.actions["Click a point"] += 1
        self.timed(lambda: self.studio.click(*at))

    def pick(self, index: int) -> None:
        self.actions["Click a keypoint in the list"] += 1
        rows = self.studio.workspace.panel.keypoints
        rows.verticalScrollBar().setValue(index * rows.row_height)
        at = rows.row_rect(index).center().toPoint()
        QTest.mouseClick(rows.viewport(), LEFT, pos=at)

    def timed(self, act, times: list[float] | None = None) -> None:
        start = time.perf_counter()
        act()
        QApplication.processEvents()
        (self.seconds if times is None else times).append(time.perf_counter() - start)

    def report(self, photos: int, baseline: int) -> None:
        objects, actions = self.objects.total(), self.actions.total()
        print(f"Similarity {self.similarity}: {objects} objects in {photos} photos: {dict(self.objects)}")
        for kind, number in self.actions.most_common():
            print(f"  {kind:34}{number:6}{number / objects:7.2f} an object")
        print(
            f"  {actions / objects:.2f} actions an object: {actions / objects / baseline:.1%} of {baseline}"
        )
        if self.harm:
            moved, dropped = np.mean(self.harm, axis=0)
            print(
                f"  Of {len(self.harm)} corrections, {moved:.1%} moved a right point wrong, {dropped:.1%} dropped one"
            )
        if self.overlaps:
            print(
                "  Box IoU of corrected proposals: {:.3f} before, {:.3f} after".format(
                    *np.mean(self.overlaps, axis=0)
                )
            )
        for what, times in ("Following a drag", self.following), ("Saving a correction", self.seconds):
            if times:
                median, slow = 1000 * np.percentile(times, (50, 95))
                print(f"  {what}, painted: median {median:.1f} ms, 95th percentile {slow:.1f} ms")


def overlap(a: Instance, b: Instance) -> float:
    return float(boxes.iou(np.array(a.box.corners), np.array(b.box.corners)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", help="a model file, or the name of a shipped model")
    parser.add_argument("--similarity", type=float, nargs="+", default=[0.5, 0.75])
    parser.add_argument(
        "--one-object", action="store_true", help="no proposals, and one object in each photo"
    )
    parser.add_argument("--photos", type=int, help="only the first N")
    parser.add_argument("--no-proposals", action="store_true", help="label by clicks and suggestions alone")
    options = parser.parse_args()
    dataset = read_dataset(options.dataset)
    category = keypoint_category([dataset])
    photos = dataset.photos[: options.photos]
    with studio_on(map(dataset.path, photos), options.model) as studio:
        session = studio.session
        change = session.project.categories, (replace(category, id=1),)
        session.document.apply(replace(session.project.edit("choose skeleton", []), categories=change))
        if options.one_object:
            studio.choose("Tools", "One Object")
        elif not options.no_proposals:
            studio.press("Shift+W")
            studio.settle(3600)
        start = session.project.photos()
        for similarity in options.similarity:
            annotator = Annotator(studio, category, similarity)
            for photo, own in zip(photos, start, strict=True):
                session.navigation.show_photo(own.id)
                studio.wait_for_photo()
                if options.one_object:  # a person is slow enough for the learning to keep up
                    rest(1.6)
                    studio.settle(600)
                annotator.label_photo([each for each in photo.instances_of(category) if each.has_keypoints])
            annotator.report(len(photos), 1 + len(category.skeleton.names))
            session.document.edit("start again", *start)
            session.open(session.project)


if __name__ == "__main__":
    main()
