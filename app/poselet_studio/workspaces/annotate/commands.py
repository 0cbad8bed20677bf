"""What the keys and menus do to the selected object and the photo."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from msgspec.structs import replace

from poselet_studio.state.selection import ObjectRef
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import display_name
from poselet_studio.widgets.keys import native_keys
from poselet_studio.workspaces.annotate.editor import Editor
from poselets._utils import PoseletsError
from poselets.labels import (
    Category,
    Instance,
    Origin,
    Photo,
    Visibility,
    accept,
    is_taken,
    poses,
    reassigned,
    reject,
    without,
)

_PASTE_OFFSET = 0.04  # of the photo's width, so that a copy does not hide its original


class _Copied(NamedTuple):
    instance: Instance
    category: Category
    size: tuple[int, int]


class EditCommands:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._session = editor, editor.session
        self.copied: _Copied | None = None

    # Keypoints

    def step_keypoint(self, step: int) -> None:
        """Select the next placed keypoint, going on into the next object. Of a proposal, the least sure is first."""
        editor, order = self._editor, []
        for instance in editor.objects:
            order.append((ObjectRef(instance.id), not instance.has_keypoints))
            states, visits = instance.keypoints[2::3], editor.suggestions.visiting_order(instance)
            order += [(ObjectRef(instance.id, i), bool(states[i])) for i in visits]
        order = order[::step]
        start = next((i + 1 for i, (ref, _) in enumerate(order) if ref == self._session.current.selection), 0)
        self._session.current.select(
            next((ref for ref, stops in order[start:] + order[:start] if stops), None)
        )

    def toggle_occluded(self) -> None:
        """The keypoint under the mouse, or else the selected one."""
        self._select_hovered()
        if found := self._placed_keypoint():
            instance, index = found
            points = instance.points
            points[index, 2] = Visibility.OCCLUDED + Visibility.VISIBLE - points[index, 2]
            changed = poses.with_points(instance, points, self._editor.size)
            self._editor.commit(f"change {self._name(instance, index)}", changed, index)

    def nudge(self, dx: float, dy: float) -> None:
        editor = self._editor
        if found := self._placed_keypoint():
            x, y, state = poses.within_reach(found[0].points, editor.size)[found[1]]
            self._set_keypoint("nudge", *found, (x + dx, y + dy), state)
        elif editor.selected and editor.keypoint is None:
            editor.commit("nudge object", poses.moved(editor.selected, (dx, dy), editor.size))

    def delete(self) -> None:
        if found := self._placed_keypoint():
            self._set_keypoint("remove", *found, (0, 0), Visibility.ABSENT)
        elif self._editor.keypoint is None:
            self.delete_object()

    def leave_out(self) -> None:
        """Remove the keypoint under the mouse."""
        if self._select_hovered() and (found := self._placed_keypoint()):
            self._set_keypoint("remove", *found, (0, 0), Visibility.ABSENT)

    def swap(self, pair_only: bool = False) -> None:
        editor = self._editor
        if (instance := editor.selected) and not (pair_only and editor.keypoint is None):
            skeleton, index = editor.skeleton(instance), editor.keypoint
            if not skeleton.mirror_pairs:
                self._session.messages.notify(
                    "This skeleton has no mirror pairs; add them in Categories and Skeletons"
                )
                return
            swapped = poses.swapped(instance, skeleton, index if pair_only else None)
            editor.commit(
                "swap left and right", swapped, None if index is None else skeleton.mirror_order[index]
            )

    # Objects

    def select_object(self, position: int) -> None:
        if position < len(objects := self._editor.objects):
            self._editor.select(objects[position])

    def step_object(self) -> None:
        objects, selected = self._editor.objects, self._editor.selected
        self.select_object((objects.index(selected) + 1) % len(objects) if selected else 0)

    def delete_object(self) -> None:
        if (instance := self._editor.selected) and (photo := self._editor.photo):
            if self._editor.is_proposal(instance):
                self._decide("reject", reject, photo, instance)
            else:
                self._session.document.edit("delete object", without(photo, instance.id))

    def accept_proposal(self) -> None:
        """Accept the selected proposal, or finish correcting it, and go on to the next."""
        editor = self._editor
        if (instance := editor.selected) and (photo := editor.photo) and editor.is_proposal(instance):
            self._decide("accept", accept, photo, instance)
        else:
            editor.suggestions.end_correction()
            editor.select(instance)
            editor.select_proposal()

    def decide_all(self, accepted: bool) -> None:
        """Accept or reject every proposal in this photo."""
        if (photo := self._editor.photo) and photo.proposals:
            decided = reduce(accept if accepted else reject, (each.id for each in photo.proposals), photo)
            if self._editor.save(f"{'accept' if accepted else 'reject'} proposals", decided):
                self._editor.suggestions.end_correction()

    def turn(self, degrees: float, scale: float = 1) -> None:
        if instance := self._editor.selected:
            turned = poses.turned(instance, degrees, scale, self._editor.size)
            self._editor.commit("rotate object" if degrees else "scale object", turned)

    def follow_box(self) -> None:
        if (instance := self._editor.selected) and (instance.has_keypoints or instance.mask):
            self._editor.commit("fit box", poses.with_following_box(instance, self._editor.size))

    def change(self, text: str, **fields: object) -> None:
        if instance := self._editor.selected:
            self._editor.commit(text, replace(instance, **fields), self._editor.keypoint)

    def toggle_difficult(self) -> None:
        if instance := self._editor.selected:
            self.change("change difficulty", difficult=not instance.difficult)

    def set_category(self, category: Category) -> None:
        if instance := self._editor.selected:
            try:
                moved = reassigned(instance, self._editor.category_of(instance), category)
            except PoseletsError as error:
                self._session.messages.alert(str(error))
            else:
                self._editor.select(instance)
                self._editor.commit("change category", moved)

    # Masks

    def delete_mask(self) -> None:
        if instance := self._editor.selected:
            kept = replace(instance, auto_box=instance.auto_box and instance.has_keypoints)
            self._editor.commit("delete mask", poses.with_mask(kept, None, self._editor.size))

    # Copying

    def copy(self) -> None:
        if instance := self._editor.selected:
            self.copied = _Copied(instance, self._editor.category_of(instance), self._editor.size)
            self._session.messages.notify(native_keys("Copied. Ctrl+V pastes it into any photo."))
            self._editor.changed.emit()

    def paste(self) -> None:
        if self.copied:
            self._paste(self.copied)

    def duplicate(self) -> None:
        if instance := self._editor.selected:
            self._paste(_Copied(instance, self._editor.category_of(instance), self._editor.size))

    def carry_over(self) -> None:
        """Copy the objects of the photo before this one, except those whose pose or individual is here already."""
        editor, session, previous_id = self._editor, self._session, self._session.navigation.neighbour(-1)
        if (photo := editor.photo) is None or previous_id is None:
            return
        previous = session.project.photo(previous_id)
        size = (
            (previous.width, previous.height)
            if previous.width
            else session.project.source(previous_id).size()
        )
        copies = [self._fresh(poses.pasted(each, size, editor.size)) for each in previous.instances]
        copies = [each for each in copies if not (self._has_copy(each) or is_taken(photo, each))]
        if not copies:
            session.messages.notify(f"{previous.name} has nothing new to carry over")
        elif session.document.edit("carry over", replace(photo, instances=(*photo.instances, *copies))):
            editor.select(copies[0] if len(copies) == 1 else None)
            session.messages.notify(f"Carried over {count(len(copies), 'object')} from {previous.name}")

    # The photo

    def complete_and_next(self, keep_tracked: bool | None = None) -> None:
        session, project = self._session, self._session.project
        if (photo := self._editor.photo) is None:
            return
        if photo.proposals:  # an object that is only proposed would be learned as background

            def decide(accepted: bool) -> None:
                self.decide_all(accepted)
                self.complete_and_next()

            text = f"This photo still has {count(len(photo.proposals), 'proposal')}. Accept or reject them first."
            self._ask(text, "Accept All", "Reject All", decide)
            return
        tracked, hidden = session.tracks.as_labels(), not session.tracks.shown
        if tracked and keep_tracked is None and (photo.instances or hidden):
            poses = count(len(tracked), "hidden tracked pose" if hidden else "tracked pose")
            text = (
                f"Besides its labels, this frame has {poses}."
                if photo.instances
                else f"This frame has {poses}."
            )
            self._ask(text, "Keep as Labels", "Leave Out", self.complete_and_next)
            return
        keep = tracked and keep_tracked is not False  # or they would be learned as background
        labelled = session.tracks.with_labels(photo, tracked) if keep else photo
        everything = frozenset(each.id for each in project.categories)
        if session.document.edit("complete photo", replace(labelled, complete=everything)):
            self.next_unfinished()
            if session.current.photo_id == photo.id:
                text = (
                    "Every listed photo is complete. To check the labels for mistakes, press the space bar."
                )
                session.messages.alert(text, error=False, transient=True)

    def reopen(self) -> None:
        if photo := self._session.current.photo:
            self._session.document.edit("reopen photo", replace(photo, complete=frozenset()))

    def next_unfinished(self) -> None:
        session = self._session
        if (found := session.navigation.next_listed(session.project.is_unfinished)) is None:
            session.messages.notify("Every listed photo is complete")
        else:
            session.navigation.show_photo(found)

    def _ask(self, text: str, yes: str, no: str, then: Callable[[bool], None]) -> None:
        """A question about the current photo. The answer counts only while that is shown."""
        session, project, photo_id = self._session, self._session.project, self._session.current.photo_id

        def answer(value: bool) -> None:
            if session.project is project and session.current.photo_id == photo_id:
                then(value)

        answers = (yes, partial(answer, True)), (no, partial(answer, False))
        session.messages.alert(text, *answers, error=False, transient=True)

    def _paste(self, copied: _Copied) -> None:
        editor, name = self._editor, copied.category.name
        category = next(
            (each for each in self._session.project.categories if each.name == name), editor.category
        )
        if editor.photo is None or category is None:
            return
        try:
            instance = reassigned(copied.instance, copied.category, category)
        except PoseletsError as error:
            self._session.messages.alert(str(error))
            return
        instance = self._fresh(poses.pasted(instance, copied.size, editor.size))
        step = _PASTE_OFFSET * editor.size[0] * (1 if instance.box.center[0] < editor.size[0] / 2 else -1)
        for _ in editor.objects:
            if self._has_copy(instance):
                instance = poses.moved(instance, (step, 0), editor.size)
        editor.commit("paste object", instance)

    def _fresh(self, instance: Instance) -> Instance:
        new_id = self._session.project.new_id()
        return replace(instance, id=new_id, origin=Origin.DRAWN, model="", score=None, note=None)

    def _has_copy(self, instance: Instance) -> bool:
        return any(
            each.box == instance.box and each.keypoints == instance.keypoints for each in self._editor.objects
        )

    def _select_hovered(self) -> bool:
        if (hovered := self._editor.hovered) is None or hovered.keypoint is None:
            return False
        self._session.current.select(hovered)
        return True

    def _decide(
        self, verb: str, decide: Callable[[Photo, int], Photo], photo: Photo, proposal: Instance
    ) -> None:
        if self._editor.save(f"{verb} proposal", decide(photo, proposal.id)):
            for number, each in enumerate(self._editor.objects, 1):
                if (before := photo.find(each.id)) and before.mask != each.mask:
                    self._session.messages.notify(
                        f"The rejected proposal's part of the mask went to object {number}"
                    )
            self._editor.suggestions.end_correction()
            self._editor.select_proposal(photo.proposals.index(proposal))

    def _placed_keypoint(self) -> tuple[Instance, int] | None:
        instance, index = self._editor.selected, self._editor.keypoint
        if instance and index is not None and instance.keypoints and instance.keypoints[3 * index + 2]:
            return instance, index
        return None

    def _name(self, instance: Instance, index: int) -> str:
        return display_name(self._editor.skeleton(instance).names[index])

    def _set_keypoint(
        self, verb: str, instance: Instance, index: int, at: tuple[float, float], state: int
    ) -> None:
        editor = self._editor
        changed = editor.with_keypoint(instance, index, at, state)
        editor.commit(f"{verb} {self._name(instance, index)}", changed, index)
