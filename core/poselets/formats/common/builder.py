"""Builds a data set from formats that give categories and keypoints by name."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.paths import relative_name
from poselets.formats.common.fields import check_keypoint_count, extra_text
from poselets.formats.common.manifest import Manifest, read_manifest, restore_names
from poselets.formats.common.parsing import count_remarks
from poselets.labels import Box, Category, Dataset, Instance, Mask, Origin, Pair, Photo, Skeleton
from poselets.labels.poses import box_around
from poselets.labels.presets import PRESETS, load_preset
from poselets.media.images import Size
from poselets.media.sources import source_at

NamedPairs = Sequence[Sequence[str]]


class ParsedObject(Struct):
    """An object as a file gives it."""

    category: str
    box: Box | None = None
    points: dict[str, Sequence[float]] = {}  # x, y and visibility of each placed keypoint
    mask: Mask | None = None
    crowd: bool = False
    difficult: bool = False
    extra: dict[str, Any] = {}
    individual: str = ""
    score: float | None = None  # only a model's prediction has one, and that makes it a proposal
    model: str = ""  # the model that predicted it, where the file says
    confidence: dict[str, float] = {}  # of a prediction's keypoints, where the file says


class _CategoryDraft(Struct):
    """A category, as far as it is known."""

    id: int
    columns: dict[str, int] = {}  # where each keypoint is in the objects so far
    used: set[str] = set()
    declared: bool = False
    edges: NamedPairs | None = None  # None where the format does not say
    mirror_pairs: NamedPairs | None = None
    layout: Sequence[tuple[float, float]] = ()


def box_of_corners(x1: float, y1: float, x2: float, y2: float) -> Box:
    """From opposite corners in any order."""
    return Box(round(min(x1, x2), 6), round(min(y1, y2), 6), round(abs(x2 - x1), 6), round(abs(y2 - y1), 6))


def placed_points(instance: Instance, skeleton: Skeleton) -> dict[str, tuple[float, ...]]:
    """The inverse of `ParsedObject.points`."""
    rows = zip(*[iter(instance.keypoints)] * 3, strict=True)
    return {name: row for name, row in zip(skeleton.names, rows, strict=False) if row[2]}


class DatasetBuilder:
    def __init__(self, root: Path, export: Path, manifest: Manifest | None = None) -> None:
        """Photo names start from `root`. `export` is the folder or file that may have a manifest."""
        self.root = root
        self.manifest = manifest or read_manifest(export)
        self._folder = export if export.is_dir() else export.parent
        inside = relative_name(root, export) if export.is_dir() else "."
        self._prefix = "" if inside == "." else f"{inside}/"
        self._known = {each.name: each for each in self.manifest.categories}
        self._drafts = {name: _CategoryDraft(each.id) for name, each in self._known.items()}
        self._category_ids = count(max((each.id for each in self._known.values()), default=0) + 1)
        self._object_ids = count(1)
        self._photos: list[tuple[Photo, bool | None]] = []
        exact = (name for each in self._known.values() for name in (each.name, *each.skeleton.names))
        self._spellings = {name: name for name in exact}
        self._firsts = {_plain(name): name for name in self._spellings}
        self._remarks: Counter[str] = Counter()

    def declare(
        self,
        category: str,
        names: Sequence[str] = (),
        edges: NamedPairs | None = None,
        mirror_pairs: NamedPairs | None = None,
        layout: Sequence[tuple[float, float]] = (),
    ) -> None:
        """What the file says of a category, before its objects."""
        if len(set(names)) < len(names):
            (repeated, _), *_ = Counter(names).most_common(1)
            raise PoseletsError(f"{category} has two keypoints called {repeated!r}")
        draft = self._draft(category, names)
        draft.declared, draft.edges, draft.mirror_pairs, draft.layout = True, edges, mirror_pairs, layout

    def spelled(self, name: str) -> str:
        """Where names are typed anew for each object, "Dog " is the "dog" of an earlier one."""
        if name not in self._spellings:
            self._spellings[name] = self._firsts.setdefault(_plain(name), name.strip())
        return self._spellings[name]

    def remark(self, what: str, times: int = 1) -> None:
        """Count something to tell the user, such as "Lines that were not read"."""
        self._remarks[what] += times

    def size(self, name: str) -> Size:
        """A photo's size, for formats that do not record it."""
        entry = self.manifest.photos.get(self._prefix + name)
        with suppress(UnreadablePhoto):
            return source_at(self.root, name).size()
        return entry.size if entry else (0, 0)

    def add(
        self,
        name: str,
        size: Size,
        objects: Iterable[ParsedObject] = (),
        *,
        finished: bool | None = True,
        held_out: bool = False,
        extra: dict[str, Any] | None = None,
    ) -> None:
        """One photo. `finished` is None if only a manifest could tell."""
        found = list(filter(None, (self._instance(each, size) for each in objects)))
        instances = tuple(each for each in found if each.score is None)
        proposals = tuple(each for each in found if each.score is not None)
        photo = Photo(len(self._photos) + 1, name, *size, instances, proposals=proposals, held_out=held_out)
        self._photos.append((replace(photo, extra=extra_text(extra or {})), False if proposals else finished))

    def dataset(self) -> Dataset:
        categories = tuple(self._category(name, draft) for name, draft in self._drafts.items())
        orders = {each.id: self._order(each) for each in categories}
        declared, photos = frozenset(orders), []
        for photo, finished in self._photos:
            entry = self.manifest.photos.get(self._prefix + photo.name)
            complete = declared if finished or (finished is None and entry) else frozenset()
            if entry and entry.complete is not None:
                complete &= entry.complete
            instances = tuple(_ordered(each, *orders[each.category_id]) for each in photo.instances)
            proposals = tuple(_ordered(each, *orders[each.category_id]) for each in photo.proposals)
            photo = replace(photo, instances=instances, proposals=proposals, complete=complete)
            photos.append(replace(photo, held_out=True) if entry and entry.held_out else photo)
        dataset = Dataset(self.root, categories, tuple(photos), remarks=count_remarks(self._remarks))
        return restore_names(dataset, self.manifest, self._folder, self._prefix)

    def _draft(self, category: str, names: Iterable[str]) -> _CategoryDraft:
        if category not in self._drafts:
            self._drafts[category] = _CategoryDraft(next(self._category_ids))
        columns = (draft := self._drafts[category]).columns
        for name in names:
            if name not in columns:
                columns[name] = len(columns)
                check_keypoint_count(len(columns))
        return draft

    def _instance(self, found: ParsedObject, size: Size) -> Instance | None:
        draft, points = self._draft(found.category, found.points), found.points
        draft.used.update(points)
        flat = [value for name in draft.columns for value in points.get(name, (0, 0, 0))] if points else ()
        drawn = found.box if found.box and min(found.box[2:]) > 0 else None  # an empty box counts as absent
        box = drawn or box_around(np.reshape(flat, (-1, 3)), found.mask, size)
        if box is None:
            what = "only a box of no width or height" if found.box else "no box, keypoint or mask"
            self.remark(f"Objects with {what}, which were not read")
            return None
        confidence = (min(found.confidence.get(name, 0.0), 1.0) for name in draft.columns)
        return Instance(
            next(self._object_ids),
            draft.id,
            box,
            tuple(flat),
            found.mask,
            crowd=found.crowd,
            difficult=found.difficult,
            auto_box=drawn is None,
            extra=extra_text(found.extra),
            individual=found.individual,
            score=found.score,
            origin=Origin.IMPORTED if found.score is None else Origin.MODEL,
            model="" if found.score is None else found.model or self._folder.name,
            confidence=tuple(confidence) if found.confidence and points and found.score is not None else (),
        )

    def _category(self, name: str, draft: _CategoryDraft) -> Category:
        known = self._known.get(name)
        if known and draft.used <= set(known.skeleton.names):
            skeleton = known.skeleton
        else:
            preset = None if draft.declared else _preset(name, list(draft.columns))
            skeleton = preset or replace(Skeleton.from_names(list(draft.columns)), layout=tuple(draft.layout))
        index = {each: column for column, each in enumerate(skeleton.names)}

        def updated(known: tuple[Pair, ...], stated: NamedPairs) -> tuple[Pair, ...]:
            """The file decides, but only about the keypoints that it has."""
            kept = (each for each in known if all(skeleton.names[end] not in draft.columns for end in each))
            return (*((index[a], index[b]) for a, b in stated if a != b and a in index and b in index), *kept)

        if draft.edges is not None:
            skeleton = replace(skeleton, edges=updated(skeleton.edges, draft.edges))
        if draft.mirror_pairs is not None:  # the file knows the pairs, but not which side is the left
            before = skeleton.mirror_pairs
            pairs = tuple(e[::-1] if e[::-1] in before else e for e in updated(before, draft.mirror_pairs))
            if set(pairs) != set(before):
                skeleton = replace(skeleton, mirror_pairs=pairs)
        if not skeleton.is_sound:
            skeleton = replace(skeleton, layout=())
        return Category(draft.id, name, skeleton, known.extra if known else "")

    def _order(self, category: Category) -> tuple[list[int], bool]:
        """Where each keypoint number of the final skeleton was collected, and whether that is the same place."""
        columns = self._drafts[category.name].columns
        starts = (3 * columns.get(name, len(columns)) for name in category.skeleton.names)
        order = [start + each for start in starts for each in range(3)]
        return order, tuple(columns) == category.skeleton.names


def _plain(name: str) -> str:
    return normalize("NFC", name).strip().casefold()


def _ordered(instance: Instance, order: list[int], in_place: bool) -> Instance:
    values = instance.keypoints
    if not values or (in_place and len(values) == len(order)):
        return instance
    known = instance.confidence
    return replace(
        instance,
        keypoints=tuple([values[at] if at < len(values) else 0 for at in order]),
        confidence=known and tuple(known[at // 3] if at < len(values) else 0.0 for at in order[::3]),
    )


def _preset(category: str, names: list[str]) -> Skeleton | None:
    """For formats that list only placed keypoints: the preset that most of them are from, and the rest."""
    for preset in map(load_preset, PRESETS if len(names) >= 4 else ()):
        skeleton = preset.skeleton
        others = tuple(name for name in names if name not in skeleton.names)
        if preset.category == category.casefold() and len(others) <= len(names) / 5:
            return Skeleton.from_names(skeleton.names + others, skeleton.edges) if others else skeleton
    return None
