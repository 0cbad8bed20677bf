"""Photos and labels of any size, made from the sample data. No model or constant was tuned on them."""

import json
import os
import shutil
from contextlib import closing
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from PIL import Image, ImageOps

from poselets import read_dataset, write_dataset
from poselets._utils.resources import SAMPLE_DATA
from poselets.labels import Photo, with_instance
from poselets.labels.presets import default_category
from poselets.project import Project

SIZE = 640, 480
PEOPLE, BACKGROUNDS = ("astronaut", "camera", "grace_hopper"), ("coffee", "rocket")
DIFFERENT = 200  # photos in a folder; any more are links to these
FACE = np.array([[0, 0], [3, -2], [-3, -2], [7, 0], [-7, 0]])  # nose, eyes and ears, from a figure's head


@cache
def sample(name: str) -> Image.Image:
    return Image.open(SAMPLE_DATA / f"photos/{name}.jpg").convert("RGB")


def photo_name(number: int) -> str:
    return f"{number:06}.jpg"


def write_photos(folder: Path, count: int, seed=0) -> list[tuple[int, list[int]]]:
    """Two portraits on a background in each. Gives the photo and the box of those that are not links."""
    folder.mkdir(parents=True, exist_ok=True)
    random, boxes = np.random.default_rng(seed), []
    for number in range(min(count, DIFFERENT)):
        photo = sample(random.choice(BACKGROUNDS)).resize(SIZE, Image.Resampling.NEAREST)
        for left in 0, SIZE[0] // 2:
            side, top = int(random.integers(160, 320)), int(random.integers(160))
            person = sample(random.choice(PEOPLE)).resize((side, side)).rotate(random.uniform(-10, 10))
            photo.paste(ImageOps.mirror(person) if left else person, (left, top))
            boxes.append((number, [left, top, side, side]))
        photo.save(folder / photo_name(number), quality=90)
    for number in range(DIFFERENT, count):
        os.link(folder / photo_name(number % DIFFERENT), folder / photo_name(number))
    return boxes


def write_coco(path: Path, photos: int, objects: list[dict], keypoints: bool = True) -> None:
    """With the further fields on each photo that the official files have."""
    category = {"id": 1, "name": "person"}
    if keypoints:
        category["keypoints"] = default_category().skeleton.names
    images = [
        {"id": number, "file_name": photo_name(number), "width": SIZE[0], "height": SIZE[1], "license": 3}
        | {"coco_url": f"http://images.example/{number:012}.jpg", "date_captured": "2013-11-14 17:02:52"}
        for number in range(photos)
    ]
    annotations = [
        {"id": number, "category_id": 1, "area": 1234.5678, "iscrowd": 0} | each
        for number, each in enumerate(objects, 1)
    ]
    path.write_bytes(
        msgspec.json.encode({"images": images, "annotations": annotations, "categories": [category]})
    )


def posed_objects(photos: int, count: int, keypoints=True, outlines=False, absent=0.0) -> list[dict]:
    """COCO records in shuffled order: the sample's figures, given a face, moved and jittered, in whole pixels."""
    random = np.random.default_rng(0)
    bodies = np.array([each["keypoints"] for each in _figures()["annotations"]]).reshape(-1, 13, 3)
    bodies = bodies[bodies[..., 2].all(axis=1)]
    poses = np.hstack([bodies[:, :1] + np.pad(FACE, [(0, 0), (0, 1)]), bodies[:, 1:]])
    poses = poses[random.integers(len(poses), size=count)]
    poses[..., :2] += random.uniform(20, (370, 270), (count, 1, 2)) + random.normal(0, 1, (count, 17, 2))
    low, high = poses[..., :2].min(axis=1) - 8, poses[..., :2].max(axis=1) + 8
    columns = {"image_id": random.permutation(count) % photos, "bbox": np.hstack([low, high - low]).round(2)}
    if keypoints:
        poses[:, 1:][random.random((count, 16)) < absent] = 0
        columns["keypoints"] = poses.round().astype(int).reshape(count, -1)
        columns["num_keypoints"] = np.count_nonzero(poses[..., 2], axis=1)
    if outlines:
        columns["segmentation"] = random.uniform(0, 480, (count, 1, 48)).round(2)
    rows = zip(*(each.tolist() for each in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def write_poses(folder: Path, photos: int, seed=0) -> None:
    """`images/`, and `labels.json` with two poses in each, which are not those of its portraits."""
    write_photos(folder / "images", photos, seed)
    write_coco(folder / "labels.json", photos, posed_objects(photos, 2 * photos))


def write_sleap(folder: Path, photos: int, seed=0) -> None:
    """As `write_poses`, with `labels.slp`."""
    write_poses(folder, photos, seed)
    write_dataset(read_dataset(folder / "labels.json"), folder / "labels.slp", "sleap")
    (folder / "labels.json").unlink()


def write_copies(folder: Path, photos: int, seed=0) -> None:
    """As `write_poses`, with `labels.poselets` and `copy.poselets`.

    Each has moved an object in a tenth of the photos. In a tenth of those it is the same object.
    """

    def move(project: Project, ids: list[int], index: int, pixels: int) -> None:
        def moved(photo: Photo) -> Photo:
            old = photo.instances[index]
            return with_instance(
                photo, replace(old, keypoints=(old.keypoints[0] + pixels, *old.keypoints[1:]))
            )

        project.apply(project.edit_each("move", ids, moved))

    write_poses(folder, photos, seed)
    write_dataset(read_dataset(folder / "labels.json"), file := folder / "labels.poselets", "project")
    (folder / "labels.json").unlink()
    copy = shutil.copyfile(file, folder / "copy.poselets")
    with closing(Project.open(file)) as mine, closing(Project.open(copy)) as theirs:
        ids = list(mine.names)[: photos // 10]
        move(mine, ids, 0, 1)
        move(theirs, ids[: photos // 100], 0, 2)
        move(theirs, ids[photos // 100 :], 1, 2)


def write_people(folder: Path, photos: int, seed=0) -> None:
    """`images/`, and `labels.json` with a box round each portrait."""
    boxes = write_photos(folder / "images", photos, seed)
    write_coco(folder / "labels.json", photos, [{"image_id": photo, "bbox": box} for photo, box in boxes])


def write_figures(folder: Path, photos: int, seed=0) -> None:
    """`images/` and `labels.json`: that many of the sample's 120 training pictures, without masks."""
    (folder / "images").mkdir(parents=True)
    labels = _figures()
    labels["images"] = np.random.default_rng(seed).permutation(labels["images"])[:photos].tolist()
    kept = {each["id"] for each in labels["images"]}
    labels["annotations"] = [
        each | {"segmentation": []} for each in labels["annotations"] if each["image_id"] in kept
    ]
    for name in (f"images/{each['file_name']}" for each in labels["images"]):
        (folder / name).write_bytes((SAMPLE_DATA / "figures" / name).read_bytes())
    (folder / "labels.json").write_text(json.dumps(labels))


def _figures() -> dict:
    return json.loads((SAMPLE_DATA / "figures/train.json").read_bytes())
