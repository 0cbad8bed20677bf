import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace
from pycocotools import mask as coco_mask

from poselets._utils.errors import PoseletsError
from poselets.assist.grabcut import start_mask
from poselets.labels import Box, Category, Instance, Origin, Photo, Polygons, Rle, Skeleton, painting, poses
from poselets.labels.categories import rearranged, reassigned, recategorise, what_is_lost
from poselets.labels.masks import decode_mask, encode_mask, mask_patch, to_rle
from poselets.labels.presets import PRESETS, illustrated, load_preset

SIZE = 200, 100
ARMS = Skeleton.from_names(["head", "left_hand", "right_hand"], [(0, 1), (0, 2)])
POSE = Instance(1, 1, Box(80, 30, 40, 40), (100, 30, 2, 120, 70, 1, 80, 60, 2))


def test_the_box_follows_the_keypoints_until_it_is_edited():
    following = poses.with_following_box(POSE, SIZE)
    assert following.box == (76, 26, 48, 48)
    assert poses.with_keypoint(following, ARMS, 1, (130, 70), 2, SIZE).box == (75, 25, 60, 50)
    fixed = poses.with_box(following, Box(1, 2, 3, 4))
    assert poses.with_keypoint(fixed, ARMS, 1, (130, 70), 2, SIZE).box == (1, 2, 3, 4)


def test_a_models_box_follows_an_edited_mask_unless_someone_has_set_it():
    proposed, mask = replace(POSE, origin=Origin.MODEL), Polygons(((70, 20, 130, 20, 130, 90, 70, 90),))
    assert poses.with_mask(proposed, mask, SIZE).box == (70, 20, 60, 70)
    for kept in POSE, poses.with_box(proposed, POSE.box):
        assert poses.with_mask(kept, mask, SIZE).box == POSE.box
    assert poses.with_mask(proposed, None, SIZE).box == POSE.box


def test_a_quarter_turn():
    turned = poses.turned(replace(POSE, box=Box(90, 30, 20, 40)), 90, 1, SIZE)
    assert turned.keypoints == pytest.approx((120, 50, 2, 80, 70, 1, 90, 30, 2))
    assert turned.box == pytest.approx((80, 40, 40, 20))


@given(
    st.floats(-360, 360),
    st.floats(0.1, 9),
    st.tuples(st.floats(-999, 999), st.floats(-999, 999)),
    st.tuples(st.integers(1, 500), st.integers(1, 500)),
)
def test_no_point_ends_up_out_of_reach(degrees, scale, offset, target):
    moved = poses.moved(POSE, offset, SIZE)
    assert np.diff(moved.points, axis=0) == pytest.approx(np.diff(POSE.points, axis=0), abs=0.011)
    turned = poses.turned(moved, degrees, scale, SIZE)
    for each, size in ((moved, SIZE), (turned, SIZE), (poses.pasted(turned, SIZE, target), target)):
        assert (each.points[:, :2] >= 0).all() and (each.points[:, :2] <= size).all()
        assert each.keypoints[2::3] == POSE.keypoints[2::3]


def test_swapping_takes_visibility_along():
    assert poses.swapped(POSE, ARMS).keypoints == (100, 30, 2, 80, 60, 2, 120, 70, 1)
    assert poses.swapped(POSE, ARMS, only=0) == POSE


@pytest.mark.parametrize(
    "names",
    [
        ("left_eye", "right_eye"),
        ("L_Hip", "R_Hip"),
        ("leftear", "rightear"),
        ("earL", "earR"),
        ("L1", "R1"),
        ("LeftXXX", "RightXXX"),
        ("LAnkle", "RAnkle"),
    ],
)
def test_mirror_pairs_are_read_from_names(names):
    assert Skeleton.from_names(["tail", *names]).mirror_order == [0, 2, 1]


@pytest.mark.parametrize(
    ("name", "count", "pairs"), [*zip(PRESETS, (17, 20, 5, 19), (8, 9, 2, 8), strict=True)]
)
def test_presets_are_whole(name, count, pairs):
    skeleton = load_preset(name).skeleton
    assert (len(skeleton.names), len(skeleton.mirror_pairs)) == (count, pairs)
    assert skeleton.is_sound and all(skeleton.definitions)
    assert (skeleton.torso is None) == (name == "face")
    assert illustrated(replace(skeleton, layout=(), definitions=())).is_sound


def test_a_skeleton_edit_carries_labels_and_relations_along():
    order = [2, None, 1]
    skeleton = replace(rearranged(ARMS, order), names=("right_hand", "tail", "left_paw"))
    assert (skeleton.edges, skeleton.mirror_pairs) == ((), ((2, 0),))
    before = Category(1, "cat", ARMS), Category(2, "dog")
    photo = Photo(1, "a.png", instances=(POSE, Instance(2, 2, POSE.box)), complete=frozenset({1, 2}))
    edit = recategorise([photo], before, (Category(1, "cat", skeleton),), {1: order})
    after = edit.photos[0][1]
    assert [each.keypoints for each in after.instances] == [(80, 60, 2, 0, 0, 0, 120, 70, 1)]
    assert (after.complete, what_is_lost(edit)) == ({1}, (1, 1))
    with pytest.raises(PoseletsError, match="More than one category"):
        recategorise([], before, (Category(1, "Cat"), Category(2, "cat")), {})


def test_changing_category_never_drops_a_point():
    cat, other = Category(1, "cat", ARMS), Category(2, "ape", Skeleton(("R_Hand", "L_Hand", "Head")))
    assert reassigned(POSE, cat, other).keypoints == (80, 60, 2, 120, 70, 1, 100, 30, 2)
    joined = Category(2, "ape", Skeleton(("righthand", "lefthand", "head")))
    assert reassigned(POSE, cat, joined) == reassigned(POSE, cat, other)
    with pytest.raises(PoseletsError, match="no keypoint called head"):
        reassigned(POSE, cat, Category(3, "ball"))


@given(arrays(bool, st.tuples(st.integers(1, 70), st.integers(1, 70))))
def test_run_lengths_agree_with_pycocotools(pixels):
    mask = encode_mask(pixels)
    assert (decode_mask(mask, *pixels.shape) == pixels).all()
    left, top, patch = mask_patch(mask)
    assert [left, top, *patch.shape[::-1]] == coco_mask.toBbox(
        {"size": pixels.shape, "counts": mask.counts}
    ).tolist()
    assert patch.sum() == pixels.sum()


def test_a_damaged_mask_is_refused():
    with pytest.raises(PoseletsError, match="run lengths"):
        decode_mask(Rle(4, 4, "ooooooooooooooooooooo1"), 4, 4)


def test_brush_eraser_and_moving_a_mask():
    square = Polygons(((10, 20, 30, 20, 30, 40, 10, 40),))
    assert painting.brush(None, [(5.5, 7.5)], 1, SIZE) == to_rle(
        Polygons(((5, 7, 6, 7, 6, 8, 5, 8),)), 100, 200
    )
    painted = painting.brush(square, [(100, 50), (150, 50)], 10, SIZE)
    pixels = decode_mask(painted, 100, 200)
    assert pixels[30, 20] and pixels[50, 125] and not pixels[60, 125]
    assert painting.brush(painted, [(0, 50), (200, 50)], 200, SIZE, erase=True) is None
    moved = poses.moved(replace(POSE, mask=painted), (7, -3), SIZE).mask
    assert (decode_mask(moved, 100, 200) == np.roll(pixels, (-3, 7), (0, 1))).all()


@pytest.mark.parametrize("keypoints", [(), (100, 35, 2, 110, 65, 2, 90, 65, 2)])
def test_grabcut_finds_what_stands_out(keypoints):
    truth = np.hypot(*(np.mgrid[:100, :200] - np.array([50, 100])[:, None, None])) < 24
    noise = np.random.default_rng(0).integers(0, 30, (100, 200, 3))
    pixels = (np.where(truth[..., None], (200, 40, 40), (30, 120, 60)) + noise).astype(np.uint8)
    found = decode_mask(start_mask(pixels, Instance(1, 1, Box(70, 20, 60, 60), keypoints), ARMS), 100, 200)
    assert (found & truth).sum() / (found | truth).sum() > 0.95
    assert start_mask(pixels, Instance(1, 1, Box(5, 5, 0, 0)), ARMS) is None
