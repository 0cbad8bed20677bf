"""Random changes to a data set, interleaved with random edits of the project that was made from it."""

import json
import random
from contextlib import closing
from copy import deepcopy
from itertools import count

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from poselets._utils.errors import PoseletsError
from poselets.formats.importing import plan_import
from poselets.formats.reading import open_project, read_dataset
from poselets.formats.source.update import find_update
from poselets.labels import Box, Category, Instance, Origin, Skeleton
from poselets.labels.categories import rearranged, recategorise
from poselets.media.fingerprints import fingerprint
from poselets.project.folder import apply_folder_changes, scan_folder
from poselets.project.merging import Choice

KEYS = ["labelme", "yolo", "dlc", "coco"]
WIDTH, HEIGHT, SLOT = 200, 40, 20


class Labels(dict):
    """For each photo's number and each slot of its width, an object: its category and its points' heights."""

    def objects(self):
        return {(photo, slot): each for photo, slots in self.items() for slot, each in slots.items()}


class Source:
    """A data set as another tool would save it."""

    def __init__(self, folder, key):
        self.folder, self.key, self.labels = folder, key, Labels()
        self.photos = folder / {"yolo": "images/train", "dlc": "labeled-data/video"}.get(key, "")
        self.photos.mkdir(parents=True)
        self.keypoints, self.categories = ["nose", "tail", "paw"], ["animal"]
        self.files, self.listed = {}, {}  # each photo's stem on disk, and in the labels

    def file(self, photo):
        return self.photos / f"{self.files[photo]}.jpg"

    def add_photo(self, photo):
        self.files[photo] = self.listed[photo] = f"p{photo}"
        self.labels[photo] = {slot: ("animal", {"nose": 10, "tail": 20, "paw": 30}) for slot in (0, 1)}
        pixels = np.random.default_rng(photo).integers(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        Image.fromarray(pixels).save(self.file(photo))

    def rename(self, photo, with_labels):
        old = self.file(photo)
        self.files[photo] = f"r{self.files[photo]}"
        old.rename(self.file(photo))
        if with_labels:
            self.listed[photo] = self.files[photo]

    def save_again(self, photo, scale=1):
        with Image.open(self.file(photo)) as image:
            smaller = image.resize((int(WIDTH * scale), int(HEIGHT * scale)))
        smaller.save(self.file(photo), quality=40)

    def retag(self, photo):
        data = self.file(photo).read_bytes()
        self.file(photo).write_bytes(data[:2] + b"\xff\xfe\x00\x04hi" + data[2:])

    def write(self):
        for file in [*self.folder.rglob("*.json"), *self.folder.rglob("*.txt")]:
            file.unlink()
        getattr(self, f"_write_{self.key}")()

    def _rows(self, photo):
        for slot, (category, points) in self.labels[photo].items():
            rows = [(SLOT * slot + 9, points[e], 2) if e in points else (0, 0, 0) for e in self.keypoints]
            yield slot, self.categories.index(category), rows

    def _write_labelme(self):
        for photo in self.labels:
            shapes = []
            for group, (slot, category, rows) in enumerate(self._rows(photo)):
                drawn = [(self.categories[category], "rectangle", [[SLOT * slot, 2], [SLOT * slot + 18, 38]])]
                drawn += [
                    (e, "point", [row[:2]]) for e, row in zip(self.keypoints, rows, strict=True) if row[2]
                ]
                shapes += [{"label": a, "shape_type": b, "points": c, "group_id": group} for a, b, c in drawn]
            size, stem = {"imageWidth": WIDTH, "imageHeight": HEIGHT}, self.listed[photo]
            document = {"shapes": shapes, "imagePath": f"{stem}.jpg", **size}
            (self.folder / f"{stem}.json").write_text(json.dumps(document))

    def _write_coco(self):
        images = [
            {"id": e, "file_name": f"{self.listed[e]}.jpg", "width": WIDTH, "height": HEIGHT}
            for e in self.labels
        ]
        ids = count(1)
        objects = [
            {
                "id": next(ids),
                "image_id": photo,
                "category_id": category + 1,
                "bbox": [SLOT * slot, 2, 18, 36],
            }
            | {"keypoints": [value for row in rows for value in row]}
            for photo in self.labels
            for slot, category, rows in self._rows(photo)
        ]
        kinds = [{"id": i, "name": e, "keypoints": self.keypoints} for i, e in enumerate(self.categories, 1)]
        document = {"images": images, "annotations": objects, "categories": kinds}
        (self.folder / "set.json").write_text(json.dumps(document))

    def _write_yolo(self):
        names = "".join(f"  {i}: {self.keypoints}\n" for i in range(len(self.categories)))
        (self.folder / "data.yaml").write_text(
            f"train: images/train\nnames: {self.categories}\nkpt_shape: [{len(self.keypoints)}, 3]\nkpt_names:\n{names}"
        )
        (self.folder / "labels/train").mkdir(parents=True, exist_ok=True)
        for photo in self.labels:
            lines = [
                f"{category} {(SLOT * slot + 9) / WIDTH} 0.5 {18 / WIDTH} 0.9 "
                + " ".join(f"{x / WIDTH} {y / HEIGHT} {state}" for x, y, state in rows)
                for slot, category, rows in self._rows(photo)
            ]
            (self.folder / f"labels/train/{self.listed[photo]}.txt").write_text("\n".join(lines))

    def _write_dlc(self):
        slots = range(WIDTH // SLOT)
        columns = [("me", f"m{slot}", e, axis) for slot in slots for e in self.keypoints for axis in "xy"]
        titles = "scorer", "individuals", "bodyparts", "coords"
        lines = [",".join((title, *(each[i] for each in columns))) for i, title in enumerate(titles)]
        for photo in self.labels:
            found, blank = (
                {slot: rows for slot, _, rows in self._rows(photo)},
                [(0, 0, 0)] * len(self.keypoints),
            )
            cells = (f"{x},{y}" if state else "," for slot in slots for x, y, state in found.get(slot, blank))
            lines.append(",".join((f"labeled-data/video/{self.listed[photo]}.jpg", *cells)))
        (self.photos / "CollectedData_me.csv").write_text("\n".join(lines))


def number_of(photo):
    return int(photo.name.removesuffix(".jpg").rpartition("p")[2])


def slot_of(instance):
    return int(instance.points[:, 0].max() // SLOT)


def labels_of(categories, photos):
    """A keypoint that the project renames only gains underscores."""
    found, by_id = Labels(), {each.id: each for each in categories}
    for photo in photos:
        assert number_of(photo) not in found
        slots = found[number_of(photo)] = {}
        for each in photo.instances:
            category = by_id[each.category_id]
            rows = zip(category.skeleton.names, each.points, strict=True)
            assert slot_of(each) not in slots
            slots[slot_of(each)] = category.name, {e.rstrip("_"): round(row[1]) for e, row in rows if row[2]}
    return found


def change_object(rng, slots, keypoints, category, free):
    """Add, delete or change one object. Each side adds in its own slots, and to its own heights."""
    slot, height = rng.choice([*slots, rng.choice(free)]), rng.randrange(4, 36, 2) + free[0] % 2
    if slot not in slots:
        slots[slot] = category, dict.fromkeys(keypoints, height)
    elif len(slots) > 1 and rng.random() < 0.3:
        del slots[slot]
    elif (
        (name := rng.choice(keypoints)) in (points := slots[slot][1])
        and len(points) > 2
        and rng.random() < 0.4
    ):
        del points[name]
    else:
        points[name] = height


def change_source(rng, source, numbers, renamable):
    photo = rng.choice(list(source.labels))
    match rng.choice(["object"] * 5 + ["add", "delete", "rename", "rename", "retag", "keypoint", "category"]):
        case "add":
            source.add_photo(next(numbers))
        case "delete" if len(source.labels) > 2:
            source.file(photo).unlink()
            del source.labels[photo]
        case "rename" if photo in renamable:  # YOLO does not read a label file that has lost its photo
            renamable.remove(photo)
            source.rename(photo, with_labels=source.key == "yolo" or rng.random() < 0.5)
        case "retag":
            source.retag(photo)
        case "keypoint":
            source.keypoints.insert(rng.randrange(3), f"extra{next(numbers)}")
        case "category" if source.key != "dlc":
            source.categories.insert(0, f"kind{next(numbers)}")
        case _:
            change_object(rng, source.labels[photo], source.keypoints, source.categories[0], [2, 3, 4, 5])


def set_skeleton(project, sources, names):
    first, *others = before = project.categories
    changed = replace(first, skeleton=replace(rearranged(first.skeleton, sources), names=tuple(names)))
    kept = {each.id: range(len(each.skeleton.names)) for each in others} | {first.id: sources}
    project.apply(recategorise(project.photos(), before, (changed, *others), kept))


def set_objects(project, photo, slots):
    old, objects = {slot_of(each): each for each in photo.instances}, []
    before = labels_of(project.categories, [photo])[number_of(photo)]
    for slot, (name, points) in slots.items():
        category = next(each for each in project.categories if each.name == name)
        heights = (points.get(each.rstrip("_")) for each in category.skeleton.names)
        flat = tuple(float(v) for y in heights for v in ((SLOT * slot + 9, y, 2) if y else (0, 0, 0)))
        base = old.get(slot) or Instance(
            project.new_id(), category.id, Box(SLOT * slot, 2, 18, 36), origin=Origin.DRAWN
        )
        objects.append(base if before.get(slot) == slots[slot] else replace(base, keypoints=flat))
    project.apply(project.edit("edit", [replace(photo, instances=tuple(objects))]))


def edit_project(rng, project):
    photo, names = rng.choice(project.photos()), project.categories[0].skeleton.names
    order = list(range(len(names)))
    match rng.choice(["object"] * 4 + ["complete", "rename", "reorder"]):
        case "complete":
            complete = frozenset() if photo.complete else frozenset(e.id for e in project.categories)
            project.apply(project.edit("mark", [replace(photo, complete=complete)]))
        case "rename":
            set_skeleton(project, order, (f"{names[0]}_", *names[1:]))
        case "reorder":
            rng.shuffle(order)
            set_skeleton(project, order, [names[each] for each in order])
        case _:
            slots = labels_of(project.categories, [photo])[number_of(photo)]
            change_object(rng, slots, ["nose", "tail", "paw"], "animal", [7, 8, 9])
            if all(name == "animal" for name, _ in slots.values()):
                set_objects(project, photo, slots)


def scanned(folder):
    project = open_project(folder)
    apply_folder_changes(project, scan_folder(project, first_fingerprint=fingerprint))
    project.save()
    return closing(project)


def started(tmp_path, key):
    source = Source(tmp_path / "set", key)
    for photo in (1, 2, 3):
        source.add_photo(photo)
    source.write()
    with scanned(source.folder) as project:
        return source, labels_of(project.categories, project.photos())


def take_changes(project, folder, choice=Choice.MINE):
    """As the window does. Returns the numbers of the photos in dispute."""
    if not (update := find_update(project)) or update.is_empty:
        return set()
    merge = plan_import(project, folder)
    project.apply(merge.edit({each.mine.id: choice for each in merge.disagreements}))
    return {number_of(each.mine) for each in merge.disagreements}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("key", KEYS)
def test_each_sides_changes_are_kept_or_disputed(tmp_path, key, seed):
    rng, numbers, (source, _) = random.Random(f"{key}{seed}"), count(4), started(tmp_path, key)
    for _ in range(3):
        base, renamable = deepcopy(source.labels), set(source.labels)
        with scanned(source.folder) as project:
            for _ in range(3):
                edit_project(rng, project)
            mine = labels_of(project.categories, project.photos())
        for _ in range(4):
            change_source(rng, source, numbers, renamable)
        source.write()

        old, ours, theirs = base.objects(), mine.objects(), source.labels.objects()
        kept = {e for e in mine if e not in source.labels and mine[e] != base.get(e)}
        choice, expected, conflicts, doubtful = rng.choice([Choice.MINE, Choice.THEIRS]), {}, set(), set()
        for at in old | ours | theirs:
            then, own, other = old.get(at), ours.get(at), theirs.get(at)
            expected[at] = own if at[0] in kept or other == then else other
            if at[0] not in kept and own != then != other:
                expected[at] = own if choice == Choice.MINE else other
                if own != other:
                    conflicts.add(at[0])
                if not (own and other) or own == other:  # a new object may then be that one, moved far
                    doubtful.add(at[0])

        try:
            dataset = read_dataset(source.folder)
        except PoseletsError as error:
            dataset = None
            assert "disagree" in str(error)
        with scanned(source.folder) as project:
            disputed = take_changes(project, source.folder, choice)
            assert conflicts <= disputed <= conflicts | doubtful and bool(dataset) != bool(disputed)
            photos = project.photos()
            result = labels_of(project.categories, photos).objects()
            for at in expected | result:
                declined = at[0] in disputed & doubtful and choice == Choice.MINE and at not in old
                assert result.get(at) == expected.get(at) or (declined and at not in ours)
            assert not dataset or labels_of(dataset.categories, dataset.photos).objects() == result
            assert all(project.file(e.id).exists() for e in photos if number_of(e) in source.labels)
            source.write()
            assert find_update(project) is None or find_update(project).is_empty


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("change", ["rename", "recompress", "resize", "swap"])
def test_labels_stay_with_a_photo_whose_file_alone_changes(tmp_path, key, change):
    source, _ = started(tmp_path, key)
    source.labels[2][0][1]["nose"] = 12
    source.write()
    with scanned(source.folder) as project:
        take_changes(project, source.folder)
    if change == "rename":
        source.rename(1, with_labels=False)
    elif change == "swap":
        source.file(1).rename(spare := tmp_path / "spare")
        source.file(2).rename(source.file(1))
        spare.rename(source.file(2))
    else:
        source.save_again(1, 0.5 if change == "resize" else 1)
    for height in (14, 16):
        source.labels[3][0][1]["nose"] = height
        source.write()
        with scanned(source.folder) as project:
            before = project.photos([1, 2])
            assert not take_changes(project, source.folder) and len(project.names) == 3
            assert labels_of(project.categories, project.photos([3]))[3] == source.labels[3]
            if (key, change) == ("yolo", "resize"):  # its coordinates are shares of the photo's size
                assert project.photo(1).instances[0].keypoints[:2] == pytest.approx((4.5, 5))
            else:
                assert project.photos([1, 2]) == before
            assert not plan_import(project, source.folder).new


@pytest.mark.parametrize("key", KEYS)
def test_a_keypoint_that_the_project_deleted_stays_deleted(tmp_path, key):
    source, expected = started(tmp_path, key)
    with scanned(source.folder) as project:
        set_skeleton(project, [0, 2], ["nose", "paw"])
    for _, points in expected.objects().values():
        del points["tail"]
    for height in (14, 16):
        source.labels[1][0][1]["nose"] = expected[1][0][1]["nose"] = height
        source.write()
        with scanned(source.folder) as project:
            assert "tail of animal" in plan_import(project, source.folder).remarks[0]
            take_changes(project, source.folder)
            assert project.categories[0].skeleton.names == ("nose", "paw")


def test_a_deleted_category_stays_deleted_and_its_id_can_be_used_again(tmp_path):
    source, _ = started(tmp_path, "coco")
    source.categories.append("bird")
    source.write()
    with scanned(source.folder) as project:
        take_changes(project, source.folder)
        animal, bird = project.categories
        for last, names in (
            ((Category(bird.id, "cage", Skeleton()),), ["animal", "cage", "bird"]),
            ((), ["animal"]),
        ):
            project.apply(
                recategorise(project.photos(), project.categories, (animal,), {animal.id: range(3)})
            )
            project.apply(recategorise([], (animal,), (animal, *last), {animal.id: range(3)}))
            source.labels[1][len(names) + 2] = "bird", {"nose": 8}
            source.labels[2][0][1]["nose"] += 1
            source.write()
            take_changes(project, source.folder)
            assert [each.name for each in project.categories] == names


def test_a_photo_that_the_source_finishes_becomes_complete(tmp_path):
    source, _ = started(tmp_path, "labelme")
    source.add_photo(4)
    with scanned(source.folder) as project:
        take_changes(project, source.folder)
    source.write()
    assert all(each.complete for each in read_dataset(source.folder).photos)
