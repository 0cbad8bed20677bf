"""A synthetic close-up from a fixed camera: a paw reaches for a lever, and a tongue comes and goes."""

import json
from pathlib import Path

import cv2
import numpy as np

SIZE = 800, 700
NAMES = "wrist", "finger", "tongue", "lever_top", "lever_base"


def write_close_ups(folder: Path, count: int) -> Path:
    """The frames, and a COCO file."""
    random, images, objects = np.random.default_rng(0), [], []
    scene = 25 + 50 * _noise(random, 9) + 25 * _noise(random, 60)
    fur = 0.6 + 0.4 * _noise(random, 150)
    for _ in range(25):  # apparatus
        start, end = random.uniform(0, SIZE, (2, 2)) @ [1, 1j]
        _stroke(scene, start, start + 0.3 * (end - start), random.uniform(10, 170), random.integers(2, 14))
    for number in range(count):
        image, points = _frame(scene, fur, random)
        cv2.imwrite(str(folder / f"{number}.jpg"), image)
        low, high = points[points[:, 2] > 0, :2].min(axis=0), points[:, :2].max(axis=0)
        images.append({"id": number, "file_name": f"{number}.jpg", "width": SIZE[0], "height": SIZE[1]})
        labels = {"keypoints": points.ravel().tolist(), "bbox": [*(low - 30), *(high - low + 60)]}
        objects.append({"id": number, "image_id": number, "category_id": 1, **labels})
    categories = [{"id": 1, "name": "reach", "keypoints": NAMES}]
    path = folder / "close_ups.json"
    path.write_text(json.dumps({"images": images, "annotations": objects, "categories": categories}))
    return path


def _frame(scene: np.ndarray, fur: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    def near(place: complex, spread: float) -> complex:
        return place + complex(*random.normal(0, spread, 2))

    image, animal = scene.copy(), np.zeros_like(scene)
    base = near(520 + 560j, 3)
    top = base - 170j * np.exp(1j * random.normal(0, 0.25))
    mouth = near(330 + 220j, 15)
    wrist = near(330 + 420j, 55)
    heading = np.exp(1j * random.normal(0, 0.6))
    finger, tongue = wrist + random.uniform(55, 85) * heading, near(mouth + 45 + 40j, 12)
    shown = [True, random.random() < 0.75, random.random() < 0.35, True, True]
    _stroke(image, base, top, 150, 12)
    _stroke(image, top, top, 190, 24)
    if shown[2]:
        _stroke(image, mouth, tongue, 160, 20)
    _stroke(animal, 80 + 120j, mouth - 40 - 30j, 110, 130)
    _stroke(animal, 100 + 330j, wrist, 120, 50)
    _stroke(animal, wrist, wrist + 22 * heading, 200, 38)
    for spread in (0, 0.4, 0.8) if shown[1] else ():
        _stroke(animal, wrist, wrist + (finger - wrist) * np.exp(1j * spread) * (1 - spread / 4), 200, 11)
    image = np.where(animal > 0, animal * np.roll(fur, (int(wrist.imag), int(wrist.real)), (0, 1)), image)
    image = cv2.GaussianBlur(image, (0, 0), random.uniform(1, 3)) * random.uniform(0.85, 1.15)
    places = np.array([near(each, 1.5) for each in (wrist, finger, tongue, top, base)])  # as a person clicks
    points = np.column_stack([places.real, places.imag, np.full(len(places), 2)]) * np.c_[shown]
    return (image + random.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8), points


def _noise(random: np.random.Generator, knots: int) -> np.ndarray:
    return cv2.resize(random.random((knots, knots), np.float32), SIZE, interpolation=cv2.INTER_CUBIC)


def _stroke(image: np.ndarray, start: complex, end: complex, grey: float, width: int) -> None:
    cv2.line(image, *((round(z.real - 0.5), round(z.imag - 0.5)) for z in (start, end)), grey, int(width))
