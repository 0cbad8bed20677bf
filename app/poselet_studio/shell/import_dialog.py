"""The dialog that shows what an import will do, and asks the user to settle disagreements."""

import math
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QWidget,
)

from poselet_studio.shell.import_conflicts import ConflictView
from poselet_studio.shell.mirror_pairs import WHY, MirrorPairs
from poselet_studio.state.jobs import Cancelled
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import Item, boxed, button, column, grow, label, row, scrolling, stack
from poselet_studio.widgets.dialogs import Dialog
from poselet_studio.widgets.inputs import check_box
from poselets.labels import Categories
from poselets.project import Merge


class ImportDialog(Dialog):
    """A summary with options; then, where the two disagree, both versions of each photo."""

    def __init__(self, parent: QWidget, session: Session, merge: Merge) -> None:
        super().__init__(parent, f"Import {merge.incoming.title}")
        self._session, self.merge = session, merge
        self.summary, self._undecided = label(wrap=True), label(role="muted")
        self._paired: Categories = ()
        self.pairs = MirrorPairs(self._paired)
        self.versions: ConflictView | None = None
        self._pairs_box = column(label("Mirror pairs", "heading"), label(WHY, "muted", wrap=True), self.pairs)
        self._pairs_part = boxed(self._pairs_box)
        self._back, self.go = button("Back", partial(self._turn_to, 0)), button("", self._go_on, primary=True)
        self._pages = stack(row(self._make_options(), self._pairs_part, spacing=24))
        buttons = row(self._undecided, None, self._back, button("Cancel", self.reject), self.go)
        self.arrange(grow(self._pages), buttons, spacing=14)
        self._show_merge()
        self.resize(860 if self.pairs.editors else 520, 460 if self.pairs.editors else 400)

    def done(self, result: int) -> None:
        self._session.jobs.cancel(ConflictView)
        super().done(result)

    def _make_options(self) -> QWidget:
        merge, photos = self.merge, self.merge.incoming.dataset.photos
        tip = "The photos then count as complete: training treats anything unlabelled as background"
        self.complete = check_box("Every object in these photos is labelled", tip, checked=True)
        self.complete.clicked.connect(lambda: self._replan(complete=self.complete.isChecked()))
        scores = [each.score for photo in photos for each in photo.proposals if each.score is not None]
        lowest, highest = math.floor(min([0, *scores])), math.ceil(max([1, *scores]))
        self.score = QDoubleSpinBox(minimum=lowest, maximum=highest, singleStep=0.05)
        self.score.setSpecialValueText("Any")
        self.score.setKeyboardTracking(False)
        self.score.setValue(max(merge.options.lowest_score, lowest))
        self.score.valueChanged.connect(lambda value: self._replan(lowest_score=value))
        self.targets, form = dict[int, QComboBox](), QFormLayout()
        form.setContentsMargins(0, 0, 6, 0)
        for category in merge.incoming.dataset.categories:
            self.targets[category.id] = box = QComboBox()
            for text, target in (("A new category", None), *((each.name, each.id) for each in merge.kept)):
                box.addItem(text, target)
            box.setCurrentIndex(max(box.findData(merge.targets[category.id]), 0))
            box.activated.connect(
                lambda: self._replan(targets={key: each.currentData() for key, each in self.targets.items()})
            )
            form.addRow(label(f"{category.name} goes into"), box)
        summary = scrolling(boxed(column(self.summary, None)))
        items: list[Item] = [label(merge.incoming.title, "title", wrap=True), summary]
        items += [self.complete] * any(each.complete for each in photos)
        if scores:
            items.append(row(label("Minimum score of proposals"), self.score, None))
        items += [label("Categories", "heading"), scrolling(boxed(form))] if merge.kept else []
        return boxed(column(*items, spacing=10))

    def _replan(self, **changes: object) -> None:
        old, options = self.merge, replace(self.merge.options, **changes)
        try:
            self.merge = self._session.document.run_blocking(
                "Comparing labels",
                len(old.matches),
                lambda job: old.with_options(options, job.report),
            )
        except Cancelled:
            self.reject()
        else:
            self._show_merge()

    def _show_merge(self) -> None:
        merge = self.merge
        self.summary.setText("\n".join(_summary(merge)))
        changed = tuple(each for each in merge.categories if each not in merge.project.categories)
        if changed != self._paired:  # otherwise the user's corrections stand
            old, self.pairs, self._paired = self.pairs, MirrorPairs(changed), changed
            self._pairs_box.replaceWidget(old, self.pairs)
            old.deleteLater()
        self._pairs_part.setVisible(bool(self.pairs.editors))
        if self.versions:
            self._session.jobs.cancel(ConflictView)
            self._pages.removeWidget(self.versions)
            self.versions.deleteLater()
            self.versions = None
        self._turn_to(0)

    def _turn_to(self, page: int) -> None:
        self._pages.setCurrentIndex(page)
        merge, disputed = self.merge, len(self.merge.disagreements)
        left = disputed - len(self.versions.choices) if self.versions and page else 0
        self._undecided.setText(f"{left:,} undecided; these keep your labels" if left else "")
        self._back.setVisible(page > 0)
        self.go.setText(f"Compare {count(disputed, 'Photo')}" if disputed and not page else "Import")
        self.go.setEnabled(not merge.is_empty)

    def _go_on(self) -> None:
        if not self.merge.disagreements or self._pages.currentIndex():
            self._import()
            return
        if not self.versions:
            self.versions = ConflictView(self.merge, self._session.jobs)
            self.versions.chosen.connect(partial(self._turn_to, 1))
            self._pages.addWidget(self.versions)
            parent = self.parentWidget() or self
            self.resize(min(parent.width() - 80, 1400), min(parent.height() - 70, 860))
            self.move(parent.geometry().center() - self.rect().center())
        self._turn_to(1)

    def _import(self) -> None:
        session, seen = self._session, self.merge
        choices = self.versions.choices if self.versions else {}
        if seen.revision != seen.project.revision:  # it was edited meanwhile
            self._replan()
            if self.merge is seen or self.merge.disagreements != seen.disagreements:
                return
        merge = self.merge
        merge.categories = self.pairs.applied_to(merge.categories)
        self.accept()
        steps, text = len(session.document.history.done), f"import of {merge.incoming.title}"
        if session.document.apply_prepared(
            text, len(merge.matches), lambda job: merge.edit(choices, job.report)
        ):
            changed = len(session.document.history.done) > steps
            session.messages.notify(
                f"Imported {merge.incoming.title}. You can undo this." if changed else "Nothing was changed"
            )


def _summary(merge: Merge) -> list[str]:
    objects = sum(len(each.instances) for each in merge.new)
    objects += sum(len(after.instances) - len(before.instances) for before, after in merge.updates)
    proposals = sum(len(each.proposals) for each in merge.new)
    proposals += sum(len(after.proposals) - len(before.proposals) for before, after in merge.updates)
    outside = sum(each.name.startswith("../") for each in merge.new)
    counts = (
        ("Objects to add", max(objects, 0)),
        ("Proposals to add", max(proposals, 0)),
        ("Photos to update", len(merge.updates)),
        ("Photos that are new to the project", len(merge.new)),
        ("   outside the project folder (not copied)", outside),
        ("   not found (listed as missing)", merge.missing),
        ("Photos to remove, because the data set no longer lists them", len(merge.removed)),
        ("Photos with nothing new", merge.unchanged),
        ("Photos whose labels differ from yours", len(merge.disagreements)),
    )
    lines = [f"{text}: {number:,}" for text, number in counts if number]
    if len(merge.categories) > len(merge.kept) and merge.project.progress()[0]:
        lines.append(
            "Your complete photos count as unfinished until the new categories are labelled in them too."
        )
    return [*lines, *merge.remarks] or ["There is nothing in it to import."]
