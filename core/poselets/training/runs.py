"""One training for a project, from a snapshot of its labels to a measured model on its shelf."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from poselets.detection.model_file import save_model
from poselets.errors import PoseletsError
from poselets.files import replacing
from poselets.labels import Category, Dataset, Photo
from poselets.labels.database import to_json
from poselets.scenes.detector import SceneDetector
from poselets.scenes.evaluation import judge_photos, scene_report
from poselets.scenes.model import SceneModel
from poselets.scenes.model_file import save_scene_model
from poselets.scenes.report import SceneReport
from poselets.training.measuring import measure, measuring_photos
from poselets.training.pipeline import train
from poselets.training.scenes.pipeline import train_scene_model
from poselets.training.scenes.settings import SceneSettings
from poselets.training.settings import Settings
from poselets.training.shelf import Record, SceneRecord, Shelf
from poselets.training.status import MEASURING, NotingObserver

_SNAPSHOT = "snapshot.jsonl"  # a line for each photo, so that no one call keeps other threads waiting
_MODEL = "model.npz"


class Snapshot(Struct, frozen=True):
    """All that a training depends on, so that it can resume whatever has been edited since."""

    category: Category
    photos: tuple[Photo, ...]  # with only that category's labels
    settings: Settings
    preset: str
    negatives: tuple[str, ...]
    taken: datetime
    scenes: SceneSettings | None = None  # given, it trains a scene model and `settings` is not used

    def outdated_by(self, dataset: Dataset) -> bool:
        """Whether those labels would train or measure differently."""
        return self.category not in dataset.categories or self.photos != _labels(dataset, self.category)


def begin(
    shelf: Shelf,
    dataset: Dataset,
    category: Category,
    settings: Settings,
    preset: str = "",
    negatives: Sequence[Path] = (),
    scenes: SceneSettings | None = None,
) -> None:
    """Take the snapshot for `finish`, in place of any unfinished training."""
    places = tuple(str(path.resolve()) for path in negatives)
    snapshot = Snapshot(
        category, _labels(dataset, category), settings, preset, places, datetime.now(UTC), scenes
    )
    shelf.discard_unfinished()
    with shelf.locked(), replacing(shelf.unfinished / _SNAPSHOT) as partial, partial.open("wb") as file:
        for line in replace(snapshot, photos=()), *snapshot.photos:
            file.write(f"{to_json(line)}\n".encode())


def unfinished(shelf: Shelf) -> Snapshot | None:
    """The snapshot of a training that has begun and not finished."""
    with suppress(FileNotFoundError, msgspec.DecodeError), (shelf.unfinished / _SNAPSHOT).open("rb") as file:
        head = msgspec.json.decode(file.readline(), type=Snapshot)
        return replace(head, photos=tuple(map(msgspec.json.Decoder(Photo).decode, file)))
    return None


def finish(shelf: Shelf, root: Path, observer: NotingObserver | None = None) -> Path:
    """Train from where the last call stopped, measure the model, and give its file. `root` holds the photos."""
    observer = observer or NotingObserver()
    with shelf.locked():
        snapshot = unfinished(shelf)
        if snapshot is None:
            raise PoseletsError("There is no unfinished training to resume")
        dataset, draft = Dataset(root, (snapshot.category,), snapshot.photos), shelf.unfinished / _MODEL
        negatives = [Path(each) for each in snapshot.negatives]
        make = _make_scene_model if snapshot.scenes else _make_poselet_model
        record = make(shelf, snapshot, dataset, negatives, observer)
        if shelf.has_twin(draft):
            observer.note(
                "Two trainings gave this same model, since their training labels and settings were the same"
            )
        shelf.keep_record(draft, replace(record, notes=tuple(observer.notes)))
        path = shelf.new_path(snapshot.category.name, scenes=bool(snapshot.scenes))
        path.parent.mkdir(exist_ok=True)
        draft.replace(path)
        shutil.rmtree(shelf.unfinished)
    return path


def _make_poselet_model(
    shelf: Shelf, snapshot: Snapshot, dataset: Dataset, negatives: list[Path], observer: NotingObserver
) -> Record:
    model = train(
        [dataset], snapshot.settings, negatives=negatives, checkpoints=shelf.unfinished, observer=observer
    )
    observer.progress(MEASURING, 0)
    measurement = measure(model, dataset, snapshot.category, lambda done: observer.progress(MEASURING, done))
    save_model(model, shelf.unfinished / _MODEL)
    return replace(
        shelf.record(shelf.unfinished / _MODEL),
        measurement=measurement,
        finished=datetime.now(UTC),
        preset=snapshot.preset,
        settings=msgspec.to_builtins(snapshot.settings),
    )


def _make_scene_model(
    shelf: Shelf, snapshot: Snapshot, dataset: Dataset, negatives: list[Path], observer: NotingObserver
) -> SceneRecord:
    model = train_scene_model(
        [dataset], snapshot.scenes, negatives=negatives, checkpoints=shelf.unfinished, observer=observer
    )
    observer.progress(MEASURING, 0)
    report = _measure_scenes(model, dataset, snapshot.category, observer)
    save_scene_model(model, shelf.unfinished / _MODEL)
    return SceneRecord(report=report, finished=datetime.now(UTC), preset=snapshot.preset)


def _measure_scenes(
    model: SceneModel, dataset: Dataset, category: Category, observer: NotingObserver
) -> SceneReport | None:
    """On the readable held-out photos that it was not trained on; None if they show nothing to find."""
    photos = [
        each for each in measuring_photos(dataset, category) if not model.trained_on(dataset.path(each))
    ]
    judged = []
    for done, outcome in enumerate(judge_photos(SceneDetector(model), dataset, category, photos), 1):
        observer.progress(MEASURING, done / len(photos))
        if isinstance(outcome, list):
            judged.append(outcome)
    found = any(each[0].objects for each in judged)
    return scene_report(category, model.layout.detectors, judged) if found else None


def _labels(dataset: Dataset, category: Category) -> tuple[Photo, ...]:
    photos = (
        Photo(
            photo.id,
            photo.name,
            photo.width,
            photo.height,
            tuple(replace(each, note=None) for each in photo.instances_of(category)),
            photo.complete & {category.id},
            held_out=photo.held_out,
        )
        for photo in dataset.photos
    )
    return tuple(photo for photo in photos if photo.instances or photo.complete)
