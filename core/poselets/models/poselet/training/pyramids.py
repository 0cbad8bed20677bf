"""The feature pyramids of training photos."""

from poselets.features.pyramid import Level, Scales
from poselets.training.training_set import FeatureReader, TrainingPhoto


class Pyramids:
    """Keeps the first level of each octave from a photo's scan, so that verification need not make them again."""

    def __init__(self, features: FeatureReader, scales: Scales, room: int = 0) -> None:
        """`room` is how many bytes it may keep."""
        self.features, self.scales, self._room = features, scales, room
        self._octaves: dict[str, list[Level]] = {}

    def levels(self, photo: TrainingPhoto) -> list[Level]:
        levels = self.features(photo).levels(self.scales)
        octaves = levels[self.scales.octaves]
        self._room -= sum(level.features.nbytes for level in octaves)
        if self._room > 0:
            self._octaves[photo.digest] = octaves
        return levels

    def octaves(self, photo: TrainingPhoto) -> list[Level]:
        """Those that were kept are given once, and then freed."""
        kept = self._octaves.pop(photo.digest, None)
        return kept or self.features(photo).levels(self.scales, self.scales.octaves)
