"""SLEAP's skeletons: graphs in JSON, whose nodes are places in one list of names for the whole file."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from poselets._utils.errors import PoseletsError
from poselets.formats.common.fields import ANIMAL, check_keypoint_count
from poselets.labels import Category

_UNNAMED = re.compile(r"(Skeleton-\d+)?")
_EDGE, _SYMMETRY = 1, 2


class NamedSkeleton(NamedTuple):
    category: str
    names: list[str]
    edges: list[tuple[str, str]]
    mirror_pairs: list[tuple[str, str]] | None  # None if there are none, so that the names decide


class _LinkType(Struct):
    """As jsonpickle writes it, but only read as data: in full at first, and then by its place among those."""

    full: list[dict[str, Any]] = field(default_factory=list, name="py/reduce")
    earlier: int = field(default=0, name="py/id")


class _Link(Struct):
    source: int
    target: int
    type: _LinkType
    edge_insert_idx: int = 0


class _Node(Struct):
    id: int = 0
    name: str | None = None


class _Graph(Struct):
    graph: _Node = field(default_factory=_Node)
    nodes: list[_Node] = []
    links: list[_Link] = []
    nx_graph: "_Graph | None" = None  # holds the rest, since SLEAP 1.3.2


class Metadata(Struct):
    skeletons: list[_Graph]
    nodes: list[_Node]
    provenance: dict[str, Any] | None = None


def read_skeletons(metadata: Metadata) -> list[NamedSkeleton]:
    found: dict[str, NamedSkeleton] = {}
    for number, graph in enumerate((each.nx_graph or each for each in metadata.skeletons), 1):
        check_keypoint_count(len(graph.nodes))
        names = {each.id: metadata.nodes[each.id].name or "" for each in graph.nodes}
        if len(set(names.values())) < len(graph.nodes):
            raise PoseletsError("has a skeleton with two nodes of one name")
        types: dict[int, int] = {}
        edges, pairs, paired = [], [], set[str]()
        for link in graph.links:
            if link.type.full:
                types[len(types) + 1] = link.type.full[1]["py/tuple"][0]
            place = link.type.earlier or len(types)
            ends = names[link.source], names[link.target]
            if types.get(place, place) == _EDGE:
                edges.append((link.edge_insert_idx, ends))
            elif paired.isdisjoint(ends):  # a symmetry is listed in both directions
                pairs.append(ends)
                paired.update(ends)
        category = ANIMAL if _UNNAMED.fullmatch(name := graph.graph.name or "") else name
        while category in found:
            category += f"_{number}"
        ordered = [ends for _, ends in sorted(edges, key=lambda each: each[0])]
        found[category] = NamedSkeleton(category, list(names.values()), ordered, pairs or None)
    return list(found.values())


def written_skeletons(categories: Sequence[Category]) -> dict[str, Any]:
    """The "skeletons" and "nodes" of a file's metadata."""
    graphs, nodes = [], list[dict[str, Any]]()
    for category in categories:
        skeleton, first = category.skeleton, len(nodes)
        nodes += ({"name": name, "weight": 1.0} for name in skeleton.names)
        symmetries = [each for pair in skeleton.mirror_pairs for each in (pair, pair[::-1])]
        links: list[dict[str, Any]] = []
        for kind, pairs in (_EDGE, skeleton.edges), (_SYMMETRY, symmetries):
            full = {"py/reduce": [{"py/type": "sleap.skeleton.EdgeType"}, {"py/tuple": [kind]}]}
            again = {"py/id": 2 if links else 1}
            for index, (a, b) in enumerate(pairs):
                link = {"key": 0, "source": first + a, "target": first + b, "type": again if index else full}
                if kind == _EDGE:
                    link["edge_insert_idx"] = index
                elif (a, b) in skeleton.edges:
                    link["key"] = 1  # or it would take that edge's place
                links.append(link)
        graphs.append(
            {
                "directed": True,
                "multigraph": True,
                "graph": {"name": category.name, "num_edges_inserted": len(skeleton.edges)},
                "links": links,
                "nodes": [{"id": each} for each in range(first, len(nodes))],
            }
        )
    return {"skeletons": graphs, "nodes": nodes}
