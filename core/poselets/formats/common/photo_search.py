"""Finding the photos that a label file means: in the usual places, by another computer's paths, or by frame number."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from poselets._utils.errors import PoseletsError
from poselets._utils.files import data_folder
from poselets._utils.paths import PHOTO_SUFFIXES, find_photos, holds_any
from poselets.formats.common.folders import files_below, stem
from poselets.formats.common.interface import ReadOptions

Matches = tuple[Path, dict[str, str]]  # a folder, and the name in it for each stated name that was found

_NUMBERED = re.compile(r"(.*?)(?<![0-9])([0-9]{1,18})", re.DOTALL)


def photo_folder(file: Path, names: Sequence[str], stated: str | None = None) -> Path:
    """The usual place that holds a file's photos, such as val2017 for annotations/instances_val2017.json."""
    here, split = file.resolve().parent, file.stem.rsplit("_", 1)[-1]
    places = [base / sub for base in (here, here.parent) for sub in ("", "images", split, f"images/{split}")]
    if stated is not None:
        places.insert(0, Path(os.path.normpath(here / stated)))
    return next((place for place in places if holds_any(place, names)), here)


def unpack_folder(source: Path) -> Path:
    """Where the photos that are embedded in a data set are kept as files."""
    return data_folder() / "unpacked" / hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]


def photos_by_stem(folder: Path) -> dict[str, str]:
    return {stem(name): name for name in files_below(folder, *PHOTO_SUFFIXES)}


def find_by_name(file: Path, names: Sequence[str], options: ReadOptions, prefix: str = "") -> Matches:
    """In the folder that holds the most of them. `prefix` matches what a tool may have put before a name."""
    first = Path(names[0] if names else "")
    stated = [first.parent] if first.is_absolute() and holds_any(first.parent, [first.name]) else []
    best: Matches = options.images or file.absolute().parent, {}
    for folder, present in _places(file, options, *stated):
        matches = _match(names, present, prefix)
        if len(matches) > len(best[1]):
            best = folder, matches
        if len(matches) == len(names):
            break
    return best


def find_by_path(folder: Path, paths: Sequence[str], options: ReadOptions) -> Matches:
    """Files by the paths that a label file in `folder` gives, which may be another computer's.

    Each gets a name. One that is not found, or that could be the same file as another, is named as missing.
    """
    here, into = folder.resolve(), options.into
    bases = [options.images.resolve()] if options.images else [here, here / "videos", here / "images"]
    if into and not options.images:
        bases += dict.fromkeys(
            [into.root.resolve(), *((into.root.resolve() / each).parent for each in into.all_videos())]
        )
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        by_folder[path[: path.rfind("/") + 1]][path] = path.rpartition("/")[2]
    found: dict[str, Path] = {}
    for stated, names in by_folder.items():
        parts = [each for each in stated.split("/")[-20:] if each and ":" not in each]
        places = [base.joinpath(*parts[start:]) for start in range(len(parts) + 1) for base in bases]
        places = places if options.images else [here / stated, *places]
        if place := next((each for each in places if holds_any(each, names.values())), None):
            found |= {path: Path(os.path.normpath(place / name)) for path, name in names.items()}
    uses = Counter(found.values())
    found = {
        path: file
        for path, file in found.items()
        if uses[file] == 1 or file == Path(os.path.normpath(here / path))
    }
    root, folders = bases[0], {file.parent for file in found.values()}
    if len({each.anchor for each in folders}) == 1 and not all(each.is_relative_to(root) for each in folders):
        root = Path(os.path.commonpath(folders))
    named = {
        path: (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
        for path, file in found.items()
    }
    bare = {path: named.get(path) or path.rpartition("/")[2] for path in paths}
    repeats = Counter(bare.values())
    return root, {path: name if path in named or repeats[name] == 1 else path for path, name in bare.items()}


def find_frames(file: Path, video: str, options: ReadOptions, *more: Path) -> Matches:
    """The frames of a video by their numbers, such as "42" for img0042.png.

    They are the photos that are named after the video, or whose folder is; or else the only numbered series.
    """
    only: list[Matches] = []
    for folder, present in _places(file, options, *more):
        series: dict[str, dict[str, str]] = defaultdict(dict)
        for name in present:
            if found := _NUMBERED.fullmatch(stem(name)):
                series[found[1]][str(int(found[2]))] = name
        titles = {start: f"{folder.name}/{start}".rstrip("_-. ").split("/")[-2:] for start in series}
        named = [start for start in series if video and video in titles[start]]
        if len(named) == 1:
            return folder, series[named[0]]
        # DeepLabCut names each folder in labeled-data after its video.
        of_other_video = video and any("labeled-data" in (folder / start).parts for start in series)
        if len(series) == 1 and (options.images or not of_other_video):
            only.append((folder, next(iter(series.values()))))
    if not only:
        raise PoseletsError(
            "gives frame numbers, not photo names. Give the folder that holds only this video's frames, "
            "named by number as in img0042.png, or import the table into their project",
            "images",
        )
    return only[0]


def _places(file: Path, options: ReadOptions, *more: Path) -> Iterator[tuple[Path, list[str]]]:
    """The folders where a file's photos may be, each with the photos in it."""
    here = file.absolute().parent
    if options.into and not options.images:
        yield options.into.root, [photo.name for photo in options.into.photos]
    usual = (*more, here / "images", here, here.parent / "images")
    for folder in [options.images] if options.images else usual:
        yield folder, find_photos(folder)


def _match(names: Iterable[str], present: Sequence[str], prefix: str) -> dict[str, str]:
    """One path must end with the other. A name that fits two photos, or a photo that fits two, is not matched."""
    exact = set(present)
    whole: dict[str, str | None] = {}
    endings: dict[str, str | None] = {}
    for photo in present:
        for first, *rest in (_endings(photo), _endings(stem(photo))):
            for index, ending in ((whole, first), *((endings, each) for each in rest)):
                index[ending] = None if ending in index else photo

    def find(name: str) -> str | None:
        if name in exact:
            return name
        own = _endings(name)
        return next((whole[each] for each in own if each in whole), endings.get(own[0]))

    found = {name: find(name) or (find(re.sub(prefix, "", name)) if prefix else None) for name in names}
    uses = Counter(found.values())
    return {name: photo for name, photo in found.items() if photo and (uses[photo] == 1 or name == photo)}


def _endings(path: str) -> list[str]:
    """For a/b/c: a/b/c, b/c and c. Uploading may change the letter case, and spaces to underscores."""
    parts = normalize("NFC", path).casefold().replace(" ", "_").rsplit("/", 20)
    return ["/".join(parts[start:]) for start in range(len(parts))]
