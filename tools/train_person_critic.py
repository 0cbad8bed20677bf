"""Trains the shipped critic of people's poses: python tools/train_person_critic.py COCO_KEYPOINTS_JSON"""

import sys
from itertools import islice
from pathlib import Path

from poselets import read_dataset
from poselets.checks.critic import improving_critics
from poselets.checks.mistakes import MIN_POINTS
from poselets.checks.suspicion import PERSON_CRITIC
from poselets.evaluation.matching import Truth

ROUNDS, UNITS = 700, (256, 128)


def main(path: Path) -> None:
    dataset = read_dataset(path)
    category = dataset.category("person")
    people = [each for photo in dataset.photos for each in photo.instances_of(category)]
    truth = Truth.of(people, len(category.skeleton.names))
    truth = truth[(truth.points[..., 2] > 0).sum(axis=1) >= MIN_POINTS]
    critics = improving_critics(truth.points, truth.box, category.skeleton, UNITS)
    next(islice(critics, ROUNDS - 1, None)).save(PERSON_CRITIC)
    print(f"Learnt from {len(truth)} poses")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
