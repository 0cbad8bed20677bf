"""Matching imported photos to those of a project."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from poselets._utils.errors import UnreadablePhoto
from poselets._utils.paths import frame_name, image_name, relative_name, split_name
from poselets._utils.progress import Progress, unwatched
from poselets.labels import Dataset, Photo
from poselets.media.fingerprints import (
    FileStamp,
    file_size,
    is_sampled,
    picture_key,
)
from poselets.media.images import orientation, read_image
from poselets.media.sources import VideoFrame, as_source
from poselets.project.store import Project

_RECODING_ERROR = 2  # the mean difference in grey levels that saving a JPEG again may make


class IncomingLabels(Struct, frozen=True):
    """Labels that are about to be imported."""

    title: str
    dataset: Dataset
    fingerprints: dict[int, str] = {}  # of the files that were labelled, where the source knows them

    @classmethod
    def of(cls, project: Project, progress: Progress) -> "IncomingLabels":
        photos = tuple(project.photos(progress=progress))
        dataset = Dataset(project.root, project.categories, photos, project.extra, project.remarks)
        return cls(project.title, dataset, project.stored_fingerprints())


class PhotoMatch(NamedTuple):
    """An incoming photo, under the name that it has or will have in the project."""

    photo: Photo
    known_as: int | None  # its id in the project; None if it is new
    missing: bool = False  # it is new, and its file was not found
    given_name: str = ""  # its name in the incoming data set


def match_photos(
    project: Project,
    incoming: IncomingLabels,
    progress: Progress = unwatched,
    settled: Mapping[str, int] | None = None,
    moved: Mapping[int, str] | None = None,
) -> list[PhotoMatch]:
    """A photo is known if it is the same file, or else has the same picture; failing a file, the same name.

    `settled` has the ids of the incoming names that are matched already. `moved` has the new names of
    photos that the project has yet to follow.
    """
    files = _by_file(incoming.dataset, _same_videos(project, incoming))
    names, settled = {**project.names, **(moved or {})}, settled or {}
    ours = _ProjectPhotos(project, names, progress)
    known = {file: ours.take(settled[photo.name]) for file, photo in files.items() if photo.name in settled}
    for file, photo in files.items():
        if file not in known:
            known[file] = ours.take_file(file, incoming.fingerprints.get(photo.id))
    folder_name = cache(lambda folder: relative_name(Path(folder), project.root))
    claims = cache(lambda: Counter(ours.named(photo.name) for photo in files.values()))
    in_use = Counter(incoming.fingerprints.values())
    taken, matches = set(names.values()), []
    for done, (file, photo) in enumerate(files.items()):
        progress(done, len(files))
        photo_id, content = known[file], incoming.fingerprints.get(photo.id)
        exists = photo_id is not None or _exists(file)
        if photo_id is None and exists and content:
            exists = not _is_other(Path(file), content)
        if photo_id is None and ours.left:
            if exists and os.path.islink(file):  # noqa: PTH114
                photo_id = ours.take_file(os.path.realpath(file), content)
            if photo_id is None:
                content = content or (as_source(file).fingerprint() if exists else None)
                if content:
                    is_shared = is_sampled(content) and in_use[content] > 1
                    photo_id = ours.take_content(content, photo.name, claims(), is_shared)
                else:
                    photo_id = ours.take_name(photo.name, claims())
            if photo_id is None and exists:
                photo_id = ours.take_upright_copy(Path(file), photo.name)
            if photo_id is None:
                photo_id = ours.take_exported_frame(Path(file) if exists else None, photo.name)
        if photo_id is not None:
            matches.append(PhotoMatch(replace(photo, name=names[photo_id]), photo_id, given_name=photo.name))
        elif exists or photo.instances or photo.complete:
            folder, base = os.path.split(file)
            name = f"{folder_name(folder)}/{base}".removeprefix("./") if exists else photo.name
            while name in taken or (content and not exists and _is_other(project.root / name, content)):
                name = f"{incoming.title}/{name.lstrip('./')}"
            taken.add(name)
            missing = not exists and not _exists(str(project.root / name))
            matches.append(PhotoMatch(replace(photo, name=name), None, missing, photo.name))
    return matches


class _ProjectPhotos:
    """A project's photos, each of which can be taken once."""

    def __init__(self, project: Project, names: dict[int, str], progress: Progress) -> None:
        self._project, self._progress = project, progress
        self._names, self.left = names, dict(names)
        self._stored = project.stored_fingerprints()
        root = os.path.realpath(project.root)
        self._by_file = {_file(root, name): i for i, name in self.left.items() if i not in project.replaced}
        self._unread: dict[bool, dict[int, list[int]]] = {}  # by `is_sampled`, then by file size
        self._by_picture: dict[str | None, set[int]] = defaultdict(set)
        for each, known in self._stored.items():
            self._by_picture[picture_key(known)].add(each)
        self._by_ending: dict[str, list[int]] = defaultdict(list)
        self._by_name: dict[str, int] = {}
        frames = (each for listed in project.videos.values() for each in listed.values())
        self._frames = {image_name(names[each]).lstrip("./"): each for each in frames}

    def take_file(self, file: str, content: str | None) -> int | None:
        found = self._by_file.get(file)
        if found in self.left and (content is None or self._may_show(found, content)):
            return self.take(found)
        return None

    def take_content(
        self, content: str, name: str, claims: Counter[int | None], is_shared: bool
    ) -> int | None:
        """Of several copies, the one whose name ends most like `name`, and that no other incoming photo names.

        A sampled fingerprint that several photos have (`is_shared`, among the incoming) needs the name too.
        """
        namesake = self.named(name)
        if namesake is not None and self._may_show(namesake, content):
            return self.take(namesake)
        self._read_files_like(content)
        copies = self._by_picture[picture_key(content)]
        if is_shared or (is_sampled(content) and len(copies) > 1):
            return None
        free = sorted(each for each in copies if each in self.left and (len(copies) == 1 or not claims[each]))
        best = max(free, key=lambda each: len(_endings(self.left[each]) & _endings(name)), default=None)
        return self.take(best)

    def take_upright_copy(self, file: Path, name: str) -> int | None:
        """The photo of that name, if it is stored turned and the file is an upright copy, as exports make."""
        with suppress(UnreadablePhoto):
            if (found := self.named(name)) is not None and orientation(self._project.file(found)) != 1:
                return self.take(found) if self._looks_like(found, file) else None
        return None

    def take_exported_frame(self, file: Path | None, name: str) -> int | None:
        """The frame that exports would give this name, unless the file shows something else."""
        found = self._frames.get(max(_endings(name) & self._frames.keys(), key=len, default=""))
        with suppress(UnreadablePhoto):
            if found in self.left and (file is None or self._looks_like(found, file)):
                return self.take(found)
        return None

    def take_name(self, name: str, claims: Counter[int | None]) -> int | None:
        """A partial match counts only if no other incoming photo claims it: two videos each have a frame 1."""
        found = self.named(name)
        is_clear = found is not None and (self.left[found] == name or claims[found] == 1)
        return self.take(found) if is_clear else None

    def named(self, name: str) -> int | None:
        """The photo of that name; or the only one whose path ends so, or with which `name` ends."""
        if not self._by_name:
            for each, ours in self._names.items():
                self._by_name[ours] = each
                for ending in _endings(ours):
                    self._by_ending[ending].append(each)
        if name not in self._by_name and (longer := self._by_ending.get(name)):
            found = longer[0] if len(longer) == 1 else None
        else:
            found = self._by_name.get(max(_endings(name) & self._by_name.keys(), key=len, default=name))
        return found if found in self.left else None

    def take(self, photo_id: int | None) -> int | None:
        if photo_id is not None:
            del self.left[photo_id]
        return photo_id

    def _looks_like(self, photo_id: int, file: Path) -> bool:
        ours, theirs = self._project.source(photo_id).read(), read_image(file)
        return ours.shape == theirs.shape and abs(ours.astype("int16") - theirs).mean() < _RECODING_ERROR

    def _may_show(self, photo_id: int, content: str) -> bool:
        return self._picture(photo_id, content) in (picture_key(content), None)

    def _picture(self, photo_id: int, like: str) -> str | None:
        """The picture key of a photo, from a fingerprint of the same kind as `like`. None if it is unknown."""
        found = self._stored.get(photo_id)
        if not found or (is_sampled(found) != is_sampled(like) and photo_id not in self._project.replaced):
            found = self._project.source(photo_id).fingerprint(like)
        return found and picture_key(found)

    def _read_files_like(self, content: str) -> None:
        """Fingerprint the photos whose files have the size in `content`. No others are read."""
        if is_sampled(content) not in self._unread:
            by_size = self._unread[is_sampled(content)] = defaultdict(list)
            for done, each in enumerate(self._project.names):
                self._progress(done, len(self._project.names))
                by_size[self._size(each)].append(each)
        unread = self._unread[is_sampled(content)].pop(file_size(content), [])
        for done, each in enumerate(unread):
            self._progress(done, len(unread))
            self._by_picture[self._picture(each, content)].add(each)

    def _size(self, photo_id: int) -> int:
        try:
            known = self._stored.get(photo_id)
            return file_size(known) if known else self._project.file(photo_id).stat().st_size
        except (OSError, ValueError):
            return -1


def _file(root: str, name: str) -> str:
    return os.path.normpath(os.path.join(root, name))  # noqa: PTH118 (several times quicker)


def _same_videos(project: Project, incoming: IncomingLabels) -> dict[str, str]:
    """The file of the project's video that each incoming one is: by its frames, or failing those by its name."""
    dataset, root, same = incoming.dataset, os.path.realpath(project.root), {}
    for video, frame in {each.video: each for each in dataset.photos if each.video}.items():
        named = [each for each in project.videos if video in _endings(each) or each in _endings(video)]
        if content := incoming.fingerprints.get(frame.id) or dataset.source(frame).fingerprint():
            stamps = {each: FileStamp.of(project.root / each) for each in project.videos}
            sized = [each for each, stamp in stamps.items() if stamp and stamp.size == file_size(content)]
            shown = (
                e for e in named + sized if VideoFrame(project.root / e, frame.frame or 0).holds(content)
            )
            named = list(islice(shown, 1))
        if len(named) == 1:
            same[video] = _file(root, named[0])
    return same


def _by_file(dataset: Dataset, videos: Mapping[str, str]) -> dict[str, Photo]:
    """Records that name one file are one photo. `videos` has other files for some of the videos."""
    root, photos = os.path.realpath(dataset.root), dict[str, Photo]()
    for photo in dataset.photos:
        video, number = split_name(photo.name)
        name = frame_name(videos[video], number) if number is not None and video in videos else photo.name
        first = photos.setdefault(file := _file(root, name), photo)
        if first is not photo:
            seen = {(each.category_id, each.box, each.keypoints) for each in first.instances}
            more = (e for e in photo.instances if (e.category_id, e.box, e.keypoints) not in seen)
            photos[file] = replace(first, instances=(*first.instances, *more))
    return photos


def _endings(name: str) -> set[str]:
    """a/b/c.png ends with itself, b/c.png and c.png."""
    parts = name.split("/")
    return {"/".join(parts[start:]) for start in range(len(parts))}


def _exists(file: str) -> bool:
    return os.path.isfile(split_name(file)[0])  # noqa: PTH113 (never raises)


def _is_other(file: Path, content: str) -> bool:
    return as_source(file).holds(content) is False
