import json

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from typer.testing import CliRunner

from figures import FIGURES
from poselets import Detector, PoseletsError, read_dataset
from poselets.checks import mistakes
from poselets.checks.checker import check_labels
from poselets.checks.encoding import PoseEncoder
from poselets.checks.findings import FindingKind
from poselets.checks.pose_scoring import person_columns
from poselets.checks.usefulness import order_by_value, rank_photos
from poselets.cli import app
from poselets.labels import Box, Category, Dataset, Instance, Photo, Skeleton, poses
from poselets.labels.edits import with_instance
from poselets.labels.masks import Polygons
from poselets.project.store import Project
from standing import PERSON, people, person, spoilt

MOUSE = Category(1, "mouse", Skeleton.from_names(["snout", "left_ear", "right_ear", "neck", "tail"]))


def likely(dataset, **options):
    return [each for each in check_labels(dataset, **options).findings if each.score >= 0.5]


def one_photo(*instances, category=PERSON):
    return Dataset(FIGURES, (category,), (Photo(1, "a.png", 400, 300, instances),))


def mice(count):
    """Seen from above, facing any way."""
    random, photos = np.random.default_rng(0), []
    for number in range(count):
        body = np.array([30, 18 - 8j, 18 + 8j, 10, -40 + 1j * random.normal(0, 6)])
        body += random.normal(0, 1, (5, 2)) @ [1, 1j]
        places = body * random.uniform(0.7, 1.5) * np.exp(2j * np.pi * random.random()) + 200 + 150j
        points = np.column_stack([places.real, places.imag, np.full(5, 2)])
        box = poses.box_around(points, None, (400, 300))
        mouse = Instance(number, 1, box, tuple(points.ravel().tolist()), auto_box=True)
        photos.append(Photo(number, f"{number}.png", 400, 300, (mouse,)))
    return photos


def test_people_are_checked_from_the_first_pose_and_each_fix_undoes_the_mistake():
    assert not likely(people(FIGURES))
    clean = people(FIGURES).photos
    found = {each.photo.name: each for each in likely(spoilt(FIGURES))}
    assert {name: each.kind for name, each in found.items()} == {
        "a.png": FindingKind.PAIR_SWAPPED,
        "b.png": FindingKind.BODY_SWAPPED,
        "sub/c.png": FindingKind.DISPLACED,
    }
    assert found["a.png"].message == "The left knee and the right knee seem to be swapped."
    for photo in clean:
        finding = found[photo.name]
        fixed = finding.fixed(finding.photo, 0)
        assert finding.stands(finding.photo) and not finding.stands(fixed)
        slack = 20 if finding.kind is FindingKind.DISPLACED else 0
        np.testing.assert_allclose(fixed.instances[0].points, photo.instances[0].points, atol=slack)


@pytest.mark.parametrize(("file", "number"), [("train.json", 0), ("train.json", 17), ("test.json", 2)])
def test_one_swapped_figure_in_the_sample_is_called_a_swap_and_restored(file, number):
    dataset = read_dataset(FIGURES / file)
    photos, right = list(dataset.photos), dataset.photos[number]
    photos[number] = with_instance(right, poses.swapped(right.instances[0], dataset.categories[0].skeleton))
    first = check_labels(replace(dataset, photos=tuple(photos))).findings[0]
    assert first.kind is FindingKind.BODY_SWAPPED and first.fixed(first.photo, 0) == right


@pytest.mark.parametrize("left", [(7, 9), (13, 15), (11, 13, 15)])
def test_a_swapped_limb_is_named_and_restored(left):
    wrong = person(1)
    for index in left:
        wrong = poses.swapped(wrong, PERSON.skeleton, index)
    [finding] = check_labels(one_photo(wrong), min_score=0.2).findings
    assert finding.kind is FindingKind.LIMB_SWAPPED and finding.keypoints[::2] == left
    assert finding.fixed(finding.photo, 0).instances == (person(1),)


def test_limbs_follow_the_edges_from_each_tip():
    skeleton = read_dataset(FIGURES / "test.json").categories[0].skeleton
    limbs = mistakes.swaps(skeleton)[mistakes.FIRST_PAIR + len(skeleton.mirror_pairs) :]
    assert {" ".join(skeleton.names[left].removeprefix("left_") for left, _ in limb) for limb in limbs} == {
        "wrist elbow",
        "wrist elbow shoulder",
        "ankle knee",
        "ankle knee hip",
    }


def test_a_fix_is_withheld_when_it_is_unclear_and_seldom_does_harm():
    random, right, findings = np.random.default_rng(0), person(1), []
    for _ in range(100):
        points = right.points
        points[random.integers(17), :2] += random.normal(0, 25, 2)
        wrong = replace(right, keypoints=tuple(points.ravel().tolist()))
        findings += likely(one_photo(wrong))
    errors = [
        [
            abs(each.instances[0].points - right.points).sum()
            for each in (found.photo, found.fixed(found.photo, 0))
        ]
        for found in findings
    ]
    before, after = np.transpose(errors)
    assert (after < before).mean() > 0.7 and (after > before).mean() < 0.1
    withheld = [each for each in findings if not each.fix]
    assert withheld and all(
        each.fixed(each.photo, 0) == each.photo and each.record()["fix"] is None for each in withheld
    )


def test_an_individual_that_appears_twice_in_a_photo_is_left_to_the_user():
    names = "anna", "", "", "anna", "ben"
    objects = [Instance(n, 1, Box(60 * n, 0, 50, 50), individual=name) for n, name in enumerate(names)]
    dataset = one_photo(*objects)
    [finding] = likely(replace(dataset, photos=(*dataset.photos, Photo(2, "b.png", 400, 300, (objects[0],)))))
    assert (finding.kind, finding.instance.id, finding.original.id) == (FindingKind.SAME_INDIVIDUAL, 3, 0)
    assert "'anna'" in finding.message and finding.fixed(finding.photo, 0) == finding.photo
    assert finding.stands(finding.photo) and not finding.stands(finding.dismissed(finding.photo))
    assert not finding.stands(with_instance(finding.photo, replace(objects[0], individual="cleo")))


def test_any_skeleton_facing_any_way_is_learnt_from_its_own_labels():
    photos, skeleton = mice(80), MOUSE.skeleton
    swapped = poses.swapped(photos[3].instances[0], skeleton)
    right = photos[7].instances[0]
    beside = right.points[3, :2] + 2.5 * (right.points[1, :2] - right.points[2, :2])
    moved = poses.with_keypoint(right, skeleton, 3, beside, 2, (400, 300))
    photos[3], photos[7] = with_instance(photos[3], swapped), with_instance(photos[7], moved)
    found = {each.photo.id: each for each in likely(Dataset(FIGURES, (MOUSE,), tuple(photos)))}
    assert {key: each.kind for key, each in found.items()} == {
        3: FindingKind.PAIR_SWAPPED,
        7: FindingKind.DISPLACED,
    }
    assert found[7].keypoints == (3,) and np.hypot(*(found[7].place - right.points[3, :2])) < 6


def test_three_keypoints_with_no_sides_are_enough():
    worm = Category(1, "worm", Skeleton(("head", "neck", "tail")))
    photos = []
    for photo in mice(30):
        points = photo.instances[0].points[[0, 3, 4]]
        if photo.id == 5:
            points[1, :2] += (points[0, 1::-1] - points[2, 1::-1]) * (0.6, -0.6)
        box = poses.box_around(points, None, (400, 300))
        photos.append(replace(photo, instances=(Instance(photo.id, 1, box, tuple(points.ravel().tolist())),)))
    first = check_labels(Dataset(FIGURES, (worm,), tuple(photos))).findings[0]
    assert (first.photo.id, first.kind) == (5, FindingKind.DISPLACED)


def test_too_few_poses_are_said_to_be_unchecked():
    report = check_labels(Dataset(FIGURES, (MOUSE,), tuple(mice(5))))
    assert not report.findings and "20 poses" in report.remarks[0]


def test_the_features_of_a_pose_do_not_depend_on_place_or_size():
    points = np.array([photo.instances[0].points for photo in mice(20)])
    boxes, view = np.tile([150.0, 100, 250, 200], (20, 1)), PoseEncoder.fit(points, MOUSE.skeleton)
    moved = view.features(points * [3, 3, 1] + [50, 7, 0], boxes * 3 + [50, 7, 50, 7])
    np.testing.assert_allclose(moved, view.features(points, boxes), atol=1e-3)


def test_samples_show_only_mistakes_that_their_poses_can():
    points = np.array([photo.instances[0].points for photo in mice(20)])
    points[::2, 1:3] = 0
    made, _, classes = mistakes.samples(
        points, np.zeros((20, 4)), MOUSE.skeleton, np.full(5, 0.2), 500, np.random.default_rng(0)
    )
    placed, point = made[..., 2] > 0, classes - mistakes.first_point(MOUSE.skeleton)
    assert (
        placed[point >= 0, point[point >= 0]].all()
        and placed[classes == mistakes.BODY, 1:3].any(axis=1).all()
    )
    assert len(set(classes)) == 7  # none, the body, five points: its one pair is its body


def test_people_are_known_under_other_names_and_orders():
    def respelt(name):
        side, _, part = name.rpartition("_")
        return f"{side[0].upper()}_{part.title()}" if side else name

    names = [respelt(name) for name in PERSON.skeleton.names[::-1]]
    assert person_columns(Skeleton.from_names([*names, "neck"])) == list(range(16, -1, -1))
    assert person_columns(Skeleton.from_names(names[1:])) == []
    swapped = poses.swapped(person(1), PERSON.skeleton, 13)
    other = replace(swapped, keypoints=(*swapped.points[::-1].ravel().tolist(), 200, 70, 2))
    [finding] = likely(
        one_photo(other, category=Category(1, "walker", Skeleton.from_names([*names, "neck"])))
    )
    assert finding.message == "The L Knee and the R Knee seem to be swapped."


def test_people_whose_mirror_pairs_are_crossed_are_not_for_the_shipped_model():
    crossed = replace(PERSON.skeleton, mirror_pairs=((1, 4), (3, 2), *PERSON.skeleton.mirror_pairs[2:]))
    report = check_labels(one_photo(person(1), category=replace(PERSON, skeleton=crossed)))
    assert "were not looked for" in report.remarks[0]


@pytest.mark.parametrize("posed", [True, False])
def test_of_two_labels_of_one_object_the_poorer_is_the_copy(posed):
    full = person(2)
    copy = poses.with_keypoint(
        poses.moved(person(1), (1, 1), (400, 300)), PERSON.skeleton, 9, (0, 0), 0, (400, 300)
    )
    copy = copy if posed else replace(copy, keypoints=())
    neighbour, crowd = poses.moved(person(3), (35, 0), (400, 300)), Instance(4, 1, full.box, crowd=True)
    [finding] = likely(one_photo(copy, full, neighbour, crowd))
    assert (finding.kind, finding.instance, finding.original) == (FindingKind.DUPLICATE, copy, full)
    assert finding.fixed(finding.photo, 0).instances == (full, neighbour, crowd)
    assert not finding.stands(replace(finding.photo, instances=(copy,)))  # the last one is never deleted


@pytest.mark.parametrize("more", [{"individual": "Bob"}, {"mask": Polygons(((0, 0, 9, 0, 9, 9),))}])
def test_a_copy_that_has_something_of_its_own_is_not_deleted(more):
    copy = replace(person(1), keypoints=(), **more)
    [finding] = likely(one_photo(copy, person(2)))
    assert (finding.fix, finding.fixed(finding.photo, 0).instances) == ("", (copy, person(2)))


def test_an_object_that_got_its_neighbours_keypoints_keeps_its_box():
    holder = replace(person(1), box=Box(110.0, 5.0, 170.0, 290.0))
    [finding] = likely(one_photo(holder, person(2)))
    assert finding.fixed(finding.photo, 0).instances == (replace(holder, keypoints=()), person(2))


def test_a_box_that_leaves_out_visible_points_is_enlarged_but_hidden_ones_may_lie_outside():
    whole = person(1)
    cut = replace(whole, box=whole.box._replace(height=150))
    [finding] = likely(one_photo(cut))
    assert finding.kind is FindingKind.OUTSIDE_BOX and "ankle" in finding.message
    fixed = finding.fixed(finding.photo, 0).instances[0]
    assert fixed.keypoints == whole.keypoints and fixed.box.corners[3] == whole.points[:, 1].max()
    points = cut.points
    points[13:, 2] = 1
    assert not likely(one_photo(replace(cut, keypoints=tuple(points.ravel().tolist()))))


def test_a_dismissal_outlives_reopening_and_edits_but_hides_no_other_mistake(tmp_path):
    project = Project.new(spoilt(tmp_path), tmp_path / "labels.poselets")
    finding = next(each for each in likely(project.dataset()) if each.kind is FindingKind.PAIR_SWAPPED)
    project.apply(project.edit("dismiss", [finding.dismissed(finding.photo)]))
    project.close()
    dataset = read_dataset(project.path)
    assert {each.photo.name for each in likely(dataset)} == {"b.png", "sub/c.png"}

    photo = dataset.photos[0]
    nudged = with_instance(photo, poses.moved(photo.instances[0], (2, 0), (400, 300)))
    assert not likely(replace(dataset, photos=(nudged,)))
    worse = with_instance(photo, poses.swapped(person(1), PERSON.skeleton))
    assert [each.kind for each in likely(replace(dataset, photos=(worse,)))] == [FindingKind.BODY_SWAPPED]


@pytest.mark.filterwarnings("error")
def test_degenerate_labels_are_survived():
    heap = Instance(1, 1, Box(5, 5, 0, 0), (5.0, 5.0, 2.0) * 17)
    far = replace(person(2), keypoints=(1e30, -1e30, 2.0, *person(2).keypoints[3:]))
    findings = check_labels(one_photo(heap, far, Instance(3, 1, Box(0, 0, 9, 9)))).findings
    assert findings[0].instance == far and all(0 <= each.score <= 1 for each in findings)
    assert check_labels(Dataset(FIGURES, (PERSON,))).findings == []


def test_an_unlabelled_object_counts_only_in_a_complete_photo(figures_model):
    dataset, detector = read_dataset(FIGURES / "test.json"), Detector(figures_model)
    bare = tuple(replace(photo, instances=()) for photo in dataset.photos[:3])
    missing = Photo(999, "nowhere.jpg", complete=bare[0].complete)
    report = check_labels(replace(dataset, photos=(*bare, missing)), detector)
    finding = report.findings[0]
    assert finding.kind is FindingKind.UNLABELLED and "nowhere.jpg" in report.remarks[0]
    fixed = finding.fixed(finding.photo, 77)
    assert fixed.instances[0].id == 77 and fixed.instances[0].has_keypoints and not finding.stands(fixed)
    shifted = replace(finding, instance=poses.moved(finding.instance, (3, 3), (999, 999)))
    assert shifted.is_dismissed(finding.dismissed(finding.photo))
    for photos in dataset.photos[:3], tuple(replace(photo, complete=frozenset()) for photo in bare):
        assert not likely(replace(dataset, photos=photos), detector=detector)
    with pytest.raises(PoseletsError, match="does not label"):
        check_labels(people(FIGURES), detector)


def test_the_command_writes_findings_and_never_over_labels(tmp_path):
    project = Project.new(spoilt(tmp_path), tmp_path / "labels.poselets")
    project.save()
    project.close()
    before, out = project.path.read_bytes(), tmp_path / "findings.json"
    for _ in range(2):
        result = CliRunner().invoke(app, ["check", str(project.path), "--out", str(out), "--no-photos"])
        assert result.exit_code == 0 and "seem to be swapped" in result.stdout
    records = json.loads(out.read_bytes())
    assert [each["score"] for each in records] == sorted((each["score"] for each in records), reverse=True)
    assert len(records) == 3 and all(
        each["bbox"] == list(person(1).box) and each["message"] for each in records
    )
    result = CliRunner().invoke(app, ["check", str(tmp_path), "--out", str(project.path)])
    assert isinstance(result.exception, PoseletsError) and project.path.read_bytes() == before


def test_near_duplicates_and_unreadable_photos_wait_their_turn():
    values = np.array([0.9, 0.8, 0.1, 0.5, 0.95, 0.0, -1])
    groups, finished = np.array([0, 0, 1, 2, 3, 3, 4]), np.arange(7) == 5
    assert order_by_value(values, groups, finished).tolist() == [0, 3, 2, 4, 1, 6]


def test_frames_of_one_video_are_taken_far_apart():
    order = order_by_value(np.ones(1000), np.zeros(1000, int), np.arange(1000) == 0)
    assert sorted(order) == list(range(1, 1000)) and np.diff(np.sort([0, *order[:8]])).min() > 100


def test_photos_with_doubtful_objects_come_before_empty_ones_and_copies(figures_model, tmp_path):
    figures = (FIGURES / "images" / "test_001.jpg").read_bytes()
    Image.new("RGB", (20, 20)).save(tmp_path / "empty.png")
    Image.radial_gradient("L").save(tmp_path / "done.png")
    for name in "one.jpg", "copy.jpg":
        (tmp_path / name).write_bytes(figures)
    photos = [
        Photo(index, name) for index, name in enumerate(["gone.png", "empty.png", "one.jpg", "copy.jpg"])
    ]
    category = Category(1, "figure", figures_model.info.skeleton)
    dataset = Dataset(tmp_path, (category,), (*photos, Photo(9, "done.png", complete=frozenset({1}))))
    ranked = [photo.name for photo in rank_photos(dataset, Detector(figures_model))]
    assert {ranked[0], ranked[2]} == {"one.jpg", "copy.jpg"} and ranked[1::2] == ["empty.png", "gone.png"]
    assert rank_photos(dataset)[-1].name in ("one.jpg", "copy.jpg")


def test_a_mistake_that_was_carried_through_frames_does_not_vouch_for_itself():
    photos = mice(160)
    points = photos[30].instances[0].points
    points[3, :2] = (points[2, :2] + points[4, :2]) / 2 + (points[2, :2] - points[1, :2])
    for number in range(30, 40):
        wrong = replace(photos[30].instances[0], id=number, keypoints=tuple(points.ravel().tolist()))
        photos[number] = replace(photos[number], instances=(wrong,))
    frames = tuple(replace(each, name=f"clip.mp4#{each.id}") for each in photos)
    assert {each.photo.frame for each in likely(Dataset(FIGURES, (MOUSE,), frames))} == set(range(30, 40))
