import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from poselets._utils.resources import SAMPLE_DATA
from poselets.features.extractor import HogExtractor
from poselets.features.hog import BINS, BLANK_CELL, CELL, CHANNELS, COLOUR, UNIT, hog
from poselets.features.pyramid import PADDING, ImagePyramid, Level, Scales
from poselets.features.scan import FilterBank
from poselets.media.images import read_image


@pytest.fixture(scope="module")
def photo():
    return read_image(SAMPLE_DATA / "photos" / "astronaut.jpg", max_side=256)


def features_of(image):
    return HogExtractor().of(ImagePyramid(image))


def plain_hog(image):
    image = image.astype(float)
    dx, dy = np.zeros((2, *image.shape))
    dx[1:-1, 1:-1] = image[1:-1, 2:] - image[1:-1, :-2]
    dy[1:-1, 1:-1] = image[2:, 1:-1] - image[:-2, 1:-1]
    gradient = np.take_along_axis(dx + 1j * dy, (dx**2 + dy**2).argmax(axis=2)[..., None], axis=2)
    turn = (np.angle(gradient, deg=True) / 20 - np.arange(18) + 9) % 18 - 9
    votes = abs(gradient) * np.maximum(1 - abs(turn), 0)
    down, across = (
        np.maximum(1 - abs((np.arange(n) + 0.5) / CELL - 0.5 - np.arange(int(n / CELL + 0.5))[:, None]), 0)
        for n in image.shape[:2]
    )
    cells = np.einsum("ry,cx,yxb->rcb", down, across, votes, optimize=True)
    energy = np.pad(((cells[..., :9] + cells[..., 9:]) ** 2).sum(axis=2), 1, "edge")
    norms = np.sqrt(sliding_window_view(energy, (2, 2)).sum(axis=(2, 3)) + 1000)
    scaled = cells[:, :, None] / sliding_window_view(norms, (2, 2)).reshape(*cells.shape[:2], 4, 1)
    unsigned, signed = np.minimum(scaled[..., :9] + scaled[..., 9:], 0.2), np.minimum(scaled, 0.2).sum(axis=2)
    polarity = signed[..., :9] - signed[..., 9:]
    return np.dstack(
        [
            0.6 * unsigned.sum(axis=2),
            0.35 * polarity,
            0.3 * unsigned.sum(axis=3),
            0.025 * np.log1p(energy[1:-1, 1:-1] / 1000),
        ]
    )


@pytest.mark.parametrize("size", [(64, 48), (67, 93), (100, 35)])
def test_hog_matches_a_plain_reference(photo, size):
    image = photo[20 : 20 + size[0], 70 : 70 + size[1]]
    assert abs(hog(image)[..., :COLOUR] - UNIT * plain_hog(image)).max() < 1.5


def test_colour_channels_name_each_cell_and_mark_where_colour_changes():
    image = np.hstack([np.full((32, 32, 3), colour, np.uint8) for colour in ((200, 150, 125), (90, 130, 60))])
    colour = hog(image)[2, :, COLOUR:-1]
    assert colour[:, :4].argmax(axis=1).tolist() == [0] * 4 + [2] * 4
    assert np.flatnonzero(colour[:, 6]).tolist() == [3, 4] and not colour[:, 5].any()


def test_a_vertical_edge_fills_the_first_bin_with_its_polarity():
    image = np.zeros((32, 32, 3), np.uint8)
    image[:, 12:] = 200
    rising, falling = hog(image)[2, 1], hog(200 - image)[2, 1]
    assert rising[:BINS].argmax() == falling[:BINS].argmax() == 0
    assert rising[BINS] == -falling[BINS] > 0


@pytest.mark.parametrize("index", [0, 3, 5, 8])
def test_a_cut_window_has_the_features_that_the_scan_sees(photo, index):
    level = features_of(photo).levels(Scales())[index]
    transform = level.cell * np.array([[1, 0, 8 + 3], [0, 1, 4 + 4]])
    _, cut = features_of(photo).window(transform, (8, 6))
    scanned = level.features[PADDING + 4 :, PADDING + 8 :][:8, :6]
    assert np.corrcoef(cut.ravel(), scanned.ravel())[0, 1] > 0.98


def test_cells_beyond_the_photo_are_blank_in_windows_and_levels(photo):
    _, cut = features_of(photo).window(np.array([[8.0, 0, 8], [0, 8, 100]]), (8, 6))
    assert (cut[:, :2] == BLANK_CELL).all() and not (cut[:, 2] == BLANK_CELL).all()
    assert (features_of(photo).levels(Scales())[0].features[:, :PADDING] == BLANK_CELL).all()


def test_scales_are_bounded_for_tiny_and_huge_photos():
    scales = Scales()
    assert features_of(np.zeros((1, 1, 3), np.uint8)).levels(scales) == []
    assert scales.first(100, 100) == scales.max_enlargement
    assert scales.first(6000, 4000) ** 2 * 24e6 == pytest.approx(scales.max_pixels)


@pytest.mark.parametrize("count", [3, 203])
def test_the_fast_scan_finds_what_a_plain_scan_finds(count):
    random = np.random.default_rng(count)
    sizes = [(70, 45), (33, 32), (9, 12), (5, 5)]
    levels = [Level(random.integers(-50, 100, (*size, CHANNELS), np.int8), 8) for size in sizes]
    shapes = np.array([(10, 7), (6, 9), (8, 8)])[np.arange(count) % 3]
    weights, biases = np.zeros((count, 10, 9, CHANNELS), np.float32), random.normal(size=count)
    for p, (rows, columns) in enumerate(shapes):
        weights[p, :rows, :columns] = random.normal(0, 0.1, (rows, columns, CHANNELS))
    hits = FilterBank(weights, biases, shapes).scan(levels, np.full(count, -0.5))

    for p in (0, 1, count - 1):
        rows, columns = shapes[p]
        for index, level in enumerate(levels):
            mine = hits[(hits.filter == p) & (hits.level == index)]
            if (level.features.shape[:2] < shapes[p]).any():
                assert len(mine) == 0
                continue
            windows = sliding_window_view(level.features / UNIT, (rows, columns), axis=(0, 1))
            expected = np.einsum("yxcij,ijc->yx", windows, weights[p, :rows, :columns]) + biases[p]
            found = np.full(expected.shape, -0.5)
            found[mine.row, mine.column] = mine.margin
            np.testing.assert_allclose(found, np.maximum(expected, -0.5), atol=1e-3)
            assert len(mine) == (found > -0.5).sum()


@pytest.mark.parametrize("count", [3, 40])
def test_the_first_pass_needs_no_slack_where_the_features_are_smooth(count):
    random = np.random.default_rng(count)
    spectrum = np.zeros((32, 17, CHANNELS), complex)
    spectrum[np.arange(-7, 8), :11] = random.normal(size=(15, 11, CHANNELS, 2)) @ (1, 1j)
    cells = np.fft.irfft2(spectrum, axes=(0, 1))
    cells = np.rint(127 * cells / abs(cells).max()).astype(np.int8)
    weights = random.normal(0, 0.1, (count, 6, 5, CHANNELS))
    bank = FilterBank(weights, np.zeros(count), np.tile((6, 5), (count, 1)), slack=0)
    hits = bank.scan([Level(cells, 8)], np.zeros(count))

    found = np.zeros((count, 27, 28))
    found[hits.filter, hits.row, hits.column] = hits.margin
    expected = np.einsum("yxcij,pijc->pyx", sliding_window_view(cells / UNIT, (6, 5), axis=(0, 1)), weights)
    assert expected.max() > 1
    np.testing.assert_allclose(found, expected.clip(0), atol=0.02)
