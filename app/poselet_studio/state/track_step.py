"""A change of tracks as a step in the history of label edits."""

from collections.abc import Callable, Container
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from poselets.labels import Edit

if TYPE_CHECKING:
    from poselets.tracking import TrackEdit


class TrackStep(Edit, frozen=True, kw_only=True):
    """Its photos are those whose labels' names change with the tracks."""

    video: str
    frame: int  # where the user made it
    tracks: dict[str, "TrackEdit"]  # by the identity of each video
    write: Callable[[str, "TrackEdit"], object]  # to that video's track file; raises `StoreError`

    def __bool__(self) -> bool:
        return bool(self.tracks or self.photos)

    def inverse(self) -> "TrackStep":
        tracks = {identity: edit.inverse() for identity, edit in self.tracks.items()}
        return replace(self, photos=Edit.inverse(self).photos, tracks=tracks)

    def without(self, identities: Container[str]) -> "TrackStep":
        return replace(self, tracks={key: edit for key, edit in self.tracks.items() if key not in identities})

    def store(self, store_labels: Callable[[Edit], object]) -> None:
        """All the tracks and the labels, or nothing."""
        with ExitStack() as on_failure:
            for identity, edit in self.tracks.items():
                self.write(identity, edit)
                on_failure.callback(self.write, identity, edit.inverse())
            if self.photos:
                store_labels(Edit(self.text, self.photos))
            on_failure.pop_all()
