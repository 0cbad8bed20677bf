"""Swapping, joining, splitting, renaming and deleting tracks."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from poselet_studio.shell.tracks.panel import list_tracks
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.track_files import frames_of
from poselet_studio.state.track_step import TrackStep
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import Item, grow, label, row
from poselet_studio.widgets.dialogs import Dialog
from poselets._utils import PoseletsError
from poselets.labels import Edit, Photo
from poselets.tracking import (
    TrackEdit,
    TrackFile,
    delete,
    join,
    next_named_frame,
    rename,
    split,
    swap,
    with_edit_followed,
)


def ask_swap(session: Session, window: QWidget) -> None:
    tracks, frame = session.tracks, session.player.number

    def make(a: int, b: int, file: TrackFile) -> TrackEdit:
        _check_different(a, b)
        photos = frames_of(session.project, session.player.name or "").photos
        return swap(file, a, b, frame, next_named_frame(photos, (file.names[a], file.names[b]), frame))

    if len(tracks.series) == 2:
        first, second = tracks.series
        if problem := _change(session, partial(make, first, second), only_tracked=True):
            session.messages.alert(problem)
    elif pair := _likely_pair(session, together=True):
        a, b = (_chooser(session, each) for each in pair)
        _EditDialog(
            window,
            "Swap",
            f"From frame {frame:,} on, these two tracks exchange their poses.",
            lambda: _change(session, partial(make, a.currentData(), b.currentData()), only_tracked=True),
            row(grow(a), label("and"), grow(b)),
        ).open()


def ask_join(session: Session, window: QWidget) -> None:
    frame = session.player.number

    def make(a: int, b: int, file: TrackFile) -> TrackEdit:
        _check_different(a, b)
        return join(file, a, b, frame)

    if pair := _likely_pair(session, together=False):
        a, b = (
            _chooser(session, each) for each in sorted(pair, key=lambda e: session.tracks.series[e].frames[0])
        )
        _EditDialog(
            window,
            "Join",
            f"For two tracks of one individual. From frame {frame:,} on, the first takes the poses of the second "
            "wherever it has none.",
            lambda: _change(session, partial(make, a.currentData(), b.currentData())),
            row(grow(a), label("goes on as"), grow(b)),
        ).open()


def ask_split(session: Session, window: QWidget) -> None:
    frame = session.player.number
    track = _chooser(session)
    name = QLineEdit(placeholderText="Name (optional)")

    def make(number: int, new_name: str, file: TrackFile) -> TrackEdit:
        if number not in file.tracks_in(frame):
            raise PoseletsError(f"{file.names[number]} has no pose from here on")
        return split(file, number, frame, new_name.strip())

    if track.count():
        _EditDialog(
            window,
            "Split",
            f"For a track that passes to another individual. From frame {frame:,} on, its poses become a new track.",
            lambda: _change(session, partial(make, track.currentData(), name.text())),
            row(grow(track), label("becomes"), grow(name)),
        ).open()
        name.setFocus()


def ask_rename(session: Session, window: QWidget) -> None:
    frame, track, name = session.player.number, _chooser(session), QLineEdit(placeholderText="New name")
    later = QCheckBox(f"Only from frame {frame:,} on")
    if track.count():
        _EditDialog(
            window,
            "Rename",
            "Its labels in this video are renamed too. If another track has the name, the two are swapped.",
            lambda: _change(
                session,
                partial(rename, track=track.currentData(), name=name.text(), start=frame * later.isChecked()),
            ),
            row(grow(track), label("becomes"), grow(name)),
            later,
        ).open()
        name.setFocus()


def ask_delete(session: Session, window: QWidget) -> None:
    if (track := _chooser(session)).count():
        _EditDialog(
            window,
            "Delete",
            "For a track that follows no individual. It loses its poses in every frame. Your labels are kept.",
            lambda: _change(session, partial(delete, track=track.currentData())),
            track,
        ).open()


def forget_steps(session: Session, identities: set[str]) -> None:
    """Those videos' tracks are being replaced, so only what their steps did to labels can still be undone."""
    for steps in session.document.history.done, session.document.history.undone:
        kept = (each.without(identities) if isinstance(each, TrackStep) else each for each in steps)
        steps[:] = filter(None, kept)
    session.document.history_changed.emit()


class _EditDialog(Dialog):
    def __init__(
        self, parent: QWidget, verb: str, about: str, change: Callable[[], str], *items: Item
    ) -> None:
        """`change` gives what is wrong, if anything."""
        super().__init__(parent, f"{verb} Tracks")
        self._change, self._about = change, label(about, wrap=True, lines=2)
        self.problem = label(wrap=True)
        self.arrange(self._about, *items, self.problem, self.footer(verb))
        self.problem.hide()
        self.setMinimumWidth(440)

    def accept(self) -> None:
        if problem := self._change():
            self.problem.setText(f"{problem}.")
            self.problem.show()
        else:
            super().accept()


def _chooser(session: Session, track: int | None = None) -> QComboBox:
    box = QComboBox()
    list_tracks(box, session.tracks)
    box.setCurrentIndex(max(box.findData(_subject(session) if track is None else track), 0))
    return box


def _check_different(a: int, b: int) -> None:
    if a == b:
        raise PoseletsError("Choose two different tracks")


def _subject(session: Session) -> int:
    """The selected track, or else one that is in this frame."""
    tracks = session.tracks
    candidates = -1 if tracks.selected is None else tracks.selected, *tracks.poses, *tracks.series
    return next((each for each in candidates if each in tracks.series), 0)


def _likely_pair(session: Session, together: bool) -> tuple[int, int] | None:
    """The subject, and the track nearest in time and then in place. Unless `together`, they seldom share a frame."""
    series, frame, subject = session.tracks.series, session.player.number, _subject(session)
    if len(series) < 2:
        session.messages.notify("That takes two tracks")
        return None
    if not together and session.tracks.selected not in series:  # the one that begins or ends here
        subject = min(series, key=lambda track: abs(series[track].frames[[0, -1]] - frame).min())
    nearest = {track: abs(each.frames - frame).argmin() for track, each in series.items()}
    own, place = series[subject].frames, series[subject].values[:2, nearest[subject]]

    def remoteness(track: int) -> tuple[bool, int, float]:
        (frames, values), at = series[track], nearest[track]
        overlaps = not together and 2 * np.isin(frames, own).sum() > min(len(frames), len(own))
        return overlaps, abs(frames[at] - frame), np.hypot(*(values[:2, at] - place))

    return subject, min(series.keys() - {subject}, key=remoteness)


def _change(session: Session, make: Callable[[TrackFile], TrackEdit], only_tracked: bool = False) -> str:
    """Carry an edit out as one undo step, with the labels that follow it. Gives why it is impossible, if it is.

    `make` may run off the UI thread.
    """
    project = session.project
    tracks = session.tracks
    video = session.player.name or ""
    if not (file := tracks.file):
        return ""
    frames = file.info.frames
    category, listed, steps = tracks.category, project.videos[video].values(), list[TrackStep]()

    def prepare(job: Job) -> TrackStep:
        if steps:  # the project was moved, and `file` is closed
            return steps[0]
        edit = make(file)
        if len(edit.spans) == 1 and edit.spans[0][1] == len(file) and not edit.deletes:
            edit = replace(edit, spans=((edit.spans[0][0], frames),))  # also over what is tracked later
        named = [each for each in listed if project.status(each).individuals and each not in project.unfit]

        def follow(photo: Photo) -> Photo:
            return with_edit_followed(photo, edit, category, only_tracked) if category else photo

        photos = project.edit_each("", named, follow, job.report).photos
        text = edit.text[0].lower() + edit.text[1:]
        steps.append(tracks.step(Edit(text, photos), {file.path.stem: edit}))
        return steps[0]

    try:
        if session.document.apply_prepared("change tracks", len(listed), prepare):
            session.messages.notify(_outcome(steps[0], frames, only_tracked))
    except PoseletsError as error:
        return str(error)
    return ""


def _outcome(step: TrackStep, frames: int, stops_at_labels: bool) -> str:
    (edit,) = step.tracks.values()
    text, spans = f"Done: {step.text}", edit.spans
    if spans:
        text += f", from frame {spans[0][0]:,} " + (
            f"to {spans[-1][1] - 1:,}" if spans[-1][1] < frames else "on"
        )
        if stops_at_labels and spans[-1][1] < frames:
            text += ", since you named them in the next frame"
    return text + (
        f". The names in {count(len(step.photos), 'labelled frame')} changed too" if step.photos else ""
    )
