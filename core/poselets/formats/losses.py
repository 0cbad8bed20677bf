"""What a format cannot hold: the labels without it, and sentences that tell the user."""

from collections import Counter

import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from poselets.formats.common.fields import extra_fields
from poselets.formats.common.parsing import count_remarks
from poselets.labels import Box, Dataset, Instance, Photo, Polygons, Visibility
from poselets.labels.comparing import Capabilities
from poselets.labels.poses import box_around

_ROUNDING = 0.011  # pixels by which a box may pass the edge without anybody meaning it


def restrict(dataset: Dataset, holds: Capabilities) -> tuple[Dataset, list[str]]:
    """The data set as a format can hold it, and what is lost.

    A photo that loses an object is no longer complete for that category, and goes if it loses them all.
    """
    lost: Counter[str] = Counter()
    photos = []
    for photo in dataset.photos:
        held = [_instance(each, photo, holds, lost) for each in photo.instances]
        dropped = {each.category_id for each, left in zip(photo.instances, held, strict=True) if left is None}
        if (instances := tuple(filter(None, held))) or (holds.empty_photos and not dropped):
            photos.append(replace(photo, instances=instances, complete=photo.complete - dropped))
        elif dropped:
            lost["Photos with no object that it can hold are left out"] += 1
        else:
            lost["Photos without objects are left out"] += 1
    everything: list[Photo | Instance] = [*dataset.photos]
    everything += (each for photo in dataset.photos for each in photo.instances)
    if not holds.exact:
        lost["Flags and their notes are left out"] = sum(each.note is not None for each in everything)
    if not holds.ids:
        objects = (each for photo in photos for each in photo.instances)
        lost["Objects get new ids"] = sum(each.id != number for number, each in enumerate(objects, 1))
    used = {each.category_id for photo in photos for each in photo.instances} if holds.keypoints else ()
    for skeleton in (each.skeleton for each in dataset.categories if each.id in used):
        if not holds.edges:
            lost["Other tools will not see the skeleton's edges"] += len(skeleton.edges)
        if not holds.mirror_pairs:
            lost["Other tools will not see the mirror pairs"] += len(skeleton.mirror_pairs)
    sentences = list(count_remarks(lost))
    if not holds.any_field:
        extras = {dataset.extra, *(each.extra for each in dataset.categories), *(e.extra for e in everything)}
        others = {name for extra in extras for name in extra_fields(extra, Raw)}
        if any(each.area is not None for photo in photos for each in photo.instances):
            others.add("area")
        if names := sorted(others - set(holds.fields)):
            more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
            sentences.append(f"Other fields are left out: {', '.join(names[:8])}{more}")
    return replace(dataset, photos=tuple(photos)), sentences


def _instance(instance: Instance, photo: Photo, holds: Capabilities, lost: Counter[str]) -> Instance | None:
    def without(what: str, times: int = 1, **changes: object) -> Instance:
        lost[what] += times
        return replace(instance, **changes)

    if not (instance.box.width and instance.box.height):
        if not (box := box_around(instance.points, instance.mask, (photo.width, photo.height))):
            lost["Objects with an empty box and no keypoint or mask are left out"] += 1
            return None
        instance = without("Empty boxes become the extent of the keypoints or mask", box=box, auto_box=True)
    if instance.crowd and not holds.crowds:
        if not holds.difficult:
            lost["Crowd regions are left out"] += 1
            return None
        instance = without("Crowd regions become difficult objects", crowd=False, difficult=True)
    if not holds.boxes:
        if not instance.has_keypoints:
            lost["Objects without keypoints are left out"] += 1
            return None
        lost["Boxes are left out"] += not instance.auto_box
    if instance.individual and not holds.individuals:
        instance = without("Objects lose the name of their individual", individual="")
    if instance.difficult and not holds.difficult:
        instance = without("Difficult objects become ordinary ones", difficult=False)
    if instance.mask and not (holds.polygons if isinstance(instance.mask, Polygons) else holds.pixel_masks):
        instance = without("Pixel masks are left out" if holds.polygons else "Masks are left out", mask=None)
    if not holds.keypoints and instance.keypoints:
        instance = without(
            "Poses are left out, and only their boxes stay", instance.has_keypoints, keypoints=()
        )
    if not holds.occlusion and (hidden := instance.keypoints[2::3].count(Visibility.OCCLUDED)):
        values = list(instance.keypoints)
        values[2::3] = [state and Visibility.VISIBLE.value for state in values[2::3]]
        instance = without("Occluded keypoints become visible ones", hidden, keypoints=tuple(values))
    if holds.outside:
        return instance
    xs, ys, width, height = instance.keypoints[::3], instance.keypoints[1::3], photo.width, photo.height
    if xs and (min(*xs, *ys) < 0 or max(xs) > width or max(ys) > height):
        rows = list(zip(xs, ys, instance.keypoints[2::3], strict=True))
        kept = [row if 0 <= row[0] <= width and 0 <= row[1] <= height else (0, 0, 0) for row in rows]
        outside = sum(bool(row[2]) and not left[2] for row, left in zip(rows, kept, strict=True))
        instance = without("Keypoints outside the photo are left out", outside, keypoints=sum(kept, ()))
    left, top, right, bottom = instance.box.corners
    if (beyond := max(-left, -top, right - width, bottom - height)) > 0:
        corners = np.clip(instance.box.corners, 0, (width, height) * 2).tolist()
        if not min((box := Box.from_corners(*corners))[2:]):
            lost["Objects outside the photo are left out"] += 1
            return None
        instance = without("Boxes are cut at the photo's edge", beyond > _ROUNDING, box=box)
    return instance
