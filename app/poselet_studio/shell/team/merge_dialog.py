"""Merging a share or a copy of the project. Only what both sides changed is asked about."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtWidgets import QWidget

from poselet_studio.shell.import_conflicts import ConflictView, Explanation, describe
from poselet_studio.shell.team.authorship import signature, who
from poselet_studio.shell.team.history_dialog import MARK_NAMES
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.words import capitalised, count
from poselet_studio.widgets.builders import display_name, grow, label
from poselet_studio.widgets.dialogs import Dialog
from poselets.labels import Difference, Edit, Instance, Review
from poselets.project import Choice, CopyMerge, Part, share_of

_MOST_NAMED = 4  # keypoints


def start_merge(window: QWidget, session: Session, merge: CopyMerge) -> None:
    if merge.is_empty:
        session.messages.alert(f"{merge.incoming.title} has nothing new.", error=False, transient=True)
    elif merge.conflicts:
        MergeDialog(window, session, merge).open()
    else:
        _apply(session, merge, {})


class _Conflicts(ConflictView):
    def __init__(self, merge: CopyMerge, session: Session) -> None:
        self._conflicts = merge.conflicts
        super().__init__(merge, session.jobs, {each.key: each.pair for each in merge.conflicts})

    def _explain(self, place: int) -> Explanation:
        conflict = self._conflicts[place]
        titles = f"Mine: {signature(conflict.changes[0])}", f"Theirs: {signature(conflict.changes[1])}"
        if not conflict.pair.same_size:
            return super()._explain(place)._replace(titles=titles)
        parts = conflict.mine, conflict.theirs
        mine, theirs = (each.value if each and isinstance(each.value, Instance) else None for each in parts)
        found = [Difference(mine, theirs)] if mine or theirs else []
        if not (mine and theirs and len({each.field for each in parts if each}) == 1):
            sides = zip(conflict.changes, parts, parts[::-1], strict=True)
            text = " ".join(
                f"{capitalised(who(change))} {_what_was_done(own, other)}." for change, own, other in sides
            )
            return Explanation(titles, text, found, can_keep_both=False)
        found = [self._merge.comparer(*conflict.pair[:2]).difference(mine, theirs)]
        text = (
            describe(found, self._skeletons)
            if found[0].fields
            else "Only the object's flag or origin differs."
        )
        names = self._skeletons[mine.category_id].names
        if gaps := sorted(((gap, names[i]) for i, gap in conflict.distances.items() if gap), reverse=True):
            listed = ", ".join(f"{display_name(name)} {gap:.1f} px" for gap, name in gaps[:_MOST_NAMED])
            more = f", and {len(gaps) - _MOST_NAMED} nearer" * (len(gaps) > _MOST_NAMED)
            only_moved = set(found[0].fields) <= {"keypoints", "box"} and len(gaps) == len(found[0].keypoints)
            text = f"Distance between the two: {listed}{more}." + ("" if only_moved else f" {text}")
        elif mine.box != theirs.box:
            gap = max(abs(a - b) for a, b in zip(mine.box.corners, theirs.box.corners, strict=True))
            text = f"The sides of the boxes are up to {gap:.1f} px apart. {text}"
        return Explanation(titles, text, found)


class MergeDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, merge: CopyMerge) -> None:
        super().__init__(parent, f"Merge {merge.incoming.title}")
        self._session, self.merge = session, merge
        self.versions, self._undecided = _Conflicts(merge, session), label(role="muted")
        conflicts = count(len(merge.conflicts), "conflict")
        text = f"{conflicts}, where both copies changed the same thing. All other changes are merged."
        summary = label(" ".join([text, *merge.remarks]), wrap=True)
        self.arrange(summary, grow(self.versions), self.footer("Merge", grow(self._undecided)))
        self.versions.chosen.connect(self._count)
        self._count()
        self.resize(min(parent.width() - 80, 1400), min(parent.height() - 70, 860))

    def accept(self) -> None:
        super().accept()
        _apply(self._session, self.merge, self.versions.choices)

    def done(self, result: int) -> None:
        self._session.jobs.cancel(ConflictView)
        super().done(result)

    def _count(self) -> None:
        left = len(self.merge.conflicts) - len(self.versions.choices)
        self._undecided.setText(
            f"{left:,} undecided; these keep yours, and the next merge asks again" * (left > 0)
        )


def _apply(session: Session, seen: CopyMerge, choices: dict[Hashable, Choice]) -> None:
    """If the project was edited meanwhile, it is compared again, and a conflict that has changed is left open."""
    merge, title, edit = seen, seen.incoming.title, Edit("")

    def make(job: Job) -> Edit:
        nonlocal merge, edit
        if seen.revision != seen.project.revision:
            merge = seen.with_options(seen.options, job.report)
            for key in {each[:3] for each in seen.conflicts} - {each[:3] for each in merge.conflicts}:
                choices.pop(key[0], None)
        return (edit := merge.edit(choices, job.report))

    if session.document.apply_prepared(f"merge of {title}", len(session.project.names) + len(seen.new), make):
        left = sum(each.key not in choices for each in merge.conflicts)
        lines = [f"Merged {title}: {count(len(edit.photos), 'photo')} changed."]
        if outside := sum(each.name.startswith("../") for each in merge.new):
            lines.append(
                f"New photos that are outside the project's folder, and were not copied: {outside:,}."
            )
        lines += [f"New photos that were not found: {merge.missing:,}."] * bool(merge.missing)
        lines += [f"{count(left, 'conflict')} left open; merge again to decide."] * bool(left)
        text = " ".join(lines + merge.remarks + ["You can undo this."] * bool(edit))
        review = "Review", partial(session.navigation.list_only, "To review")
        reviews = bool(edit) and not share_of(session.project)
        session.messages.alert(text, *[review] * reviews, error=False, transient=True)
    session.jobs.free_gradually(seen.incoming.dataset.photos)


def _what_was_done(own: Part | None, other: Part | None) -> str:
    """What one side did, after its author's name."""
    if own is None:
        field = other.field if other else ""
        return (
            "deleted it"
            if other and isinstance(other.value, Instance)
            else f"removed the {MARK_NAMES.get(field, field)}"
        )
    if isinstance(own.value, Review):
        return "approved the photo" if own.value.approved else f"returned the photo: “{own.value.note}”"
    if isinstance(own.value, Instance):
        was_proposed = other and other.field != "instances"
        of_label = "accepted the proposal" if was_proposed else "changed this object"
        return {
            "instances": of_label,
            "proposals": "changed the proposal",
            "rejected": "rejected the proposal",
        }[own.field]
    name = MARK_NAMES.get(own.field, own.field)
    return f"set the {name} to “{own.value}”" if isinstance(own.value, str) else f"set the {name}"
