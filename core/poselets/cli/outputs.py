"""What `--out` may replace: an earlier output of its own kind, and so never labels or photos."""

from pathlib import Path
from typing import Literal

from poselets._utils.errors import PoseletsError

Kind = Literal["results", "findings", "model", "tracks", "drawn"]
_NOUNS = {
    "results": "a list of results",
    "findings": "a list of findings",
    "model": "a model",
    "tracks": "a table of tracks that this command wrote",
    "drawn": "a video that this command drew",
}


def check_output(out: Path, kind: Kind, flag: str = "--out") -> None:
    """Fail before the work, not after it."""
    if out.is_dir():
        raise PoseletsError(f"{flag} names a file, but {out} is a folder")
    if out.exists() and not (out.is_file() and _holds(out, kind)):
        raise PoseletsError(f"{flag} would overwrite {out}, which is not {_NOUNS[kind]}")
    out.parent.mkdir(parents=True, exist_ok=True)


def _holds(file: Path, kind: Kind) -> bool:
    from poselets.formats.common.folders import head_of
    from poselets.models.archive import model_kind

    if not file.stat().st_size:
        return True
    if kind == "model":
        return model_kind(file) is not None
    if kind in ("tracks", "drawn"):
        from poselets._utils.paths import is_our_video
        from poselets.tracking.writers import is_our_table

        return is_our_table(file) if kind == "tracks" else is_our_video(file)
    head = head_of(file).rstrip()
    is_scored = head.startswith(b"[") and b'"score"' in head and b'"bbox":' in head
    return head == b"[]" or (is_scored and (b'"kind"' in head) == (kind == "findings"))
