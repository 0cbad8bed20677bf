"""Times the Poselets and Evaluate workspaces in a real window on the current display.

    python benchmarks/galleries.py DATASET [--model M] [--only draw evaluate many] [--copies 40]

DATASET needs keypoints and complete photos. `many` has `--copies` different files of each photo, each with its own copy
of the original's cached scan, so that the views hold thousands. Settings and the cache are new in every run.
"""

import argparse
import shutil
import time
from itertools import count
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from poselets._utils.files import content_digest, data_folder
from poselets.formats.reading import read_dataset
from poselets.labels import Box
from poselets.media import fingerprints
from poselets.project.store import Project
from rigs.window import LEFT, Watch, launched, private_folder, settle, until

DRAGS = 12


def loaded(grid):
    return all(grid.image(grid.tile(index)) is not None for index in reversed(grid._in_view()))


def make_project(source: Path, folder: Path, copies: int) -> Path:
    """A project of copies of the photos, whose files differ in their last bytes."""
    dataset, photos, ids, scans = read_dataset(source), [], count(1), {}
    folder.mkdir()
    for photo in dataset.photos * copies:
        name = f"{len(photos)}{Path(photo.name).suffix}"
        (folder / name).write_bytes(dataset.path(photo).read_bytes() + name.encode())
        if photo not in scans:
            scans[photo] = list(data_folder().glob(f"scans/*-{content_digest(folder / name)}.scan"))
        for scan in scans[photo] if len(photos) >= len(dataset.photos) else ():
            shutil.copyfile(
                scan, scan.with_stem(f"{scan.stem.partition('-')[0]}-{content_digest(folder / name)}")
            )
        instances = tuple(replace(each, id=next(ids)) for each in photo.instances)
        photos.append(replace(photo, id=len(photos) + 1, name=name, instances=instances))
    project = Project.new(replace(dataset, root=folder, photos=tuple(photos)), folder / "labels.poselets")
    project.save()
    project.close()
    return project.path


def draw(window, train: bool) -> None:
    """Drags over the upper part of well-labelled objects, each in a photo of its own."""
    session, space = window.session, window.show_workspace("Poselets")
    settle(window)
    QTest.keyClick(window, Qt.Key.Key_W)
    settle(window)
    page, times, counts = space.drawing, [], {}

    def drag(photo_id: int, box: Box) -> float:
        session.navigation.show_photo(photo_id)
        settle(window)
        (x, y), side = (box.center[0], box.y), 0.5 * box.height
        first, last = (
            page.canvas.viewport.point(*at).toPoint() for at in ((x - side / 2, y), (x + side / 2, y + side))
        )
        before = page.match
        QTest.mousePress(page.canvas, LEFT, pos=first)
        began = time.perf_counter()
        QTest.mouseMove(page.canvas, last)
        QTest.mouseRelease(page.canvas, LEFT, pos=last)
        until(lambda: page.match is not before and loaded(page.examples))
        page.examples.viewport().repaint()
        return 1000 * (time.perf_counter() - began)

    for photo in session.project.photos():
        posed = [each for each in photo.instances if each.has_keypoints and each.points[:, 2].mean() > 1.4]
        if not posed or len(times) == DRAGS:
            continue
        box = max((each.box for each in posed), key=lambda each: each.height)
        took = drag(photo.id, box)
        counts[photo.id, box] = page.examples.count
        if page.examples.count >= 20:
            times.append(took)
    drag(*max(counts, key=counts.get))  # the window with the most examples is trained
    print(
        f"{len(times)} drags to a full screen of examples: median {np.median(times):.0f} ms, worst {max(times):.0f} ms"
    )
    with Watch(f"Train on {page.examples.count} examples, to its first activations"):
        page.train()
        until(lambda: page.activations.count or not page.runner.is_running)
    if train:
        with Watch("The rest of its scan"):
            settle(window)
    page.runner.stop()


def evaluate(window) -> None:
    session = window.session
    space = window.show_workspace("Evaluate")
    with Watch(f"Evaluate {len(session.navigation.order):,} photos"):
        settle(window)
    print(f"  {space.scope.text()} AP {space.state.runs[0].ap:.3f}")
    photo = next(each for each in session.project.photos() if each.instances)
    with Watch("After a label edit"):
        session.document.edit("remove", replace(photo, instances=photo.instances[1:]))
        until(lambda: not space.state.runner.is_running)
    settle(window)
    with Watch("20 moves of the threshold"):
        for tick in range(10, 200, 10):
            space.curves.slider.handle.setValue(tick)
            QTest.qWait(2)
    with Watch("After loading the model again, from the cache"):
        models, fingerprints._remembered = session.models, {}  # as in a new window
        models.use(models.path)
        until(lambda: space.state.runs and not space.state.runner.is_running)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", default=["draw", "evaluate", "many"])
    parser.add_argument("--copies", type=int, default=40)
    parser.add_argument("--size", type=int, nargs=2, default=[1920, 1080])
    arguments = parser.parse_args()
    with (
        private_folder() as folder,
        launched(
            make_project(arguments.dataset, folder / "once", 1), arguments.model, arguments.size
        ) as window,
    ):
        settle(window)
        with Watch("Open the first of the two tabs, and load the model"):
            window.go_to("Poselets")
            settle(window)
        if "draw" in arguments.only:
            draw(window, train=True)
        if {"evaluate", "many"} & set(arguments.only):
            evaluate(window)
        if "many" in arguments.only:
            window.open(make_project(arguments.dataset, folder / "many", arguments.copies))
            settle(window)
            evaluate(window)
            draw(window, train=False)


if __name__ == "__main__":
    main()
