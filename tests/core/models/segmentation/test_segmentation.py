import json
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from figures import FIGURES
from poselets._utils.errors import PoseletsError
from poselets.evaluation.pixels import pixel_counts
from poselets.features.extractor import HogExtractor
from poselets.features.hog import hog
from poselets.features.pyramid import ImagePyramid
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Instance
from poselets.labels.masks import decode_mask, encode_mask
from poselets.media.images import read_image
from poselets.media.sources import PhotoFile
from poselets.models.batch import DetectionTarget, find_all
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.kind import POSELETS
from poselets.models.poselet.photo_masks import PhotoMasks
from poselets.models.poselet.segmenter import Segmenter
from poselets.models.poselet.training.shapes import ALPHA
from poselets.models.segmentation.appearance import Appearance
from poselets.models.segmentation.boundaries import boundary_features, outline
from poselets.models.segmentation.deformation import DeformationLevel, deform, energy, warp
from poselets.models.segmentation.frame import Frame
from poselets.models.segmentation.model import MASK_CELL, MASK_MARGIN
from poselets.models.segmentation.prior import ShapePrior, shape_prior
from poselets.models.segmentation.specks import without_specks
from poselets.models.segmentation.stages import MaskTrace, resolve_overlaps
from poselets.models.segmentation.texture import TextureCells, mirror_inputs


def blob(x=60, y=50, stretch=1.0):
    rows, columns = np.indices((100, 120))
    return ((columns - x) / (30 * stretch)) ** 2 + ((rows - y) / 22) ** 2 < 1


def mask_iou(a, b):
    return (a & b).sum() / (a | b).sum()


def test_the_prior_divides_by_the_number_of_covering_poselets(figures_model, figures_trace):
    trace, poselets, masks = figures_trace, figures_model.poselets, figures_model.shapes.masks
    hypothesis, votes = trace.detections.hypothesis[0], Segmenter(figures_model).votes(trace)
    frame = Frame.around(trace.detections.box[0], trace.photo_size)
    y, x = np.indices(frame.size[::-1]) + 0.5
    total = count = 0
    members = np.flatnonzero(trace.merges.assignment == hypothesis)
    for member, (left, top, right, bottom) in zip(
        members, frame.local(votes.mask_boxes[members]), strict=True
    ):
        rows, columns = (
            poselets.filters.shape[trace.activations.poselet[member]] + 2 * MASK_MARGIN
        ) * MASK_CELL
        mask = masks[trace.activations.poselet[member], :rows, :columns] / 255
        places = [(y - top) / (bottom - top) * rows - 0.5, (x - left) / (right - left) * columns - 0.5]
        covers = (x > left) & (x < right) & (y > top) & (y < bottom)
        total = total + trace.context.Q[member] * covers * map_coordinates(
            mask, places, order=1, mode="nearest"
        )
        count = count + covers
    prior = shape_prior(votes, hypothesis, frame)
    np.testing.assert_allclose(prior.soft, total / np.maximum(count, 1), atol=2e-3)


def test_the_energy_is_equation_five():
    random = np.random.default_rng(0)
    f, g = random.random((2, 20, 30), np.float32)
    field = (random.integers(-8, 8, (2, 20, 30)) / 4).astype(np.float32)
    y, x = np.indices(f.shape)
    data = abs(f - map_coordinates(g, [y + field[1], x + field[0]], order=1, mode="nearest")).sum()
    smoothness = ((field[:, 1:] - field[:, :-1]) ** 2).sum() + ((field[..., 1:] - field[..., :-1]) ** 2).sum()
    assert energy(f, g, field, 3) == pytest.approx((data + 3 * smoothness) / 600, rel=1e-4)


@pytest.mark.parametrize(("dx", "dy", "stretch"), [(6, -4, 1), (-3, 5, 1.15), (0, 0, 0.85)])
def test_a_known_warp_is_recovered_as_the_energy_falls(dx, dy, stretch):
    start, target = blob(), blob(60 + dx, 50 + dy, stretch)
    levels = deform(outline(target), outline(start), ALPHA)
    assert all((np.diff(level.energies) < 0).all() for level in levels)
    last = levels[-1]
    assert last.energies[-1] < 0.5 * energy(last.boundaries, last.silhouette, 0 * last.field, ALPHA)
    field = last.field_at(start.shape)
    assert mask_iou(warp(start.astype(np.float32), field) > 0.5, target) > 0.97 > mask_iou(start, target)
    np.testing.assert_allclose(field[:, outline(target)].mean(axis=1), [-dx, -dy], atol=0.7)


def test_a_stiff_field_bends_less():
    fields = [deform(outline(blob(stretch=1.2)), outline(blob()), alpha)[-1].field for alpha in (0.5, 500)]
    assert fields[1].std() < 0.3 * fields[0].std()


def test_a_shape_that_touches_the_frame_moves_off_it_whole_and_a_cut_one_stays_cut():
    rows, columns = np.indices((100, 120), np.float32)
    down = np.array([0 * rows, 0 * rows - 6])

    def moved(y):
        soft = np.exp(-((columns - 60) ** 2 + (rows - y) ** 2) / 30**2)
        levels, frame = [DeformationLevel(soft, soft, down, np.zeros(1))], Frame((0, 0, 120, 100), (120, 100))
        return (
            MaskTrace(frame, ShapePrior(soft, soft, soft), np.exp(-1), soft, levels).belief("aligned") > 0.5
        )

    assert not moved(29)[:4].any() and moved(29)[6].any()
    assert moved(0)[0].sum() > 50


def test_the_boundary_map_prefers_an_outline_to_texture_of_the_same_contrast():
    image = np.full((100, 120, 3), 170, np.uint8)
    image[blob(40, 50, 0.7)] = 70
    image[:, 80:] = np.where(np.indices((100, 40)).sum(axis=0)[..., None] // 3 % 2, 170, 70)
    found = Detector().model.shapes.boundary.probabilities(
        boundary_features(Appearance.of(image), blob(43, 48, 0.8).astype(np.float32))
    )
    assert found.min() >= 0 and found.max() <= 1
    assert found[outline(blob(40, 50, 0.7))].mean() > 2 * found[:, 90:].mean()


def test_each_stage_beats_the_one_before_on_held_out_figures(figures_model):
    dataset, detector, segmenter = (
        read_dataset(FIGURES / "test.json"),
        Detector(figures_model),
        Segmenter(figures_model),
    )
    counts = np.zeros((3, 2))
    for photo in dataset.photos[:12]:
        image = read_image(dataset.path(photo))
        trace = detector.trace(image)
        for row, stage in enumerate(("prior", "aligned", "refined")):
            counts[row] += pixel_counts(
                segmenter.masks(image, trace, stage), photo.instances, trace.photo_size
            )
    prior, aligned, refined = counts[:, 0] / counts[:, 1]
    assert 0.4 < prior < aligned < refined


def test_refined_masks_share_no_pixel(figures_model, figures_image, figures_trace):
    rows = [*range(len(figures_trace.hypotheses)), figures_trace.detections.hypothesis[0]]
    twice = replace(figures_trace, hypotheses=figures_trace.hypotheses[rows])
    masks = np.array(
        [decode_mask(mask, 180, 240) for mask in Segmenter(figures_model).masks(figures_image, twice)]
    )
    assert masks.sum(axis=0).max() == 1 and masks[:2].any() and masks[2].any()


def test_a_detection_has_one_mask_whichever_others_are_asked_for(figures_model, figures_image, figures_trace):
    """Weaker ones are scattered round the best, so that some compete with it for pixels and some do not."""
    segmenter, rows = Segmenter(figures_model), np.arange(8)
    corners = np.random.default_rng(0).uniform(0, (200, 140), (6, 2))
    found = figures_trace.detections[0 * rows]
    boxes = np.vstack([found.box[0], found.box[0] + 5, np.hstack([corners, corners + 40])])
    found = replace(found, box=boxes, score=1 - rows / 50, hypothesis=rows)
    members = np.arange(len(figures_trace.activations)) % 2
    trace = replace(figures_trace, hypotheses=found, merges=replace(figures_trace.merges, assignment=members))
    exported = segmenter.masks(figures_image, trace)
    shown = PhotoMasks(segmenter, figures_image, trace)
    finals = [shown.final(each) for each in range(4)]
    assert [each.mask for each in finals] == exported[:4]
    propose = POSELETS.propose(SimpleNamespace(model=figures_model, trace=lambda _: trace), 0.99)
    assert propose(figures_image)[1] == exported[:1]
    assert resolve_overlaps([finals[0].shape], np.ones(1), trace.photo_size) != exported[:1]


def test_a_frame_has_the_same_few_pixels_for_any_photo(figures_image):
    for score, pixels in (0.9, 14_000), (0.2, 7_000), (0, 2_500):
        huge = Frame.around(np.array([500.0, 100, 4000, 3900]), (6000, 4000), score)
        assert np.prod(huge.size) == pytest.approx(pixels, rel=0.03)
    frame = Frame((40, 20, 200, 140), (80, 60))
    expected = cv2.resize(figures_image[frame.window], frame.size, interpolation=cv2.INTER_AREA)
    assert abs(frame.cut(ImagePyramid(figures_image)).astype(int) - expected).max() <= 1


def test_a_model_without_masks_says_so(figures_model):
    with pytest.raises(PoseletsError, match="trained without masks"):
        Segmenter(replace(figures_model, shapes=None))


def test_pixel_counts_leave_out_crowds_and_boxes_without_masks():
    person, crowd, found = np.random.default_rng(0).random((3, 40, 50)) < 0.4
    void = crowd.copy()
    void[10:30, 5:15] = True
    instances = [
        Instance(1, 1, Box(0, 0, 50, 40), mask=encode_mask(person)),
        Instance(2, 1, Box(0, 0, 50, 40), mask=encode_mask(crowd), crowd=True),
        Instance(3, 1, Box(5, 10, 10, 20)),
    ]
    expected = (person & found & ~void).sum(), ((person | found) & ~void).sum()
    assert pixel_counts([encode_mask(found)], instances, (50, 40)) == expected
    with pytest.raises(PoseletsError, match="mask is 50×40"):
        pixel_counts([encode_mask(found)], [], (60, 40))


def test_the_commands_write_and_measure_masks(run, figures_model_path, tmp_path):
    figures = {}
    for option in "--masks", "--no-align":
        run(
            "detect",
            FIGURES / "test.json",
            "--model",
            figures_model_path,
            "--out",
            "r.json",
            option,
            "--draw",
            "d",
        )
        figures[option] = json.loads(
            run("evaluate", FIGURES / "test.json", "--results", "r.json", "--json")[1]
        )
    assert figures["--masks"]["pixel_iou"] > figures["--no-align"]["pixel_iou"] + 0.1
    assert figures["--masks"]["coco_mask"]["ap50"] > 0.8
    assert json.loads((tmp_path / "r.json").read_text())[0]["segmentation"]["size"] == [180, 240]


def test_a_picture_has_no_mask_of_a_detection_that_it_does_not_show(figures_trace, tmp_path):
    found, masks = figures_trace.detections[:1], [encode_mask(np.ones((180, 240), bool))]
    target = DetectionTarget(PhotoFile(FIGURES / "images" / "test_001.jpg"), "a.jpg")
    for threshold, tinted in (0, True), (2, False):
        list(find_all(lambda _: (found, masks), figures_trace.skeleton, threshold, [target], tmp_path))
        change = abs(read_image(tmp_path / "a.jpg").astype(int) - target.source.read()).mean()
        assert (change > 10) == tinted


def test_the_inputs_of_a_mirrored_cell_are_a_reordering(figures_image):
    pixels, layout = figures_image[40:120, 40:104], np.random.default_rng(0).random((10, 8, 3), np.float32)
    frame = Frame((0, 0, 64, 80), (64, 80))
    straight = TextureCells(frame, hog(pixels), layout).inputs()
    mirrored = TextureCells(frame, hog(pixels[:, ::-1]), layout[:, ::-1]).inputs()
    order, sign = mirror_inputs(straight.shape[1], HogExtractor())
    expected = (sign * straight[:, order]).reshape(10, 8, -1)[:, ::-1].reshape(mirrored.shape)
    assert abs(mirrored - expected).mean() < 0.02 < abs(mirrored - straight).mean() / 3


def test_specks_go_and_larger_pieces_stay():
    pixels = np.zeros((40, 50), bool)
    assert not without_specks(pixels).any()
    pixels[:20, :20] = pixels[30:33, 30:33] = True  # 400 and 9 pixels
    kept = pixels.copy()
    pixels[38:, 47:] = True  # 6
    assert (without_specks(pixels) == kept).all()
