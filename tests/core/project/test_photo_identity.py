"""A photo is known by its picture, and labels never go to another one."""

import json
import os
import shutil
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, PngImagePlugin

from photo_kinds import exif
from poselets import write_dataset
from poselets._utils.errors import PoseletsError
from poselets._utils.paths import find_photos
from poselets.formats.export import convert
from poselets.formats.importing import plan_import
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Category, Dataset, Instance, Photo, with_instance
from poselets.media import fingerprints
from poselets.media.fingerprints import fingerprint, picture_key, sampled_fingerprint
from poselets.project.folder import apply_folder_changes, scan_folder
from poselets.project.history import History
from poselets.project.merging import Choice
from poselets.project.photo_matching import IncomingLabels, match_photos
from poselets.project.relinking import fit_labels, relink, unscaled_size
from poselets.project.store import Project

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8))


def blob(path, x):
    """An uncompressed black picture with a white blob, which lies between the sampled blocks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.new("L", (1024, 1024))
    picture.paste(255, (x, 10, x + 40, 50))
    picture.save(path)
    return path


def labelled(root, *names, format_1=False):
    """A project of a folder, in which the nth of these photos has a box at x = n."""
    photos = tuple(Photo(number, name) for number, name in enumerate(find_photos(root), 1))
    project = Project.new(Dataset(root, (Category(1, "blob"),), photos), root / "labels.poselets", True)
    for photo in (each for each in photos if each.name in names):
        box = Box(names.index(photo.name), 0, 5, 5)
        project.apply(project.edit("label", [replace(photo, instances=(Instance(photo.id, 1, box),))]))
        if format_1:
            known = sampled_fingerprint(root / photo.name)
            project.db.query("UPDATE photos SET fingerprint = ?, stamp = NULL WHERE id = ?", known, photo.id)
    return project


def found_labels(project):
    apply_folder_changes(project, scan_folder(project))
    lost = project.missing | project.replaced
    return {p.name: p.instances[0].box.x for p in project.photos() if p.instances and p.id not in lost}


def retag(path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", "by me")
    match path.suffix:
        case ".jpg":
            comment, content = b"\xff\xfe\x00\x06me\xff\xd9", path.read_bytes()
            path.write_bytes(content[:2] + comment + content[2:-2] + comment + content[-2:] + b"trailer")
        case ".png":
            NOISE.save(path, pnginfo=text, compress_level=0)
        case ".tif":
            NOISE.save(path, description="by me", compression="tiff_lzw")
        case ".webp":
            NOISE.save(path, exif=exif(1))
        case ".bmp":
            NOISE.save(path, dpi=(300, 300))


@pytest.mark.parametrize("new_name", ["a", "renamed"])
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp"])
def test_a_changed_tag_is_the_same_picture(tmp_path, suffix, new_name):
    NOISE.save(file := tmp_path / f"a{suffix}")
    before = file.read_bytes()
    labelled(tmp_path, file.name).close()
    retag(file)
    assert file.read_bytes() != before
    file = file.rename(file.with_stem(new_name))
    assert [(each.name, len(each.instances)) for each in read_dataset(tmp_path).photos] == [(file.name, 1)]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_every_orientation_is_another_picture(tmp_path, name):
    keys = []
    for options in ({}, *({"exif": exif(each)} for each in range(1, 9))):
        NOISE.save(tmp_path / name, **options)
        keys.append(picture_key(fingerprint(tmp_path / name)))
    assert keys[0] == keys[1] and len(set(keys)) == 8


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_the_last_pixels_of_a_jpeg_count(tmp_path, options):
    other = NOISE.copy()
    other.paste(0, (36, 36, 40, 40))
    NOISE.save(tmp_path / "a.jpg", **options)
    other.save(tmp_path / "b.jpg", **options)
    assert picture_key(fingerprint(tmp_path / "a.jpg")) != picture_key(fingerprint(tmp_path / "b.jpg"))


@pytest.mark.parametrize("names", [("z.tif", "y.tif"), ("b.tif", "a.tif")])
def test_nearly_black_pictures_keep_their_own_labels(tmp_path, names):
    files = blob(tmp_path / "a.tif", 100), blob(tmp_path / "b.tif", 500)
    assert sampled_fingerprint(files[0]) == sampled_fingerprint(files[1])
    for file in files:
        os.utime(file, (1e9, 1e9))  # as from an archive
    with closing(labelled(tmp_path, "a.tif", "b.tif")) as project:
        for file, name in zip([each.rename(f"{each}~") for each in files], names, strict=True):
            file.rename(tmp_path / name)
        assert found_labels(project) == {names[0]: 0, names[1]: 1}


def test_old_fingerprints_that_collide_need_a_name_to_go_by(tmp_path):
    for number, name in enumerate("abc"):
        blob(tmp_path / f"{name}.tif", 100 * number)
    with closing(labelled(tmp_path, "a.tif", "b.tif", "c.tif", format_1=True)) as project:
        (tmp_path / "sub").mkdir()
        for old, new in (("a.tif", "z.tif"), ("b.tif", "y.tif"), ("c.tif", "sub/c.tif")):
            (tmp_path / old).rename(tmp_path / new)
        assert (found_labels(project), project.missing) == ({"sub/c.tif": 2}, {1, 2})


@pytest.mark.parametrize(("format_1", "other_x"), [(True, 500), (False, 100)])
def test_a_deleted_photo_gives_no_labels_to_one_that_was_there_all_along(tmp_path, format_1, other_x):
    blob(tmp_path / "a.tif", 100), blob(tmp_path / "b.tif", other_x)
    with closing(labelled(tmp_path, "a.tif", format_1=format_1)) as project:
        (tmp_path / "a.tif").unlink()
        assert (found_labels(project), project.missing) == ({}, {1})


def test_identical_copies_are_told_apart_by_file_or_name_or_not_at_all(tmp_path):
    for name in ("1/a.png", "2/a.png"):
        blob(tmp_path / name, 0)
    with closing(labelled(tmp_path, "1/a.png", "2/a.png")) as project:
        (tmp_path / "1").rename(tmp_path / "9")
        (tmp_path / "2").rename(tmp_path / "8")
        assert found_labels(project) == {"9/a.png": 0, "8/a.png": 1}
        for moves in ({"9": "x/9", "8": "x/8"}, {"x/9": "p", "x/8": "q"}):
            for old, new in moves.items():
                shutil.copytree(tmp_path / old, tmp_path / new, copy_function=shutil.copyfile)
            for old in moves:
                shutil.rmtree(tmp_path / old)
            assert found_labels(project) == ({"x/9/a.png": 0, "x/8/a.png": 1} if "9" in moves else {})


def test_unchanged_files_are_not_read_and_copies_are_not_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_CLOCK_TICK", -1)
    blob(tmp_path / "old/a.png", 0)
    labelled(tmp_path / "old", "a.png").close()
    shutil.copytree(tmp_path / "old", tmp_path / "new", copy_function=shutil.copyfile)
    monkeypatch.setattr(fingerprints, "_remembered", {})
    monkeypatch.setattr(fingerprints, "read_image", None)
    with closing(Project.open(tmp_path / "new/labels.poselets")) as project:
        assert found_labels(project) == {"a.png": 0}
        monkeypatch.setattr("poselets.media.sources.fingerprint_like", None)
        assert found_labels(project) == {"a.png": 0}


def test_a_replaced_photo_stops_the_export_of_a_large_converted_set(tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "0.png")
    content, numbers = (tmp_path / "0.png").read_bytes(), range(5001)
    for number in numbers:
        (tmp_path / f"{number}.png").write_bytes(content)
    document = {
        "images": [{"id": n, "file_name": f"{n}.png"} for n in numbers],
        "annotations": [{"id": n, "image_id": n, "category_id": 1, "bbox": [0, 0, 2, 2]} for n in numbers],
        "categories": [{"id": 1, "name": "dot"}],
    }
    (tmp_path / "set.json").write_text(json.dumps(document))
    convert(tmp_path / "set.json", tmp_path / "p.poselets", "project")
    Image.new("L", (4, 4), 9).save(tmp_path / "5000.png")
    with pytest.raises(PoseletsError, match=r"5000\.png is no longer the file"):
        convert(tmp_path / "p.poselets", tmp_path / "out.json", "coco")


def test_relinking_is_undone_and_redone(tmp_path):
    blob(tmp_path / "a.png", 0), blob(tmp_path / "b.png", 100)
    with closing(labelled(tmp_path, "a.png")) as project:
        (tmp_path / "a.png").unlink()
        history, before = History(project), (project.photos(), project.link(1))
        history.do(relink(project, "locate", {1: tmp_path / "b.png"}))
        assert (found_labels(project), len(project.names)) == ({"b.png": 0}, 1)
        history.undo()
        assert (project.photos(), project.link(1), project.missing) == (*before, {1})
        history.redo()
        assert (found_labels(project), len(project.names)) == ({"b.png": 0}, 1)


def test_only_what_was_made_at_the_old_size_is_fitted(tmp_path):
    def at_scale(scale):
        spot = Instance(1, 1, Box(*[10 * scale] * 4))
        photo = Photo(1, "a.png", 512 * scale, 512 * scale, (spot,))
        return Dataset(tmp_path, (Category(1, "blob"),), (photo,))

    def fitted():
        history.do(fit_labels(project, "fit", [1]))
        photo = project.photo(1)
        history.undo()
        return [each.box.x for each in photo.instances + photo.proposals]

    photo_file = blob(tmp_path / "a.png", 0)
    write_dataset(at_scale(2), tmp_path / "rescaled.json", "coco")
    with closing(Project.new(at_scale(1), tmp_path / "a.poselets")) as project:
        history, proposal = History(project), Instance(2, 1, Box(100, 0, 9, 9))
        history.do(project.edit("propose", [replace(project.photo(1), proposals=(proposal,))]))
        history.do(relink(project, "use anyway", {1: photo_file}))
        history.do(plan_import(project, tmp_path / "rescaled.json").edit({1: Choice.THEIRS}))
        assert (unscaled_size(project, project.photo(1)), fitted()) == (None, [20, 200])
        history.undo()
        history.do(project.edit("add", [with_instance(project.photo(1), Instance(3, 1, Box(300, 0, 9, 9)))]))
        assert (unscaled_size(project, project.photo(1)), fitted()) == ((512, 512), [20, 300, 200])


@pytest.mark.parametrize("ours_old", [False, True])
@pytest.mark.parametrize("take", [fingerprint, sampled_fingerprint])
def test_an_import_matches_fingerprints_of_either_kind_unless_they_collide(tmp_path, ours_old, take):
    root = tmp_path / "ours"
    files = [blob(root / name, x) for name, x in (("a.png", 0), ("b.tif", 100), ("c.tif", 500))]
    theirs = Dataset(tmp_path, (), tuple(Photo(n, f"{n}.x", complete=frozenset({1})) for n in range(3)))
    incoming = IncomingLabels("theirs", theirs, dict(enumerate(map(take, files))))
    with closing(labelled(root, "a.png", "b.tif", "c.tif", format_1=ours_old)) as project:
        matched = [each.known_as for each in match_photos(project, incoming)]
    assert matched == ([1, 2, 3] if take is fingerprint else [1, None, None])
