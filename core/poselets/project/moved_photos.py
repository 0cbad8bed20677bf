"""Finding the files that labelled photos were renamed or moved to."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from poselets._utils.paths import frame_name, holds_any, split_name
from poselets.media.fingerprints import (
    FileStamp,
    file_key,
    file_size,
    fingerprint,
    frame_fingerprint,
    is_sampled,
    picture_key,
    sampled_fingerprint,
    video_fingerprint,
)

_UNCOMPRESSED = (".tif", ".tiff", ".bmp")  # different pictures in these can share a sampled fingerprint


class KnownFile(NamedTuple):
    """A file as it was when its fingerprint was taken."""

    name: str
    fingerprint: str
    stamp: FileStamp | None


def find_moved(
    lost: dict[int, KnownFile],
    names: Iterable[str],
    unlabelled: Container[str],
    in_use: Counter[str],
    root: Path,
    check: Callable[[], object],
) -> dict[int, KnownFile]:
    """Where the `lost` photos are now, among the files `names`. A photo whose file is in doubt stays lost.

    `unlabelled` has the names of the project's unlabelled photos, and `in_use` counts its stored fingerprints.
    """
    photos, files = defaultdict[str, dict[int, KnownFile]](dict), defaultdict[str, list[KnownFile]](list)
    for photo_id, photo in lost.items():
        photos[picture_key(photo.fingerprint)][photo_id] = photo
    for file in _candidates(list(lost.values()), names, unlabelled, root, check):
        files[picture_key(file.fingerprint)].append(file)
    moved: dict[int, KnownFile] = {}
    taken: set[str] = set()
    for key in sorted(photos.keys() & files.keys(), key=is_sampled):
        left, copies = photos[key], files[key]
        depth = max(photo.name.count("/") for photo in left.values()) + 1
        evidence: list[Callable[[KnownFile], Hashable]] = [
            lambda file: file.stamp and file.stamp.file,
            *(partial(_last_parts, count) for count in range(depth, 0, -1)),
        ]
        one_picture = not is_sampled(key) or _is_one_picture(copies, root, check)
        if one_picture and not (is_sampled(key) and in_use[key] > 1):
            evidence += [lambda file: file_key(file.fingerprint), lambda _: None]
        for key_of in evidence:
            claims, offers = defaultdict(list), defaultdict(list)
            for photo_id, photo in left.items():
                claims[key_of(photo)].append(photo_id)
            for file in copies:
                if file.name not in taken:
                    offers[key_of(file)].append(file)
            for value, (photo_id, *rivals) in claims.items():
                if not rivals and offers[value] and (one_picture or len(offers[value]) == 1):
                    moved[photo_id] = offers[value][0]
                    taken.add(moved[photo_id].name)
                    del left[photo_id]
    return moved


def find_moved_frames(
    lost: dict[int, KnownFile],
    videos: list[str],
    settled: Container[str],
    root: Path,
    check: Callable[[], object],
) -> dict[int, KnownFile]:
    """`find_moved` for frames, whose video moves as one. No frame takes one of the `settled` names."""
    frames, files = defaultdict[tuple[str, str], dict[int, int]](dict), {}
    for photo_id, frame in lost.items():
        name, number = split_name(frame.name)
        known = video_fingerprint(frame.fingerprint)
        frames[key := (name, picture_key(known))][photo_id] = number or 0
        files[key] = KnownFile(name, known, frame.stamp)
    found = find_moved(dict(enumerate(files.values())), videos, (), Counter(), root, check) if lost else {}
    return {
        photo_id: KnownFile(name, frame_fingerprint(video.fingerprint, number), video.stamp)
        for index, numbers in enumerate(frames.values())
        if (video := found.get(index))
        for photo_id, number in numbers.items()
        if (name := frame_name(video.name, number)) not in settled
    }


def frames_that_follow(
    moved: dict[int, str], names: dict[int, str], unknown: Iterable[int], root: Path
) -> dict[int, str]:
    """New names for the frames of a moved video that have no fingerprint, such as suggested ones."""
    renamed = {split_name(names[each])[0]: split_name(name)[0] for each, name in moved.items()}
    taken, following = {*names.values(), *moved.values()}, {}
    for photo_id in unknown:
        video, number = split_name(names[photo_id])
        has_gone = number is not None and video in renamed and not holds_any(root, [video])
        if has_gone and (name := frame_name(renamed[video], number or 0)) not in taken:
            following[photo_id] = name
    return following


def _candidates(
    lost: list[KnownFile],
    names: Iterable[str],
    unlabelled: Container[str],
    root: Path,
    check: Callable[[], object],
) -> Iterator[KnownFile]:
    """The files that could be a lost photo, with the kinds of fingerprint that can tell. No others are read."""
    full = {file_key(each.fingerprint): each.fingerprint for each in lost if not is_sampled(each.fingerprint)}
    sizes = {file_size(each) for each in full}
    sampled_sizes = {file_size(each.fingerprint) for each in lost if is_sampled(each.fingerprint)}
    own_files = {each.stamp.file for each in lost if each.stamp}
    last_seen = min(each.stamp.taken if each.stamp else 0 for each in lost)
    for name in names:
        check()
        if not (stamp := FileStamp.of(root / name)):
            continue
        renamed, is_new, is_listed = stamp.file in own_files, stamp.touched > last_seen, name in unlabelled
        if is_listed and not (renamed or is_new):  # a photo in its own right, even if it is a copy
            continue
        may_be_retagged = bool(full) and is_new and not is_listed
        if (stamp.size in sizes or may_be_retagged) and (found := fingerprint(root / name, known=full)):
            yield KnownFile(name, found, stamp)
        is_doubtful = is_listed and not renamed and name.lower().endswith(_UNCOMPRESSED)
        if stamp.size in sampled_sizes and not is_doubtful and (found := sampled_fingerprint(root / name)):
            yield KnownFile(name, found, stamp)


def _last_parts(count: int, file: KnownFile) -> tuple[str, ...]:
    return tuple(file.name.split("/")[-count:])


def _is_one_picture(files: list[KnownFile], root: Path, check: Callable[[], object]) -> bool:
    first = len(files) > 1 and fingerprint(root / files[0].name)
    for file in files[1:]:
        check()
        if fingerprint(root / file.name) != first:
            return False
    return True
