"""Pixel IoU, mask AP and added time of each stage of segmentation.

    python benchmarks/segmentation.py DATASET [--photos N] [--grabcut]

Photos go one at a time, and each method may use every core. Times include encoding the masks.
`--grabcut` adds GrabCut from the same boxes, which takes seconds a photo.
"""

import argparse
import time
import tracemalloc
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import msgspec
import numpy as np

from poselets.evaluation.report import evaluate
from poselets.formats.coco.detections import to_results
from poselets.formats.reading import read_dataset
from poselets.labels.masks import encode_mask
from poselets.media.images import read_image
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.segmenter import Segmenter


def grabcut(image: np.ndarray, box: np.ndarray):
    """Three iterations on the box and a quarter of its size round it, which is quicker than on the whole photo."""
    size, margin = image.shape[1::-1], np.tile(box[2:] - box[:2], 2) * [-0.25, -0.25, 0.25, 0.25]
    left, top, right, bottom = np.clip(box + margin, 0, size * 2).astype(int)
    crop = np.ascontiguousarray(image[top:bottom, left:right])
    x0, y0, x1, y1 = (
        np.clip(box - [left, top] * 2, 1, np.subtract(crop.shape[1::-1] * 2, 1)).astype(int).tolist()
    )
    labels, whole = np.zeros(crop.shape[:2], np.uint8), np.zeros(image.shape[:2], bool)
    cv2.setRNGSeed(0)
    cv2.grabCut(crop, labels, (x0, y0, x1 - x0, y1 - y0), None, None, 3, cv2.GC_INIT_WITH_RECT)
    whole[top:bottom, left:right] = labels & 1
    return encode_mask(whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--photos", type=int)
    parser.add_argument("--grabcut", action="store_true")
    arguments = parser.parse_args()
    dataset, detector = read_dataset(arguments.dataset), Detector()
    dataset = msgspec.structs.replace(dataset, photos=dataset.photos[: arguments.photos])
    segmenter, category = Segmenter(detector.model), dataset.category("person")
    methods = {
        stage: lambda image, trace, stage=stage: segmenter.masks(image, trace, stage)
        for stage in ("prior", "aligned", "refined")
    }
    if arguments.grabcut:
        methods["GrabCut"] = lambda image, trace: [
            grabcut(image, box) for box in trace.detections.above(segmenter.limits(trace)[1]).box
        ]

    large = cv2.resize(read_image(dataset.path(dataset.photos[0])), (6000, 4000))
    trace = detector.trace(large)
    segmenter.masks(large, trace)  # compiles the kernels
    tracemalloc.start()
    start, count = time.perf_counter(), len(segmenter.masks(large, trace))
    peak = tracemalloc.get_traced_memory()[1]
    print(
        f"24 megapixels, {count} masks: {time.perf_counter() - start:.2f} s, {peak / 1e6:.0f} MB of arrays at most"
    )
    tracemalloc.stop()

    results, spent = defaultdict(list), Counter()
    for photo in dataset.photos:
        image = read_image(dataset.path(photo))
        trace = detector.trace(image)
        for name, method in methods.items():
            start = time.perf_counter()
            masks = method(image, trace)
            spent[name] += time.perf_counter() - start
            results[name] += to_results(
                trace.detections, trace.skeleton, photo.name, photo.id, category, masks
            )
    for name in methods:
        report = evaluate(dataset, category, results[name])
        print(
            f"{name:9}pixel IoU {report.pixel_iou:.1%}, mask AP {report.coco_mask['ap']:.1%} "
            f"({report.coco_mask['ap50']:.1%} at 0.5), {1000 * spent[name] / len(dataset.photos):.0f} ms a photo"
        )


if __name__ == "__main__":
    main()
