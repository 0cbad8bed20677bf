"""Inspect's views of the detector's stages, on the sample with the shipped model."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from inspect_helpers import centre, click_plot, click_row, detected, on_sample
from poselet_studio.state.selection import PoseletRef
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.trace import interpret
from studio_driver import LEFT, SHIFT


@pytest.fixture
def studio(open_studio):
    return on_sample(open_studio)


def test_an_activation_shows_what_made_its_rescoring(studio):
    space, trace = studio.workspace, detected(studio)
    studio.press("2", "W")
    view = space.view
    click_plot(view.scatter, np.log10(trace.activations.q[0]), np.log10(trace.context.Q[0]))
    chosen = space.state.activation
    assert trace.activations.q[chosen] == pytest.approx(trace.activations.q[0], rel=0.1)
    bias, *neighbours = view.neighbours.rows
    log_odds = bias.value + sum(row.value for row in neighbours)
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(trace.context.Q[chosen], abs=0.01)
    assert all(trace.distances[chosen, row.key] < trace.layers.tau for row in neighbours)

    other = next(row.key for row in neighbours if row.key != chosen)
    studio.click(*centre(trace.activations.window[other]), modifiers=SHIFT, canvas=view.canvases[1])
    divergences = [row.value for row in view.comparison.list.rows]
    assert np.mean(divergences) == pytest.approx(trace.distances[chosen, space.state.partner], rel=0.01)

    studio.press("P")
    assert studio.session.current.selection == PoseletRef(trace.activations.poselet[chosen])
    studio.press("Alt+Left")
    assert (studio.session.navigation.workspace, space.title, space.state.activation) == (
        "Inspect",
        "Activations",
        chosen,
    )


def test_filters_and_the_heat_map(studio):
    trace = detected(studio)
    studio.press("2")
    view, change = studio.workspace.view, trace.context.Q - trace.activations.q
    on_it = trace.merges.assignment == trace.detections.hypothesis[0]
    assert 0 < len(view.shown) < 10 and not view.strip.isVisible()
    assert f"raised {(change[on_it] > 0).mean():.0%} of the activations" in view.answer.text()
    assert view.changes.rows[0].value == change[on_it].max()
    studio.press("W")
    view.min_score.handle.setValue(130)
    best = np.maximum(trace.activations.q, trace.context.Q)
    assert 0 < len(view.shown) == (best >= view.min_score.value).sum() < len(best)
    click_row(view.poselets, 1)
    assert set(trace.activations.poselet[view.shown]) == {trace.activations.poselet[trace.context.Q.argmax()]}
    studio.press("H", "C")
    studio.settle()
    assert view.heat.image is not None and view.canvases[0].isVisible()
    studio.press("Esc")
    assert view.heat.image is None and len(set(trace.activations.poselet[view.shown])) > 1


def test_the_timeline_replays_the_clustering(studio):
    state, trace = studio.workspace.state, detected(studio)
    studio.press("3", "Home")
    view = studio.workspace.view
    assert view.verdict.text().startswith("Starts cluster 1")
    track, order = view.timeline.track, trace.clusters.order
    for step in (3, 20, 45):
        QTest.mouseClick(track, LEFT, pos=QPoint(*track.place(step).round().astype(int).tolist()))
        assert state.activation == order[step]
        nearest, chosen = view.distances.rows[0], trace.clusters.assignment[order[step]]
        verb = "Joins" if nearest.value < trace.layers.tau else "Starts"
        assert view.verdict.text().startswith(f"{verb} cluster {chosen + 1}:")
    studio.press("Space")
    studio.wait(lambda: state.activation == order[46])
    studio.press("1")
    assert not view.timeline.playing


def test_sliders_rerun_the_chain_without_the_scan(studio):
    space, first = studio.workspace, detected(studio)
    studio.press("O", "4")
    for tick in range(110, 150, 5):
        space.tuning.tau.handle.setValue(tick)
    space.tuning.overlap.handle.setValue(30)
    space.tuning.threshold.handle.setValue(0)
    trace = detected(studio)
    expected = interpret(
        first, replace(first.layers, tau=space.tuning.tau.value, torso_overlap=0.15), "Q", first.verifier
    )
    assert trace.activations is first.activations
    assert trace.detections.score == pytest.approx(expected.detections.score, abs=1e-5)
    assert trace.detections.score != pytest.approx(first.detections.score, abs=1e-5)
    assert space.state.hypothesis == trace.merges.assignment[first.clusters.order[0]]
    assert len(space.view.list.rows) == (trace.merges.hypothesis == space.state.hypothesis).sum() - 1

    studio.push("Reset")
    assert detected(studio).detections.score == pytest.approx(first.detections.score, abs=1e-5)
    assert space.state.threshold == first.verifier.threshold


def test_fewer_poselets_and_plain_scores_match_the_engine(studio):
    combo = studio.workspace.controls.poselets
    QTest.keyClick(combo, Qt.Key.Key_Down)
    studio.press("Q")
    expected = Detector(scores="q", poselets=combo.currentData())
    assert combo.currentIndex() > 0
    assert detected(studio).detections.score == pytest.approx(
        expected.detect(studio.session.current.pixels).score
    )
    assert studio.workspace.state.threshold == expected.threshold


def test_bounds_and_score_add_up(studio):
    space, trace = studio.workspace, detected(studio)
    best = trace.detections.hypothesis[0]
    studio.press("5")
    corrections = [row.value for row in space.view.sides.rows]
    assert trace.bounds.modes[best] + corrections == pytest.approx(trace.hypotheses.box[best])
    click_row(space.view.sides, 2)
    assert space.view.heading.text().startswith(
        f"{(trace.merges.assignment == best).sum()} votes for the right"
    )

    studio.press("6")
    assert sum(row.value for row in space.view.list.rows) == pytest.approx(
        trace.scoring.contributions[best].sum()
    )
    damped = int(trace.scoring.damping.argmin())
    space.state.pick(damped)
    studio.push("Show Overlap")
    assert space.state.hypothesis == trace.scoring.rival[damped]


def test_verification_lists_reasons_that_add_up(studio):
    space, trace = studio.workspace, detected(studio)
    best = trace.detections.hypothesis[0]
    studio.press("7")
    studio.wait(lambda: hasattr(space.view, "reasons"))

    def total():
        return sum(row.value for row in space.view.reasons.rows if not row.faint)

    assert total() == pytest.approx(trace.verification.log_odds[best], abs=1e-3)
    studio.press("Right", "Right")
    assert (
        space.view.heading.text()
        == f"Why this side moved {abs(total()):.1f} px {'down' if total() > 0 else 'up'}"
    )
    assert max(trace.bounds.boxes[best, 1] + total(), 0) == pytest.approx(
        trace.detections.box[0, 1], abs=0.05
    )
    for key, tab in ("End", "Bottom"), ("Home", "Score"):
        studio.press(key)
        assert space.view.outputs.tabText(space.view.output) == tab
    assert "threshold" not in space.view.answer.text()
    space.tuning.threshold.handle.setValue(200)
    assert "under the threshold of 1.00" in space.view.answer.text()
