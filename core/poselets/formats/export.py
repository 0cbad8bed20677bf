"""Writing a planned export, whole or not at all."""

import filecmp
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.files import atomic_write, atomic_write_folder, write_new
from poselets._utils.paths import EXPORT_MARK, PHOTO_SUFFIXES, image_name, is_video, relative_name
from poselets._utils.progress import Progress, counted, part_of, unwatched
from poselets.formats import native
from poselets.formats.common.export_output import ExportOutput, as_png, safe_name, unique_names
from poselets.formats.common.folders import stem
from poselets.formats.common.interface import PhotoLayout
from poselets.formats.common.manifest import (
    NAME,
    OWN_NAMES,
    Manifest,
    common_folder,
    make_manifest,
    manifest_path,
    read_manifest,
)
from poselets.formats.export_plan import ExportOptions, ExportPlan, photo_sizes, plan_export
from poselets.formats.locating import locate
from poselets.formats.reading import open_copy, read_dataset
from poselets.labels import Dataset
from poselets.project.changes import forget_authors
from poselets.project.database import backup_folder
from poselets.project.store import DEFAULT_NAME

_WHOLE_NAMES = ("coco", "cvat", "dlc", "sleap")  # the others name a label file after the photo's stem


class TargetExists(PoseletsError):
    """Something would be replaced, which the user has not allowed."""


def write_dataset(
    dataset: Dataset,
    path: Path | str,
    to: str,
    *,
    validation: float = 0,
    seed: int = 0,
    copy_photos: bool | None = None,
    complete_only: bool = False,
    force: bool = False,
    progress: Progress = unwatched,
) -> ExportPlan:
    """Write labels as "coco", "yolo", "labelme", "cvat", "dlc", "sleap", "voc", "berkeley" or "project".

    `validation` is the share of the photos for a seeded split. Photos are copied by default only where the format
    cannot refer to them. Nothing is replaced without `force`. The result has the `counts` and the `losses`.
    """
    plan = plan_export(dataset, to, ExportOptions(complete_only, copy_photos, validation, seed))
    write_export(plan, Path(path), force, progress)
    return plan


def write_export(
    plan: ExportPlan,
    target: Path,
    force: bool = False,
    progress: Progress = unwatched,
    source: Path | None = None,
) -> None:
    """Raises `TargetExists` unless `force` is given or nothing is replaced. `source` is never replaced.

    In a folder, the files of our last export there give way; any others stay unless they share a name.
    """
    target = _target_file(plan.format.key, target)
    check_target(plan, target, force, source)
    native.back_up_if_project(target)
    if plan.format.key == "project":
        return native.write(plan.dataset, target, progress)
    try:
        if plan.is_folder(target):
            ours = {NAME, *read_manifest(target).files} if target.is_dir() else set()
            with atomic_write_folder(target, ours) as partial:
                output = ExportOutput(partial, target, True, plan.options.validation > 0, progress)
                _write_folder(plan, output)
                _check_photos_stay(output, ours)
        else:
            _write_file(plan, target, progress)
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end + 10]
        raise PoseletsError(f"The name in {near!r} is not valid text; rename that photo") from None


def check_target(plan: ExportPlan, target: Path, force: bool, source: Path | None = None) -> None:
    if not target.exists():
        return
    if not (target.is_dir() or target.is_file()):
        raise PoseletsError(f"{target} is neither a file nor a folder")
    if target.is_dir() and not plan.is_folder(target):
        raise PoseletsError(f"{target} is a folder; name the file to write")
    place = target.resolve()
    if source:
        _check_source_stays(target, source)
    if target.is_file() and target.suffix.lower() in PHOTO_SUFFIXES:
        raise PoseletsError(f"{target} is a photo; name another place")
    if target.is_file() and is_video(target):
        raise PoseletsError(f"{target} is a video; name another place")
    if target.is_dir() and Path.cwd().is_relative_to(place):
        raise PoseletsError(f"{target} is or holds the working folder; name a folder of the export's own")
    if target.is_dir() and not any(target.iterdir()):
        return
    files = (plan.dataset.path(each) for each in plan.dataset.photos if each.id in plan.readable)
    if any(Path(os.path.realpath(each)).is_relative_to(place) for each in files):
        raise PoseletsError(f"{target} is or holds a photo of the data set; name another place")
    if not force:
        raise TargetExists(f"{target} exists")


def convert(
    source: Path,
    target: Path,
    to: str,
    options: ExportOptions | None = None,
    *,
    images: Path | None = None,
    force: bool = False,
    unfinished: bool = False,
    progress: Progress = unwatched,
    tell: Callable[[str], object] = lambda sentence: None,
) -> ExportPlan:
    """Write any data set in any format. With `unfinished`, no photo counts as complete.

    `tell` gets what the reader passed over and what the format cannot hold, before anything is written.
    """
    options = options or ExportOptions()
    dataset = read_dataset(source, images, part_of(progress, 0, 3))
    if unfinished:
        dataset = dataset.as_unfinished()
    sizes = {} if to == "project" else photo_sizes(dataset, part_of(progress, 1, 3))
    plan, target = plan_export(dataset, to, options, sizes), _target_file(to, target)
    check_target(plan, target, force, source)
    for sentence in (*dataset.remarks, *plan.losses):
        tell(sentence)
    unchanged = not (options.complete_only or options.validation or images or unfinished)
    if to == "project" and unchanged and native.find(source):
        # A copy, which keeps what a data set leaves out.
        native.back_up_if_project(target)
        with closing(open_copy(source)) as copy:
            if source.resolve().parent != backup_folder(target.resolve()):  # a restore is no export
                forget_authors(copy.db)
            native.save_over(copy, target, part_of(progress, 2, 3))
    else:
        write_export(plan, target, force, part_of(progress, 2, 3), source)
    return plan


def _check_source_stays(target: Path, source: Path) -> None:
    place, found = target.resolve(), locate(source)
    if any(each.resolve().is_relative_to(place) for each in (source, *(path for _, path in found))):
        raise PoseletsError(f"{target} is or holds the source itself; name another place")
    for kind, path in found:
        is_inside = place.is_relative_to(path.resolve()) and not (target / NAME).is_file()
        if is_inside and [each.format for each in locate(target)] == [kind]:
            raise PoseletsError(f"{target} is part of the source; name another place")


def _check_photos_stay(output: ExportOutput, ours: set[str]) -> None:
    """A copy may take the place of one from our last export, or of its equal, but never of another photo."""
    for name in output.files if output.target.is_dir() else ():
        old = output.target / name
        is_theirs = name not in ours and old.suffix.lower() in PHOTO_SUFFIXES and old.is_file()
        if is_theirs and not filecmp.cmp(old, output.path / name, shallow=False):
            raise PoseletsError(f"{old} is another photo of the same name; name another place")


def _target_file(key: str, target: Path) -> Path:
    return target / DEFAULT_NAME if key == "project" and target.is_dir() else target


def _write_file(plan: ExportPlan, target: Path, progress: Progress) -> None:
    dataset = _with_frame_files(plan, target, progress) if plan.writes_frames else plan.dataset
    with atomic_write(target) as partial:
        output = ExportOutput(partial, target, False, False, progress)
        output.manifest = _manifest_by_path(dataset, plan.format.key, target.parent)
        plan.format.writer.write(dataset, output)
        if output.beside:
            with atomic_write(manifest_path(target)) as beside:
                beside.write_bytes(msgspec.json.encode(output.manifest))


def _manifest_by_path(dataset: Dataset, key: str, folder: Path) -> Manifest:
    """For an export in `folder` that leaves the photos where they are."""
    manifest = make_manifest(dataset, key, [each.name.replace("\\", "/") for each in dataset.photos])
    manifest.photo_folder = relative_name(dataset.root, folder)
    return manifest


def _with_frame_files(plan: ExportPlan, target: Path, progress: Progress) -> Dataset:
    """Write the frames into a folder beside a single file, over no other picture. Gives the data set with those."""
    dataset, folder, names = plan.dataset, target.with_name(f"{target.stem}-frames"), []
    root = folder if all(each.video for each in dataset.photos) else dataset.root
    for done, photo in enumerate(dataset.photos):
        progress(done, len(dataset.photos))
        if photo.video and photo.id in plan.readable:
            file = write_new(folder / safe_name(image_name(photo.name)), as_png(dataset.source(photo)))
            names.append(relative_name(file, root))
        else:
            names.append(image_name(photo.name))
    if folder.is_dir():  # so that a project never takes them for its own photos
        (folder / EXPORT_MARK).touch()
    return replace(_renamed(dataset, names), root=root)


def _write_folder(plan: ExportPlan, output: ExportOutput) -> None:
    key, writer, source, progress = plan.format.key, plan.format.writer, plan.dataset, output.progress
    output.progress = part_of(progress, 1, 2)
    if key == "coco" and not plan.copies:  # its files say where the photos are
        writer.write(source, output)
        manifest = make_manifest(Dataset(source.root), key, [])
    elif key == "sleap" and not plan.copies:
        writer.write(source, output)
        manifest = _manifest_by_path(source, key, output.target)
    else:
        own = _renamed(source, unique_names((safe_name(image_name(p.name)) for p in source.photos), str))
        places = [each.name for each in own.photos]
        if isinstance(writer, PhotoLayout):
            places = [writer.place(each, output.split) for each in own.photos]
        names = unique_names(places, str if key in _WHOLE_NAMES else stem)
        paths = [writer.PHOTO_FOLDER + name for name in names]
        output.manifest = manifest = make_manifest(own if plan.copies else source, key, paths)
        if plan.copies:
            _copy_photos(plan, manifest, output, part_of(progress, 0, 2))
        else:
            manifest.photo_folder = relative_name(source.root, output.target)
        writer.write(replace(_renamed(source, names), root=output.target / writer.PHOTO_FOLDER), output)
    manifest.files = output.files
    (output.path / NAME).write_bytes(msgspec.json.encode(manifest))


def _copy_photos(plan: ExportPlan, manifest: Manifest, output: ExportOutput, progress: Progress) -> None:
    renamed = common_folder(manifest.photos) is None
    photos = counted(plan.dataset.photos, len(plan.dataset.photos), progress)
    for photo, (path, entry) in zip(photos, manifest.photos.items(), strict=True):
        if photo.id in plan.readable:
            if photo.video:
                output.put(path, as_png(plan.dataset.source(photo)))
            else:
                output.put_photo(path, plan.dataset.path(photo), orientation=plan.readable[photo.id][1])
            if renamed:
                output.put_again(f"{OWN_NAMES}/{entry.name}", path)


def _renamed(dataset: Dataset, names: list[str]) -> Dataset:
    photos = (replace(photo, name=name) for photo, name in zip(dataset.photos, names, strict=True))
    return replace(dataset, photos=tuple(photos))
