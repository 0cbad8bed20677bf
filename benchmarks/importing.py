"""Times importing a large COCO file into a project, and editing all of its photos, through each interface.

    python benchmarks/importing.py [--photos 60000] [--only python command window] [--data DIR]

The file has 250 objects with 17 keypoints for every 60 photos. The window runs off screen; a stall is the longest
time for which its event loop did not turn.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image

from poselets.formats import open_project
from poselets.formats.importing import importing
from poselets.labels.history import History
from poselets.labels.presets import default_category


def make_data(folder: Path, photos: int) -> None:
    (folder / "photos").mkdir(parents=True)
    for number in range(photos):
        file = folder / f"photos/{number:06d}.jpg"
        if number < 100:
            Image.new("RGB", (640, 480), (number, 90, 120)).save(file)
        else:
            os.link(folder / f"photos/{number % 100:06d}.jpg", file)
    rng, objects = np.random.default_rng(0), photos * 250 // 60
    points = np.dstack([rng.integers(0, 480, (objects, 17, 2)), rng.integers(0, 3, (objects, 17))])
    points *= points[..., 2:] > 0
    boxes, owners = rng.uniform(10, 240, (objects, 4)).round(2), rng.integers(0, photos, objects)
    document = {
        "categories": [{"id": 1, "name": "person", "keypoints": default_category().skeleton.names}],
        "images": [
            {"id": n, "file_name": f"photos/{n:06d}.jpg", "width": 640, "height": 480} for n in range(photos)
        ],
        "annotations": [
            {
                "id": n,
                "image_id": owner,
                "category_id": 1,
                "bbox": box,
                "area": 900.5,
                "iscrowd": 0,
                "keypoints": row,
            }
            for n, (owner, box, row) in enumerate(
                zip(owners.tolist(), boxes.tolist(), points.reshape(objects, -1).tolist(), strict=True), 1
            )
        ],
    }
    (folder / "coco.json").write_text(json.dumps(document))


def in_python(folder: Path) -> None:
    @contextmanager
    def timed(title: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        print(f"Python: {title:40}{time.perf_counter() - start:6.2f} s", flush=True)

    project = open_project(folder / "photos")
    history = History(project)
    with timed("import"):
        history.do(importing(project, folder / "coco.json"))
    with timed("import again, which adds nothing"):
        assert not importing(project, folder / "coco.json")
    with timed("mark every photo"):
        history.do(project.mark("exclude", project.names, lambda photo: replace(photo, excluded=True)))
    project.close()


def by_command(folder: Path) -> None:
    command = [Path(sys.executable).with_name("poselets"), "convert", folder / "coco.json", folder / "photos"]
    start = time.perf_counter()
    subprocess.run([*command, "--to", "project"], check=True, capture_output=True)
    print(f"Command: {'convert --to project':39}{time.perf_counter() - start:6.2f} s", flush=True)


def in_window(folder: Path) -> None:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from poselet_studio.launch import start

    window, turns = start(folder / "photos"), []
    session, ticker = window.session, QTimer(interval=5)
    ticker.timeout.connect(lambda: turns.append(time.perf_counter()))
    ticker.start()

    def wait(condition) -> None:
        while not condition():
            QApplication.processEvents()
            time.sleep(0.005)

    @contextmanager
    def timed(title: str) -> Iterator[None]:
        turns[:] = [time.perf_counter()]
        yield
        turns.append(time.perf_counter())
        print(
            f"Window: {title:40}{turns[-1] - turns[0]:6.2f} s, longest stall {np.diff(turns).max():.2f} s",
            flush=True,
        )

    wait(lambda: session.picture and not session.jobs.active)
    with timed("import"):
        window.opener.import_wanted.emit(folder / "coco.json")
        wait(QApplication.activeModalWidget)
        QApplication.activeModalWidget().go.click()
    assert session.project.progress()[0] == len(session.order)
    with timed("mark every photo"):
        assert session.mark("exclude", session.order, lambda photo: replace(photo, excluded=True))
    with timed("undo that"):
        session.undo()
    with timed("undo the import"):
        session.undo()
    window.close()
    session.jobs.wait()
    session.project.close()


WAYS = {"python": in_python, "command": by_command, "window": in_window}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=60_000)
    parser.add_argument("--only", nargs="*", choices=WAYS, default=WAYS)
    parser.add_argument("--data", type=Path, help="where to keep the generated files for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["POSELET_STUDIO_HOME"] = scratch
        folder = (arguments.data or Path(scratch)) / str(arguments.photos)
        if not folder.exists():
            make_data(folder, arguments.photos)
        for way in arguments.only:
            (folder / "photos/labels.poselets").unlink(missing_ok=True)
            WAYS[way](folder)


if __name__ == "__main__":
    main()
