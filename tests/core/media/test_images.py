from functools import partial

import numpy as np
import pytest
from PIL import Image

from photo_kinds import stored, write_deep_png, write_tiff
from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.paths import find_photos, natural_order
from poselets.media import images
from poselets.media.images import as_pixels, crop_square, image_size, read_image

UPRIGHT = np.kron(np.arange(6, dtype=np.uint8).reshape(2, 3) * 50, np.ones((16, 16), np.uint8))
STORED = {  # how a camera stores the upright picture under each EXIF orientation
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.T,
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].T,
    8: np.rot90(UPRIGHT, -1),
}


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"comment": b"\xff\xc0" * 3000}])
def test_a_jpeg_has_a_size_only_if_its_header_is_whole(tmp_path, options):
    Image.fromarray(UPRIGHT).save(file := tmp_path / "a.jpg", **options)
    assert image_size(file) == (48, 32)
    whole = file.read_bytes()
    for length in range(0, whole.index(b"\xff\xda"), 37):
        file.write_bytes(whole[:length])
        with pytest.raises(UnreadablePhoto):
            image_size(file)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.jpg", {}), ("a.png", {}), ("a.webp", {}), ("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"})],
)
def test_every_orientation_comes_out_upright(tmp_path, orientation, name, options):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(STORED[orientation]).save(tmp_path / name, exif=exif, **options)
    assert image_size(tmp_path / name) == (48, 32)
    assert np.abs(read_image(tmp_path / name)[..., 0].astype(int) - UPRIGHT).mean() < 3
    assert read_image(tmp_path / name, max_side=24).shape == (16, 24, 3)


@pytest.mark.parametrize(
    ("kind", "name"), [("<u2", "a.png"), (">u2", "a.tif"), ("<i4", "a.tif"), ("<f4", "a.tif")]
)
def test_deep_pixels_are_scaled_and_not_clipped(tmp_path, kind, name):
    Image.fromarray(np.array([[0, 300, 2048, 4095]], kind)).save(tmp_path / name)
    assert read_image(tmp_path / name)[0, :, 1].tolist() == [0, 19, 128, 255]


@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
@pytest.mark.parametrize(
    ("kind", "channels", "write"),
    [("u2", count, write_deep_png) for count in (1, 2, 3, 4)]
    + [(kind, count, write_tiff) for kind in ("u2", "i2", "f4", "f8") for count in (1, 3, 4)]
    + [(kind, 3, partial(write_tiff, planar=True)) for kind in ("u2", "f4")],
)
def test_twelve_bit_data_looks_normal_in_any_deep_file(tmp_path, orientation, kind, channels, write):
    colour = np.dstack([UPRIGHT, UPRIGHT // 2, UPRIGHT // 5]) if channels > 2 else UPRIGHT[..., None]
    colour = np.where(colour == 250, 255, colour)
    opaque = np.full((32, 48, 1 - channels % 2), 32767)
    write(tmp_path / "a", stored(np.dstack([colour * 16.0, opaque]).astype(kind), orientation), orientation)
    assert np.array_equal(stored(UPRIGHT, orientation), STORED[orientation])
    assert image_size(tmp_path / "a") == (48, 32)
    assert np.array_equal(read_image(tmp_path / "a"), np.broadcast_to(colour, (32, 48, 3)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("write", [write_deep_png, write_tiff])
def test_a_truncated_deep_file_is_named(tmp_path, write):
    write(tmp_path / "a", np.random.default_rng(0).integers(0, 4096, (20, 20, 3), np.uint16))
    for length in (1500, 40, 9, 5):
        (tmp_path / "cut").write_bytes((tmp_path / "a").read_bytes()[:length])
        with pytest.raises(UnreadablePhoto, match="cut"):
            read_image(tmp_path / "cut")


@pytest.mark.parametrize(
    ("mode", "color", "kind", "expected"),
    [
        ("CMYK", (0, 0, 0, 255), "JPEG", (0, 0, 0)),
        ("CMYK", (255, 0, 0, 0), "TIFF", (0, 255, 255)),
        ("RGBA", (9, 9, 9, 0), "PNG", (255, 255, 255)),
        ("LA", (70, 255), "PNG", (70, 70, 70)),
        ("P", (200, 10, 10), "PNG", (200, 10, 10)),
        ("P", (200, 10, 10), "GIF", (200, 10, 10)),
        ("1", 1, "BMP", (255, 255, 255)),
    ],
)
def test_any_colour_mode_under_any_name(tmp_path, mode, color, kind, expected):
    path = tmp_path / "照片 1.JPG"
    Image.new(mode, (1, 1), color).save(path, kind)
    assert read_image(path)[0, 0] == pytest.approx(expected, abs=2)


def test_paths_pillow_images_and_arrays_give_the_same_pixels(tmp_path):
    exif, rgb = Image.Exif(), np.dstack([UPRIGHT] * 3)
    exif[274] = 6
    Image.fromarray(STORED[6]).save(path := tmp_path / "a.png", exif=exif)
    rgba = np.dstack([rgb, np.full_like(UPRIGHT, 255)])
    with Image.open(path) as image:
        for photo in (path, str(path), image, UPRIGHT, UPRIGHT[..., None], rgb, rgba):
            assert np.array_equal(as_pixels(photo), rgb)
    for wrong in (None, rgb / 255, rgb[:0], rgb[None], rgb[0, 0], rgb.T):
        with pytest.raises(PoseletsError, match="A photo"):
            as_pixels(wrong)


def test_damaged_exif_does_not_hide_a_photo(tmp_path):
    for name in ("a.jpg", "a.png", "a.webp"):
        Image.fromarray(UPRIGHT).save(tmp_path / name, exif=b"Exif\0\0nonsense")
        assert read_image(tmp_path / name).shape == (32, 48, 3)


def test_a_bad_file_is_named_with_its_cause(tmp_path, monkeypatch):
    Image.effect_noise((64, 64), 50).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:900])
    (tmp_path / "empty.jpg").touch()
    for name, cause in (("cut.jpg", "truncated"), ("empty.jpg", "not a JPEG"), ("gone.jpg", "missing")):
        with pytest.raises(UnreadablePhoto, match=f"{name}.*{cause}"):
            read_image(tmp_path / name)
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(UnreadablePhoto, match="megapixels"):
        read_image(tmp_path / "whole.jpg")


def test_photos_are_found_and_ordered_as_people_count(tmp_path):
    for name in (
        "f10.PNG",
        "f2.png",
        "B/f1.jpg",
        "a.txt",
        "._f2.png",
        ".cache/x.png",
        "out/.poselet-studio",
        "out/f2.png",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    names = find_photos(tmp_path)
    assert [names[index] for index in natural_order(names)] == ["B/f1.jpg", "f2.png", "f10.PNG"]
    assert natural_order([]) == []


def test_a_crop_keeps_its_place_at_the_edge():
    crop = crop_square(np.full((10, 10, 3), 255, np.uint8), -10, 0, 20, 40)
    assert (crop[:20, 20:] == 255).all()
    assert (crop[:, :20] < 255).all() and (crop[20:] < 255).all()
