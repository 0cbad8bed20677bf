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
from poselets.training.measuring import measure
from poselets.training.pipeline import train
from poselets.training.settings import Settings
from poselets.training.shelf import Shelf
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
) -> None:
    """Take the snapshot for `finish`, in place of any unfinished training."""
    places = tuple(str(path.resolve()) for path in negatives)
    snapshot = Snapshot(category, _labels(dataset, category), settings, preset, places, datetime.now(UTC))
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
        category = snapshot.category
        dataset = Dataset(root, (category,), snapshot.photos)
        negatives = [Path(each) for each in snapshot.negatives]
        model = train(
            [dataset], snapshot.settings, negatives=negatives, checkpoints=shelf.unfinished, observer=observer
        )
        observer.progress(MEASURING, 0)
        measurement = measure(model, dataset, category, lambda done: observer.progress(MEASURING, done))
        draft, path = shelf.unfinished / _MODEL, shelf.new_path(category.name)
        save_model(model, draft)
        record = replace(
            shelf.record(draft),
            measurement=measurement,
            finished=datetime.now(UTC),
            preset=snapshot.preset,
            notes=tuple(observer.notes),
            settings=msgspec.to_builtins(snapshot.settings),
        )
        shelf.keep_record(draft, record)
        draft.replace(path)
        shutil.rmtree(shelf.unfinished)
    return path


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
