"""What a user can choose about training."""

from typing import Literal

import msgspec
from msgspec import Struct, field

from poselets.features.pyramid import Scales
from poselets.training.presets import is_full


class Settings(Struct, frozen=True):
    """How to train a poselet model. The defaults adapt to the labels; `Settings.preset("quick")` trains fewer."""

    seed: int = 0
    any_rotation: bool | None = None  # objects may face any way; None is True if the labelled ones do
    candidates: int | None = None  # seed windows that get a classifier; None suits the data
    poselets: int | None = None  # how many of them are selected; None suits the data
    most_poselets: int = 200  # the limit when it is left to the data
    examples: int = 250  # nearest examples that train each one, at most
    shapes: tuple[tuple[int, int], ...] = ((10, 7), (11, 6), (8, 8), (7, 9))  # rows and columns of cells
    visibility_weight: float = 0.5  # λ in the distance between keypoint configurations
    svm_cost: float = 0.005
    background_photos: int = 1300  # at most this many are mined for hard negatives
    selection_photos: int = field(default=500, name="survey_photos")  # the most that every candidate scans
    copied_objects: int = 500  # turned copies show this many; with fewer labelled, photos are mirrored
    scales: Scales = Scales()
    features: Literal["hog", "deep"] = "hog"  # deep features need the extra of that name

    @classmethod
    def preset(cls, name: str) -> "Settings":
        return cls() if is_full(name) else cls(most_poselets=40, background_photos=400, selection_photos=300)

    def fitted_to(self, objects: int) -> "Settings":
        """With the automatic settings filled in for that many objects with keypoints."""
        # Turning objects need poselets for every direction, and then each object is an example of all of them.
        fewest, examples = (80, objects) if self.any_rotation else (40, objects // 2)
        poselets = self.poselets or min(self.most_poselets, max(objects // 8, fewest))
        return msgspec.structs.replace(
            self,
            candidates=self.candidates or poselets * (2 if self.any_rotation else 4 if poselets > 100 else 3),
            poselets=poselets,
            examples=min(self.examples, max(examples, 20)),
        )
