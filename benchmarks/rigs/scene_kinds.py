"""Kinds of scene for `updating.py`. Each is a pair of data sets: photos to correct, and other photos to test on."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from PIL import Image, ImageEnhance

from poselets._utils.resources import SAMPLE_DATA
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Category, Dataset, Instance, Photo
from poselets.labels.masks import decode_mask

LEARN, TEST = 60, 100  # photos, of the kinds that are made here
PERSON = Category(1, "person")
# What the backdrop shows, and how far the camera pans and zooms, as a share of its view. Only the first was tuned on.
PLACES = {
    "room": ("diningtable", 0),
    "lounge": ("sofa", 0),
    "street": ("bus", 0),
    "field": ("sheep", 0),
    "station": ("train", 0.05),
    "garden": ("pottedplant", 0.25),
}
Pair = tuple[Dataset, Dataset]


def scene_kinds(fit: Dataset, dev: Dataset, people: Path, folder: Path) -> dict[str, Callable[[], Pair]]:
    """`fit` and `dev` are PASCAL VOC's, and `people` is a COCO file with masks. Photos are written to `folder`."""
    animals, ridden = ("bird", "cat", "cow", "dog", "sheep"), ("bicycle", "horse", "motorbike")
    return {
        "animals": lambda: (showing(fit, animals), showing(dev, animals)),
        "riders": lambda: (showing(fit, ridden), showing(dev, ridden)),
        "night": lambda: (at_night(fit, LEARN, folder), at_night(dev, TEST, folder)),
        "drawings": lambda: split(drawings()),
        **{name: partial(one_place, name, fit, people, folder) for name in PLACES},
    }


def showing(dataset: Dataset, names: tuple[str, ...]) -> Dataset:
    ids = {dataset.category(name).id for name in names}
    photos = (photo for photo in dataset.photos if ids & {each.category_id for each in photo.instances})
    return replace(dataset, photos=tuple(photos))


def split(dataset: Dataset) -> Pair:
    return replace(dataset, photos=dataset.photos[:LEARN]), replace(dataset, photos=dataset.photos[LEARN:])


def at_night(dataset: Dataset, count: int, folder: Path) -> Dataset:
    """Photos of people as a night-vision camera would give them: green, soft and noisy."""
    photos, random = showing(dataset, ("person",)).photos[:count], np.random.default_rng(0)
    for photo in photos:
        grey = cv2.GaussianBlur(cv2.cvtColor(dataset.source(photo).read(), cv2.COLOR_RGB2GRAY), (0, 0), 1)
        pixels = (grey + random.normal(0, 6, grey.shape))[..., None] * (0.3, 0.9, 0.3)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / photo.name, quality=90)
    return replace(dataset, root=folder, photos=photos)


def one_place(name: str, fit: Dataset, people_file: Path, folder: Path) -> Pair:
    """One backdrop, with two different people pasted into each photo. A camera that moves also changes its exposure."""
    (backdrop, motion), index, people = PLACES[name], list(PLACES).index(name), read_dataset(people_file)
    empty = set(showing(fit, (backdrop,)).photos) - set(showing(fit, ("person",)).photos)
    place = Image.fromarray(fit.source(min(empty, key=lambda photo: photo.name)).read()[:, ::-1])
    place, random, photos = place.resize((500, 375)), np.random.default_rng(index), []
    whole = (
        (photo, each)
        for photo in people.photos
        for each in photo.instances
        if each.mask
        and each.box.height > max(120, each.box.width)
        and sum(map(bool, each.keypoints[2::3])) > 12
    )
    cast = islice(whole, 2 * (LEARN + TEST) + 80 * index if index else 0, None)  # none of those tuned on
    for number in range(LEARN + TEST):
        picture, instances = moved(place, motion, random) if motion else place.copy(), []
        for left in 0, 250:
            photo, person = next(cast)
            mask = 255 * decode_mask(person.mask, photo.height, photo.width).astype(np.uint8)
            cut = Image.fromarray(np.dstack([people.source(photo).read(), mask])).crop(person.box.corners)
            height = int(random.integers(100, 220))
            cut = cut.resize((height * cut.width // cut.height, height))
            corner = left + int(random.integers(250 - cut.width)), int(random.integers(80, 375 - height))
            picture.paste(cut, corner, cut)
            instances.append(Instance(2 * number + len(instances), PERSON.id, Box(*corner, *cut.size)))
        if motion:
            picture = ImageEnhance.Brightness(picture).enhance(random.uniform(0.6, 1.2))
        picture.save(folder / (file := f"{name}_{number}.jpg"), quality=90)
        photos.append(Photo(number, file, *picture.size, tuple(instances), frozenset({PERSON.id})))
    return split(Dataset(folder, (PERSON,), tuple(photos)))


def moved(picture: Image.Image, motion: float, random: np.random.Generator) -> Image.Image:
    """A random view of it, which leaves out up to twice that share of its width and height."""
    size, spare = np.array(picture.size), random.uniform(0, 2 * motion)
    corner = random.uniform(0, spare, 2) * size
    return picture.resize(picture.size, box=(*corner, *(corner + (1 - spare) * size)))


def drawings() -> Dataset:
    """The sample's drawn figures, as people."""
    figures = read_dataset(SAMPLE_DATA / "figures/train.json")
    return replace(figures, categories=(replace(figures.categories[0], name="person"),))
