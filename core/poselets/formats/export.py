"""Exporting: which photos go out and what is lost, and then writing that whole or not at all."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from poselets.errors import PoseletsError, UnreadablePhoto
from poselets.files import replacing, replacing_folder
from poselets.formats import locate, project, read_dataset
from poselets.formats.base import Progress, Size, part_of, silent, stem, tracked
from poselets.formats.losses import Holds, restrict
from poselets.formats.manifest import NAME, OWN_NAMES, common_folder, describe, read_manifest
from poselets.formats.output import Output, distinct, safe_name
from poselets.formats.registry import FORMATS, Format
from poselets.images import image_size, relative_name
from poselets.labels import Dataset, Photo
from poselets.labels.fit import misfit
from poselets.labels.project import DEFAULT_NAME, Project

Sizes = Mapping[int, Size]  # by photo id, of the files that can be read
_WHOLE_NAMES = ("coco", "cvat", "dlc")  # the others name a label file after the photo's stem


class TargetExists(PoseletsError):
    """Something would be replaced, which needs the user's word."""


class Options(Struct, frozen=True):
    complete_only: bool = False
    copy_photos: bool = False  # otherwise a folder gets links to them
    validation: float = 0.0  # the share of the photos that go into a split of their own
    seed: int = 0


class Counts(NamedTuple):
    photos: int
    objects: int
    unfinished: int  # photos that went out although they are not complete
    left_out: int  # unfinished photos that did not
    validation: int = 0

    def __str__(self) -> str:
        parts = [f"photos: {self.photos:,}", f"objects: {self.objects:,}"]
        parts += [f"for validation: {self.validation:,}"] if self.validation else []
        parts += [f"unfinished photos included: {self.unfinished:,}"] if self.unfinished else []
        parts += [f"unfinished photos left out: {self.left_out:,}"] if self.left_out else []
        return ", ".join(parts)


class Plan(Struct, frozen=True):
    """An export, ready to be shown to the user and then written."""

    format: Format
    options: Options
    dataset: Dataset  # as it will be written
    counts: Counts
    losses: tuple[str, ...]
    readable: frozenset[int] = frozenset()  # the photos whose files can go out

    @property
    def needs_folder(self) -> bool:
        wanted = self.options.copy_photos or self.options.validation > 0
        return not self.format.suffix or (wanted and self.format.key != "project")

    def is_folder(self, target: Path) -> bool:
        """CVAT and DeepLabCut have more than one file to give, unless a single one is asked for by its suffix."""
        whole = self.format.key in ("coco", "project")
        return self.needs_folder or not (whole or target.suffix.lower() == self.format.suffix)


def photo_sizes(dataset: Dataset, progress: Progress | None = None) -> Sizes:
    sizes = {}
    for photo in tracked(dataset.photos, progress or silent):
        with suppress(UnreadablePhoto):
            sizes[photo.id] = image_size(dataset.path(photo))
    return sizes


def plan_export(
    dataset: Dataset, to: str, options: Options | None = None, sizes: Sizes | None = None
) -> Plan:
    """An unfinished photo without labels is left out: other tools would take it to hold no objects."""
    kind, options = _format(to), options or Options()
    if not 0 <= options.validation < 1:
        raise PoseletsError("The share for validation must be from 0 to under 1, such as 0.2")
    if to == "project" and options.copy_photos:
        raise PoseletsError("A project refers to its photos where they are; copy their folder with it")
    declared = frozenset(each.id for each in dataset.categories)
    finished = {photo.id for photo in dataset.photos if declared and photo.complete >= declared}
    wanted = [
        photo
        for photo in dataset.photos
        if photo.id in finished or (not options.complete_only and (photo.instances or to == "project"))
    ]
    left_out = len(dataset.photos) - len(wanted)
    if to == "project":
        chosen, losses, sizes = replace(dataset, photos=tuple(wanted)), list[str](), {}
    else:
        sizes = photo_sizes(replace(dataset, photos=tuple(wanted))) if sizes is None else sizes
        photos, unfit = _fitting(wanted, sizes, kind)
        chosen, losses = restrict(replace(dataset, photos=tuple(photos)), kind.holds, kind.fields)
        losses = unfit + losses
    if not chosen.photos and (dataset.photos or to not in ("coco", "project")):
        proposals = any(photo.proposals for photo in dataset.photos)
        why = (
            "proposals are not labels until they are accepted"
            if proposals
            else "no photo is finished or has labels"
        )
        why = "no photo is finished" if options.complete_only else why
        raise PoseletsError(f"Nothing can go out as {kind.title}: {'; '.join(losses[:2]) if wanted else why}")
    if options.validation:
        chosen = _split(chosen, options)
    counts = Counts(
        len(chosen.photos),
        sum(len(photo.instances) for photo in chosen.photos),
        sum(photo.id not in finished for photo in chosen.photos) if to != "project" else 0,
        left_out,
        sum(photo.held_out for photo in chosen.photos) if options.validation or to == "yolo" else 0,
    )
    plan = Plan(kind, options, chosen, counts, (), frozenset(sizes))
    if plan.needs_folder and (missing := sum(photo.id not in sizes for photo in chosen.photos)):
        losses.append(f"Photos whose files cannot be read go out as labels only: {missing:,}")
    if to == "dlc" and options.validation:
        losses.append("DeepLabCut makes its own split, and will not see this one")
    return replace(plan, losses=tuple(losses))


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
    if target.is_dir() != plan.is_folder(target):
        this, wanted = ("folder", "file") if target.is_dir() else ("file", "folder")
        if target.is_dir() or not force:
            error = PoseletsError if target.is_dir() else TargetExists
            raise error(
                f"{target} is a {this}; name the {wanted} to write"
                + ("" if target.is_dir() else ", or add --force")
            )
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


def _format(key: str) -> Format:
    if key not in FORMATS:
        raise PoseletsError(f"There is no format {key!r}; there are: {', '.join(FORMATS)}")
    return FORMATS[key]


def _target_file(key: str, target: Path) -> Path:
    return target / DEFAULT_NAME if key == "project" and target.is_dir() else target


def _fitting(photos: list[Photo], sizes: Sizes, kind: Format) -> tuple[list[Photo], list[str]]:
    """The photos with their true sizes, less those whose labels would land in the wrong place."""
    kept, reasons, unknown = [], [], 0
    for photo in photos:
        size = sizes.get(photo.id)
        if size and (reason := misfit(photo, size)):
            reasons.append(reason)
        elif size or photo.width or Holds.OUTSIDE in kind.holds:
            kept.append(replace(photo, width=size[0], height=size[1]) if size else photo)
        else:
            unknown += 1
    losses = (
        [f"Photos that their labels do not fit are left out: {len(reasons):,} ({reasons[0]})"]
        if reasons
        else []
    )
    return kept, losses + ([f"Missing photos of unknown size are left out: {unknown:,}"] if unknown else [])


def _split(dataset: Dataset, options: Options) -> Dataset:
    """Held-out photos first, then others in an order that only the seed and their names decide."""
    if len(dataset.photos) < 2:
        raise PoseletsError("A split needs at least two photos")

    def rank(photo: Photo) -> tuple[bool, bytes]:
        return not photo.held_out, hashlib.sha256(b"%d %b" % (options.seed, os.fsencode(photo.name))).digest()

    wanted = max(
        round(options.validation * len(dataset.photos)), 1, sum(each.held_out for each in dataset.photos)
    )
    chosen = {photo.id for photo in sorted(dataset.photos, key=rank)[: min(wanted, len(dataset.photos) - 1)]}
    return replace(
        dataset, photos=tuple(replace(each, held_out=each.id in chosen) for each in dataset.photos)
    )


def _write_file(plan: Plan, target: Path, progress: Progress) -> None:
    dataset = plan.dataset
    with replacing(target) as partial:
        output = Output(partial, target, False, False, progress)
        output.manifest = describe(dataset, plan.format.key, [photo.name for photo in dataset.photos])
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
