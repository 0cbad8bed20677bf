"""The folder that a random run works in, and the guards that keep it there."""

import json
import os
import random
import re
import shutil
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import cv2
import numpy as np
from msgspec.structs import replace
from PySide6.QtWidgets import QFileDialog

from poselets._utils.resources import FACE_MODEL, PERSON_MODEL, SAMPLE_DATA
from poselets.formats.export import convert
from poselets.formats.reading import read_dataset
from poselets.labels import with_instance
from poselets.media import indexed_video
from poselets.models.registry import KINDS
from poselets.project import Project
from poselets.tracking import TrackFile, TrackInfo, Tracks, tracks_path, write_tracks

PROJECTS = ["figures", "tracks", "photos", "video"]  # the last two have no labels yet
_FIGURES = 12  # photos
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CHANGED = {  # the positions of the arguments that name what an audited call changes
    "os.chmod": [0], "os.link": [1], "os.mkdir": [0], "os.remove": [0], "os.rename": [0, 1], "os.rmdir": [0],
    "os.symlink": [1], "os.truncate": [0], "os.utime": [0], "shutil.rmtree": [0], "sqlite3.connect": [0],
    "open": [0],
}  # fmt: skip


class Trespass(Exception):
    """Not an OSError, which the application would take in its stride."""


def confine(*folders: Path) -> None:
    """From now on, this process can change files only in these folders."""

    def audit(event: str, arguments: tuple) -> None:
        if event not in _CHANGED or (event == "open" and not arguments[2] & _WRITING):
            return
        for name in (arguments[position] for position in _CHANGED[event]):
            if isinstance(name, int) or name in (os.devnull, ":memory:"):
                continue
            name = os.fsdecode(name)
            path = Path(url2pathname(urlsplit(name).path) if name.startswith("file:") else name).resolve()
            if not any(path.is_relative_to(folder) for folder in folders):
                raise Trespass(f"{event} {path}")

    sys.addaudithook(audit)


class Scratch:
    def __init__(self, folder: Path, projects: list[str], data_sets: list[Path], rng: random.Random) -> None:
        """Makes projects of the sample and copies of `data_sets`, with good and bad files to choose from."""
        self.folder, self._rng = folder, rng
        people = shutil.copytree(SAMPLE_DATA / "photos", folder / "people")
        (people / ("broken & b.jpg" if os.name == "nt" else "broken & <b>.jpg")).write_bytes(b"not a photo")
        figures = _copy_figures(folder / "figures")
        convert(figures, project := figures.with_name("copy.poselets"), "project")
        _edit_in_two_copies(project, folder / "Ben.poselets")
        tracked, table = _tracked_video(folder / "tracked")
        (folder / "video").mkdir()
        clip = _write_video(folder / "video/clip.avi")
        for kind in KINDS.values():
            for name, model in kind.shipped.items():
                kind.store(project).add(Path(shutil.copy(model, folder)), name)
        copies = [shutil.copytree(each, folder / f"set-{number}") for number, each in enumerate(data_sets)]
        for name in "empty", "out":
            (folder / name).mkdir()
        named = dict(zip(PROJECTS, (project, tracked, people, clip), strict=True))
        self.projects = [*map(named.get, projects), *copies]
        self._folders = [people, figures.parent, folder / "empty", folder / "out", *copies]
        self._files = [
            figures,
            clip,
            table,
            video := tracked.with_suffix(".mp4"),
            *sorted(people.iterdir())[:2],
        ]
        self._files += [Path(shutil.copy(model, folder)) for model in (PERSON_MODEL, FACE_MODEL)]
        self._inputs = {file: file.read_bytes() for file in (figures, clip, table, video, *people.iterdir())}

    def anything(self) -> Path:
        return self._rng.choice([*self._folders, *self._files, *self._made()])

    def _made(self) -> list[Path]:
        """Exports, projects and shares, but no backups."""
        return sorted([*(self.folder / "out").iterdir(), *self.folder.rglob("[!0-9.]*.poselets")])

    def changed_inputs(self) -> list[Path]:
        return [file for file, content in self._inputs.items() if file.read_bytes() != content]

    def answer_file_dialogs(self) -> None:
        """No file dialog is ever shown: each is cancelled, or answered with a place in this folder."""
        rng, out = self._rng, self.folder / "out"

        def answer(choices: list[Path]) -> str:
            return str(rng.choice(choices)) if choices and rng.random() < 0.85 else ""

        def to_open(kinds: str) -> str:
            files = self._files + list(filter(Path.is_file, self._made()))
            return answer(
                [each for each in files if f"*{each.suffix}" in kinds or not kinds or rng.random() < 0.1]
            )

        def to_save(kinds: str) -> str:
            suffixes = re.findall(r"\*(\.\w+)", kinds)
            return answer([out / f"é {name}{suffix}" for name in "ab" for suffix in suffixes or [""]])

        def dialog(choose):
            return lambda parent, title, start="", kinds="", **_: (choose(kinds), kinds)

        QFileDialog.getExistingDirectory = lambda *_: answer(self._folders)
        QFileDialog.getOpenFileName = dialog(to_open)
        QFileDialog.getOpenFileNames = dialog(lambda kinds: list(filter(None, [to_open(kinds)])))
        QFileDialog.getSaveFileName = dialog(to_save)


def _copy_figures(folder: Path) -> Path:
    coco = json.loads((SAMPLE_DATA / "figures/train.json").read_bytes())
    coco["images"] = coco["images"][:_FIGURES]
    ids = {image["id"] for image in coco["images"]}
    coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] in ids]
    coco["categories"][0]["name"] = "person"  # so that the shipped model is held against them
    (folder / "images").mkdir(parents=True)
    for image in coco["images"]:
        shutil.copy(SAMPLE_DATA / "figures/images" / image["file_name"], folder / "images")
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder / "labels.json"


def _edit_in_two_copies(file: Path, copy: Path) -> None:
    """So that merging them brings changes and a conflict. One photo is then resized, and one is lost."""
    shutil.copy(file, copy)
    for path, author, ids, shift in (file, "Ann", [1, 2], 3), (copy, "Ben", [2, 3], -4):
        with closing(Project.open(path)) as project:
            project.author, photos = author, [each for each in project.photos() if each.instances]
            for photo in (photos[each] for each in ids):
                first = photo.instances[0]
                moved = replace(first, keypoints=(first.keypoints[0] + shift, *first.keypoints[1:]))
                project.apply(project.edit("move", [with_instance(photo, moved)]))
            resized, lost = (file.parent / "images" / Path(each.name).name for each in photos[-2:])
    cv2.imwrite(str(resized), cv2.resize(cv2.imread(str(resized)), None, fx=2, fy=2))
    lost.unlink()


def _tracked_video(folder: Path) -> tuple[Path, Path]:
    """A project with a few labelled frames, and tracks with a swap and a break; and those tracks as a table."""
    dataset = read_dataset(SAMPLE_DATA / "video/passing-labels.json")
    folder.mkdir()
    video = indexed_video(Path(shutil.copy(dataset.root / "passing.mp4", folder)))
    category, file = replace(dataset.categories[0], name="person"), folder / "passing.poselets"
    labelled = replace(dataset, root=folder, categories=(category,), photos=dataset.photos[::40])
    with closing(Project.new(labelled, file)) as project:
        project.save()
    poses = np.array([[each.points * (1, 1, 0.4) for each in photo.instances] for photo in dataset.photos])
    names = *(each.individual for each in dataset.photos[0].instances), "track3"
    tracks = Tracks.empty(0, len(poses), names, poses.shape[2])
    tracks.keypoints[:50, :2], tracks.keypoints[50:70, :2] = poses[:50], poses[50:70, ::-1]
    tracks.keypoints[70:, 0], tracks.keypoints[75:, 2] = poses[70:, 1], poses[75:, 0]
    tracks.scores[:] = tracks.keypoints[..., 0, 2]
    info = TrackInfo(
        video=video.path.name,
        frames=len(video),
        size=video.size,
        category="person",
        skeleton=category.skeleton,
    )
    with TrackFile.create(tracks_path(file, video.identity), info) as stored:
        stored.append(tracks)
        write_tracks(stored, table := folder.parent / "predictions.csv")
    return file, table


def _write_video(path: Path) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (128, 96))
    for photo in sorted((SAMPLE_DATA / "photos").iterdir())[:3]:
        writer.write(cv2.resize(cv2.imread(str(photo)), (128, 96)))
    writer.release()
    return path
