"""COCO's annotations as objects, which is most of the time that reading a large file takes."""

from collections import Counter
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import cast

import msgspec
import numpy as np
from msgspec import Raw
from msgspec.structs import astuple, replace

from poselets._utils.errors import PoseletsError
from poselets._utils.progress import Progress
from poselets.formats.coco.records import (
    AnnotationRecord,
    CategoryRecord,
    ImageRecord,
    RecordList,
    parse_mask,
    regular_annotation,
)
from poselets.formats.common.fields import (
    check_keypoint_count,
    extra_fields,
    extra_text,
    integer_id,
    pop_individual,
    unique_ids,
)
from poselets.formats.common.parsing import MAX_COORDINATE
from poselets.labels import Instance
from poselets.labels.poses import box_around


def _with_extra(instance: Instance, extra: str) -> Instance:
    """The object with its other fields, less those that name its individual."""
    if '"track_id"' not in extra and '"individual"' not in extra:
        return replace(instance, extra=extra)
    fields = extra_fields(extra)
    name = pop_individual(*(each for each in (fields, fields.get("attributes")) if isinstance(each, dict)))
    return replace(instance, extra=extra_text(fields) if name else extra, individual=name)


class AnnotationReader:
    """Sorts a file's annotations into the objects of each photo."""

    def __init__(self, images: list[ImageRecord], categories: list[CategoryRecord]) -> None:
        self.by_photo: list[list[Instance]] = [[] for _ in images]
        self.counts = {each.id: len(each.keypoints or ()) for each in categories}  # of keypoints
        check_keypoint_count(max(self.counts.values(), default=0))
        self.remarks: Counter[str] = Counter()
        self._images = images
        self._places: dict[int | str | None, int] = {integer_id(e.id): at for at, e in enumerate(images)}
        self._places |= {each.id: at for at, each in enumerate(images)}
        self._places.pop(None, None)

    def read(self, raws: list[Raw], progress: Progress) -> None:
        records = RecordList(AnnotationRecord, "annotations", raws)
        places, instances = list[int](), list[Instance]()
        for batch in records.batches(progress):
            if columns := self._read_regular(records, batch):
                places += columns[0]
                instances += columns[1]
                continue
            for place, (record, extra) in enumerate(records.decode(batch), batch.start):
                if found := self._read_one(record, extra, place):
                    places.append(found[0])
                    instances.append(found[1])
        ids = list(map(attrgetter("id"), instances))
        if (unique := unique_ids(ids)) is not ids:
            changed = (old is not None and old != new for old, new in zip(ids, unique, strict=True))
            self.remarks["Annotation ids that were repeated, and were replaced"] += sum(changed)
            instances = [replace(each, id=number) for each, number in zip(instances, unique, strict=True)]
        for place, instance in zip(places, instances, strict=True):
            self.by_photo[place].append(instance)

    def _read_regular(self, records: RecordList, batch: slice) -> tuple[list[int], list[Instance]] | None:
        """A batch's photos and objects, column by column, which is several times quicker. None if any is odd."""
        most = max(self.counts.values(), default=0)
        with suppress(msgspec.ValidationError, PoseletsError, KeyError):
            rows, extras = records.decode_strictly(batch, regular_annotation(most))
            columns = zip(*map(astuple, rows), strict=True)
            images, ids, kinds, boxes, points, masks, areas, crowds, hard, *_ = columns
            other = {kind for kind in set(kinds) if self.counts[kind] != most}
            if other and any(kind in other and each for kind, each in zip(kinds, points, strict=True)):
                return None
            sides = list(chain.from_iterable(boxes))
            if not sum(map(abs, sides)) <= MAX_COORDINATE or min(sides[2::4] + sides[3::4]) <= 0:
                return None
            masks = tuple(map(parse_mask, masks)) if any(masks) else (None,) * len(rows)
            instances = list(map(Instance, ids, kinds, boxes, points, masks, areas, crowds, hard))
            if any(extras):
                instances = list(map(_with_extra, instances, extras))
            return list(map(self._places.__getitem__, images)), instances
        return None

    def _read_one(self, found: AnnotationRecord, extra: str, place: int) -> tuple[int, Instance] | None:
        try:
            at = self._places.get(found.image_id, self._places.get(integer_id(found.image_id)))
            if at is None:
                raise PoseletsError(f"belongs to image {found.image_id}, which is not listed")
            if found.category_id not in self.counts:
                raise PoseletsError(f"has category {found.category_id}, which is not listed")
            points, mask, image = self._keypoints(found), parse_mask(found.segmentation), self._images[at]
            is_empty = found.bbox is not None and min(found.bbox[2:]) == 0
            stated, size = None if is_empty else found.bbox, (image.width or 0, image.height or 0)
            box = stated or box_around(np.reshape(points, (-1, 3)), mask, size)
            if box is None and is_empty:
                self.remarks["Objects with an empty box and no keypoint or mask, which were not read"] += 1
                return None
            if box is None:
                raise PoseletsError("has no bbox, keypoints or segmentation")
            if not sum(map(abs, box)) <= MAX_COORDINATE or min(box[2:]) < 0:
                raise PoseletsError(f"has the bbox {list(box)}, which is not x, y, width, height")
        except PoseletsError as error:
            raise PoseletsError(f"annotations[{place}] (id {found.id}) {error}") from None
        area = found.area if found.area and found.area > 0 else None
        number = cast(int, found.id)  # None gets one later
        flags = bool(found.iscrowd), bool(found.difficult)
        instance = Instance(number, found.category_id, box, points, mask, area, *flags, auto_box=not stated)
        return at, _with_extra(instance, extra)

    def _keypoints(self, found: AnnotationRecord) -> tuple[float, ...]:
        values, wanted = found.keypoints, self.counts[found.category_id]
        if len(values) != 3 * wanted:
            if not any(values):
                return ()
            if wanted or len(values) % 3:
                raise PoseletsError(
                    f"has {len(values)} keypoint numbers, but its category's {wanted} keypoints need three each"
                )
            check_keypoint_count(len(values) // 3)
            self.counts[found.category_id] = len(values) // 3
        if odd := set(values[2::3]) - {0, 1, 2}:
            raise PoseletsError(f"has a keypoint visibility of {min(odd):g}; it must be 0, 1 or 2")
        return values
