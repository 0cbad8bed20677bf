"""Giving a project the categories that the user has chosen."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.starting import CHOSEN
from poselet_studio.state.words import count
from poselet_studio.workspaces.annotate.editor import Editor
from poselets._utils import PoseletsError, frame_name
from poselets.formats import read_dataset
from poselets.labels import (
    Box,
    Category,
    Instance,
    Origin,
    Skeleton,
    check_categories,
    poses,
    with_instance,
)
from poselets.project import add_photos, is_unlabelled, marked_photos

_FIRST_FRAMES = 30  # enough to train on
Choice = tuple[str, Skeleton]  # a category's name and keypoints


def adopt(editor: Editor, chosen: Sequence[Choice], points: NDArray[np.floating] | None = None) -> bool:
    """Add categories as one undo step, in place of an unused default. Raises if a name is taken.

    (K, 3) `points` become a label of the first, in the current photo.
    """
    session, project = editor.session, editor.session.project
    kept = () if is_unlabelled(project) else project.categories
    first = max((each.id for each in kept), default=0) + 1
    new = [Category(i, name, replace(its, history=())) for i, (name, its) in enumerate(chosen, first)]
    check_categories(after := (*kept, *new))
    if after == project.categories:
        return session.document.set_setting(CHOSEN, True)
    stale = () if kept else marked_photos(project)  # their marks were about the default category
    photos = {each.id: replace(each, complete=frozenset(), rejected=()) for each in stale}
    if points is not None and len(points) and (photo := editor.photo):
        label = Instance(project.new_id(), first, Box(0, 0, 0, 0), origin=Origin.DRAWN, auto_box=True)
        for index, (x, y, state) in enumerate(points.tolist()):
            label = poses.with_keypoint(label, new[0].skeleton, index, (x, y), state, editor.size)
        photos[photo.id] = with_instance(photos.get(photo.id, photo), label)
    edit = project.edit(f"add the category {new[0].name}", photos.values())
    if not session.document.apply(replace(edit, categories=(project.categories, after))):
        return False
    editor.choose_category(first)
    if kept:
        session.messages.notify("Photos count as unfinished until the new category is labelled in them too")
    return True


def list_first_frames(session: Session, then: Callable[[], object] = lambda: None) -> None:
    """If a video is shown and has nothing else listed, list frames from all over it. `then` follows either way."""
    project, video, shown = session.project, session.player.name, session.current.photo
    if video is None or len(taken := set(project.videos[video])) > 1:
        then()
        return

    def choose(job: Job) -> list[str]:
        with IMPORT_LOCK:
            from poselets.assist import evenly_spaced

        numbers = evenly_spaced(project.root / video, _FIRST_FRAMES - len(taken), taken, job.report)
        return [frame_name(video, each) for each in numbers]

    def add(names: list[str]) -> None:
        if session.project is project and session.document.write(lambda: add_photos(project, names)):
            if session.current.photo == shown:
                then()
            session.messages.notify(f"Listed {count(len(names), 'frame')} from all over the video to label")

    session.jobs.run(choose, add, title="Choosing frames")


def categories_of_project(path: Path, job: Job) -> list[Choice]:
    """Of a project or any data set: those that have keypoints and labels, as far as any has."""
    dataset = read_dataset(path, progress=job.report)
    used = {each.category_id for photo in dataset.photos for each in photo.instances}
    ranks = [(each.id in used and bool(each.skeleton.names), each.id in used) for each in dataset.categories]
    if not ranks:
        raise PoseletsError(f"{path.name} has no categories")
    best = max(ranks)
    return [(e.name, e.skeleton) for e, rank in zip(dataset.categories, ranks, strict=True) if rank == best]


def category_of_model(path: Path) -> tuple[str, Choice]:
    """The name of the model's kind, and what it finds."""
    with IMPORT_LOCK:
        from poselets.models import KINDS, model_kind

        kind = KINDS.get(model_kind(path) or "") or next(iter(KINDS.values()))  # which says what is wrong
        found = kind.finds(kind.load(path))
    return kind.name, (found.category, found.skeleton)
