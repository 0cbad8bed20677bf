"""CVAT's label definitions, in which a skeleton is a fragment of SVG and a sub-label for each keypoint."""

import html
import re
from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import msgspec

from poselets.formats.base import extra_fields
from poselets.formats.collector import Collector
from poselets.formats.text import decimal, number
from poselets.formats.xml_files import add
from poselets.labels import Dataset, Instance, Skeleton
from poselets.labels.presets import illustrated

_TAG = re.compile(r"<(circle|line)\b([^<>]*)")
_ATTRIBUTE = re.compile(r'(?<![\w-])([\w-]+)="([^"]*)"')
_MARKS = ("is_crowd", "difficult")
_SIDE = 100  # of the drawing


def declare(meta: Element, collector: Collector) -> None:
    labels = meta.findall("*/labels/label")
    parts = defaultdict(list)
    for label in labels:
        parts[label.findtext("parent") or ""].append(label.findtext("name", ""))
    for label in labels:
        if not label.findtext("parent") and (name := label.findtext("name")):
            tags = [
                (tag, dict(_ATTRIBUTE.findall(text))) for tag, text in _TAG.findall(label.findtext("svg", ""))
            ]
            circles = {
                html.unescape(each.get("data-label-name", "")): each for tag, each in tags if tag == "circle"
            }
            names = list(dict.fromkeys(parts.get(name) or filter(None, circles)))
            nodes = {str(node): each for node, each in enumerate(names, 1)}
            nodes |= {each.get("data-node-id", ""): label for label, each in circles.items() if label}
            ends = (
                (each.get("data-node-from"), each.get("data-node-to")) for tag, each in tags if tag == "line"
            )
            edges = [(nodes[a], nodes[b]) for a, b in ends if a in nodes and b in nodes]
            drawn = [circles[each] for each in names] if circles.keys() >= set(names) else []
            layout = [(_share(each, "cx"), _share(each, "cy")) for each in drawn]
            collector.declare(name, names, edges, layout=layout)


def attributes(instance: Instance) -> dict[str, str]:
    """An object's marks and, as in the COCO files that CVAT writes, its field "attributes"."""
    own = extra_fields(instance.extra).get("attributes")
    marks = {name: True for name, on in zip(_MARKS, (instance.crowd, instance.difficult), strict=True) if on}
    values = (own if isinstance(own, dict) else {}) | marks
    return {
        name: each if isinstance(each, str) else msgspec.json.encode(each).decode()
        for name, each in values.items()
    }


def definitions(dataset: Dataset) -> list[dict[str, Any]]:
    """The labels as CVAT's Raw editor takes them."""
    used: dict[int, set[str]] = defaultdict(set)
    examples: dict[int, list[Instance]] = defaultdict(list)
    for instance in (each for photo in dataset.photos for each in photo.instances):
        used[instance.category_id].update(attributes(instance))
        if instance.keypoints and len(examples[instance.category_id]) < 100:
            examples[instance.category_id].append(instance)
    labels = []
    for category in dataset.categories:
        label = {
            "name": category.name,
            "type": "any",
            "attributes": list(map(_attribute, sorted(used[category.id] - {"occluded"}))),
        }
        if names := category.skeleton.names:
            label["type"], label["svg"] = (
                "skeleton",
                _svg(illustrated(category.skeleton, examples[category.id])),
            )
            label["sublabels"] = [{"name": name, "type": "points", "attributes": []} for name in names]
        labels.append(label)
    return labels


def meta(labels: list[dict[str, Any]]) -> Element:
    """The same definitions as the XML file has them."""
    root = Element("meta")
    listed = SubElement(add(SubElement(root, "task"), mode="annotation"), "labels")
    for label in labels:
        element = add(SubElement(listed, "label"), name=label["name"], type=label["type"])
        known = SubElement(element, "attributes")
        for each in label["attributes"]:
            add(SubElement(known, "attribute"), **each | {"values": "\n".join(each["values"])})
        if "svg" in label:
            add(element, svg=label["svg"])
        for part in label.get("sublabels", ()):
            add(
                SubElement(listed, "label"),
                name=part["name"],
                type="points",
                attributes="",
                parent=label["name"],
            )
    return root


def _share(circle: dict[str, str], axis: str) -> float:
    return round(min(max(number(circle.get(axis, "0"), f"a skeleton's {axis}") / _SIDE, 0), 1), 4)


def _attribute(name: str) -> dict[str, Any]:
    kind, default = ("checkbox", "false") if name in _MARKS else ("text", "")
    return {"name": name, "mutable": False, "input_type": kind, "default_value": default, "values": [default]}


def _svg(skeleton: Skeleton) -> str:
    at = [[decimal(_SIDE * (0.05 + 0.9 * share)) for share in place] for place in skeleton.layout]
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
