"""Correcting, updating and tuning a model, through the real window."""

import pytest

from inspect_helpers import centre, detected
from poselet_studio.state.selection import ObjectRef
from poselets import load_model
from poselets.labels import Box, Instance, with_instance
from poselets.models.poselet import ChangeType
from scan_helpers import figures_beside_a_poster, tap


@pytest.fixture
def studio(open_studio, figures_model_path, tmp_path):
    studio = open_studio(figures_beside_a_poster(tmp_path / "set", 8), figures_model_path, "Evaluate")
    studio.settle()
    return studio


def press(studio, *keys):
    for key in keys:
        studio.press(key)
        studio.settle()


def test_false_alarms_are_corrected_and_the_model_updated(studio):
    space, session = studio.workspace, studio.session
    press(studio, "2")
    alarms = space.galleries.grid.count
    for index in range(3):
        tap(space.galleries.grid, index)
        press(studio, "X")
    assert space.corrector.background.isChecked() and not space.corrector.learn.isEnabled()
    press(studio, "Ctrl+Z")
    assert not space.corrector.background.isChecked()
    studio.push("Background", space.why)
    studio.choose("Evaluate", "Compare with Itself Without Verification")  # which only the new model has
    press(studio, "Shift+U")
    dialog = studio.dialog
    assert "did not learn from" in dialog.title.text() and "gets right: 3 of 3" in dialog.summary.text()
    assert dialog.grid.count and not session.models.trained
    studio.push("Use the New Model", dialog)
    studio.settle()
    assert session.models.trained == [session.models.path]
    assert space.state.comparison.trained_on and space.galleries.grid.count < alarms / 3
    assert [run.name for run in space.state.runs] == ["With verification", "Without, as in the paper"]
    assert space.state.runs[0].ap > space.state.runs[1].ap


def test_inspect_proposes_a_real_object_and_learns_from_a_label(studio):
    session = studio.session
    space = studio.window.show_workspace("Inspect")
    found = detected(studio).detections.above(space.state.threshold).box
    label = session.current.photo.instances[0]
    studio.click(*label.box.center)
    press(studio, "U")
    assert [each.instance for each in session.current.photo.corrections] == [label.id]
    press(studio, "E")
    assert (session.navigation.workspace, session.current.selection) == ("Annotate", ObjectRef(label.id))
    press(studio, "Alt+Left")
    detected(studio)
    studio.click(*centre(poster := found[found[:, 0].argmax()]))
    press(studio, "X", "Y")
    (proposal,) = session.current.photo.proposals
    assert (session.navigation.workspace, session.current.selection) == ("Annotate", ObjectRef(proposal.id))
    assert proposal.box == pytest.approx(Box.from_corners(*poster), abs=0.1) and proposal.has_keypoints
    assert [each.instance for each in session.current.photo.corrections] == [label.id, proposal.id]


def test_inspects_settings_are_measured_and_saved(studio):
    evaluate, models = studio.workspace, studio.session.models
    own = evaluate.state.run.ap
    assert not any("person" in evaluate.against.itemText(row) for row in range(evaluate.against.count()))
    studio.window.show_workspace("Poselets")
    studio.settle()
    press(studio, "X")
    inspect = studio.window.show_workspace("Inspect")
    inspect.tuning.tau.handle.setValue(0)
    trace = detected(studio)
    assert 0 not in trace.activations.poselet
    studio.window.show_workspace("Evaluate")
    studio.settle()
    tuned, plain = evaluate.state.runs
    assert (tuned.name, plain.ap) == (
        "With your settings",
        own,
    ) and "1 poselet muted" in evaluate.scope.text()
    here = tuned.errors.in_photo(studio.session.current.photo_id).detections.score
    assert here == pytest.approx(trace.detections.score)

    studio.choose("Evaluate", "Save Settings")
    studio.settle()
    saved = load_model(models.path)
    assert (saved.info.muted, saved.layers[saved.counts[-1], "Q"].tau) == ((0,), trace.layers.tau)
    assert not models.is_tuned and evaluate.state.run.ap == tuned.ap


def test_the_card_and_inspect_give_the_same_scores(studio):
    space, session = studio.workspace, studio.session
    session.current.select(ObjectRef(session.current.photo.instances[0].id))
    fact = space.why.diagnosis.facts[1].text
    studio.push(" Context")
    trace, activation = detected(studio), studio.workspace.state.activation
    assert fact == f"q {trace.activations.q[activation]:.2f} → Q {trace.context.Q[activation]:.2f}"


def test_an_update_shows_each_correction_and_is_then_compared_with_the_old_model(studio):
    space, session = studio.workspace, studio.session
    photo, old = session.current.photo, session.models.name
    speck = Instance(
        session.project.new_id(), photo.instances[0].category_id, Box(0, 0, 4, 4)
    )  # too small to find
    session.document.edit("add", with_instance(photo, speck))
    session.current.select(ObjectRef(speck.id))
    press(studio, "U", "2")
    tap(space.galleries.grid, 0)
    press(studio, "X", "Shift+U")
    dialog = studio.dialog
    assert "gets right: 1 of 2" in dialog.summary.text()
    assert dialog.tabs.tabText(ChangeType.NOT_FIXED) == "Not Fixed  1"
    assert (
        [(each.kind, each.instance) for each in dialog.outcome.changes if each.corrected]
        == [(each.kind, each.instance) for each in dialog.outcome.changes[:2]]
        == [(ChangeType.ALARM_GONE, None), (ChangeType.NOT_FIXED, speck.id)]
    )
    before, after = dialog.outcome.ap
    studio.push("Use the New Model", dialog)
    studio.settle()
    assert [run.name for run in space.state.runs] == [session.models.name, old]
    assert [run.ap for run in space.state.runs] == pytest.approx([after, before], abs=1e-3)
    assert not space.corrector.background.isEnabled()  # that false alarm was the old model's
