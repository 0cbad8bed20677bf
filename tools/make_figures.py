"""Writes the synthetic sample: jointed figures on clutter, with exact keypoints and masks.

Run `python tools/make_figures.py sample_data/figures`.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from poselets.labels.masks import encode_mask

WIDTH, HEIGHT = 240, 180
FINE = 4  # shapes are drawn this many times larger, then shrunk
SPLITS = {"train": 120, "test": 40}
JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
NAMES = ["head", *(f"{side}_{joint}" for joint in JOINTS for side in ("left", "right"))]
EDGES = [
    (0, 1),
    (0, 2),
    (1, 2),
    (1, 3),
    (3, 5),
    (2, 4),
    (4, 6),
    (1, 7),
    (2, 8),
    (7, 8),
    (7, 9),
    (9, 11),
    (8, 10),
    (10, 12),
]


def random_pose(random: np.random.Generator) -> np.ndarray:
    """(K,) complex keypoints of a figure that faces us, about 1 tall, with its hips at 0."""
    pose = {"head": -0.46j + random.normal(0, 0.012)}
    for side, outwards in ("left", 1), ("right", -1):
        limbs = (JOINTS[:3], 0.1 - 0.32j, 0.16, 0.6, 0.45), (JOINTS[3:], 0.06, 0.22, 0.15, 0.16)
        for joints, point, length, usual_angle, spread in limbs:
            angle = usual_angle
            for joint in joints:
                pose[f"{side}_{joint}"] = complex(outwards * np.real(point), np.imag(point))
                angle += random.normal(0, spread)
                point += length * 1j * np.exp(-1j * angle)
    return np.array([pose[name] for name in NAMES]) * np.exp(1j * random.normal(0, 0.08))


def draw_figure(canvas: np.ndarray, pose: np.ndarray, size: float, colours: list) -> None:
    """`colours` are for the skin, shirt, trousers and eyes."""
    skin, shirt, trousers, eyes = colours

    def at(point: complex) -> tuple[int, int]:
        return round(point.real * FINE), round(point.imag * FINE)

    for a, b in EDGES[3:]:
        colour, thickness = (trousers, 0.075) if a >= 7 else (shirt if a < 3 else skin, 0.055)
        cv2.line(canvas, at(pose[a]), at(pose[b]), colour, round(thickness * size * FINE))
    cv2.line(canvas, at(pose[0]), at(pose[1:3].mean()), skin, round(0.05 * size * FINE))
    trunk = np.array([at(pose[k]) for k in (1, 2, 8, 7)])
    cv2.fillConvexPoly(canvas, trunk, shirt)
    cv2.polylines(canvas, [trunk], True, shirt, round(0.055 * size * FINE))
    cv2.circle(canvas, at(pose[0]), round(0.078 * size * FINE), skin, -1)
    for offset in -0.03, 0.03:
        cv2.circle(canvas, at(pose[0] + offset * size), round(0.012 * size * FINE), eyes, -1)


def clutter(random: np.random.Generator) -> np.ndarray:
    size = WIDTH * FINE, HEIGHT * FINE
    canvas = cv2.resize(random.integers(90, 220, (3, 4, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(16):
        start, colour = random.integers(size), random.integers(70, 230, 3).tolist()
        end = (start + random.integers(-220, 220, 2)).tolist()
        match random.integers(3):
            case 0:
                cv2.rectangle(canvas, start.tolist(), end, colour, -1)
            case 1:
                cv2.circle(canvas, start.tolist(), int(random.integers(15, 90)), colour, -1)
            case 2:
                cv2.line(canvas, start.tolist(), end, colour, int(random.integers(6, 36)))
    return canvas


def shrink(canvas: np.ndarray) -> np.ndarray:
    return cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def scene(random: np.random.Generator, count: int) -> tuple[np.ndarray, list[dict]]:
    """A picture with `count` figures side by side, and their COCO annotations."""
    canvas, owners, poses = clutter(random), np.zeros((HEIGHT * FINE, WIDTH * FINE), np.uint8), []
    for number in range(1, count + 1):
        size = random.uniform(85, 150)
        x = WIDTH * (number - 0.5 + random.uniform(-0.12, 0.12)) / count
        poses.append(
            random_pose(random) * size + complex(x, random.uniform(0.56 * size, HEIGHT - 0.48 * size))
        )
        skin = (np.array([240, 195, 160]) * random.uniform(0.4, 1)).tolist()
        clothes = random.integers(0, [[255], [130]], (2, 3)).tolist()
        draw_figure(canvas, poses[-1], size, [skin, *clothes, (20, 20, 20)])
        draw_figure(owners, poses[-1], size, [number] * 4)
    annotations = []
    for number, pose in enumerate(poses, 1):
        mask = shrink((owners == number).astype(np.float32)) >= 0.5
        keypoints: list[float] = []
        for point in pose:
            inside = 0 <= point.real < WIDTH and 0 <= point.imag < HEIGHT
            seen = inside and mask[int(point.imag), int(point.real)]
            keypoints += (
                [round(point.real, 1), round(point.imag, 1), 2 if seen else 1] if inside else [0, 0, 0]
            )
        annotations.append(
            {
                "category_id": 1,
                "bbox": cv2.boundingRect(mask.astype(np.uint8)),
                "area": int(mask.sum()),
                "iscrowd": 0,
                "keypoints": keypoints,
                "num_keypoints": int(np.count_nonzero(keypoints[2::3])),
                "segmentation": {"size": [HEIGHT, WIDTH], "counts": encode_mask(mask).counts},
            }
        )
    return shrink(canvas), annotations


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    category = {"id": 1, "name": "figure", "keypoints": NAMES, "skeleton": [[a + 1, b + 1] for a, b in EDGES]}
    for split, count in SPLITS.items():
        images, annotations = [], []
        for number in range(1, count + 1):
            picture, figures = scene(random, (1, 2, 2, 1, 0)[number % 5])
            images.append(
                {"id": number, "file_name": f"{split}_{number:03}.jpg", "width": WIDTH, "height": HEIGHT}
            )
            Image.fromarray(picture).save(
                folder / "images" / images[-1]["file_name"], quality=80, optimize=True
            )
            annotations += [figure | {"image_id": number} for figure in figures]
        content = {
            "info": {"description": f"Synthetic figures, {split} part. Generated, with exact labels."},
            "categories": [category],
            "images": images,
            "annotations": [each | {"id": number} for number, each in enumerate(annotations, 1)],
        }
        (folder / f"{split}.json").write_text(json.dumps(content, separators=(",", ":")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
