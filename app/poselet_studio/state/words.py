"""How numbers are written, and the paper's terms explained for tooltips."""

from collections import Counter
from collections.abc import Collection

ABOUT_POSELET = (
    "A poselet detects one part of an object in one pose, such as a head and shoulders from the front."
)
ABOUT_ACTIVATION = "An activation is a place in the photo where a poselet found its part."
ABOUT_SCORES = (
    "q is the chance that an activation is right, judged from its own window alone. "
    "Q also uses context: the other activations that predict the same keypoints."
)
EVIDENCE_SCALE = "A total of 0 is a score of 0.50, +3 is 0.95, and −3 is 0.05."
ABOUT_TAU = "Two activations agree if the distance between their predicted keypoints is less than τ."
ABOUT_IOU = "Overlap (IoU) is the area that two shapes share, divided by the area that they cover together."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def video_titles(names: Collection[str]) -> dict[str, str]:
    """What to call each of a project's videos: its file's name, with the folders only if another has it too."""
    files = {name: name.rpartition("/")[2] for name in names}
    uses = Counter(files.values())
    return {name: file if uses[file] == 1 else name for name, file in files.items()}


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def signed(value: float, digits: int = 2) -> str:
    return with_minus(f"{value:+z,.{digits}f}")


def with_minus(text: str) -> str:
    """A minus sign in place of each hyphen."""
    return text.replace("-", "−")


def format_score(value: float, against: float | None = None) -> str:
    """A score from 0 to 1, with more digits where it is small, or close to the one that it is compared with."""
    if against is not None and abs(value - against) < 0.01:
        return f"{value:.4f}"
    return f"{value:.3f}" if value < 0.0995 else f"{value:.2f}"
