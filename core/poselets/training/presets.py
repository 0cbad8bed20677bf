"""The two presets that every kind of model has."""

from poselets._utils.errors import PoseletsError


def is_full(preset: str) -> bool:
    if preset not in ("quick", "full"):
        raise PoseletsError(f"A preset is 'quick' or 'full', not {preset!r}")
    return preset == "full"
