"""The card under the photo list that says what to do next."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMenu, QWidget

from poselet_studio.shell.photo_list import needs_review
from poselet_studio.state import preferences
from poselet_studio.state.paths import is_installed
from poselet_studio.state.session import Session
from poselet_studio.state.starting import needs_category
from poselet_studio.state.tracks import VideoTracks
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, boxed, button, column, grow, icon_button, label, row
from poselet_studio.widgets.keys import native_keys
from poselets.labels import default_category
from poselets.models import ModelStore
from poselets.project import BLANK, Project, ReviewState, StoreError, share_of
from poselets.training import MIN_EXAMPLES, MIN_KEYPOINTS, MIN_OBJECTS, MIN_PHOTOS

_PREFERENCE = "show_next_step"


class Step(NamedTuple):
    title: str
    advice: str
    button: str = ""
    workspace: str = "Annotate"  # that the button goes to
    command: str = ""  # the text of the menu item that it then runs


def next_step(session: Session) -> Step:
    project = session.project
    statuses = [
        each for each in map(project.status, project.names) if each is not BLANK and not each.excluded
    ]
    complete, total = project.progress()
    unfinished = complete < total
    reviewing = session.navigation.filter == "To review"
    if reviewing and (left := sum(bool(needs_review(project, each)) for each in session.navigation.order)):
        advice = native_keys("Ctrl+Shift+Y approves one, and Ctrl+Shift+B returns it.")
        return Step(f"Review {count(left, 'photo')}", advice, "Approve", command="Approve Photo")
    is_share = share_of(project) is not None
    if returned := sum(each.review == ReviewState.RETURNED for each in statuses):
        if is_share:
            title, command = f"Correct {count(returned, 'photo')}", "List Returned Photos"
            return Step(title, "Each shows the reviewer's note.", command, command=command)
        if reviewing:
            return Step("Send your notes", "Send this project's file to the labellers, who merge it.")
    if waiting := sum(each.proposals for each in statuses):
        advice = f"{count(waiting, 'proposal')} left. Enter accepts one, and Delete rejects it."
        return Step("Check proposals", advice, "Show the Next", command="Next Photo with Proposals")
    if not (total or project.videos):
        return Step(
            "Add photos", "Or drop photos or videos on this window.", "Add Photos…", command="Add Photos…"
        )
    if is_share and not unfinished:
        return Step("Send it back", "Send only the .poselets file in this share's folder.")
    if session.tracks.file or session.tracks.run:
        return _tracking_step(session.tracks)
    trainable = any(len(each.skeleton.names) >= MIN_KEYPOINTS for each in project.categories)
    if is_share and not _has_model(project):
        trainable = False  # training is left to the owner of the whole project
    if trainable and not _has_model(project):
        objects, photos = sum(each.objects for each in statuses), sum(each.objects > 0 for each in statuses)
        if objects < MIN_EXAMPLES:
            what = "more" if objects else "objects"
            step = Step(f"Label {MIN_EXAMPLES - objects} {what}", "Then the keypoints are suggested for you.")
        elif (lacking := max(MIN_OBJECTS - objects, MIN_PHOTOS - photos)) > 0:
            step = Step(f"Label {lacking} more", "Then you can train a model.")
        elif complete < MIN_PHOTOS:
            step = Step(
                f"Complete {count(MIN_PHOTOS - complete, 'more photo')}",
                "Press C once a photo is fully labelled.",
            )
        else:
            return Step("Train a model", "More labels make it better.", "Go to Train", "Train")
        if unfinished:
            return step
        if project.videos:
            return step._replace(button="Suggest Frames…", command="Suggest Frames…")
        return step._replace(button="Add Photos…", command="Add Photos…")
    if trainable and session.player.name:
        return _tracking_step(session.tracks)
    if trainable and total - complete > sum(each.objects > 0 and not each.complete for each in statuses):
        advice = f"The model searches {count(total - complete, 'unfinished photo')}."
        return Step("Get proposals", advice, "Propose", command="Propose Objects in All Listed Photos")
    if unfinished or not total:
        return Step("Label the photos", "Press N for each object, and C for each photo.")
    return Step(
        "Export the labels",
        "To check them first, press the space bar in Annotate.",
        "Export…",
        command="Export…",
    )


def _tracking_step(tracks: VideoTracks) -> Step:
    if tracks.run:
        return Step("Wait for tracks", "You can go on labelling meanwhile.")
    if not tracks.file:
        return Step(
            "Track the video", "The model finds the poses in every frame.", "Track…", command="Track…"
        )
    if tracks.suspects or tracks.is_reading:
        advice = "Correct the frames that look wrong, and then export."
        return Step("Check the tracks", advice, "Next Suspect Frame", command="Next Suspect Frame")
    return Step("Export the tracks", "No frame looks suspect.", "Export Tracks…", command="Export Tracks…")


def _has_model(project: Project) -> bool:
    """Without loading one: people have a shipped model, and a project's own is a file."""
    people = default_category().skeleton.names
    return (
        any(each.skeleton.names == people for each in project.categories)
        or project.setting("model", "").endswith(".npz")
        or bool(ModelStore(project.path).models())
    )


class NextStepCard(QWidget):
    def __init__(self, session: Session, menu: QMenu, run: Callable[[str, str], object]) -> None:
        """`run` takes a workspace and a menu item's text."""
        super().__init__()
        self._session, self.step = session, Step("", "")
        self._shown = action(
            menu, "Show the Next Step", self._show, checked=preferences.get(_PREFERENCE, True)
        )
        self._title, self._advice = label(wrap=True), label(role="muted", wrap=True)
        self._title.setStyleSheet("font-weight: 600")
        self._button = button("", lambda: run(self.step.workspace, self.step.command))
        close = icon_button("close", "Hide this. The View menu brings it back", "muted")
        close.setStyleSheet("padding: 0")
        close.clicked.connect(self._shown.trigger)
        card = column(row(grow(self._title), close), self._advice, self._button, margin=8, spacing=4)
        self.setLayout(column(boxed(card, "card"), margin=(8, 0, 8, 8)))
        self.hide()
        self._soon = QTimer(self, singleShot=True, interval=200)
        self._soon.timeout.connect(self._refresh)
        for signal in (
            session.document.history_changed,
            session.navigation.filtered,
            session.player.video_changed,
            session.tracks.changed,
        ):
            signal.connect(self.refresh_soon)

    def refresh_soon(self, *_: object) -> None:
        self._soon.start()

    def _show(self, shown: bool) -> None:
        preferences.put(_PREFERENCE, shown)
        self._refresh()

    def _refresh(self) -> None:
        document, project = self._session.document, self._session.project
        wanted = self._shown.isChecked() and document.is_open and not is_installed(project.root)
        if wanted := wanted and not needs_category(project):
            try:
                self.step = step = next_step(self._session)
            except (StoreError, OSError):  # which is reported where it matters
                self.hide()
                return
            self._title.setText(f"Next: {step.title[0].lower()}{step.title[1:]}")
            self._advice.setText(step.advice)
            self._button.setText(step.button)
            self._button.setVisible(bool(step.button))
        self.setVisible(wanted)
