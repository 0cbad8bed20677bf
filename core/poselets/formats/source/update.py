"""Recording a project's source, and merging its later changes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import as_text, relative_name
from poselets._utils.progress import Progress, unwatched
from poselets.formats.common.interface import ReadOptions
from poselets.formats.locating import Located, gc_paused
from poselets.formats.source.finding import find_source
from poselets.formats.source.objects import merge_objects, partition
from poselets.formats.source.record import (
    PhotoState,
    SourceRecord,
    decode_record,
    match_source_photos,
    namer,
    object_checksum,
    photo_state,
    skeleton_checksum,
)
from poselets.formats.source.snapshot import Snapshot, take_snapshot
from poselets.labels import Dataset, Instance, Photo, Skeleton
from poselets.labels.categories import Sources, rearranged, recategorise, with_sources
from poselets.labels.comparing import not_among, with_fields
from poselets.labels.edits import Categories, Edit
from poselets.labels.placements import keypoint_sources
from poselets.project.database import StoreError
from poselets.project.merging import Choice, Merge, MergeOptions, PhotoPair
from poselets.project.photo_matching import IncomingLabels
from poselets.project.store import Project

_DELETED = -1  # in place of the id of a category that the project has deleted


class SourceUpdate(Merge):
    """A three-way merge: what changed in the source since it was last read is applied to the project.

    A photo is disputed only if both changed the same object. A project without a record, such as one of format 1,
    has no earlier state to compare with. There the source wins in photos that were never edited.
    """

    def __init__(
        self, project: Project, source: Located, dataset: Dataset, files: Snapshot, progress: Progress
    ) -> None:
        self.source, self._files, self._record = source, files, decode_record(project.source_record)
        self._dataset, self._skeletons = dataset, skeleton_checksum(dataset)
        known = _known_categories(project.categories, self._record) if self._record else {}
        wanted, self._deleted = _without_deleted(dataset, project.categories, known, self._record)
        incoming = IncomingLabels(source.path.resolve().name, wanted)
        matches = match_source_photos(project, incoming, progress)
        name_of, originals = namer(project, dataset), {each.name: each for each in dataset.photos}
        self._originals = {
            e.photo.name: (originals[e.given_name] if self._deleted else e.photo, name_of(e.given_name))
            for e in matches
        }
        options = MergeOptions({e.id: known[e.name] for e in dataset.categories if e.name in known})
        super().__init__(project, incoming, matches, source.capabilities(dataset), options, progress)

    @property
    def is_certain(self) -> bool:
        """Whether the source is known to have changed. If not, the disputes may all be the project's edits."""
        return bool(self._record or self.updates or any(each.instances for each in self.new))

    @property
    def is_empty(self) -> bool:
        if self.new or self.updates or self.removed or self.unlisted:
            return False
        if not self._record:
            return not self.disagreements or self._files.newest <= _last_saved(self.project)
        return super().is_empty or (not self.disagreements and self._record.skeletons == self._skeletons)

    @property
    def notice(self) -> str:
        verb = "has changed" if self.is_certain or self.new else "may have changed"
        return f"{self.incoming.title} {verb} since it was read into {self.project.path.name}"

    @property
    def remarks(self) -> list[str]:
        kept = (
            f"Photos that {self.incoming.title} no longer lists, which the project keeps: {self.unlisted:,}"
        )
        deleted = f"Left out, because they were deleted in the project: {', '.join(self._deleted)}"
        return [kept] * bool(self.unlisted) + [deleted] * bool(self._deleted) + super().remarks

    def edit(self, choices: Mapping[int, Choice] | None = None, progress: Progress = unwatched) -> Edit:
        edit = super().edit(choices, progress)
        added = (after for before, after in edit.photos if after and not before)
        photos = (*edit.photos, *((each, None) for each in self.removed))
        return replace(edit, photos=photos, source=(self.project.source_record, self.record(added)))

    def outcome(self, pair: PhotoPair, choice: Choice = Choice.MINE) -> Photo:
        """What only one side changed in a disputed photo is kept, whatever the choice."""
        return super().outcome(pair._replace(mine=self._undisputed.get(pair.mine.id, pair.mine)), choice)

    def record(self, added: Iterable[Photo] = ()) -> str:
        """The value for `Project.source_record` once this is applied."""
        states = self._states | {each.id: photo_state(each, *self._originals[each.name]) for each in added}
        ids = {each.name: _DELETED for each in self._dataset.categories}
        ids |= {each.name: self.placements[each.id].category_id for each in self.incoming.dataset.categories}
        return _encode(self.project, self.source, self._files, self._dataset, ids, states, self.categories)

    def _plan(self, options: MergeOptions, progress: Progress) -> None:
        project, record = self.project, self._record
        self._states: dict[int, PhotoState] = {}
        self._unedited = {each for (each,) in project.db.query("SELECT id FROM photos WHERE revision = 0")}
        self._undisputed: dict[int, Photo] = {}  # disputed photos, with the source's other changes
        self._orders: dict[int, Sources | None] = {}
        super()._plan(options, progress)
        earlier = record.photos.keys() & project.names.keys() if record else self._unedited
        self.unlisted = 0  # labelled photos that the source has dropped, but that stay
        listed = {as_text(name) for _, name in self._originals.values()}
        for each in project.photos(earlier - self._states.keys()):
            then, objects = record and record.photos[each.id], self._extended.get(each.id, each).instances
            has_notes = each.note is not None or any(part.note is not None for part in objects)
            if then and then.name not in listed and not has_notes and self._is_unedited(objects, then):
                self.removed.append(each)
                self._extended.pop(each.id, None)
            elif each.instances:
                self.unlisted += 1

    def _merge_photo(self, mine: Photo, theirs: Photo) -> Photo | PhotoPair:
        now = self._states[mine.id] = photo_state(theirs, *self._originals[theirs.name])
        if not self._record:
            pair = self._all_differences(mine, theirs)
            if not pair.disputed or not (theirs.instances or theirs.complete):
                return mine
            return self.outcome(pair, Choice.THEIRS) if mine.id in self._unedited else pair
        then = self._record.photos.get(mine.id, PhotoState())
        if then.objects and not theirs.instances and then.name not in ("", now.name):
            self._states[mine.id] = then  # the photo was renamed, and its label file was not
            return mine
        merged, key = self._with_marks(mine, theirs, then, now), self._recorded_checksum
        if now.checksum == then.checksum and self._record.skeletons == self._skeletons:
            return merged
        instances, their_way = merge_objects(then.objects, mine.instances, theirs.instances, key)
        if not (mine.instances == instances == their_way or self._compare(mine, theirs).same_size):
            # Labels of two sizes cannot be mixed, but theirs can replace all of mine.
            all_new = {*then.objects}.isdisjoint(map(key, theirs.instances))
            if not (all_new and self._is_unedited(mine.instances, then)):
                return self._compare(mine, theirs)
        withdrawn = set(then.proposals) - set(map(key, theirs.proposals))
        proposals = tuple(each for each in mine.proposals if key(each) not in withdrawn)
        fresh = partition(theirs.proposals, Counter(then.proposals), key)[1]
        proposals += tuple(not_among(instances + proposals + mine.rejected, fresh))
        merged = replace(merged, instances=instances, proposals=proposals)
        if not mine.instances == instances == their_way and theirs.width:
            merged = replace(merged, width=theirs.width, height=theirs.height)
        if instances != their_way:
            pair = self._all_differences(merged, replace(merged, instances=their_way))
            if pair.disputed:
                self._undisputed[mine.id] = merged
                return pair._replace(mine=mine)
        return merged

    def _with_marks(self, mine: Photo, theirs: Photo, then: PhotoState, now: PhotoState) -> Photo:
        """My photo, with the source's changes to its flags and to whether it is complete or held out."""
        merged = mine
        if now.fields != then.fields:
            merged = replace(merged, extra=with_fields(mine.extra, theirs.extra, self.holds.fields))
        if now.complete != then.complete:
            merged = replace(merged, complete=mine.complete.difference(self._declared) | theirs.complete)
        elif mine.complete and (more := theirs.complete - {each.id for each in self.kept}):
            merged = replace(merged, complete=mine.complete | more)
        return merged if now.held_out == then.held_out else replace(merged, held_out=now.held_out)

    def _is_unedited(self, objects: Iterable[Instance], then: PhotoState) -> bool:
        return Counter(map(self._recorded_checksum, objects)) == Counter(then.objects)

    def _recorded_checksum(self, each: Instance) -> int:
        """An object's checksum, with its keypoints in the order that they had when the record was made."""
        if (key := each.category_id) not in self._orders:
            now = next(category.skeleton for category in self.categories if category.id == key)
            then = self._record and self._record.own_names.get(key)
            order = list(keypoint_sources(Skeleton(then[1]), now)) if then else []
            order += [index for index in range(len(now.names)) if index not in order]
            self._orders[key] = None if order == [*range(len(order))] else order
        sources = self._orders[key]
        return object_checksum(with_sources(each, sources) if sources else each)

    def _all_differences(self, mine: Photo, theirs: Photo) -> PhotoPair:
        """Unlike in an import, a category that only one side has labelled is disputed too."""
        if not (pair := self._compare(mine, theirs)).same_size or mine.instances == theirs.instances:
            return pair if not pair.same_size else PhotoPair(mine, theirs)
        sides = ([e for e in photo.instances if e.category_id in self._declared] for photo in (mine, theirs))
        found = self.comparer(mine, theirs).differences(*sides)
        objects = (each for own, other, *_ in found for each in (own, other) if each)
        return PhotoPair(mine, theirs, frozenset(each.category_id for each in objects))


def new_project(source: Located, dataset: Dataset, file: Path, read_at: float, progress: Progress) -> Project:
    """A project that records its source. `read_at` is the time at which reading `dataset` began."""
    project, files = Project.new(dataset, file, progress=progress), take_snapshot(source, dataset.root)
    if files.newest > read_at:  # it changed while it was read
        files = files._replace(digest="")
    with gc_paused():
        name_of = namer(project, dataset)
        states = {each.id: photo_state(each, each, name_of(each.name)) for each in dataset.photos}
    ids = {each.name: each.id for each in dataset.categories}
    store_record(project, _encode(project, source, files, dataset, ids, states, dataset.categories))
    return project


def open_file(file: Path, check: bool) -> Project:
    """Open a project. One without a record keeps its file's time, which migration and maintenance will change."""
    saved = file.stat().st_mtime
    project = Project.open(file, check=check)
    if not (project.source_record or project.db.get("meta", "source_compared_at")) and find_source(project):
        with suppress(StoreError), project.db.transaction():
            project.db.put("meta", source_compared_at=saved)
    return project


def store_record(project: Project, record: str) -> None:
    with project.db.transaction():
        project.db.put("meta", source=record)


def find_update(project: Project, progress: Progress = unwatched) -> SourceUpdate | None:
    """The merge of a project's source; None if it has none, or if no file of it has been touched."""
    if not (source := find_source(project)):
        return None
    files, record = take_snapshot(source, project.root), decode_record(project.source_record)
    if record and record.files == files.digest:
        return None
    try:
        dataset = source.read(ReadOptions(progress=progress))
    except PoseletsError:
        dataset = source.read_for(project, progress)
    with gc_paused():
        update = SourceUpdate(project, source, dataset, files, progress)
    return update if record or len(update.new) < len(update.matches) else None


def _last_saved(project: Project) -> float:
    return project.db.get("meta", "source_compared_at") or project.path.stat().st_mtime


def _known_categories(ours: Categories, record: SourceRecord) -> dict[str, int]:
    """`record.categories`, without the ids that the project has since given to another category."""
    reused = {
        each.id
        for each in ours
        if (then := record.own_names.get(each.id))
        and then[0] not in (each.name, *(old.category for old in each.skeleton.history))
    }
    return {name: target for name, target in record.categories.items() if target not in reused}


def _without_deleted(
    dataset: Dataset, ours: Categories, known: dict[str, int], record: SourceRecord | None
) -> tuple[Dataset, list[str]]:
    """The source without the categories and keypoints that the project has deleted; and their names."""
    skeletons, own_names = {each.id: each.skeleton for each in ours}, {each.name for each in ours}
    kept, sources, deleted = [], {}, []
    for each in dataset.categories:
        names, target = each.skeleton.names, known.get(each.name)
        if target is not None and target not in skeletons and each.name not in own_names:
            deleted.append(each.name)
            continue
        lost = set[str]()
        if record and target in skeletons:
            found = keypoint_sources(each.skeleton, skeletons[target])
            lost = {name for name, index in zip(names, found, strict=True) if index is None}
            lost &= set(record.keypoints.get(each.name, ()))
        deleted += [f"{name} of {each.name}" for name in names if name in lost]
        sources[each.id] = [index for index, name in enumerate(names) if name not in lost]
        kept.append(replace(each, skeleton=rearranged(each.skeleton, sources[each.id])) if lost else each)
    if not deleted:
        return dataset, []
    edit = recategorise(dataset.photos, dataset.categories, tuple(kept), sources)
    changed = {after.id: after for _, after in edit.photos if after}
    photos = tuple(changed.get(each.id, each) for each in dataset.photos)
    return replace(dataset, categories=tuple(kept), photos=photos), deleted


def _encode(
    project: Project,
    source: Located,
    files: Snapshot,
    dataset: Dataset,
    categories: dict[str, int],
    photos: dict[int, PhotoState],
    own: Categories,
) -> str:
    kind, path = source
    beside, from_root = (as_text(relative_name(path, each)) for each in (project.path.parent, project.root))
    keypoints = {each.name: each.skeleton.names for each in dataset.categories}
    own_names = {each.id: (each.name, each.skeleton.names) for each in own}
    record = SourceRecord(
        kind.key,
        beside,
        from_root,
        files.digest,
        skeleton_checksum(dataset),
        categories,
        photos,
        keypoints,
        own_names,
    )
    return msgspec.json.encode(record).decode()
