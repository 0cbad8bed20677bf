"""What a notebook needs: pictures, arrays and short reprs."""

import numpy as np
import pytest
from PIL import ImageColor
from pycocotools.mask import decode

import poselets
from figures import FIGURES
from poselets._utils.resources import SAMPLE_DATA
from poselets.labels.masks import as_coco
from poselets.media import colours


@pytest.fixture(scope="module")
def found():
    detector, image = poselets.Detector(), poselets.read_image(SAMPLE_DATA / "photos/astronaut.jpg", 256)
    return detector, image, detector.trace(image)


def has_colour(picture, colour):
    return (np.asarray(picture) == ImageColor.getrgb(colour)).all(axis=-1)


def test_masks_are_the_same_as_arrays_and_tint_only_their_pixels(found):
    detector, image, trace = found
    segmenter, before = poselets.Segmenter(detector.model), image.copy()
    arrays, runs = (masks(image, trace, "prior") for masks in (segmenter.mask_arrays, segmenter.masks))
    assert arrays.dtype == bool and arrays[0].any() and (arrays[0] == decode(as_coco(runs[0]))).all()
    assert segmenter.mask_arrays(image, trace, least=2).shape == (0, *image.shape[:2])
    picture = poselets.draw_masks(image, arrays[:1])
    assert picture == poselets.draw_masks(image, runs[:1]) and (image == before).all()
    assert ((np.asarray(picture) != image).any(axis=-1) == arrays[0]).all()
    with pytest.raises(poselets.PoseletsError, match="shape"):
        poselets.draw_masks(image[1:], arrays)


def test_a_detection_and_its_activations_are_drawn_in_one_colour(found):
    _, image, trace = found
    black, best = np.zeros_like(image), trace.detections[:1]
    y, x = np.nonzero(has_colour(poselets.draw_detections(black, best), colours.OBJECTS[0]))
    assert [x.min(), y.min(), x.max(), y.max()] == pytest.approx(best.box[0], abs=2)
    assert has_colour(poselets.draw_detections(black, best, trace.skeleton), colours.LEFT).any()
    assert has_colour(poselets.draw_activations(black, trace), colours.OBJECTS[0]).any()
    others = poselets.draw_activations(black, trace, trace.merges.assignment != best.hypothesis[0])
    assert has_colour(others, colours.GREY).any() and not has_colour(others, colours.OBJECTS[0]).any()
    assert not np.asarray(poselets.draw_activations(black, trace, [])).any()


def test_a_smaller_tau_gives_more_clusters(found):
    detector, image, trace = found
    strict = poselets.Detector(detector.model, tau=detector.layers.tau / 4).trace(image)
    assert strict.layers.tau == trace.layers.tau / 4 and strict.clusters.count > trace.clusters.count
    for wrong in 0, -1, np.nan:
        with pytest.raises(poselets.PoseletsError, match="positive"):
            poselets.Detector(detector.model, tau=wrong)


def test_reprs_are_one_short_line(found):
    detector, image, trace = found
    finder, dataset = poselets.SceneDetector(), poselets.read_dataset(FIGURES / "test.json")
    tables = trace.activations, trace.detections, trace.detections[0], detector.model.poselets
    stages = trace.layers, trace.merges, trace.bounds, trace.scoring, trace.verifier, trace.verification
    scenes = finder, finder.model, (scene := finder.trace(image)), scene.search
    for each in detector, detector.model, trace, *stages, *tables, dataset, *scenes:
        assert repr(each).startswith(f"<{type(each).__name__}") and len(repr(each)) < 240
    assert f"box ({len(trace.detections)}, 4)" in repr(trace.detections)
