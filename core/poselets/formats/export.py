"""Writing a planned export, whole or not at all."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from poselets.errors import PoseletsError
from poselets.files import replacing, replacing_folder
from poselets.formats import locate, project, read_dataset
from poselets.formats.base import Progress, part_of, silent, stem, tracked
from poselets.formats.manifest import NAME, OWN_NAMES, common_folder, describe, read_manifest
from poselets.formats.output import Output, distinct, safe_name
from poselets.formats.plan import Counts, Options, Plan, Sizes, photo_sizes, plan_export
from poselets.images import relative_name
from poselets.labels import Dataset
from poselets.labels.project import DEFAULT_NAME, Project

__all__ = [
    "Counts",
    "Options",
    "Plan",
    "Sizes",
    "TargetExists",
    "check_target",
    "convert",
    "photo_sizes",
    "plan_export",
    "write_export",
]

_WHOLE_NAMES = ("coco", "cvat", "dlc")  # the others name a label file after the photo's stem


class TargetExists(PoseletsError):
    """Something would be replaced, which needs the user's word."""


def write_export(
    plan: Plan,
    target: Path,
    force: bool = False,
    progress: Progress | None = None,
    source: Path | None = None,
) -> None:
    """Raises `TargetExists` unless `force` is given or nothing is replaced. `source` is never replaced.

    In a folder, the files of our last export there give way; any others stay unless they share a name.
    """
    progress, target = progress or silent, _target_file(plan.format.key, target)
    check_target(plan, target, force, source)
    if plan.format.key == "project":
        if target.exists():
            project.back_up_if_project(target)
        return project.write(plan.dataset, target, progress)
    try:
        if plan.is_folder(target):
            with replacing_folder(
                target, {NAME, *read_manifest(target).files} if target.is_dir() else ()
            ) as partial:
                _write_folder(plan, Output(partial, target, True, plan.options.validation > 0, progress))
        else:
            if target.exists():
                project.back_up_if_project(target)
            _write_file(plan, target, progress)
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end + 10]
        raise PoseletsError(f"The name in {near!r} is not valid text; rename that photo") from None


def check_target(plan: Plan, target: Path, force: bool, source: Path | None = None) -> None:
    if not target.exists():
        return
    if target.is_dir() and not plan.is_folder(target):
        raise PoseletsError(f"{target} is a folder; name the file to write")
    place = target.resolve()
    sources = [source, *(path for _, path in locate(source))] if source else []
    if any(each.resolve().is_relative_to(place) for each in sources):
        raise PoseletsError(f"{target} is or holds the source itself; name another place")
    if target.is_dir() and Path.cwd().is_relative_to(place):
        raise PoseletsError(f"{target} is or holds the working folder; name a folder of the export's own")
    if target.is_dir() and not any(target.iterdir()):
        return
    if any(
        Path(os.path.realpath(plan.dataset.path(each))).is_relative_to(place)
        for each in plan.dataset.photos
        if each.id in plan.readable
    ):
        raise PoseletsError(f"{target} is or holds a photo of the data set; name another place")
    if not force:
        raise TargetExists(f"{target} exists; add --force to replace it")


def convert(
    source: Path,
    target: Path,
    to: str,
    options: Options | None = None,
    *,
    images: Path | None = None,
    force: bool = False,
    unfinished: bool = False,
    progress: Progress | None = None,
    tell: Callable[[str], object] = lambda sentence: None,
) -> Counts:
    """Write any data set in any format. With `unfinished`, no photo counts as complete.

    `tell` gets what the reader passed over and what the format cannot hold, before anything is written.
    """
    progress, options = progress or silent, options or Options()
    dataset = read_dataset(source, images, part_of(progress, 0, 3))
    if unfinished:
        dataset = replace(
            dataset, photos=tuple(replace(each, complete=frozenset()) for each in dataset.photos)
        )
    sizes = {} if to == "project" else photo_sizes(dataset, part_of(progress, 1, 3))
    plan, target = plan_export(dataset, to, options, sizes), _target_file(to, target)
    check_target(plan, target, force, source)
    for sentence in (*dataset.remarks, *plan.losses):
        tell(sentence)
    whole = (
        project.find(source)
        if to == "project" and options == Options() and not (images or unfinished)
        else None
    )
    if whole:  # a copy, with what a data set leaves out
        if target.exists():
            project.back_up_if_project(target)
        with closing(Project.open(whole, in_memory=True)) as copy:
            project.save_over(copy, target)
    else:
        write_export(plan, target, force, part_of(progress, 2, 3), source)
    return plan.counts


def _target_file(key: str, target: Path) -> Path:
    return target / DEFAULT_NAME if key == "project" and target.is_dir() else target


def _write_file(plan: Plan, target: Path, progress: Progress) -> None:
    dataset = plan.dataset
    with replacing(target) as partial:
        output = Output(partial, target, False, False, progress)
        output.manifest = describe(
            dataset, plan.format.key, [each.name.replace("\\", "/") for each in dataset.photos]
        )
        output.manifest.photo_folder = relative_name(dataset.root, target.parent)
        plan.format.module.write(dataset, output)
        if output.beside:
            with replacing(target.with_name(f".{target.name}{NAME}")) as beside:
                beside.write_bytes(msgspec.json.encode(output.manifest))


def _write_folder(plan: Plan, output: Output) -> None:
    key, module, source, progress = plan.format.key, plan.format.module, plan.dataset, output.progress
    output.progress = part_of(progress, 1, 2)
    if key == "coco" and not plan.options.copy_photos:  # its files say where the photos are
        module.write(source, output)
        manifest = describe(Dataset(source.root), key, [])
    else:
        names = distinct((safe_name(photo.name) for photo in source.photos), str)
        own = replace(
            source, photos=tuple(replace(p, name=name) for p, name in zip(source.photos, names, strict=True))
        )
        if hasattr(module, "place"):
            names = [module.place(photo, output.split) for photo in own.photos]
        names = distinct(names, str if key in _WHOLE_NAMES else stem)
        paths = [module.PHOTO_FOLDER + name for name in names]
        manifest = describe(own, key, paths)
        renamed = common_folder(manifest.photos) is None
        for photo, path in zip(tracked(source.photos, part_of(progress, 0, 2)), paths, strict=True):
            if photo.id in plan.readable:
                file = source.path(photo)
                output.put_photo(
                    path, file, plan.options.copy_photos or (key == "yolo" and module.rewrites(file))
                )
                if renamed:
                    placed_at = output.path / path
                    output.put_photo(f"{OWN_NAMES}/{manifest.photos[path].name}", placed_at, copy=False)
        placed = tuple(replace(photo, name=name) for photo, name in zip(source.photos, names, strict=True))
        module.write(replace(source, root=output.target / module.PHOTO_FOLDER, photos=placed), output)
    manifest.files = output.files
    (output.path / NAME).write_bytes(msgspec.json.encode(manifest))
