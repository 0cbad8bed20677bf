"""DeepLabCut's CollectedData tables: one, the folder of one, or a whole project."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from poselets.errors import PoseletsError
from poselets.formats.base import Reading
from poselets.formats.collector import Collector, Found, NamedPairs, placed_points
from poselets.formats.listing import Listing
from poselets.formats.output import Output
from poselets.formats.text import MAX_SET_BYTES, decimal, naming, number, read_text, read_yaml, yaml_text
from poselets.labels import Category, Dataset, Photo, Visibility
from poselets.paths import holds_any
from poselets.progress import part_of

PHOTO_FOLDER = ""
_DATA, _SCORER = "labeled-data", "PoseletStudio"
_SINGLE = "single"  # the individual that holds the parts of which a scene has only one
_MOST_KINDS = 100
_HEADER = re.compile(r'^"?scorer"? *([,;\t])', re.IGNORECASE | re.MULTILINE)
_ABSENT = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})
_USUAL_SETTINGS = {
    "TrainingFraction": [0.95],
    "iteration": 0,
    "engine": "pytorch",
    "default_net_type": "resnet_50",
    "default_augmenter": "imgaug",
    "snapshotindex": -1,
    "batch_size": 8,
    "cropping": False,
    "pcutoff": 0.6,
    "dotsize": 8,
    "alphavalue": 0.7,
    "colormap": "jet",
    "skeleton_color": "black",
}

Parts = dict[str, dict[str, int]]  # for each body part of an individual, the column of "x" and of "y"
Objects = dict[str, list[Found]]  # by photo


def claims(path: Path, head: bytes) -> Path | None:
    if path.name == "config.yaml" and (path.parent / _DATA).is_dir():
        return path.parent
    if path.suffix.lower() == ".h5" and path.name.startswith("CollectedData"):
        return path
    return path if _HEADER.search(head[:2048].decode("latin-1")) else None


def find(folder: Listing) -> list[Path]:
    return [folder.path] if any(_collected(each, ".csv", ".h5") for each in _video_folders(folder)) else []


def read(path: Path, reading: Reading) -> Dataset:
    tables = [path] if path.is_file() else _all_tables(Listing(path))
    tables = [_as_csv(each) for each in tables]
    folder = tables[0].absolute().parent
    project = next((each.parent for each in (folder, folder.parent) if each.name == _DATA), None)
    collector = Collector(project or folder, project or tables[0])
    edges = _edges(project / "config.yaml") if project and (project / "config.yaml").is_file() else None
    kinds: dict[frozenset[str], str] = {}
    seen: set[str] = set()
    for done, table in enumerate(tables):
        progress = part_of(reading.progress, done, len(tables))
        with naming(table):
            objects = _read_table(table, collector, kinds, edges)
        names = _located(list(objects), table, collector.root)
        for row, (name, found) in enumerate(zip(names, objects.values(), strict=True)):
            progress(row, len(names))
            if name in seen:
                raise PoseletsError(f"{table} labels {name}, which another table does too; name one of them")
            seen.add(name)
            collector.add(name, collector.size(name), found, finished=True if found else None)
    return collector.dataset()


def place(photo: Photo, split: bool) -> str:
    """DeepLabCut wants every photo exactly two folders below the project."""
    *folders, name = photo.name.removeprefix(f"{_DATA}/").split("/")
    return f"{_DATA}/{'_'.join(folders) or 'photos'}/{name}"


def write(dataset: Dataset, output: Output) -> None:
    posed = [each for each in dataset.categories if each.skeleton.names]
    most: Counter[int] = Counter()
    for photo in dataset.photos:
        most |= Counter(each.category_id for each in photo.instances)
    single = next((each for each in posed if each.name == _SINGLE and most[each.id] <= 1), None)
    animals = [each for each in posed if each is not single]
    parts = list(dict.fromkeys(name for each in animals for name in each.skeleton.names))
    individuals = [
        (f"{each.name}_{n + 1}", each, n, parts) for each in animals for n in range(most[each.id] or 1)
    ]
    individuals += [(_SINGLE, single, 0, list(single.skeleton.names))] if single else []
    several = len(individuals) > 1 or bool(single)

    header = [
        (_SCORER, who, part, axis) for who, _, _, names in individuals for part in names for axis in "xy"
    ]
    titles = ("scorer", "individuals", "bodyparts", "coords")
    rows = [
        [title, *[""] * 2 * output.is_folder, *cells] for title, *cells in zip(titles, *header, strict=True)
    ]
    rows = rows if several else [rows[0], *rows[2:]]
    tables: dict[str, list[str]] = {}
    for photo in output.each(dataset):
        cells = photo.name.split("/") if output.is_folder else [photo.name]
        for _, category, index, names in individuals:
            cells += _cells(photo, category, index, names)
        tables.setdefault(cells[1] if output.is_folder else "", []).append(_line(cells))
    for video, lines in tables.items():
        output.put(f"{_DATA}/{video}/CollectedData_{_SCORER}.csv", "".join([*map(_line, rows), *lines]))
    if not output.is_folder:
        output.beside = True
        return
    edges = (
        tuple(each.skeleton.names[end] for end in edge) for each in posed for edge in each.skeleton.edges
    )
    crops = {each.name.split("/")[1]: f"0, {each.width}, 0, {each.height}" for each in dataset.photos}
    config = {
        "Task": output.target.name,
        "scorer": _SCORER,
        "date": "",
        "project_path": str(output.target.absolute()),
        "multianimalproject": several,
        "video_sets": {f"videos/{video}.mp4": {"crop": crop} for video, crop in crops.items()},
        "bodyparts": "MULTI!" if several else parts,
        "skeleton": [list(edge) for edge in dict.fromkeys(edges)],
    }
    if several:
        config["individuals"] = [who for who, category, *_ in individuals if category is not single]
        config["multianimalbodyparts"] = parts
        config["uniquebodyparts"] = list(single.skeleton.names) if single else []
    output.put("config.yaml", yaml_text(config | _USUAL_SETTINGS))


def _cells(photo: Photo, category: Category, index: int, names: list[str]) -> Iterator[str]:
    instances = photo.instances_of(category)
    points = placed_points(instances[index], category.skeleton) if index < len(instances) else {}
    for name in names:
        yield from map(decimal, points[name][:2]) if name in points else ("", "")


def _line(cells: list[str]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue().removesuffix("\r\n") + "\n"


def _video_folders(folder: Listing) -> list[Listing]:
    data = folder if folder.path.absolute().name == _DATA else folder.folder(_DATA)
    return data.folders() if data else [folder]


def _collected(folder: Listing, *suffixes: str) -> list[Path]:
    return [each for each in folder.files(*suffixes) if each.name.lower().startswith("collecteddata")]


def _all_tables(folder: Listing) -> list[Path]:
    tables = [
        each
        for video in _video_folders(folder)
        for each in _collected(video, ".csv") or _collected(video, ".h5")
    ]
    if not tables:
        raise PoseletsError(f"{folder.path} holds no CollectedData table")
    return tables


def _as_csv(table: Path) -> Path:
    if table.suffix.lower() != ".h5":
        return table
    if not table.with_suffix(".csv").is_file():
        raise PoseletsError(f"{table} is HDF5, which can hold code; have DeepLabCut save the .csv beside it")
    return table.with_suffix(".csv")


def _edges(config: Path) -> NamedPairs:
    with naming(config):
        edges = read_yaml(config).get("skeleton")
    pairs = (each for each in edges if isinstance(each, list) and len(each) == 2) if edges else ()
    return [each for each in pairs if all(isinstance(name, str) for name in each)]


def _located(names: list[str], table: Path, root: Path) -> list[str]:
    """The names as written, unless the photos are not there but beside the table, as in a renamed folder."""
    bare = [name.rpartition("/")[2] for name in names]
    if holds_any(root, names) or len(set(bare)) < len(bare) or not holds_any(table.parent, bare):
        return names
    return [(table.absolute().parent.relative_to(root) / name).as_posix() for name in bare]


def _read_table(
    table: Path, collector: Collector, kinds: dict[frozenset[str], str], edges: NamedPairs | None
) -> Objects:
    text = read_text(table, MAX_SET_BYTES)
    if not (start := _HEADER.search(text)):
        raise PoseletsError("has no row that starts with 'scorer'")
    skipped, delimiter = text.count("\n", 0, start.start()), start[1]
    reader = csv.reader(
        io.StringIO(text[start.start() :]), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    objects: Objects = {}
    try:
        first, width, individuals = _read_header(rows)
        categories = {who: _category(who, each, collector, kinds, edges) for who, each in individuals.items()}
        owners = {
            at: who for who, parts in individuals.items() for each in parts.values() for at in each.values()
        }
        marks: set[str] = set()
        for row in rows:
            with naming(f"line {skipped + reader.line_num}"):
                name = _row_name(row, first, width)
                if name in objects:
                    raise PoseletsError(f"{name} has a row already")
                if len(row) < width and not text.endswith("\n") and not next(rows, None):
                    raise PoseletsError(f"has {len(row)} of {width} cells; the file is cut short")
                cells = _decimal_points(row[first:], marks) if delimiter != "," else row[first:]
                present = dict.fromkeys(owners[at] for at, cell in enumerate(cells) if cell and at in owners)
                cells += [""] * (width - len(row))
                found = (Found(categories[who], points=_points(cells, individuals[who])) for who in present)
                objects[name] = [each for each in found if each.points]
    except csv.Error as error:
        raise PoseletsError(f"line {skipped + reader.line_num}: {error}") from None
    return objects


def _row_name(row: list[str], first: int, width: int) -> str:
    name = "/".join(row[:first]).replace("\\", "/")
    if not all(row[:first]) or len(row) < first or not re.search("[./]", name):
        raise PoseletsError(f"{name[:80]!r} is not the name of a photo")
    if any(row[width:]):
        raise PoseletsError(f"has {len(row)} cells, but the header has {width}")
    return name


def _read_header(rows: Iterator[list[str]]) -> tuple[int, int, dict[str, Parts]]:
    """How many columns name the photo, how many there are, and each individual's, counted after the name."""
    header: dict[str, list[str]] = {}
    for row in rows:
        header[row[0].lower()] = row
        if row[0].lower() not in ("scorer", "individuals", "bodyparts"):
            break
    if not {"bodyparts", "coords"} <= header.keys():
        raise PoseletsError("needs the header rows 'scorer', 'bodyparts' and 'coords'")
    axes = [each.lower() for each in header["coords"]]
    if "likelihood" in axes:
        raise PoseletsError("holds a model's predictions, not labels; give a CollectedData table")
    used = [column for column, axis in enumerate(axes) if column and axis]
    if not used:
        raise PoseletsError("has no columns of x and y")
    individuals: dict[str, Parts] = {}
    for column in used:
        who, part = (
            "".join(header.get(row, [])[column : column + 1]) for row in ("individuals", "bodyparts")
        )
        known = individuals.setdefault(who, {}).setdefault(part, {})
        if not part or axes[column] not in ("x", "y") or axes[column] in known:
            raise PoseletsError(
                f"column {column + 1} is not a new body part's x or y: {part!r}, {axes[column]!r}"
            )
        known[axes[column]] = column - used[0]
    if lone := [part for parts in individuals.values() for part, known in parts.items() if len(known) < 2]:
        raise PoseletsError(f"{lone[0]} needs both an x and a y column")
    return used[0], used[-1] + 1, individuals


def _category(
    who: str, parts: Parts, collector: Collector, kinds: dict[frozenset[str], str], edges: NamedPairs | None
) -> str:
    """Individuals with the same body parts are one category, which only our own exports name."""
    known = [each.name for each in collector.manifest.categories if each.skeleton.names]
    if who == _SINGLE:
        name = _SINGLE
    elif (own := collector.spelled(who.rpartition("_")[0])) in known or (not who and len(known) == 1):
        name = own or known[0]
    else:  # a table from before a body part was added is still of the same animal
        alike = (
            kind for names, kind in kinds.items() if len(names & parts.keys()) > len(names | parts.keys()) / 2
        )
        name = next(alike, f"animal_{len(set(kinds.values())) + 1}" if kinds else "animal")
        kinds[frozenset(parts)] = name
        if len(kinds) > _MOST_KINDS:
            raise PoseletsError(f"has more than the limit of {_MOST_KINDS} different sets of body parts")
    collector.declare(name, list(parts), edges)
    return name


def _decimal_points(cells: list[str], marks: set[str]) -> list[str]:
    """A spreadsheet that separates by semicolons may write 1,5. `marks` gathers those seen in the file."""
    marks.update(mark for mark in ".," if any(mark in cell for cell in cells))
    if len(marks) > 1:
        raise PoseletsError(
            "numbers have both points and commas; save them with one decimal mark and no grouping"
        )
    return [cell.replace(",", ".") for cell in cells]


def _points(cells: list[str], parts: Parts) -> dict:
    points = {}
    for part, columns in parts.items():
        x, y = cells[columns["x"]], cells[columns["y"]]
        if x.lower() not in _ABSENT or y.lower() not in _ABSENT:
            points[part] = (
                number(x, f"the x of {part}"),
                number(y, f"the y of {part}"),
                Visibility.VISIBLE.value,
            )
    return points
