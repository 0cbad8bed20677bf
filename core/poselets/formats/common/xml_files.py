"""Reading XML without entities or deep nesting, and writing it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement, TreeBuilder
from xml.parsers import expat

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import EXPORT_MARK
from poselets._utils.progress import Progress, unwatched
from poselets.formats.common.folders import Claims, Folder, claimed, files_below
from poselets.formats.common.parsing import MAX_RECORD_BYTES, check_file

MAX_DEPTH = 100
_CHUNK = 2**16  # bytes
DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'

_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class RecordFiles(NamedTuple):
    """The files and folders of a set with an XML file for each photo or object."""

    folder: Path
    names: list[str]  # of the files, from that folder
    photos: Path
    export: Path  # the folder of the whole

    @classmethod
    def at(cls, path: Path, claims: Claims, images: Path | None, exported: str) -> "RecordFiles":
        """`path` is one record, their folder, or the folder above one called Annotations.

        `exported` is the photo folder of our own exports, by which their manifest knows the photos.
        """
        folder = (records_folder(Folder(path), claims) or path) if path.is_dir() else path.parent
        names = files_below(folder, ".xml") if path.is_dir() else [path.name]
        whole = folder.absolute()
        above = next((e.parent for e in (whole, whole.parent) if e.name.lower() == "annotations"), None)
        if above and (above / EXPORT_MARK).is_file():
            return cls(folder, names, above / exported, above)
        apart = [above / name for name in ("JPEGImages", "images", "Images")] if above else []
        return cls(folder, names, images or next(filter(Path.is_dir, apart), folder), above or folder)


def records_folder(folder: Folder, claims: Claims) -> Path | None:
    """The folder, or its Annotations, if one of the first XML files there is claimed."""
    annotations = folder.folder("annotations")
    for place, below in ((annotations, annotations.folders(3) if annotations else []), (folder, [])):
        files = (file for each in (place, *below) if each for file in each.files(".xml", most=5))
        if place and claimed(files, claims):
            return place.path
    return None


def iter_elements(path: Path, limit: int, progress: Progress = unwatched) -> Iterator[Element]:
    """Each child of the root as soon as it is whole, and last the root, emptied so that memory stays small."""
    size, builder, parser = check_file(path, limit), TreeBuilder(), expat.ParserCreate()
    opened: list[Element] = []
    whole: list[Element] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        opened.append(builder.start(tag, attributes))
        if len(opened) > MAX_DEPTH:
            raise PoseletsError(f"is nested deeper than the limit of {MAX_DEPTH} levels")

    def end(tag: str) -> None:
        element = builder.end(opened.pop().tag)
        if len(opened) == 1:
            opened[0].remove(element)
        if len(opened) <= 1:
            whole.append(element)

    parser.buffer_text, parser.CharacterDataHandler = True, builder.data
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = _refuse_doctype
    with path.open("rb") as file:
        for done in range(0, size + 1, _CHUNK):
            progress(done, size)
            try:
                parser.Parse(file.read(_CHUNK), done + _CHUNK > size)
            except expat.ExpatError as error:
                raise PoseletsError(f"is not well-formed XML: {error}") from None
            except (ValueError, LookupError):
                raise PoseletsError("declares an encoding that cannot be read; save it as UTF-8") from None
            yield from whole
            whole.clear()


def _refuse_doctype(*_: object) -> None:
    raise PoseletsError("has a DOCTYPE; entities are not expanded, so remove it")


def read_record(path: Path) -> Element:
    """The root of a small file."""
    *children, root = iter_elements(path, MAX_RECORD_BYTES)
    root.extend(children)
    return root


def text_of(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("1", "true", "1.0")


def add_children(parent: Element, /, **texts: object) -> Element:
    """Gives the parent one child for each text."""
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent


def xml_text(element: Element, level: int = 0) -> str:
    ElementTree.indent(element, level=level)
    text = ElementTree.tostring(element, "unicode")
    if found := _FORBIDDEN.search(text):
        near = text[max(found.start() - 20, 0) : found.end() + 20]
        raise PoseletsError(f"XML cannot hold the control character in {near!r}; rename that")
    return "  " * level + text + "\n"
