"""SAM's real weights, on shapes whose outlines are known."""

import cv2
import numpy as np

from poselets.features.pretrained import FOLDER_VARIABLE
from poselets.labels import Box, Instance, poses
from poselets.labels.masks import decode_mask

WIDTH, HEIGHT = 3000, 2000


def test_small_shapes_in_a_large_photo_are_cut_out_by_a_box_and_by_clicks(sam_file, monkeypatch):
    from poselets.assist import Click, SamMasker

    monkeypatch.setenv(FOLDER_VARIABLE, str(sam_file.parent))
    disc, ellipse = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    cv2.circle(disc, (2800, 300), 35, 1, -1)
    cv2.ellipse(ellipse, (2730, 330), (22, 40), 20, 0, 360, 1, -1)
    pixels = np.full((HEIGHT, WIDTH, 3), 130, np.uint8)
    pixels[disc > 0], pixels[ellipse > 0] = (220, 40, 30), (20, 60, 200)

    def overlap(mask, truth):
        found = decode_mask(mask, HEIGHT, WIDTH)
        return np.count_nonzero(found & truth) / np.count_nonzero(found | truth)

    masker, boxed = SamMasker(pixels), Instance(1, 1, Box(2762, 262, 77, 77), (2800, 300, 2))
    assert overlap(masker.start(boxed), disc) > 0.92
    instance, clicks = Instance(2, 1, Box(0, 0, 0, 0), auto_box=True), []
    for click, truth in (
        (Click((2730, 330), True), ellipse),
        (Click((2800, 300), True), ellipse | disc),
        (Click((2730, 335), False), disc),
    ):
        clicks.append(click)
        instance = poses.with_mask(instance, masker.click(instance, clicks, 400), (WIDTH, HEIGHT))
        assert overlap(instance.mask, truth) > 0.88


def test_specks_are_left_out_of_a_mask_and_real_pieces_are_kept(sam_file, monkeypatch):
    from poselets.assist import SamMasker
    from poselets.features import sam

    logits = np.full((1, 256, 256), -9, np.float32)
    logits[0, 50:150, 50:100] = logits[0, 160:180, 50:70] = logits[0, 230:233, 230:233] = 9
    monkeypatch.setattr(sam, "embed", lambda _: None)
    monkeypatch.setattr(sam, "decode", lambda *_: logits)
    guess = Instance(1, 1, Box(50, 50, 50, 100), auto_box=True)
    mask = SamMasker(np.zeros((256, 256, 3), np.uint8)).start(guess)
    assert poses.with_mask(guess, mask, (256, 256)).box == (50, 50, 50, 130)
