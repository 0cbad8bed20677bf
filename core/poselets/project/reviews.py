"""A reviewer's verdict on a photo. It holds for the labels that the reviewer saw, and lapses if they change."""

from enum import StrEnum

from msgspec.structs import replace

from poselets.labels import Photo, Review
from poselets.labels.digests import objects_digest, review_holds


class ReviewState(StrEnum):
    NONE = ""
    APPROVED = "approved"
    RETURNED = "returned"
    CHANGED = "changed"  # since it was approved or returned


def reviewed(photo: Photo, approved: bool, note: str = "") -> Photo:
    return replace(photo, review=Review(approved, note, objects_digest(photo.instances)))


def review_state(photo: Photo) -> ReviewState:
    if not photo.review:
        return ReviewState.NONE
    if not review_holds(photo):
        return ReviewState.CHANGED
    return ReviewState.APPROVED if photo.review.approved else ReviewState.RETURNED
