"""The models that were trained for a project, in a folder beside its file, with their figures."""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from poselets.errors import PoseletsError
from poselets.files import content_digest, replacing
from poselets.scenes.report import SceneReport

_LOCK_SECONDS = 3  # long enough for a training that was just stopped to end


class Measurement(Struct, frozen=True):
    ap: float  # of boxes, VOC2007's 11-point measure
    keypoint_ap: float | None  # COCO's
    photos: int
    objects: int
    left_out: int  # held-out photos that were unreadable, or that the model had trained on
    held_out: str  # the `held_out_digest` at the time


class Record(Struct, frozen=True, kw_only=True):
    """A model's figures. The last four are known only of one that was trained for this project."""

    version: int = 1
    category: str
    poselets: int
    objects: int  # with keypoints, in its training photos
    coverage: float
    measurement: Measurement | None = None
    finished: datetime | None = None
    preset: str = ""
    settings: dict | None = None
    notes: tuple[str, ...] = ()  # such as the photos that were left out


class SceneRecord(Struct, frozen=True, kw_only=True):
    version: int = 1
    report: SceneReport | None  # on the held-out photos
    finished: datetime
    preset: str
    notes: tuple[str, ...] = ()


class Shelf:
    def __init__(self, project_file: Path) -> None:
        self.project_file = project_file
        self.folder = project_file.parent / f"{project_file.stem}.models"
        self.unfinished = self.folder / ".unfinished"  # what a training needs to resume

    def models(self, scenes: bool = False) -> list[Path]:
        """The files of the poselet models, or of the scene models, newest first."""
        files = self._home(scenes).glob("[!.]*.npz")
        return sorted(files, key=lambda path: path.stat().st_mtime, reverse=True)

    def new_path(self, category: str, scenes: bool = False) -> Path:
        """Where the next model goes: person-1.npz, person-2.npz..."""
        stem = re.sub(r"\W+", "_", category.casefold())[:40].strip("_") or "model"
        taken = (re.fullmatch(rf"{stem}-(\d+)", path.stem.casefold()) for path in self.models(scenes))
        return (
            self._home(scenes) / f"{stem}-{max((int(each[1]) for each in taken if each), default=0) + 1}.npz"
        )

    def record(self, model: Path) -> Record:
        """What is known of any model file, under any name. Failing a stored record, it is read from the model."""
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(self._record_path(model).read_bytes(), type=Record)
        from poselets.detection.model_file import load_model  # slow to import

        info = load_model(model).info
        return Record(
            category=info.category,
            poselets=len(info.coverage),
            objects=info.objects,
            coverage=info.coverage[-1],
        )

    def scene_record(self, model: Path) -> SceneRecord | None:
        """Of a scene model that was trained for this project."""
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(self._record_path(model).read_bytes(), type=SceneRecord)
        return None

    def keep_record(self, model: Path, record: Record | SceneRecord) -> None:
        with replacing(self._record_path(model)) as partial:
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(record)))

    def delete(self, model: Path) -> None:
        """Its record goes too, unless an identical model is left."""
        record = self._record_path(model)
        model.unlink()
        if record not in self._records_in_use():
            record.unlink(missing_ok=True)

    def has_twin(self, model: Path) -> bool:
        """Whether one of its models is identical to that file. Such models share a record."""
        return self._record_path(model) in self._records_in_use()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other trainings out. SQLite's lock works on every system, and ends with the process."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.folder / ".lock", timeout=_LOCK_SECONDS)) as lock:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
                yield
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise PoseletsError("Another window is training for this project") from None
            raise PoseletsError(f"{self.folder} cannot be written: {error}") from None

    def discard_unfinished(self) -> None:
        with self.locked(), suppress(FileNotFoundError):
            shutil.rmtree(self.unfinished)

    def _home(self, scenes: bool) -> Path:
        return self.folder / "scenes" if scenes else self.folder

    def _records_in_use(self) -> Iterator[Path]:
        return map(self._record_path, self.models() + self.models(scenes=True))

    def _record_path(self, model: Path) -> Path:
        return self.folder / "records" / f"{content_digest(model)}.json"
