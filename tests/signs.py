"""A small drawn data set for scene models: signs with two lamps and a hook, among similar clutter."""

import json

import cv2
import numpy as np

NAMES = ["left_lamp", "right_lamp", "hook"]
_PLACES = np.array([(0.25, -0.15), (-0.25, -0.15), (0, 0.2)])  # in sizes, from the middle
_ASPECT = 1.44


def draw_photo(rng, signs):
    """A 200×140 grey photo, and the box and keypoints of each of up to two signs."""
    photo = cv2.resize(rng.integers(70, 190, (7, 10), np.uint8), (200, 140), interpolation=cv2.INTER_CUBIC)
    for x, y, across, down, shade in rng.integers(0, (200, 140, 30, 30, 256), (14, 5)).tolist():
        cv2.rectangle(photo, (x, y), (x + across, y + down), shade, 2)
        cv2.circle(photo, (200 - x, y), across // 3, 255 - shade, -1)
    labels = []
    for slot in range(signs):
        size = rng.uniform(44, 66)
        middle, half = (50 + 100 * slot, rng.uniform(40, 100)), size / 2 * _ASPECT ** np.array([0.5, -0.5])
        points = middle + size * (_PLACES + rng.normal(0, 0.02, (3, 2)))
        corners = np.rint([middle - half, middle + half]).astype(int).tolist()
        cv2.rectangle(photo, *corners, int(rng.integers(190, 250)), -1)
        for lamp in np.rint(points[:2]).astype(int).tolist():
            cv2.circle(photo, lamp, round(size / 9), 20, 2)
        cv2.drawMarker(
            photo, np.rint(points[2]).astype(int).tolist(), 20, cv2.MARKER_CROSS, round(size / 4), 2
        )
        labels.append(
            ([*(middle - half), *(2 * half)], np.insert(points + 0.5, 2, 2, axis=1).ravel().tolist())
        )
    return photo, labels


def write_signs(folder, photos, seed=0):
    """Gives the COCO file."""
    rng, images, annotations = np.random.default_rng(seed), [], []
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, photos + 1):
        photo, labels = draw_photo(rng, number % 3)
        cv2.imwrite(str(folder / f"{number}.png"), photo)
        images.append({"id": number, "file_name": f"{number}.png", "width": 200, "height": 140})
        for box, points in labels:
            record = {"image_id": number, "category_id": 1, "bbox": box, "keypoints": points}
            annotations.append({"id": len(annotations) + 1, **record})
    categories = [{"id": 1, "name": "sign", "keypoints": NAMES}]
    path = folder / "signs.json"
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path
