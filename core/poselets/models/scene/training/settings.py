"""What a user can choose about training a scene model."""

from msgspec import Struct

from poselets.training.presets import is_full

# Each step in order, with its usual share of the time.
STEPS = {
    "Checking photos": 0.03,
    "Learning the detectors": 0.88,
    "Testing the detectors": 0.04,
    "Combining the detectors": 0.05,
}


class SceneSettings(Struct, frozen=True):
    """How to train a scene model. `SceneSettings.preset("quick")` gives shorter cascades."""

    seed: int = 0
    rounds: int = 7  # of hard negatives, from 2 to 7; each makes the cascades longer and stricter
    windows: int = 20_000  # positive ones, and as many negative, for each detector in each round

    @classmethod
    def preset(cls, name: str) -> "SceneSettings":
        return cls() if is_full(name) else cls(rounds=5, windows=6000)
