"""Recognising a data set's training, validation and test splits, and joining them."""

import os
import re
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from poselets._utils.paths import PHOTO_SUFFIXES
from poselets.formats.common.folders import Folder
from poselets.labels import Dataset

HELD_OUT_SPLITS = ("val", "valid", "validation", "test")
SPLITS = ("train", *HELD_OUT_SPLITS)
SPLIT_WORD = re.compile(rf"(?<![a-z])({'|'.join(SPLITS)})(?![a-z])", re.IGNORECASE)  # as in people_val2017


def is_held_out(name: str) -> bool:
    """Whether the name of a file or folder says that it is a validation or test split."""
    return (found := SPLIT_WORD.search(name)) is not None and found[1].lower() in HELD_OUT_SPLITS


def in_held_out_folder(path: str) -> bool:
    """Whether a relative POSIX path starts in the folder of a validation or test split."""
    folder, slash, _ = path.partition("/")
    return bool(slash) and folder.rstrip("0123456789").lower() in HELD_OUT_SPLITS


def split_folders(folder: Folder) -> list[Folder]:
    """The sub-folders that are named after a split, as Roboflow's are.

    There are none in a folder of photos that merely has a sub-folder called "test".
    """
    inside = folder.folders() if any(map(folder.folder, SPLITS)) else []
    splits = [each for name in SPLITS for each in inside if each.path.name.lower() == name]
    return splits if len(splits) >= min(len(inside), 2) and not folder.files(*PHOTO_SUFFIXES, most=1) else []


def join_splits(parts: list[Dataset], held_out: list[bool]) -> Dataset | None:
    """The splits as one data set, with categories matched by name. None if they do not fit together."""
    root, categories = Path(os.path.commonpath([part.root for part in parts])), list(parts[0].categories)
    photos, remarks = [], list[str]()
    for part, apart in zip(parts, held_out, strict=True):
        ids = {}
        for each in part.categories:
            same = each if each in categories else next((c for c in categories if c.name == each.name), None)
            if same is None:
                same = replace(each, id=max((c.id for c in categories), default=0) + 1)
                categories.append(same)
            if same.skeleton.names != each.skeleton.names:
                return None
            ids[each.id] = same.id
        prefix = "".join(f"{name}/" for name in part.root.relative_to(root).parts)
        for photo in part.photos:
            instances = tuple(replace(each, category_id=ids[each.category_id]) for each in photo.instances)
            marks = {"complete": frozenset(map(ids.get, photo.complete)), "held_out": photo.held_out or apart}
            photos.append(replace(photo, name=prefix + photo.name, instances=instances, **marks))
        remarks += [each for each in part.remarks if each not in remarks]
    if len({each.name for each in photos}) < sum(len({each.name for each in part.photos}) for part in parts):
        return None
    objects = [each.id for photo in photos for each in photo.instances]
    if len(set(objects)) < len(objects):
        numbers = count(1)
        photos = [
            replace(p, instances=tuple(replace(e, id=next(numbers)) for e in p.instances)) for p in photos
        ]
        remarks.append(f"Annotation ids that repeat between the splits, and were replaced: {len(objects):,}")
    if len(used := {each.id for each in photos}) < len(photos):
        # No old id stays in use, so that results for one split cannot land on another's photos.
        photos = [replace(each, id=number) for number, each in enumerate(photos, max(used) + 1)]
        remarks.append(f"Image ids that repeat between the splits, and were replaced: {len(photos):,}")
    return Dataset(root, tuple(categories), tuple(photos), parts[0].extra, tuple(remarks))
