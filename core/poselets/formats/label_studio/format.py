"""Label Studio's JSON and JSON-MIN exports: a list of tasks, each a photo with annotations and predictions."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import PHOTO_SUFFIXES
from poselets._utils.progress import part_of, tracked
from poselets.formats.common.builder import DatasetBuilder
from poselets.formats.common.fields import checked_size
from poselets.formats.common.folders import Folder, claimed
from poselets.formats.common.grouping import group_shapes
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import MAX_SET_BYTES, error_context, read_json
from poselets.formats.common.photo_search import find_by_name
from poselets.formats.common.shapes import DrawnPhoto
from poselets.formats.label_studio.results import ResultRecord, read_shapes
from poselets.labels import Dataset

_TASK_LIST = re.compile(rb'"(annotations|completions|predictions)"\s*:\s*\[|"(original_width|annotation_id)"')
_ONE_TASK = re.compile(rb'"result"\s*:\s*\[')
_SERVER_FOLDER = re.compile(r"^.*[?&]d=|^(\w+://[^/]*)?(/?data)?/?upload/([0-9]+/)?|^\w+://[^/]*/")
_UPLOAD_PREFIX = r"^[0-9a-f]{8}-"
_BOOKKEEPING = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
)


class _Submission(Struct):
    """One person's annotation of a photo, or one model's prediction."""

    result: list[ResultRecord] | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None
    score: float | None = None
    model_version: str | None = None


class _TaskRecord(Struct):
    data: dict[str, Any]
    annotations: list[_Submission] = []
    completions: list[_Submission] = []  # the name of annotations before version 1.0
    predictions: list[_Submission | int] = []  # some exports give only their ids
    drafts: list[Any] = []


def claims(path: Path, head: bytes) -> Path | None:
    if re.match(rb"\[\s*\{", head):
        return path if _TASK_LIST.search(head) and b'"category_id"' not in head else None
    return path if head.startswith(b"{") and _ONE_TASK.search(head) and b'"original_width"' in head else None


def find(folder: Folder) -> list[Path]:
    return claimed(folder.files(".json", most=20), claims)


def read(path: Path, options: ReadOptions) -> Dataset:
    builder = DatasetBuilder(path.parent, path)
    with error_context(path):
        content = read_json(path, list[dict[str, Any]] | dict[str, Any], MAX_SET_BYTES)
        tasks: dict[str, list[_TaskRecord]] = defaultdict(list)
        records = content if isinstance(content, list) else [content]
        for number, record in enumerate(tracked(records, part_of(options.progress, 0, 2)), 1):
            with error_context(f"task {number}"):
                task = msgspec.convert(_full_form(record), _TaskRecord, strict=False)
                tasks[_photo_path(task.data, builder)].append(task)
        builder.root, names = find_by_name(path, list(tasks), options, _UPLOAD_PREFIX)
        plain = {stated: names.get(stated) or re.sub(_UPLOAD_PREFIX, "", stated) for stated in tasks}
        uses = Counter(plain.values())
        drawings, chosen = [], []
        for stated in tracked(list(tasks), part_of(options.progress, 1, 2)):
            name = plain[stated] if uses[plain[stated]] == 1 else names.get(stated, stated)
            with error_context(name):
                chosen.append(choice := _choose(tasks[stated], builder))
                drawings.append(_drawing(name, *choice, builder))
        grouped = group_shapes(drawings, builder)
        for drawing, objects, (submission, finished) in zip(drawings, grouped, chosen, strict=True):
            for each in objects if not finished else ():
                each.model = submission.model_version or path.stem
            builder.add(drawing.name, drawing.size, objects, finished=finished)
    return builder.dataset()


def _full_form(record: dict[str, Any]) -> dict[str, Any]:
    """A row of JSON-MIN is a task's data, with one annotation's regions under the names of their tools."""
    if isinstance(record.get("data"), dict):
        return record
    tools = {
        key: value
        for key, value in record.items()
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    }
    results = [each | {"from_name": key, "value": each} for key, regions in tools.items() for each in regions]
    annotation = {"result": results, "updated_at": record.get("updated_at")}
    return {
        "data": {key: value for key, value in record.items() if key not in tools and key not in _BOOKKEEPING},
        "annotations": [annotation] if results or record.get("annotation_id") else [],
    }


def _photo_path(data: dict[str, Any], builder: DatasetBuilder) -> str:
    """The path in a task's URL, without the part that only Label Studio's server knows."""
    paths = {
        key: unquote(_SERVER_FOLDER.sub("", value.replace("\\", "/"), 1).partition("?")[0]).replace("\\", "/")
        for key, value in data.items()
        if isinstance(value, str)
    }
    photos = [key for key, path in paths.items() if path.lower().endswith(tuple(PHOTO_SUFFIXES))]
    usual = (each for each in ("image", "img") if paths.get(each))
    key = photos[0] if len(photos) == 1 else next(usual, None)
    if key is None:
        raise PoseletsError(f"names {len(photos)} photos; only tasks of one photo are read")
    for other in data.keys() - {key}:
        builder.remark(f"Fields of tasks that were not read ({other})")
    return paths[key]


def _choose(tasks: list[_TaskRecord], builder: DatasetBuilder) -> tuple[_Submission, bool]:
    """A photo's ground truth, else its latest annotation, else its latest prediction; and if it is a person's."""
    submitted = [each for task in tasks for each in task.annotations + task.completions]
    annotations = [each for each in submitted if not each.was_cancelled]
    predictions = [each for task in tasks for each in task.predictions if isinstance(each, _Submission)]
    listed = sum(len(task.predictions) for task in tasks)
    builder.remark("Skipped annotations, which were not read", len(submitted) - len(annotations))
    builder.remark("Drafts, which were not read", sum(len(task.drafts) for task in tasks))
    earlier, unused = len(annotations[1:]), len(predictions if annotations else predictions[1:])
    builder.remark("Annotations besides a photo's ground truth or latest one, which were not read", earlier)
    builder.remark(
        "Predictions for photos with an annotation or a later prediction, which were not read", unused
    )
    builder.remark("Predictions of which the file gives only the id", listed - len(predictions))
    ranked = sorted(annotations or predictions, key=lambda each: (each.ground_truth, each.updated_at or ""))
    return ranked[-1] if ranked else _Submission(), bool(annotations)


def _drawing(name: str, submission: _Submission, is_annotation: bool, builder: DatasetBuilder) -> DrawnPhoto:
    results = submission.result or []
    stated = ((each.original_width or 0, each.original_height or 0) for each in results)
    size = checked_size(*sides) if (sides := next(filter(all, stated), None)) else builder.size(name)
    score = None if is_annotation else 1.0 if submission.score is None else submission.score
    return DrawnPhoto(name, size, read_shapes(results, size, score, builder))
