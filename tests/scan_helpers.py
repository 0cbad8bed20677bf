"""For the tests of the views that scan a data set."""

import json
import shutil

from PySide6.QtTest import QTest

from figures import FIGURES
from studio_driver import LEFT


def copy_figures(folder, source, photos):
    """The first pictures of a sample set, as a COCO data set of their own."""
    labels = json.loads((FIGURES / source).read_text())
    labels["images"] = labels["images"][:photos]
    ids = {each["id"] for each in labels["images"]}
    labels["annotations"] = [each for each in labels["annotations"] if each["image_id"] in ids]
    (folder / "images").mkdir(parents=True)
    for each in labels["images"]:
        shutil.copy(FIGURES / "images" / each["file_name"], folder / "images")
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder / "labels.json"


def tap(grid, index):
    QTest.mouseClick(grid.viewport(), LEFT, pos=grid.tile_rect(index).center())
