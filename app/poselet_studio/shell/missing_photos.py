"""What to do about a photo that is missing, or that its labels no longer fit."""

from collections.abc import Callable, Set
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from poselet_studio.shell.status import Banner
from poselet_studio.state.jobs import Job
from poselet_studio.state.messages import Alert
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselets._utils import PoseletsError, holds_any, photo_name
from poselets.labels import Edit, Photo, size_mismatch
from poselets.media import PhotoFile, VideoFrame
from poselets.project import add_videos, fit_labels, relink, remove_video, unscaled_size


class MissingPhotoBanner(Banner):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        session.current.photo_changed.connect(self._update)
        session.current.pixels_changed.connect(self._update)
        session.document.edited.connect(lambda _: self._update() if self.alert else None)

    def _update(self) -> None:
        session, photo = self._session, self._session.current.photo
        if photo and session.current.problem:
            kept = " Its labels are kept." if photo.instances else ""
            self.present(Alert(f"{session.current.problem}.{kept}", tuple(self._remedies(photo)), error=True))
        elif photo and photo.instances and (size := unscaled_size(session.project, photo)):
            text = "These labels were made at {} × {} pixels, and have not been scaled.".format(*size)
            self.present(Alert(text, (("Fit the Labels", partial(self._fit, {photo.id})),)))
        else:
            self.dismiss()

    def _remedies(self, photo: Photo) -> list[tuple[str, Callable[[], object]]]:
        session, project = self._session, self._session.project
        actions: list[tuple[str, Callable[[], object]]] = [("Locate…", self._locate)]
        if session.current.picture:
            actions.append(("Use the Labels Anyway", partial(self._use_anyway, {photo.id})))
            if size_mismatch(photo, session.current.picture.size):
                actions.insert(0, ("Fit the Labels", partial(self._fit, {photo.id})))
                if len(alike := project.misfits | {photo.id}) > 1:
                    actions.insert(1, (f"Fit All {len(alike):,}", partial(self._fit, alike)))
            elif len(alike := project.replaced | {photo.id}) > 1:
                actions.append((f"Use All {len(alike):,} Anyway", partial(self._use_anyway, alike)))
        elif photo.id in project.names and not project.file(photo.id).exists():
            link = project.link(photo.id)  # so that Undo brings back its fingerprint
            removal = Edit("remove photo", ((photo, None),), links={photo.id: (link, link)})
            actions.append(("Remove from Project", partial(session.document.apply, removal)))
        return actions

    def _locate(self) -> None:
        project, photo = self._session.project, self._session.current.photo
        title = "Locate Video" if photo and photo.video else "Locate Photo"
        chosen, _ = QFileDialog.getOpenFileName(self, title, str(project.root))
        if chosen and photo:
            file, parts = Path(chosen), Path(photo.video or photo.name).parts
            all_gone = not holds_any(project.root, chain(project.videos, project.names.values()))
            if all_gone and file.parts[-len(parts) :] == parts:  # the whole folder has moved
                self._session.document.apply(
                    Edit("locate photos", root=(project.root, file.parents[len(parts) - 1]))
                )
            elif photo.video:
                self._locate_video(photo.video, file)
            elif (known := project.link(photo.id).fingerprint) and PhotoFile(file).holds(known) is False:
                self._ask(file, "picture", partial(self._relink, "locate photo", {photo.id: file}))
                return
            else:
                self._relink("locate photo", {photo.id: file})
        self._update()

    def _locate_video(self, video: str, file: Path) -> None:
        """All of its frames go with it, except any that were labelled on a video that has taken its name."""
        session, project = self._session, self._session.project
        frames = project.videos[video]
        if project.replaced.intersection(frames.values()):
            frames = {number: each for number, each in frames.items() if each in project.replaced}
        known = [
            (number, found) for number, each in frames.items() if (found := project.stored_fingerprint(each))
        ]

        def compare(job: Job) -> bool:
            VideoFrame(file, 0).video(job.report)
            return all(VideoFrame(file, number).holds(found) for number, found in known[:1])

        def use() -> None:
            self._relink("locate video", dict.fromkeys(frames.values(), file))
            name = photo_name(file, project.root)
            if session.document.write(lambda: add_videos(project, [name])):
                if video in project.videos and not (
                    project.videos[video] or holds_any(project.root, [video])
                ):
                    session.document.write(lambda: remove_video(project, video))
                session.player.open(name)

        def compared(is_same: bool) -> None:
            if session.project is project:
                use() if is_same else self._ask(file, "video", use)

        session.jobs.run(compare, compared, title=f"Reading {file.name}")

    def _ask(self, file: Path, kind: str, use: Callable[[], object]) -> None:
        text = f"{file.name} differs from the {kind} that was labelled, so the labels may not fit it."
        self.present(Alert(text, (("Use It Anyway", use), ("Cancel", self._update)), error=True))

    def _use_anyway(self, photo_ids: Set[int]) -> None:
        files = {each: self._session.project.file(each) for each in sorted(photo_ids)}
        self._relink(f"use the labels of {count(len(files), 'photo')}", files)

    def _relink(self, text: str, files: dict[int, Path]) -> None:
        session = self._session
        try:
            session.document.apply_prepared(
                text, len(files), lambda job: relink(session.project, text, files, job.report)
            )
        except PoseletsError as error:
            session.messages.alert(str(error))
        self._update()

    def _fit(self, photo_ids: Set[int]) -> None:
        """Scale labels to their photos, and turn those that were made before the EXIF rotation."""
        session, left_out = self._session, set(photo_ids)
        text = f"fit the labels of {count(len(photo_ids), 'photo')}"

        def make(job: Job) -> Edit:
            edit = fit_labels(session.project, text, sorted(photo_ids), job.report)
            left_out.difference_update(edit.links)
            return edit

        if session.document.apply_prepared(text, len(photo_ids), make) and left_out:
            session.messages.alert(
                f"The labels of {count(len(left_out), 'photo')} cannot be fitted, because the photo was cropped or"
                " rotated after labelling. Use Locate to choose the original photo."
            )
        self._update()
