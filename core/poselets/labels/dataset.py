"""Photos and the objects labelled in them.

Coordinates are pixels of the upright photo, with (0, 0) at the outer corner of its top-left pixel.
An `extra` field is the text of a JSON object, or empty: what an imported record held that has no field here.
"""

from collections import Counter
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import split_name
from poselets.labels.masks import Mask
from poselets.labels.skeleton import Skeleton
from poselets.media.sources import ImageSource, source_at


class Visibility(IntEnum):
    """The state of a keypoint, numbered as in COCO."""

    ABSENT = 0
    OCCLUDED = 1
    VISIBLE = 2


class Origin(StrEnum):
    """Where an object came from."""

    IMPORTED = "imported"
    DRAWN = "drawn"
    MODEL = "model"  # `Instance.model` says which
    ADJUSTED = "adjusted"  # from a model, with a box that someone has set since


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_corners(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        return cls(float(left), float(top), float(right - left), float(bottom - top))

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def corners(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.x + self.width, self.y + self.height


class Category(Struct, frozen=True):
    id: int
    name: str
    skeleton: Skeleton = Skeleton()
    extra: str = ""


class Instance(Struct, frozen=True, omit_defaults=True, gc=False):
    """One labelled object."""

    id: int
    category_id: int
    box: Box  # the visible bounds
    keypoints: tuple[float, ...] = ()  # flat x, y, visibility in skeleton order; empty if box-only
    mask: Mask | None = None
    area: float | None = None  # square pixels, where the source gave it; kept only to be exported
    crowd: bool = False  # an ignore region: neither an object to find nor background
    difficult: bool = False  # VOC's flag: finding it neither helps nor harms
    origin: Origin = Origin.IMPORTED
    model: str = ""  # the model that proposed it
    score: float | None = None  # that model's confidence
    auto_box: bool = False  # the box follows the keypoints and mask, until someone edits it
    note: str | None = None  # why it is flagged; None if it is not
    extra: str = ""
    individual: str = ""  # the name of the animal, person or track; the same in every photo that shows it
    confidence: tuple[float, ...] = ()  # of each keypoint of a proposal, from 0 to 1; empty if not known

    @property
    def points(self) -> NDArray[np.float64]:
        """The keypoints as (K, 3) rows of x, y, visibility; (0, 3) if box-only."""
        return np.array(self.keypoints, dtype=float).reshape(-1, 3)

    @property
    def has_keypoints(self) -> bool:
        return any(self.keypoints[2::3])


class Correction(Struct, frozen=True, omit_defaults=True, gc=False):
    """Something that a model got wrong: an object that it should find, or a detection that is background."""

    category_id: int
    box: Box
    instance: int | None = None  # the object's id; None for background


class Review(Struct, frozen=True, omit_defaults=True, gc=False):
    """A reviewer's verdict on a photo."""

    approved: bool  # otherwise it is returned to be corrected
    note: str
    labels: int  # a digest of the objects that the reviewer saw
    carried: int = 0  # their digest now, if keypoints or categories have been renumbered since


class Photo(Struct, frozen=True, gc=False):
    id: int
    name: str  # POSIX path relative to the data set's root; for a frame of a video, its `frame_name`
    width: int = 0  # 0 where not yet known
    height: int = 0
    instances: tuple[Instance, ...] = ()
    complete: frozenset[int] = frozenset()  # ids of the categories whose every object here is labelled
    proposals: tuple[Instance, ...] = ()  # a model's suggestions: not labels until accepted
    excluded: bool = False  # left out of training, evaluation and exports
    held_out: bool = False  # kept for measuring a model, not for training it
    note: str | None = None  # why it is flagged; None if it is not
    extra: str = ""
    rejected: tuple[Instance, ...] = ()  # proposals that were turned down, so that they are not made again
    dismissed: tuple[str, ...] = ()  # keys of the label checks' findings that the user has dismissed
    corrections: tuple[Correction, ...] = ()  # for `update_model` to learn from
    review: Review | None = None

    @property
    def video(self) -> str | None:
        """The name of the video that it is a frame of, if any."""
        file, number = split_name(self.name)
        return None if number is None else file

    @property
    def frame(self) -> int | None:
        """Its number in that video, from 0."""
        return split_name(self.name)[1]

    @property
    def all_objects(self) -> tuple[Instance, ...]:
        """Its labels, its proposals and those that were rejected."""
        return self.instances + self.proposals + self.rejected

    def find(self, instance_id: int) -> Instance | None:
        """The object or proposal with that id."""
        return next((each for each in self.instances + self.proposals if each.id == instance_id), None)

    def instances_of(self, category: Category) -> list[Instance]:
        return [instance for instance in self.instances if instance.category_id == category.id]


class Dataset(Struct, frozen=True):
    """Photos with their labelled objects. Like all that it holds, it is immutable."""

    root: Path  # the folder that photo names start from
    categories: tuple[Category, ...] = ()
    photos: tuple[Photo, ...] = ()
    extra: str = ""
    remarks: tuple[str, ...] = ()  # what the reader passed over or assumed, to tell the user
    videos: tuple[str, ...] = ()  # named like photos. Those with a frame among `photos` may be left out

    def __repr__(self) -> str:
        names = [each.name for each in self.categories]
        objects = sum(len(each.instances) for each in self.photos)
        return f"<Dataset: {len(self.photos)} photos, {objects} objects, categories {names}>"

    def path(self, photo: Photo) -> Path:
        """The file that holds a photo; for a frame, that is its video."""
        return self.root / split_name(photo.name)[0]

    def source(self, photo: Photo) -> ImageSource:
        return source_at(self.root, photo.name)

    def all_videos(self) -> list[str]:
        """`videos`, then any others that have a frame among the photos."""
        return list(dict.fromkeys([*self.videos, *filter(None, (each.video for each in self.photos))]))

    def posed_counts(self) -> Counter[int]:
        """How many objects have keypoints, by category id."""
        return Counter(
            each.category_id for photo in self.photos for each in photo.instances if each.has_keypoints
        )

    def as_unfinished(self) -> "Dataset":
        """With no photo complete, for a source that leaves some objects unlabelled."""
        return replace(self, photos=tuple(replace(each, complete=frozenset()) for each in self.photos))

    def find_category(self, name: str) -> Category | None:
        """The category of that name, in any letter case."""
        return next((each for each in self.categories if each.name.casefold() == name.casefold()), None)

    def category(self, name: str) -> Category:
        """As `find_category`, but a missing one is the user's error."""
        if found := self.find_category(name):
            return found
        known = ", ".join(each.name for each in self.categories) or "none"
        raise PoseletsError(f"The data set has no category {name!r}; it has: {known}")
