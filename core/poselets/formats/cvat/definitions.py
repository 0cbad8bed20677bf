"""CVAT's label definitions, in which a skeleton is a fragment of SVG and a sub-label for each keypoint."""

import html
import re
from collections import defaultdict
from collections.abc import Container
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import msgspec

from poselets.formats.common.builder import DatasetBuilder, NamedPairs
from poselets.formats.common.parsing import format_number, parse_number
from poselets.formats.common.shapes import attributes_of
from poselets.formats.common.xml_files import add_children
from poselets.labels import Category, Dataset, Instance, Skeleton
from poselets.labels.presets import illustrated

_TAG = re.compile(r"<(circle|line)\b([^<>]*)")
_ATTRIBUTE = re.compile(r'(?<![\w-])([\w-]+)="([^"]*)"')
_REGION_LABEL = re.compile(r"(.+)[_ -](?:b?box|mask)_*", re.DOTALL)
_FLAGS = ("is_crowd", "difficult")
_SIDE = 100  # of the drawing


class LabelDefinition(NamedTuple):
    type: str
    keypoints: list[str]
    edges: NamedPairs
    layout: list[tuple[float, float]]


def read_definitions(meta: Element) -> dict[str, LabelDefinition]:
    labels = meta.findall("*/labels/label")
    parts = defaultdict(list)
    for label in labels:
        parts[label.findtext("parent") or ""].append(label.findtext("name", ""))
    return {
        name: _definition(label, parts[name])
        for label in labels
        if not label.findtext("parent") and (name := label.findtext("name"))
    }


def _definition(label: Element, parts: list[str]) -> LabelDefinition:
    tags = [(tag, dict(_ATTRIBUTE.findall(text))) for tag, text in _TAG.findall(label.findtext("svg", ""))]
    circles = {html.unescape(each.get("data-label-name", "")): each for tag, each in tags if tag == "circle"}
    names = list(dict.fromkeys(parts or filter(None, circles)))
    nodes = {str(node): each for node, each in enumerate(names, 1)}
    nodes |= {each.get("data-node-id", ""): name for name, each in circles.items() if name}
    ends = ((each.get("data-node-from"), each.get("data-node-to")) for tag, each in tags if tag == "line")
    edges = [(nodes[a], nodes[b]) for a, b in ends if a in nodes and b in nodes]
    drawn = [circles[each] for each in names] if circles.keys() >= set(names) else []
    layout = [(_share(each, "cx"), _share(each, "cy")) for each in drawn]
    return LabelDefinition(label.findtext("type", ""), names, edges, layout)


def region_label(category: Category, suffix: str, taken: Container[str]) -> str:
    """A skeleton's label serves no other shape, so a mouse's box is a "mouse_bbox" and its mask a "mouse_mask"."""
    if not category.skeleton.names:
        return category.name
    label = f"{category.name}_{suffix}"
    while label in taken:
        label += "_"
    return label


def region_categories(labels: dict[str, LabelDefinition], builder: DatasetBuilder) -> dict[str, str]:
    """The inverse of `region_label`: the skeleton that each such label belongs to."""
    skeletons = {name for name, each in labels.items() if each.keypoints}
    categories = skeletons | {each.name for each in builder.manifest.categories}
    found = (_REGION_LABEL.fullmatch(name) for name in labels if name not in categories)
    return {each[0]: each[1] for each in found if each and each[1] in skeletons}


def attributes(instance: Instance) -> dict[str, str]:
    """An object's attributes and flags, as text."""
    flags = {name: True for name, on in zip(_FLAGS, (instance.crowd, instance.difficult), strict=True) if on}
    return {
        name: each if isinstance(each, str) else msgspec.json.encode(each).decode()
        for name, each in (attributes_of(instance) | flags).items()
    }


def definitions(dataset: Dataset) -> list[dict[str, Any]]:
    """The labels as CVAT's Raw editor takes them."""
    used: dict[int, set[str]] = defaultdict(set)
    examples: dict[int, list[Instance]] = defaultdict(list)
    for instance in (each for photo in dataset.photos for each in photo.instances):
        used[instance.category_id].update(attributes(instance))
        if instance.keypoints and len(examples[instance.category_id]) < 100:
            examples[instance.category_id].append(instance)
    masked = {each.category_id for photo in dataset.photos for each in photo.instances if each.mask}
    labels: list[dict[str, Any]] = []
    taken = {each.name for each in dataset.categories}
    for category in dataset.categories:
        if names := category.skeleton.names:
            svg = _svg(illustrated(category.skeleton, examples[category.id]))
            parts = [_label(name, "points") for name in names]
            labels.append(_label(category.name, "skeleton") | {"svg": svg, "sublabels": parts})
        box = _label(region_label(category, "bbox", taken), "rectangle" if names else "any")
        labels.append(box | {"attributes": list(map(_attribute, sorted(used[category.id] - {"occluded"})))})
        if names and category.id in masked:
            labels.append(_label(region_label(category, "mask", taken), "any"))
    return labels


def meta(labels: list[dict[str, Any]]) -> Element:
    """The same definitions as the XML file has them."""
    root = Element("meta")
    listed = SubElement(add_children(SubElement(root, "task"), mode="annotation"), "labels")
    for label in labels:
        element = add_children(SubElement(listed, "label"), name=label["name"], type=label["type"])
        known = SubElement(element, "attributes")
        for each in label["attributes"]:
            add_children(SubElement(known, "attribute"), **each | {"values": "\n".join(each["values"])})
        if "svg" in label:
            add_children(element, svg=label["svg"])
        for part in label.get("sublabels", ()):
            sublabel = SubElement(listed, "label")
            add_children(sublabel, name=part["name"], type="points", attributes="", parent=label["name"])
    return root


def _share(circle: dict[str, str], axis: str) -> float:
    return round(min(max(parse_number(circle.get(axis, "0"), f"a skeleton's {axis}") / _SIDE, 0), 1), 4)


def _label(name: str, kind: str) -> dict[str, Any]:
    return {"name": name, "type": kind, "attributes": []}


def _attribute(name: str) -> dict[str, Any]:
    kind, default = ("checkbox", "false") if name in _FLAGS else ("text", "")
    return {"name": name, "mutable": False, "input_type": kind, "default_value": default, "values": [default]}


def _svg(skeleton: Skeleton) -> str:
    at = [[format_number(_SIDE * (0.05 + 0.9 * share)) for share in place] for place in skeleton.layout]
    lines = [
        f'<line x1="{at[a][0]}" y1="{at[a][1]}" x2="{at[b][0]}" y2="{at[b][1]}" stroke="black" stroke-width="0.5"'
        f' data-type="edge" data-node-from="{a + 1}" data-node-to="{b + 1}"></line>'
        for a, b in skeleton.edges
    ]
    circles = [
        f'<circle r="1.5" cx="{x}" cy="{y}" stroke="black" stroke-width="0.1" fill="#b3b3b3" data-type="element node"'
        f' data-element-id="{node}" data-node-id="{node}" data-label-name="{html.escape(name)}"></circle>'
        for node, (name, (x, y)) in enumerate(zip(skeleton.names, at, strict=True), 1)
    ]
    return "\n".join(lines + circles)
