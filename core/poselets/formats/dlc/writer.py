"""Writes DeepLabCut's tables and config.yaml."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from pathlib import PureWindowsPath
from typing import Any

from poselets._utils.cells import escaped
from poselets._utils.paths import natural_order
from poselets.formats.common.builder import placed_points
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.common.parsing import format_number, yaml_text
from poselets.formats.dlc.config import DATA_FOLDER, SINGLE, DlcConfig
from poselets.labels import Category, Dataset, Instance, Photo

Slot = tuple[int, str, int]  # a category id, an individual or "", and a count among such objects in one photo


def place(photo: Photo, split: bool) -> str:
    """Every photo is exactly two folders below the project, under names that a table can hold as they are."""
    *folders, name = photo.name.removeprefix(f"{DATA_FOLDER}/").split("/")
    parts = (each if escaped(each) == each else f"_{each}" for each in ("_".join(folders) or "photos", name))
    return "/".join([DATA_FOLDER, *parts])


def write(dataset: Dataset, output: ExportOutput) -> None:
    config = DlcConfig.of(dataset)
    config.scorer = re.sub(r'^[=+\-@]|[\0-\x1f<>:"|?*/\\]', "_", config.scorer)  # it is part of a file name
    posed = {each.id: each for each in output.manifest.categories if each.skeleton.names}
    columns = _columns(dataset, posed, config)
    animals = [posed[slot[0]] for who, slot in columns.items() if who != SINGLE]
    shared = list(dict.fromkeys(name for e in posed.values() if e in animals for name in e.skeleton.names))
    parts = {who: posed[slot[0]].skeleton.names if who == SINGLE else shared for who, slot in columns.items()}
    several = len(columns) > 1 or SINGLE in columns or any(name for _, name, _ in columns.values())
    output.manifest.individuals = {who if several else "": slot[:2] for who, slot in columns.items()}
    output.beside = not output.is_folder

    points_in_row = ((escaped(who), escaped(part)) for who in parts for part in parts[who])
    cells = [(config.scorer, who, part, axis) for who, part in points_in_row for axis in "xy"]
    titles = ("scorer", "individuals", "bodyparts", "coords")
    header = [
        _line([title, *[""] * 2 * output.is_folder, *row])
        for title, *row in zip(titles, *cells, strict=True)
        if several or title != "individuals"
    ]
    tables: dict[str, list[str]] = {}
    for photo in output.each(dataset):
        row = photo.name.split("/") if output.is_folder else [escaped(photo.name)]
        objects = dict(_slots(photo))
        for who, slot in columns.items():
            points = placed_points(objects[slot], posed[slot[0]].skeleton) if slot in objects else {}
            for name in parts[who]:
                row += map(format_number, points[name][:2]) if name in points else ("", "")
        tables.setdefault(row[1] if output.is_folder else "", []).append(_line(row))
    for video, lines in tables.items():
        output.put(f"{DATA_FOLDER}/{video}/CollectedData_{config.scorer}.csv", "".join(header + lines))
    if not output.is_folder:
        return

    skeletons = [posed[number].skeleton for number in dict.fromkeys(slot[0] for slot in columns.values())]
    edges = dict.fromkeys((each.names[a], each.names[b]) for each in skeletons for a, b in each.edges)
    settings = config.as_settings() | {
        "Task": config.task or output.target.name,
        "project_path": str(output.target.absolute()),
        "multianimalproject": several,
        "video_sets": _video_sets(dataset, config),
        "bodyparts": "MULTI!" if several else list(map(escaped, shared)),
        "skeleton": [list(map(escaped, edge)) for edge in edges],
    }
    if several:
        settings["individuals"] = [escaped(who) for who in columns if who != SINGLE]
        settings["multianimalbodyparts"] = list(map(escaped, shared))
        settings["uniquebodyparts"] = list(map(escaped, parts.get(SINGLE, ())))
    else:
        del settings["individuals"], settings["default_track_method"]
    output.put("config.yaml", yaml_text(settings))


def _slots(photo: Photo) -> Iterator[tuple[Slot, Instance]]:
    seen: Counter[tuple[int, str]] = Counter()
    for each in photo.instances:
        yield (*(key := (each.category_id, each.individual)), seen[key]), each
        seen[key] += 1


def _columns(dataset: Dataset, posed: dict[int, Category], config: DlcConfig) -> dict[str, Slot]:
    """The table's individuals: those of the source project, other named ones, unnamed ones, and "single"."""
    slots = sorted({slot for photo in dataset.photos for slot, _ in _slots(photo)})
    single = next(((number, "", 0) for number, each in posed.items() if each.name == SINGLE), None)
    if single and any(slot[0] == single[0] and slot != single for slot in slots):
        single = None
    slots = [slot for slot in slots if slot != single]
    slots = slots or [(number, "", 0) for number in posed if (number, "", 0) != single][:1]
    named = [slot for slot in slots if slot[1]]
    named = [named[index] for index in natural_order([slot[1] for slot in named])]
    if not {slot[1] for slot in named}.isdisjoint(config.individuals):
        by_name = {slot[1]: slot for slot in reversed(named)}
        kept = [by_name.get(name, (named[0][0], name, 0)) for name in config.individuals if name]
        named = list(dict.fromkeys(kept + named))

    columns: dict[str, Slot] = {}
    wanted = {slot[1] for slot in named}
    for slot in chain(named, (slot for slot in slots if not slot[1])):
        number, individual, _ = slot
        base = " ".join(individual.split()) or " ".join(posed[number].name.split())
        others = (name for n in count(slot[2] + 1) if (name := f"{base}_{n}") not in wanted)
        names = chain([base] if individual and (base == individual or base not in wanted) else [], others)
        columns[next(name for name in names if name not in columns and name != SINGLE)] = slot
    return columns | ({SINGLE: single} if single else {})


def _video_sets(dataset: Dataset, config: DlcConfig) -> dict[str, Any]:
    """DeepLabCut finds each folder of frames by the name of a video, which need not exist."""
    known = {PureWindowsPath(path).stem: (path, crop) for path, crop in config.video_sets.items()}
    crops = {each.name.split("/")[1]: f"0, {each.width}, 0, {each.height}" for each in dataset.photos}
    return dict(known.get(video, (f"videos/{video}.mp4", {"crop": crop})) for video, crop in crops.items())


def _line(cells: list[str]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue().removesuffix("\r\n") + "\n"
