"""A person who stands facing the camera, in the three photos of `photo_folder`: right, and with mistakes."""

from msgspec.structs import replace

from poselets.labels import Box, Dataset, Instance, Photo, poses
from poselets.labels.presets import default_category

PERSON = default_category()
_SIZE = 400, 300
# From the midline.
_LEFT_SIDE = (
    (5, 37),
    (11, 41),
    (25, 75),
    (32, 115),
    (33, 150),
    (16, 150),
    (18, 208),
    (17, 265),
)


def person(instance_id):
    points = [(200, 43), *((200 + side * x, y) for x, y in _LEFT_SIDE for side in (1, -1))]
    keypoints = tuple(float(value) for point in points for value in (*point, 2))
    return Instance(instance_id, PERSON.id, Box(158.0, 20.0, 84.0, 260.0), keypoints)


def people(root):
    names = enumerate(("a.png", "b.png", "sub/c.png"), 1)
    return Dataset(
        root, (PERSON,), tuple(Photo(index, name, *_SIZE, (person(index),)) for index, name in names)
    )


def spoilt(root):
    """The knees swapped, the body swapped, and the left elbow far astray."""
    dataset, skeleton = people(root), PERSON.skeleton
    wrong = (
        poses.swapped(person(1), skeleton, 13),
        poses.swapped(person(2), skeleton),
        poses.with_keypoint(person(3), skeleton, 7, (330, 230), 2, _SIZE),
    )
    photos = (replace(photo, instances=(each,)) for photo, each in zip(dataset.photos, wrong, strict=True))
    return replace(dataset, photos=tuple(photos))
