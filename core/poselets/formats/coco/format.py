"""COCO keypoint and box annotations.

What COCO has no field for is kept under "poselet_studio" keys, which other tools pass over.
"""

import math
import re
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import relative_name
from poselets._utils.progress import Progress, part_of, tracked
from poselets.formats.coco.objects import AnnotationReader
from poselets.formats.coco.records import CategoryRecord, ImageMarks, ImageRecord, RecordList
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.common.fields import (
    checked_size,
    extra_fields,
    extra_text,
    integer_id,
    numbered,
    track_numbers,
    unique_ids,
)
from poselets.formats.common.folders import Folder, claimed, is_json_object
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import MAX_SET_BYTES, count_remarks, error_context, read_json
from poselets.formats.common.photo_search import photo_folder
from poselets.formats.common.splits import SPLIT_WORD, is_held_out, join_splits, split_folders
from poselets.labels import Box, Category, Dataset, Instance, Photo, Polygons, Rle, Skeleton
from poselets.labels.masks import mask_area, run_lengths, to_rle

PHOTO_FOLDER = "images/"
_KEYS = re.compile(rb'"(images|annotations|categories)"\s*:\s*\[')
_DEFAULTS = {"info": {"description": "Written by Poselet Studio"}, "licenses": []}
_LISTS = ("categories", "images", "annotations")

_TopLevel = dict[str, list[Raw] | dict[str, Raw] | str | int | float | bool | None]


class _OwnFields(Struct):
    photo_folder: str | None = None  # from the file's folder


def claims(path: Path, head: bytes) -> Path | None:
    return path if is_json_object(path, head) and _KEYS.search(head) else None


def find(folder: Folder) -> list[Path]:
    """The folder itself, if its files are the splits of one data set."""
    files = _files_in(folder)
    return [folder.path] if _split_files(folder, files) else files


def read(path: Path, options: ReadOptions) -> Dataset:
    """A folder holds a file for each split."""
    if not path.is_dir():
        return _read_file(path, options.progress)
    folder, train, val = Folder(path), path / "annotations/train.json", path / "annotations/val.json"
    exported = {train: False, val: True} if val.exists() else {train: False}
    files = _split_files(folder, _files_in(folder)) or exported
    parts = [_read_file(each, part_of(options.progress, n, len(files))) for n, each in enumerate(files)]
    if len(parts) == 1 and not any(files.values()):
        return parts[0]
    if joined := join_splits(parts, list(files.values())):
        return joined
    names = ", ".join(each.relative_to(path).as_posix() for each in files)
    raise PoseletsError(f"{path} holds splits that share photos or differ in keypoints; name one: {names}")


def _files_in(folder: Folder) -> list[Path]:
    """A folder with very many JSON files holds a file a photo, which COCO does not."""
    places = filter(None, (folder, folder.folder("annotations")))
    files = [file for each in places for file in each.files(".json", most=51)]
    return claimed(files, claims) if len(files) <= 50 else []


def _split_files(folder: Folder, files: list[Path]) -> dict[Path, bool]:
    """The file of each split, and whether it is held out. `files` are those of the folder itself."""
    if files:  # such as people_train.json and people_val.json
        alike = len({SPLIT_WORD.sub("*", each.name) for each in files}) == 1
        if not alike or not 1 < len(files) == len({each.name for each in files}):
            return {}
        return {each: is_held_out(each.stem) for each in files}
    found = [(each.path.name, inside) for each in split_folders(folder) if (inside := _files_in(each))]
    if any(len(inside) > 1 for _, inside in found):
        return {}
    return {file: is_held_out(split) for split, (file,) in found}


def _read_file(path: Path, progress: Progress) -> Dataset:
    with error_context(path):
        try:
            fields = read_json(path, _TopLevel, MAX_SET_BYTES)
        except msgspec.DecodeError as error:
            raise PoseletsError(f"is not a COCO annotation file: {error}") from None
        lists = [fields.pop(key, None) for key in _LISTS]
        unlabelled, lists[2] = lists[2] is None, lists[2] or []  # as a test set is
        if absent := [key for key, each in zip(_LISTS, lists, strict=True) if not isinstance(each, list)]:
            raise PoseletsError(f"is not a COCO annotation file: it has no list of {absent[0]}")
        own = msgspec.json.decode(msgspec.json.encode(fields.pop("poselet_studio", {})), type=_OwnFields)
        dataset = _dataset(lists[0], lists[1], lists[2], progress)
    for key in fields.keys() & _DEFAULTS.keys():
        if msgspec.json.encode(fields[key]) == msgspec.json.encode(_DEFAULTS[key]):
            del fields[key]
    root = photo_folder(path, [photo.name for photo in dataset.photos[:20]], own.photo_folder)
    return replace(dataset.as_unfinished() if unlabelled else dataset, root=root, extra=extra_text(fields))


def write(dataset: Dataset, output: ExportOutput) -> None:
    """Record by record, so that a large set needs no second copy in memory."""
    declared = frozenset(each.id for each in dataset.categories)
    lengths = {each.id: len(each.skeleton.names) for each in dataset.categories}
    folder = output.target / "annotations" if output.is_folder else output.target.parent
    head = _DEFAULTS | extra_fields(dataset.extra, Raw)
    head["poselet_studio"] = _OwnFields(relative_name(dataset.root, folder))
    parts = output.parts(dataset)
    everything = (each for photos in parts.values() for photo in photos for each in photo.instances)
    ids = iter(unique_ids([each.id or None for each in everything]))  # pycocotools takes id 0 for "unmatched"
    tracks = track_numbers(dataset)
    for done, (part, photos) in enumerate(parts.items()):
        lists = (
            map(_category_record, dataset.categories),
            (_image_record(photo, declared) for photo in photos),
            (
                _annotation_record(next(ids), photo, each, lengths[each.category_id], tracks)
                for photo in tracked(photos, part_of(output.progress, done, len(parts)))
                for each in photo.instances
            ),
        )
        with output.file(f"annotations/{part}.json").open("wb") as file:
            for opening, key, items in zip("{,,", _LISTS, lists, strict=True):
                file.write(f'{opening}"{key}":['.encode())
                for comma, item in zip(chain([b"\n"], iter(lambda: b",\n", None)), items, strict=False):
                    file.write(comma + msgspec.json.encode(item))
                file.write(b"]")
            file.write(b",\n" + msgspec.json.encode(head)[1:])


def _dataset(
    category_list: list[Raw], image_list: list[Raw], annotation_list: list[Raw], progress: Progress
) -> Dataset:
    images = RecordList(ImageRecord, "images", image_list).all(part_of(progress, 0, 5))
    kinds = RecordList(CategoryRecord, "categories", category_list).all()
    for what, listed in ("image", images), ("category", kinds):
        if len({each.id for each, _ in listed}) < len(listed):
            (repeated, _), *_ = Counter(each.id for each, _ in listed).most_common(1)
            raise PoseletsError(f"more than one {what} has the id {repeated}")
    objects = AnnotationReader([each for each, _ in images], [each for each, _ in kinds])
    objects.read(annotation_list, lambda done, total: progress(total + 4 * done, 5 * total))
    used = {each.category_id for instances in objects.by_photo for each in instances}
    groups, remarks = _group_ids(kinds) - used, objects.remarks
    kinds = [(each, extra) for each, extra in kinds if each.id not in groups]
    categories = tuple(_category(each, extra, objects.counts[each.id]) for each, extra in kinds)
    declared, photos = frozenset(objects.counts) - groups, []
    ids = [integer_id(each.id) for each, _ in images]
    stated = {(each.width, each.height) for each, _ in images}
    sizes = {(width, height): checked_size(width or 0, height or 0) for width, height in stated}
    for number, (image, extra), instances in zip(unique_ids(ids), images, objects.by_photo, strict=True):
        name, (width, height) = image.file_name.replace("\\", "/"), sizes[image.width, image.height]
        plain = (
            replace(each, mask=None) if each.crowd and each.mask == _filled(each.box, width, height) else each
            for each in instances
        )
        photo = Photo(number, name, width, height, tuple(plain), declared, extra=extra)
        if marks := image.poselet_studio:
            complete = declared if marks.complete is None else marks.complete & declared
            name = image.file_name if marks.backslashes else name
            photo = replace(photo, name=name, complete=complete, held_out=marks.held_out)
        photos.append(photo)
    remarks["Image ids that are not numbers, and were replaced"] = ids.count(None)
    remarks["Unused categories that only group the others, which were not read"] = len(groups)
    remarks["Skeleton edges that do not join two keypoints, which were not read"] = sum(
        len(record.skeleton or ()) - len(each.skeleton.edges)
        for (record, _), each in zip(kinds, categories, strict=True)
    )
    return Dataset(Path(), categories, tuple(photos), remarks=count_remarks(remarks))


def _group_ids(kinds: list[tuple[CategoryRecord, str]]) -> set[int]:
    """Roboflow lists the supercategory of its classes as a category, often with the name of one of them."""
    parents = {each.id: str(extra_fields(extra).get("supercategory")) for each, extra in kinds}
    named = set(parents.values()) - {"none"}
    return {each.id for each, _ in kinds if parents[each.id] == "none" and each.name in named}


def _category(record: CategoryRecord, extra: str, keypoint_count: int) -> Category:
    names, edges = record.keypoints or numbered(keypoint_count), record.skeleton or ()
    first = 0 if any(0 in edge for edge in edges) else 1  # COCO counts from 1; some tools do not
    inside = range(first, first + len(names))
    edges = tuple((a - first, b - first) for a, b in edges if a != b and a in inside and b in inside)
    own = record.poselet_studio
    is_current = own and own.names == names and own.is_sound
    skeleton = replace(own, edges=edges) if own and is_current else Skeleton.from_names(names, edges)
    fields = extra_fields(extra)
    if fields.get("supercategory") == record.name:  # as it is written where there is none
        del fields["supercategory"]
    return Category(record.id, record.name, skeleton, extra_text(fields))


def _with_extra(record: dict[str, Any], extra: str) -> dict[str, Any]:
    return record | {key: each for key, each in extra_fields(extra, Raw).items() if key not in record}


def _category_record(category: Category) -> dict[str, Any]:
    record: dict[str, Any] = {"id": category.id, "name": category.name}
    if (skeleton := category.skeleton).names:
        record |= {"keypoints": skeleton.names, "skeleton": [(a + 1, b + 1) for a, b in skeleton.edges]}
        if skeleton != Skeleton.from_names(skeleton.names, skeleton.edges):
            record["poselet_studio"] = skeleton
    record = _with_extra(record, category.extra)
    record.setdefault("supercategory", category.name)
    return record


def _image_record(photo: Photo, declared: frozenset[int]) -> dict[str, Any]:
    record = {"id": photo.id, "file_name": photo.name, "width": photo.width, "height": photo.height}
    complete = None if photo.complete >= declared else photo.complete
    marks = ImageMarks(complete, photo.held_out, "\\" in photo.name)
    if marks != ImageMarks():
        record["poselet_studio"] = marks
    return _with_extra(record, photo.extra)


def _filled(box: Box, width: int, height: int) -> Rle | None:
    """The mask of an ignore region that has none, since pycocotools fails on a crowd without one."""
    left, top, right, bottom = box.corners
    outline = Polygons(((left, top, right, top, right, bottom, left, bottom),))
    return to_rle(outline, height, width) if width and height else None


def _annotation_record(
    number: int, photo: Photo, instance: Instance, keypoint_count: int, tracks: dict[str, int]
) -> dict[str, Any]:
    mask, area = instance.mask, instance.area
    if area is None:
        box_area = math.prod(instance.box[2:])
        area = mask_area(mask, photo.height, photo.width) if mask and photo.width else box_area
    if instance.crowd and not mask:
        mask = _filled(instance.box, photo.width, photo.height)
    record: dict[str, Any] = {
        "id": number,
        "image_id": photo.id,
        "category_id": instance.category_id,
        "bbox": instance.box,
        "area": area,
        "iscrowd": int(instance.crowd),
        "segmentation": mask.outlines if isinstance(mask, Polygons) else [],
    }
    if isinstance(mask, Rle):  # the official files list a crowd's runs
        counts = run_lengths(mask).tolist() if instance.crowd else mask.counts
        record["segmentation"] = {"size": (mask.height, mask.width), "counts": counts}
    if keypoint_count:
        values = list(instance.keypoints or (0, 0, 0) * keypoint_count)
        values[2::3] = states = list(map(int, values[2::3]))
        for index, state in enumerate(states):
            if not state:
                values[3 * index] = values[3 * index + 1] = 0
        record |= {"keypoints": values, "num_keypoints": len(states) - states.count(0)}
    if instance.difficult:
        record["difficult"] = 1
    if name := instance.individual:
        record["track_id"] = tracks[name]
        if name != str(tracks[name]):
            record["individual"] = name
        if isinstance(attributes := extra_fields(instance.extra).get("attributes"), dict):
            record["attributes"] = attributes | {"track_id": tracks[name]}  # where CVAT looks for it
    return _with_extra(record, instance.extra)
