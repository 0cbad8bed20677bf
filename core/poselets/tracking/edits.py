"""Corrections of identity, as values. `TrackFile.apply` carries one out, and its `inverse` undoes it."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets.tracking.store import Span, TrackEdit, TrackFile


def swap(file: TrackFile, a: int, b: int, start: int, stop: int | None = None) -> TrackEdit:
    """Tracks `a` and `b` exchange their poses from frame `start` on, or up to `stop`."""
    names = file.names
    span = start, len(file) if stop is None else stop
    return TrackEdit(f"Swap {names[a]} and {names[b]}", (names, names), (a, b), (span,))


def join(file: TrackFile, a: int, b: int, start: int = 0) -> TrackEdit:
    """From frame `start` on, track `a` takes the poses of `b` wherever it has none of its own."""
    names, present = file.names, file.presence([a, b])[start:]
    spans = tuple((start + first, start + stop) for first, stop in runs(present[:, 1] & ~present[:, 0]))
    if not spans:
        raise PoseletsError(f"{names[b]} has no pose from here on in a frame where {names[a]} has none")
    return TrackEdit(f"Join {names[b]} to {names[a]}", (names, names), (a, b), spans)


def split(file: TrackFile, track: int, start: int, name: str = "") -> TrackEdit:
    """The track's poses from frame `start` on become a new track."""
    names = file.names
    after = (*names, _checked(name, names) if name else unused_name(names))
    return TrackEdit(f"Split {names[track]}", (names, after), (track, len(names)), ((start, len(file)),))


def rename(file: TrackFile, track: int, name: str, start: int = 0) -> TrackEdit:
    """The track has that name from frame `start` on. If another track has it, the two are swapped."""
    names, name = file.names, name.strip()
    text = f"Rename {names[track]} to {name}"
    if name in names:
        return replace(swap(file, track, names.index(name), start), text=text)
    if file.presence([track])[:start].any():
        return replace(split(file, track, start, _checked(name, names)), text=text)
    return TrackEdit(text, (names, (*names[:track], _checked(name, names), *names[track + 1 :])))


def delete(file: TrackFile, track: int) -> TrackEdit:
    """The track loses all its poses. Its name stays, for any labels that have it."""
    names, spans = file.names, tuple(runs(file.presence([track])[:, 0]))
    if not spans:
        raise PoseletsError(f"{names[track]} has only labels, which are not deleted here")
    return TrackEdit(f"Delete {names[track]}", (names, names), (track, file.unused_deleted_track()), spans)


def unused_name(names: Sequence[str], reserved: Collection[str] = ()) -> str:
    number = len(names) + 1
    while f"track{number}" in (*names, *reserved):
        number += 1
    return f"track{number}"


def runs(chosen: NDArray[np.bool_]) -> list[Span]:
    """The spans in which (n,) values are true."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _checked(name: str, names: tuple[str, ...]) -> str:
    if not name.strip() or name in names:
        raise PoseletsError("A track needs a name that no other has")
    return name
