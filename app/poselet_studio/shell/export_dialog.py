"""Choosing a format and a place, and seeing beforehand what the format cannot hold."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from poselet_studio.state import preferences
from poselet_studio.state.jobs import Cancelled, Job
from poselet_studio.state.paths import export_folder
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import boxed, button, column, confirm, label, row, scrolling
from poselet_studio.widgets.dialogs import Dialog, typed_path, wait_for
from poselet_studio.widgets.inputs import check_box
from poselets._utils import PoseletsError
from poselets.formats import (
    BY_PATH,
    FORMATS,
    ExportOptions,
    ExportPlan,
    PhotoSizes,
    TargetExists,
    check_target,
    decode_record,
    photo_sizes,
    plan_export,
    write_export,
)
from poselets.labels import Dataset
from poselets.project import Project


class ExportDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, source: Path | None) -> None:
        """`source` is what was opened, which an export never replaces."""
        super().__init__(parent, "Export")
        self._session, self._project = session, session.project
        self._labels: tuple[Dataset, PhotoSizes] | None = None
        self._sources = [each for each in (session.project.path, source) if each and each.exists()]
        self._suggested = ""
        self.plan: ExportPlan | None = None
        self.format = QComboBox()
        for key, each in FORMATS.items():
            self.format.addItem(each.title, key)
        record = decode_record(session.project.source_record)
        usual = preferences.get("export_format", "") or (record.format if record else "")
        self.format.setCurrentIndex(max(self.format.findData(usual), 0))
        tip = "Unfinished photos without labels are never exported: other tools would assume that they show no objects"
        self.unfinished = check_box("Include unfinished photos that have labels", tip, checked=True)
        self.copies = check_box("Copy the photos", "Most other tools need the photos beside the labels")
        self.split = QCheckBox("Split off for validation")
        self.share = QSpinBox(minimum=1, maximum=99, value=20, suffix="%")
        self.seed = QSpinBox(maximum=999_999)
        self.seed.setToolTip("The same seed gives the same split")
        self.target = QLineEdit()
        self._about = label(role="muted", wrap=True)
        self.counts, self.losses = label("Counting…", wrap=True), label(wrap=True)
        self._export = button("Export", self._write, primary=True)
        self._export.setDefault(True)
        self._lay_out()

        self.format.currentIndexChanged.connect(self._follow_format)
        for signal in (self.share.valueChanged, self.seed.valueChanged):
            signal.connect(self._replan)
        for box in (self.unfinished, self.copies, self.split):
            box.toggled.connect(self._replan)
        self._follow_format()
        session.jobs.run(
            self._read, self._take, key=ExportDialog, title="Reading the labels", failed=self._refuse
        )

    def done(self, result: int) -> None:
        for key in (ExportDialog, ExportPlan):
            self._session.jobs.cancel(key)
        self._session.jobs.free_gradually(self._labels[0].photos if self._labels else ())
        super().done(result)

    def _lay_out(self) -> None:
        losses = scrolling(boxed(column(self.losses, None, margin=10), "card"))
        options = column(
            self.unfinished, self.copies, row(self.split, self.share, label("Seed"), self.seed, None)
        )
        self.arrange(
            column(label("Format", "heading"), self.format, self._about),
            options,
            column(label("What this export leaves out", "heading"), losses),
            column(label("Write to", "heading"), row(self.target, button("Choose…", self._choose))),
            self.counts,
            row(None, button("Cancel", self.reject), self._export),
            spacing=14,
        )
        self.resize(600, 540)

    def _read(self, job: Job) -> tuple[Dataset, PhotoSizes]:
        dataset = self._project.dataset(job.report)
        return dataset, photo_sizes(dataset, job.report)

    def _take(self, labels: tuple[Dataset, PhotoSizes]) -> None:
        self._labels = labels
        self._replan()

    @property
    def _needs_photos(self) -> bool:
        return self.format.currentData() not in BY_PATH

    def _follow_format(self) -> None:
        with QSignalBlocker(self.copies):
            self.copies.setChecked(self._needs_photos)
        self.copies.setEnabled(self.format.currentData() != "project")
        self._replan()

    def _replan(self) -> None:
        key, splits, copies = self.format.currentData(), self.split.isChecked(), self.copies.isChecked()
        options = ExportOptions(
            complete_only=not self.unfinished.isChecked(),
            copy_photos=None if copies == self._needs_photos else copies,
            validation=self.share.value() / 100 * splits,
            seed=self.seed.value(),
        )
        self.plan = None
        self._about.setText(FORMATS[key].about)
        for widget, enabled in ((self.share, splits), (self.seed, splits), (self._export, False)):
            widget.setEnabled(enabled)
        if self._labels:
            self.counts.setText("Counting…")
            dataset, sizes = self._labels
            self._session.jobs.run(
                lambda _: plan_export(dataset, key, options, sizes),
                self._show,
                key=ExportPlan,
                failed=self._refuse,
            )

    def _show(self, plan: ExportPlan) -> None:
        self.plan, project, key = plan, self._project, self.format.currentData()
        losses = [*plan.losses, *_never_exported(project)]
        if self._session.tracks.file:
            losses.append("Tracks are not labels. To write them, choose File > Export Tracks")
        self.losses.setText("\n".join(f"•  {each}" for each in losses) or "Nothing is lost.")
        self.counts.setText(str(plan.counts).capitalize())
        self._export.setEnabled(True)
        suffix = "" if plan.needs_folder else FORMATS[key].suffix
        suggested = str(export_folder(project) / f"{project.title}-{key}{suffix}")
        if self.target.text() == self._suggested:
            self.target.setText(suggested)
        self._suggested = suggested

    def _refuse(self, error: Exception) -> None:
        self.losses.clear()
        self.counts.setText(f"{error}.")

    def _choose(self) -> None:
        title = (
            "Name the Folder to Write" if self.plan and self.plan.needs_folder else "Name the File to Write"
        )
        unasked = QFileDialog.Option.DontConfirmOverwrite  # Export asks
        if chosen := QFileDialog.getSaveFileName(self, title, self.target.text(), options=unasked)[0]:
            self.target.setText(chosen)

    def _write(self) -> None:
        if self.plan and self.target.text().strip():
            preferences.put("export_format", self.format.currentData())
            target = Path(self._suggested).parent / typed_path(self.target.text())
            self._start(self.plan, target, force=False)

    def _start(self, plan: ExportPlan, target: Path, force: bool) -> None:
        def write(job: Job) -> None:
            for source in self._sources:
                check_target(plan, target, True, source)
            write_export(plan, target, force, job.report)

        try:
            wait_for(self, f"Writing {target.name}", write)
        except TargetExists:
            what = "the previous export there and any files with the same names" if target.is_dir() else "it"
            if confirm(self, f"{target} exists. Replace {what}?", "Replace"):
                self._start(plan, target, force=True)
        except Cancelled:
            self.counts.setText("Cancelled; nothing was written.")
        except (PoseletsError, OSError) as error:
            self.counts.setText(f"Nothing was written. {error}.")
        else:
            self._session.messages.alert(f"Wrote {target} ({plan.counts}).", error=False, transient=True)
            self.accept()


def _never_exported(project: Project) -> list[str]:
    statuses = [project.status(each) for each in project.names]
    counts = (
        ("Proposals that are not yet accepted", sum(each.proposals for each in statuses)),
        ("Photos that you have excluded", sum(each.excluded for each in statuses)),
        ("Photos whose file changed after labelling", len(project.replaced)),
        ("Photos that were labelled at another size", len(project.misfits)),
    )
    return [f"{what} are left out: {number:,}" for what, number in counts if number]
