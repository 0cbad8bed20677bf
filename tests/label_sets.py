"""Small data sets for the tests of formats."""

import json
import os
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image

from poselets.labels import Box, Category, Dataset, Instance, Photo, Polygons, Skeleton
from poselets.labels.masks import encode_mask

CASES = Path(__file__).parent / "cases"
INDIVIDUALS = ("", "", "7", "bird_2_1", "single", "=SUM(A1)", "Émile,  <b>")
_TAG = "co" if os.name == "nt" else "<co>"  # Windows allows no such name
PHOTO_NAMES = ("a.png", "a.jpg", "sub/a.png", f"images/été 夏 & {_TAG}, 'x'.v2.PNG", "deep/er/=1+1.png")
CAT = Category(
    3,
    "猫 & <cat>",
    Skeleton(("no", "left_ear", "right_ear", 'tail, "tip"', "1"), ((2, 0), (0, 1)), ((1, 2), (3, 4))),
)
BIRD = Category(7, "bird_2", Skeleton.from_names(("wingR", "beak", "wingL"), ((0, 1),)))
BALL = Category(1, "ball")


def write_photo(path, size=(400, 300)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (len(path.name), 90, 200)).save(path, compress_level=1)
    return path


def write_text(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def named(dataset, photo=0, field="instances"):
    """The category and the placed keypoints of each object."""
    kinds = {each.id: each for each in dataset.categories}
    return [
        (
            kind.name,
            {name: tuple(row) for name, row in zip(kind.skeleton.names, each.points, strict=False) if row[2]},
        )
        for each in getattr(dataset.photos[photo], field)
        for kind in [kinds[each.category_id]]
    ]


def shape(label, kind, points, group=None, **fields):
    return {"label": label, "shape_type": kind, "points": points, "group_id": group} | fields


def labelme_text(*shapes, **fields):
    common = {"shapes": shapes, "imagePath": "..\\old\\a.png", "imageWidth": 400, "imageHeight": 300}
    return json.dumps(common | fields)


def with_individuals(dataset, seed):
    """Awkward names, which may repeat within a photo and across categories, and objects without one."""
    random = np.random.default_rng(seed)

    def objects(photo):
        return tuple(replace(each, individual=str(random.choice(INDIVIDUALS))) for each in photo.instances)

    return replace(dataset, photos=tuple(replace(each, instances=objects(each)) for each in dataset.photos))


def random_set(folder, seed):
    """Awkward names, every kind of label, and one photo without objects."""
    random = np.random.default_rng(seed)
    categories = [(CAT,), (CAT, BALL), (BALL, BIRD, CAT)][seed % 3]
    declared, photos = frozenset(each.id for each in categories), []
    for number, name in enumerate(PHOTO_NAMES[seed % 2 * 2 :]):
        size = tuple(random.integers(40, 90, 2).tolist())
        write_photo(folder / name, size)
        kinds = [
            CAT,
            *(categories[each] for each in random.integers(len(categories), size=random.integers(4))),
        ]
        instances = tuple(
            _random_object(random, 100 * number + place + 1, kind, size, first=not place)
            for place, kind in enumerate(kinds if number != 1 else ())
        )
        complete = frozenset() if number == 2 else declared
        photos.append(Photo(50 - number, name, *size, instances, complete, held_out=number == 0))
    return Dataset(folder, categories, tuple(photos))


def _random_object(random, number, category, size, first):
    """The first of a photo is one that every format can hold."""

    def places(count):
        return (random.random((count, 2)) * size).round(2)

    count = len(category.skeleton.names) * (first or random.random() < 0.7)
    points = np.column_stack([places(count), random.integers(0, 3, count)])
    points[:1, 2] = 2
    points[points[:, 2] == 0] = 0
    outlines = Polygons(tuple(tuple(places(4).ravel().tolist()) for _ in range(random.integers(1, 3))))
    mask = (None, outlines, encode_mask(random.random(size[::-1]) < 0.6))[random.integers(3)]
    low, high = np.sort(places(2), axis=0)
    box = Box(*low.tolist(), *(high - low).round(2).tolist())
    crowd, difficult = (not first and bool(random.random() < 0.2) for _ in range(2))
    return Instance(number, category.id, box, tuple(points.ravel().tolist()), mask, 9.5, crowd, difficult)
