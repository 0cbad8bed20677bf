"""Corrects 30 errors in each of several kinds of scene, updates the model, and counts its errors in other photos.

python benchmarks/updating.py VOC PEOPLE [--model person] [--cache FOLDER] [--kinds camera ...] [--time]

VOC has the image sets `fit`, which gives photos to correct, and `dev`, which only measures. PEOPLE is a COCO file
with masks. `--time` times the whole of `update_model` on 50 photos instead.
"""

import argparse
import dataclasses
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from poselets import Dataset, Detector, read_dataset, update_model, with_correction
from poselets._utils.parallel import one_blas_thread, parallel_map
from poselets.evaluation import ErrorAnalysis, ErrorType
from poselets.models.poselet.training.exemplars import DescribedPhoto, fit_exemplars
from rigs.scene_kinds import scene_kinds

CORRECTIONS = 30


def described(detector: Detector, dataset: Dataset, file: Path) -> list[DescribedPhoto]:
    def describe(photo):
        found = DescribedPhoto.of(detector, dataset, photo, dataset.category("person"))
        return dataclasses.replace(found, description=found.description.astype(np.float16))

    if not file.exists():
        file.write_bytes(pickle.dumps(list(parallel_map(describe, dataset.photos))))
    return pickle.loads(file.read_bytes())


def corrected(photos: list[DescribedPhoto], verifier, unfinished: bool) -> list[DescribedPhoto]:
    """The photos that hold the first errors, with those corrected. A bad box and its miss are one correction."""
    done, left = [], CORRECTIONS
    for each in photos:
        errors, photo = each.errors(verifier), each.photo
        missed = errors.objects.instance[errors.missed(verifier.threshold)]
        alarms = errors.false_alarms(verifier.threshold)
        alarms = alarms[(alarms.kind == ErrorType.BACKGROUND) | ~np.isin(alarms.instance, missed)]
        for target in [*map(photo.find, missed), *alarms.box.tolist()][:left]:
            photo, left = with_correction(photo, each.category, target), left - 1
        if unfinished:
            marked = tuple(each for each in photo.instances if each.id in missed)
            photo = replace(photo, instances=marked, complete=frozenset())
        if photo.corrections:
            done.append(dataclasses.replace(each, photo=photo))
    return done


def measure(photos: list[DescribedPhoto], verifier) -> tuple[float, int, int]:
    """AP, misses and false alarms."""
    errors = ErrorAnalysis.together([each.errors(verifier) for each in photos])
    hits, alarms = errors.counts(verifier.threshold)
    return 100 * errors.curve.ap, len(errors.objects) - hits, alarms


@one_blas_thread
def main(options: argparse.Namespace, folder: Path) -> None:
    fit, dev = (read_dataset(options.voc / f"ImageSets/Main/{name}.txt") for name in ("fit", "dev"))
    detector, kinds = Detector(options.model, verify=False), scene_kinds(fit, dev, options.people, folder)
    model, stem = detector.model, Path(options.model).stem
    if options.time:
        photos = kinds["lounge"]()[0]
        start, cpu = time.perf_counter(), time.process_time()
        update = update_model(model, replace(photos, photos=photos.photos[:50]))
        print(f"{update} in {time.perf_counter() - start:.1f} s ({time.process_time() - cpu:.1f} s of CPU)")
        return
    ordinary = described(
        detector, replace(dev, photos=dev.photos[: options.photos]), folder / f"{stem}-dev{options.photos}"
    )
    base = measure(ordinary, model.verifier)[0]
    for name in options.kinds or kinds:
        pair = enumerate(kinds[name]())
        learn, test = (described(detector, each, folder / f"{stem}-{name}{side}") for side, each in pair)
        learn = corrected(learn, model.verifier, options.unfinished)
        updated = fit_exemplars(model, model.verifier, dict(enumerate(learn)))
        (ap, *errors), (new_ap, *new_errors) = (measure(test, each) for each in (model.verifier, updated))
        print(
            f"{name}: {sum(len(each.photo.corrections) for each in learn)} corrections in {len(learn)} photos. "
            f"In {len(test)} others, misses and false alarms {errors} → {new_errors} "
            f"({sum(new_errors) / sum(errors) - 1:+.0%}), AP {ap:.1f} → {new_ap:.1f}. "
            f"VOC dev {base:.1f} → {measure(ordinary, updated)[0]:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path)
    parser.add_argument("people", type=Path)
    parser.add_argument("--model", default="person")
    parser.add_argument("--cache", type=Path, help="keeps the scans between runs")
    parser.add_argument("--kinds", nargs="+")
    parser.add_argument("--photos", type=int, default=800, help="of VOC dev")
    parser.add_argument("--unfinished", action="store_true", help="label nothing but the missed objects")
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments, arguments.cache or Path(scratch))
