"""DeepLabCut: a project, a folder of it, a table of labels, or a table of a model's predictions."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import holds_any
from poselets._utils.progress import Progress, part_of
from poselets.formats.common.builder import DatasetBuilder, NamedPairs, ParsedObject
from poselets.formats.common.fields import ANIMAL
from poselets.formats.common.folders import Folder
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import error_context
from poselets.formats.common.photo_search import find_by_name, find_frames
from poselets.formats.dlc.config import DATA_FOLDER, SINGLE, DlcConfig, read_config
from poselets.formats.dlc.table import HEADER, KeypointTable, Parts, Pose
from poselets.formats.dlc.writer import place, write
from poselets.labels import Dataset, Visibility
from poselets.labels.poses import LIKELY

__all__ = ["PHOTO_FOLDER", "claims", "find", "place", "read", "write"]

PHOTO_FOLDER = ""
_MAX_CATEGORIES = 100
_VISIBLE = Visibility.VISIBLE.value

Owners = dict[str, tuple[str, str]]  # the category and the individual of each name in a table's header


def claims(path: Path, head: bytes) -> Path | None:
    if path.name == "config.yaml" and (path.parent / DATA_FOLDER).is_dir():
        return path.parent
    if path.suffix.lower() == ".h5" and _holds_labels(path):
        return path
    return path if HEADER.search(head[:2048].decode("latin-1")) else None


def find(folder: Folder) -> list[Path]:
    return [folder.path] if any(map(_label_tables, _video_folders(folder))) else []


def read(path: Path, options: ReadOptions) -> Dataset:
    videos = [] if path.is_file() else _video_folders(Folder(path))
    files = [path] if path.is_file() else [each for video in videos for each in _label_tables(video)]
    if not files:
        raise PoseletsError(f"{path} holds no CollectedData table")
    files = [as_csv(each) for each in files]
    folder = files[0].absolute().parent
    project = next((each.parent for each in (folder, folder.parent) if each.name == DATA_FOLDER), None)
    builder = DatasetBuilder(project or folder, project or files[0])
    builder.remark(
        "Tables of predictions (machinelabels), which are read only when named",
        sum(each.name.startswith("machinelabels") for video in videos for each in video.files(".csv")),
    )
    config, edges = DlcConfig(), None
    if project and (project / "config.yaml").is_file():
        config, edges = read_config(project / "config.yaml", builder)
    categories = _CategoryNamer(builder, edges)
    scorers, individuals, seen = [], list[str](), set[str]()
    for done, file in enumerate(files):
        progress = part_of(options.progress, done, len(files))
        with error_context(file):
            table = KeypointTable(file)
            owners = {who: categories.owner(who, parts) for who, parts in table.individuals.items()}
            if table.has_likelihoods and not _holds_labels(file):
                return _read_predictions(file, table, owners, builder, options)
            for name, objects in _labels(file, table, owners, builder, progress):
                if name in seen:
                    raise PoseletsError(f"labels {name}, which another table does too; name one of them")
                seen.add(name)
                builder.add(name, builder.size(name), objects, finished=True if objects else None)
        scorers.append(table.scorer)
        individuals += [individual for _, individual in owners.values() if individual]
    builder.remark("Scorers besides the first, whose names were not kept", len(set(scorers)) - 1)
    builder.remark(
        "Edges in config.yaml between body parts that no table has, which were not read",
        sum(not categories.parts.issuperset(edge) for edge in edges or ()),
    )
    config.scorer = scorers[0] or config.scorer
    unused = (each for each in config.individuals if each not in categories.columns)
    config.individuals = tuple(dict.fromkeys([*individuals, *unused]))
    return replace(builder.dataset(), extra=config.as_extra())


class _CategoryNamer:
    """Individuals with the same body parts are one category, which only our own exports name."""

    def __init__(self, builder: DatasetBuilder, edges: NamedPairs | None) -> None:
        self._builder, self._edges = builder, edges
        self._known = {each.id: each.name for each in builder.manifest.categories if each.skeleton.names}
        self._by_parts: dict[frozenset[str], str] = {}
        self.columns: set[str] = set()
        self.parts: set[str] = set()

    def owner(self, who: str, parts: Parts) -> tuple[str, str]:
        usual = (SINGLE, "") if who == SINGLE else (self._alike(parts), who)
        category, individual = self._exported(who) or usual
        if who != SINGLE:
            self._by_parts.setdefault(frozenset(parts), category)
        if len(self._by_parts) > _MAX_CATEGORIES:
            raise PoseletsError(f"has more than the limit of {_MAX_CATEGORIES} different sets of body parts")
        self._builder.declare(category, list(parts), self._edges)
        self.columns.add(who)
        self.parts.update(parts)
        return category, individual

    def _exported(self, who: str) -> tuple[str, str] | None:
        if columns := self._builder.manifest.individuals:
            number, individual = columns.get(who, (-1, ""))
            return (self._known[number], individual) if number in self._known else None
        # An export whose manifest lists no columns has no named individuals: mouse_2 is just a mouse.
        names = list(self._known.values())
        name = self._builder.spelled(who.rpartition("_")[0]) if who or len(names) != 1 else names[0]
        return (name, "") if name in names else None

    def _alike(self, parts: Parts) -> str:
        """A table from before a body part was added is still of the same animal."""
        for names, category in self._by_parts.items():
            if len(names & parts.keys()) > len(names | parts.keys()) / 2:
                return category
        return f"{ANIMAL}_{len(set(self._by_parts.values())) + 1}" if self._by_parts else ANIMAL


def _labels(
    file: Path, table: KeypointTable, owners: Owners, builder: DatasetBuilder, progress: Progress
) -> Iterator[tuple[str, list[ParsedObject]]]:
    rows: dict[str, list[ParsedObject]] = {}
    for name, cells in table.rows():
        if name.isdecimal():
            raise PoseletsError(f"has the frame number {name} where a table of labels names a photo")
        objects = rows[name] = []
        for who, pose in table.poses(cells).items():
            objects.append(found := ParsedObject(owners[who][0], individual=owners[who][1]))
            found.points = {part: (x, y, _VISIBLE) for part, (x, y, _) in pose.items()}
            if table.has_likelihoods:
                stated = sum(likelihood is not None for *_, likelihood in pose.values())
                builder.remark("Likelihoods in a table of labels, which were not read", stated)
    for done, row in enumerate(zip(_located(list(rows), file, builder.root), rows.values(), strict=True)):
        progress(done, len(rows))
        yield row


def _read_predictions(
    file: Path, table: KeypointTable, owners: Owners, builder: DatasetBuilder, options: ReadOptions
) -> Dataset:
    """The rows name photos, or number the frames of the video that the file is named after."""
    if not (first := next(rows := table.rows(), None)):
        raise PoseletsError("holds no predictions")
    if owners.keys() == {ANIMAL}:  # DeepLabCut's placeholder in a project of one animal
        owners = {ANIMAL: (owners[ANIMAL][0], "")}
    frames = None
    if first[0].isdecimal():
        video, is_named, _ = file.stem.partition("DLC")  # the model's name follows the video's
        beside = file.absolute().parent.parent / DATA_FOLDER
        builder.root, frames = find_frames(file, video.rstrip("_") if is_named else "", options, beside)
    found: dict[str, list[ParsedObject]] = {}
    for done, (name, cells) in enumerate(chain([first], rows)):
        options.progress(done, table.line_count)
        if frames is not None and name not in frames:
            builder.remark("Rows for frames that are not among the photos, which were not read")
            continue
        proposals = (_proposal(pose, *owners[who], builder) for who, pose in table.poses(cells).items())
        found[name] = [replace(each, model=table.scorer) for each in proposals if each]
    if not found:
        raise PoseletsError(f"none of its frame numbers is that of a photo in {builder.root}")
    if frames is None:
        builder.root, frames = find_by_name(file, list(found), options)
    else:
        example = next(iter(found))
        builder.remark(f"Frames matched to photos by number ({example} is {frames[example]})", len(found))
    for name, objects in found.items():
        builder.add(photo := frames.get(name, name), builder.size(photo), objects, finished=False)
    return builder.dataset()


def _proposal(pose: Pose, category: str, individual: str, builder: DatasetBuilder) -> ParsedObject | None:
    """Its score is the mean likelihood. DeepLabCut fills the columns of an absent animal with -1."""
    likelihoods = {part: 1 if stated is None else stated for part, (*_, stated) in pose.items()}
    if not (likelihoods := {part: each for part, each in likelihoods.items() if each >= 0}):
        return None
    likely = [part for part, each in likelihoods.items() if each >= LIKELY]
    builder.remark(
        f"Predicted keypoints with a likelihood under {LIKELY}, which were not placed",
        len(likelihoods) - len(likely),
    )
    found = ParsedObject(category, individual=individual, score=fmean(likelihoods.values()))
    found.points = {part: (*pose[part][:2], _VISIBLE) for part in likely}
    found.confidence = {part: likelihoods[part] for part in likely}
    return found if likely else None


def _holds_labels(table: Path) -> bool:
    return table.name.lower().startswith("collecteddata")


def _video_folders(folder: Folder) -> list[Folder]:
    data = folder if folder.path.absolute().name == DATA_FOLDER else folder.folder(DATA_FOLDER)
    return data.folders() if data else [folder]


def _label_tables(folder: Folder) -> list[Path]:
    csv, h5 = (list(filter(_holds_labels, folder.files(suffix))) for suffix in (".csv", ".h5"))
    return csv or h5


def as_csv(table: Path) -> Path:
    if table.suffix.lower() not in (".h5", ".hdf5"):
        return table
    if not table.with_suffix(".csv").is_file():
        raise PoseletsError(f"{table} is HDF5, which can hold code; have DeepLabCut save the .csv beside it")
    return table.with_suffix(".csv")


def _located(names: list[str], table: Path, root: Path) -> list[str]:
    """The names as written, unless the photos are not there but beside the table, as in a renamed folder."""
    bare = [name.rpartition("/")[2] for name in names]
    if holds_any(root, names) or len(set(bare)) < len(bare) or not holds_any(table.parent, bare):
        return names
    return [(table.absolute().parent.relative_to(root) / name).as_posix() for name in bare]
