"""Digests that tell whether labels have changed."""

from collections.abc import Iterable
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from poselets.labels.dataset import Instance, Photo

to_bytes = msgspec.json.Encoder(enc_hook=lambda number: number.tolist(), order="deterministic").encode
_decode_instance = msgspec.json.Decoder(Instance).decode


def digest(value: object) -> int:
    return int.from_bytes(blake2b(to_bytes(value), digest_size=7).digest()) + 1


def object_digest(instance: Instance, prefix: str, names: list[str] | None) -> int:
    """A `prefix` stands in for its category's id, and `names` for its keypoints' positions."""
    stored = _decode_instance(to_bytes(instance))  # in which 2 has become 2.0
    flat = stored.keypoints
    rows = zip(names or range(len(flat)), flat[::3], flat[1::3], flat[2::3], strict=False)
    rest = replace(stored, id=0, category_id=0 if prefix else stored.category_id, keypoints=())
    return digest((prefix, rest, sorted(each for each in rows if each[3])))


def objects_digest(objects: Iterable[Instance]) -> int:
    """Of the labels of some objects, whatever their order, ids and flags."""
    return digest(sorted(object_digest(replace(each, note=None), "", None) for each in objects))


def review_holds(photo: Photo) -> bool:
    """Whether the photo has the labels that its reviewer saw."""
    review = photo.review
    return review is not None and (review.carried or review.labels) == objects_digest(photo.instances)


def with_review_carried(before: Photo, after: Photo) -> Photo:
    """A photo that was put into other categories or skeletons. Its review still holds, unless a label was lost."""
    if not (before.review and review_holds(before)) or _placed_counts(before) != _placed_counts(after):
        return after
    now = objects_digest(after.instances)
    return replace(after, review=replace(before.review, carried=0 if now == before.review.labels else now))


def _placed_counts(photo: Photo) -> list[int]:
    return [sum(map(bool, each.keypoints[2::3])) for each in photo.instances]
