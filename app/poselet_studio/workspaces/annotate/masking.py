"""Making masks off the UI thread: with SAM if the user has chosen it, and otherwise with GrabCut."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer

from poselet_studio.state import preferences
from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.models.weights import WeightsPrompt
from poselet_studio.workspaces.annotate.editor import Editor
from poselets.features import SAM2, MissingExtra, UnusableWeights, has_extra
from poselets.labels import Instance, Mask, poses, with_instance

if TYPE_CHECKING:
    from poselets.assist import SamMasker

_PREFERENCE = "sam"  # unset until the user has been asked
_AHEAD_MS = 300  # so that photos that are only passed are not embedded


class Masker(QObject):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor, self._session = editor, editor.session
        self._weights = WeightsPrompt(self._session.document, SAM2)
        self.uses_sam = bool(preferences.get(_PREFERENCE)) and has_extra()
        self._sam: SamMasker | None = None  # only the masks' lane touches it
        self._in_use = False  # whether masks are being made, so that embedding ahead pays
        self._ahead = QTimer(self, singleShot=True, interval=_AHEAD_MS)
        self._ahead.timeout.connect(self.prepare)
        for signal in editor.current.pixels_changed, editor.current.selection_changed:
            signal.connect(self._ahead.start)
        editor.corrected.connect(self._follow)

    def use_sam(self, wanted: bool, then: Callable[[], object] = lambda: None) -> None:
        """Remember the choice, and call `then`. Choosing SAM first gets its weights, with the user's consent."""

        def choose() -> None:
            self.uses_sam = self._in_use = wanted
            preferences.put(_PREFERENCE, wanted)
            self._editor.changed.emit()
            self.prepare()
            then()

        self._editor.changed.emit()
        self._weights.ensure(choose) if wanted else choose()

    def prepare(self) -> None:
        """Embed the photo, or the region round the selected object, before a mask is asked for."""
        instance = self._editor.selected
        wanted = self.uses_sam and (self._in_use or (instance and instance.mask))
        if wanted and self._session.navigation.workspace == "Annotate":
            self.run(lambda sam: sam.prepare(instance), None, "embed", failed=lambda _: None)

    def start(self) -> None:
        """Make the selected object's mask from its box and keypoints."""
        editor, session, messages = self._editor, self._session, self._session.messages
        if (instance := editor.selected) is None:
            return
        project, photo_id = session.project, session.current.photo_id

        def keep(mask: Mask | None) -> None:
            photo = editor.photo if session.project is project else None
            accepted = replace(instance, confidence=())  # a proposal need not wait for its mask
            if not (photo and photo.id == photo_id and photo.find(instance.id) in (instance, accepted)):
                messages.notify("The mask was dropped, because the object or the photo changed meanwhile")
            elif mask is None:
                messages.notify("No outline was found in the box. Paint the mask with R.")
            elif session.document.edit(
                "start mask", with_instance(photo, poses.with_mask(instance, mask, editor.size))
            ):
                tools = "clicks (Shift+M), " * self.uses_sam + "the brush (R) and the eraser (E)"
                messages.notify(f"Touch up the mask with {tools}")

        def again() -> None:
            if editor.selected and editor.selected.id == instance.id:
                self.start()

        editor.masks_shown = self._in_use = True
        self._cut(instance, keep, "Finding the outline", partial(self.explain, retry=again))
        if preferences.get(_PREFERENCE) is None and has_extra():
            messages.alert(
                "PyTorch is installed, so masks can come from SAM, which draws much better outlines and follows "
                "clicks. You can change this at any time, in the Assist menu.",
                ("Use SAM", partial(self.use_sam, True, again)),
                ("No Thanks", lambda: None),
                error=False,
            )
            preferences.put(_PREFERENCE, False)

    def run(
        self,
        work: Callable[["SamMasker"], Mask | None],
        done: Callable[[Mask | None], object] | None,
        key: str,
        title: str = "",
        failed: Callable[[Exception], object] | None = None,
    ) -> Job | None:
        """Do work with SAM on the current photo, if it has been read. It replaces earlier work with that key."""
        if (pixels := self._session.current.pixels) is None:
            return None
        return self._session.jobs.run(
            lambda _: work(self._sam_for(pixels)),
            done,
            key=(self, key),
            title=title,
            failed=failed,
            lane="masks",
        )

    def explain(self, error: Exception, retry: Callable[[], object] = lambda: None) -> None:
        """Show an error. Without sound weights, GrabCut takes over until the user has got them."""
        if isinstance(error, MissingExtra | UnusableWeights):
            self.uses_sam = False
            self._editor.changed.emit()
        self._weights.explain(error, partial(self.use_sam, True, retry))

    def _follow(self, proposal: Instance) -> None:
        self._cut(proposal, partial(self._editor.suggestions.take_mask, proposal), "", self.explain)

    def _cut(
        self,
        instance: Instance,
        done: Callable[[Mask | None], object],
        title: str,
        failed: Callable[[Exception], object],
    ) -> None:
        editor, pixels = self._editor, self._session.current.pixels
        seed = poses.with_mask(instance, None, editor.size)  # an earlier mask must not shrink the box
        skeleton, key = editor.skeleton(instance), f"start {instance.id}"
        if self.uses_sam:
            self.run(lambda sam: sam.start(seed), done, key, title, failed)
        elif pixels is not None:

            def grabcut(_: Job) -> Mask | None:
                with IMPORT_LOCK:
                    from poselets.assist import start_mask
                return start_mask(pixels, seed, skeleton)

            self._session.jobs.run(grabcut, done, key=(self, key), title=title)

    def _sam_for(self, pixels: np.ndarray) -> "SamMasker":
        if self._sam is None or self._sam.pixels is not pixels:
            if self._sam is None:
                SAM2.local_file()  # the engine would download without asking
            with IMPORT_LOCK:
                from poselets.assist import SamMasker
            self._sam = SamMasker(pixels)
        return self._sam
