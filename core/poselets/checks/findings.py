"""A suspected mistake: what it is, how to fix it, and how to make it stay dismissed."""

import hashlib
from collections.abc import Sequence
from enum import StrEnum
from operator import attrgetter
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.files import atomic_write
from poselets._utils.paths import as_text
from poselets.labels import Category, Instance, Photo, boxes, poses
from poselets.labels.edits import with_instance, without

MIN_SCORE = 0.02  # less likely findings are not listed by default
_SAME_OBJECT = 0.4  # IoU of a detection with one that was dismissed
_UNBOUNDED = 10**9  # pixels of a photo whose size is not known


class FindingKind(StrEnum):
    BODY_SWAPPED = "body_swapped"
    PAIR_SWAPPED = "pair_swapped"
    LIMB_SWAPPED = "limb_swapped"
    DISPLACED = "displaced"
    OUTSIDE_BOX = "outside_box"
    DUPLICATE = "duplicate"
    SAME_INDIVIDUAL = "same_individual"
    UNLABELLED = "unlabelled"


_POSE_KINDS = (
    FindingKind.BODY_SWAPPED,
    FindingKind.PAIR_SWAPPED,
    FindingKind.LIMB_SWAPPED,
    FindingKind.DISPLACED,
)
_FIXES = {
    FindingKind.BODY_SWAPPED: "Swap left and right",
    FindingKind.PAIR_SWAPPED: "Swap the pair",
    FindingKind.LIMB_SWAPPED: "Swap the limbs",
    FindingKind.DISPLACED: "Move the point",
    FindingKind.OUTSIDE_BOX: "Enlarge the box",
    FindingKind.DUPLICATE: "Delete the copy",
    FindingKind.UNLABELLED: "Add the object",
}


class Finding(Struct, frozen=True, gc=False):
    kind: FindingKind
    score: float  # from 0 to 1: roughly the chance that the label is wrong
    message: str
    photo: Photo
    category: Category
    instance: Instance  # as it was checked; for an unlabelled object, the model's suggestion
    keypoints: tuple[int, ...] = ()  # those at fault
    place: tuple[float, float] | None = None  # where a displaced point is expected
    original: Instance | None = None  # what a duplicate repeats, or the other object with the same individual
    fixable: bool = True  # False if no fix is clearly right, so that it is left to the user

    @property
    def fix(self) -> str:
        """What `fixed` does, in a few words; empty if there is no fix."""
        if not self.fixable:
            return ""
        return (
            "Clear its keypoints"
            if self.kind is FindingKind.DUPLICATE and self.keypoints
            else _FIXES[self.kind]
        )

    @property
    def region(self) -> NDArray[np.floating]:
        """(4,) left, top, right and bottom of all that there is to see."""
        points = self.instance.points
        shown = [np.reshape(self.instance.box.corners, (2, 2)), points[points[:, 2] > 0, :2]]
        return boxes.extent(np.vstack([*shown, [self.place]] if self.place else shown))

    def stands(self, photo: Photo) -> bool:
        """Whether it still applies to its photo as that is now, and has not been dismissed."""
        if photo.excluded or self.is_dismissed(photo):
            return False
        if self.kind is FindingKind.UNLABELLED:
            corners = np.array([self.instance.box.corners])
            return self.category.id in photo.complete and not accounted_for(corners, photo, self.category)[0]
        checked = (self.instance, self.original) if self.original else (self.instance,)
        fields: tuple[str, ...] = (
            ("individual",) if self.kind is FindingKind.SAME_INDIVIDUAL else ("box", "keypoints")
        )
        if self.kind is FindingKind.DUPLICATE:  # these decide whether one can be deleted
            fields += ("mask", "individual")
        relevant = attrgetter("category_id", *fields)
        return all((now := photo.find(each.id)) and relevant(now) == relevant(each) for each in checked)

    def repaired(self, photo: Photo) -> Instance | None:
        """The object as the fix would leave it; None if it would be deleted."""
        instance, skeleton = self.instance, self.category.skeleton
        if self.kind is FindingKind.UNLABELLED:
            return instance
        instance = photo.find(instance.id) or instance  # it may have got a mask or a note since
        if not self.fixable:
            return instance
        size = photo.width or _UNBOUNDED, photo.height or _UNBOUNDED
        if self.kind is FindingKind.DISPLACED and self.place:
            index = self.keypoints[0]
            return poses.with_keypoint(instance, skeleton, index, self.place, instance.points[index, 2], size)
        if self.kind is FindingKind.OUTSIDE_BOX:
            strays = instance.points[self.keypoints, :2]
            return poses.with_box(instance, poses.box_holding(instance.box, strays, size))
        if self.kind is FindingKind.DUPLICATE:
            return replace(instance, keypoints=()) if self.keypoints else None
        if self.kind is FindingKind.BODY_SWAPPED:
            return poses.swapped(instance, skeleton)
        for index in self.keypoints[::2]:  # they come in pairs
            instance = poses.swapped(instance, skeleton, index)
        return instance

    def fixed(self, photo: Photo, new_id: int) -> Photo:
        """The photo with the fix made. An added object gets `new_id`."""
        if (instance := self.repaired(photo)) is None:
            return without(photo, self.instance.id)
        return with_instance(
            photo, replace(instance, id=new_id) if self.kind is FindingKind.UNLABELLED else instance
        )

    def dismissed(self, photo: Photo) -> Photo:
        """The photo with a record that this is no mistake."""
        return replace(photo, dismissed=tuple(dict.fromkeys((*photo.dismissed, *self._keys()))))

    def is_dismissed(self, photo: Photo) -> bool:
        if not photo.dismissed:
            return False
        if self.kind is not FindingKind.UNLABELLED:
            return not set(photo.dismissed).isdisjoint(self._keys())
        # Another model finds the same thing with a slightly different box.
        earlier = [key.split()[1:] for key in photo.dismissed if key.startswith(f"{self.kind} ")]
        overlaps = boxes.iou(np.array(earlier, float).reshape(-1, 4), np.array(self.instance.box.corners))
        return bool((overlaps >= _SAME_OBJECT).any())

    def record(self) -> dict[str, object]:
        """As `poselets check` writes it."""
        record: dict[str, object] = {
            "file_name": as_text(self.photo.name),
            "bbox": self.instance.box,
            "kind": self.kind,
            "score": self.score,
            "message": self.message,
            "image_id": self.photo.id,
            "category_id": self.category.id,
            "annotation_id": None if self.kind is FindingKind.UNLABELLED else self.instance.id,
            "keypoint_names": [self.category.skeleton.names[index] for index in self.keypoints],
            "fix": self.fix or None,
        }
        return record | ({"expected": self.place} if self.place else {})

    def _keys(self) -> tuple[str, ...]:
        """What a dismissal stores. The first key survives edits of the object; the second, a new diagnosis or id."""
        if self.kind is FindingKind.UNLABELLED:
            return (" ".join([self.kind, *(f"{edge:.0f}" for edge in self.instance.box.corners)]),)
        if self.kind is FindingKind.SAME_INDIVIDUAL:
            return (f"{self.kind} {self.instance.id} {self.instance.individual}",)
        blamed = (self.category.skeleton.names[index] for index in self.keypoints)
        names = blamed if self.kind in _POSE_KINDS else ()
        numbers = np.array([*self.instance.box, *self.instance.keypoints], "<f8")
        family = "pose" if self.kind in _POSE_KINDS else self.kind
        digest = hashlib.sha256(numbers.tobytes()).hexdigest()[:12]
        return " ".join([self.kind, str(self.instance.id), *names]), f"{family} as {digest}"


def accounted_for(corners: NDArray[np.floating], photo: Photo, category: Category) -> NDArray[np.bool_]:
    """(n,) which of (n, 4) detections lie on, in or round a labelled object, a crowd or a rejected proposal."""
    known = (each for each in (*photo.instances, *photo.rejected) if each.category_id == category.id)
    labelled, found = np.array([each.box.corners for each in known]).reshape(-1, 4), corners[:, None]
    inside = boxes.share_inside(found, labelled).sum(axis=1) >= 0.5
    return inside | (boxes.iou(found, labelled) >= 0.25).any(axis=1)


def most_suspect(findings: Sequence[Finding]) -> list[Finding]:
    """The strongest finding of each object that is not dismissed, the most suspect first."""
    best: dict[object, Finding] = {}
    for each in sorted(findings, key=lambda finding: -finding.score):
        if not each.is_dismissed(each.photo):
            which = each.instance.box if each.kind is FindingKind.UNLABELLED else each.instance.id
            best.setdefault((each.photo.id, which), each)
    return list(best.values())


def write_findings(findings: Sequence[Finding], path: Path) -> None:
    with atomic_write(path) as partial:
        partial.write_bytes(msgspec.json.encode([each.record() for each in findings]))
