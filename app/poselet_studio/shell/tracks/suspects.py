"""Going through the frames in which the tracks are most likely to be wrong."""

from poselet_studio.state.session import Session
from poselet_studio.state.tracks import VideoTracks

_WORDS = {  # by `Reason`
    "jump": "a keypoint of {} jumps",
    "low confidence": "the model is unsure of {}",
    "lost keypoint": "a keypoint of {} is lost",
    "gap": "{} is missing",
    "near swap": "{} may have swapped with another",
}


def go_to_suspect(session: Session, step: int) -> None:
    """The next one, or with a `step` of -1 the previous one. After the last comes the first."""
    tracks, player = session.tracks, session.player

    def go() -> None:
        ordered = tracks.suspects[::step]
        beyond = [each for each in ordered if step * (each.start - player.number) > 0]
        if ordered:
            found = (beyond or ordered)[0]
            if not beyond:
                session.messages.notify(f"Back at the {'first' if step > 0 else 'last'} suspect frame")
            player.seek(found.start)
            tracks.select(found.track)
            if series := tracks.series.get(found.track):
                tracks.pointed_at.emit(*series.values[:2, abs(series.frames - found.start).argmin()].tolist())
        elif tracks.run:
            session.messages.notify("Suspect frames are found when tracking stops")
        else:
            session.messages.notify("No frame looks suspect")

    tracks.when_read(go)


def reasons(tracks: VideoTracks, frame: int) -> str:
    """Why a frame is suspect, if it is. What has just begun comes first, and a swap before the jumps that it causes."""
    here = [each for each in tracks.suspects if each.start <= frame < each.stop]
    here.sort(key=lambda each: (each.start, each.reason == "near swap"))
    return "; ".join(
        _WORDS[each.reason].format(tracks.names[each.track])
        + (f" until frame {each.stop - 1:,}" if each.reason == "gap" and each.stop - frame > 1 else "")
        for each in reversed(here)
    )
