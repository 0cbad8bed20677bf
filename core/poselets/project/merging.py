"""Importing labels into a project, as one edit that repeats nothing and overwrites only what the user chooses."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from enum import Enum
from itertools import count
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from poselets._utils.progress import Progress, unwatched
from poselets.labels import Instance, Origin, Photo
from poselets.labels.categories import recategorise, with_sources
from poselets.labels.comparing import Capabilities, LabelComparer, field_values, not_among, with_fields
from poselets.labels.digests import with_review_carried
from poselets.labels.edits import Categories, Edit
from poselets.labels.placements import Placement, goes_by_position, likely_targets, place_categories
from poselets.labels.sizes import file_size_mismatch, labelled_size
from poselets.project.database import BLANK
from poselets.project.digests import OBJECT_FIELDS
from poselets.project.empty import is_empty
from poselets.project.photo_matching import IncomingLabels, PhotoMatch
from poselets.project.rows import in_slices, last_object_id
from poselets.project.store import Project


class Choice(Enum):
    MINE = "mine"
    THEIRS = "theirs"
    BOTH = "both"  # mine, and those of their objects that I have no version of


class MergeOptions(Struct, frozen=True):
    # Our category for an incoming one, in place of the guess; None adds it.
    targets: dict[int, int | None] = {}
    complete: bool = True  # whether the import lists every object of the photos that it calls complete
    lowest_score: float = -float("inf")  # of the proposals to take


class PhotoPair(NamedTuple):
    """Two versions of one photo, both in the merged categories."""

    mine: Photo
    theirs: Photo
    disputed: frozenset[int] = frozenset()  # the categories on which they disagree
    same_size: bool = True  # otherwise the two cannot be combined


class Merge:
    """What an import would do. Nothing is changed until its `edit` is applied."""

    _is_of_copy = False  # of this project

    def __init__(
        self,
        project: Project,
        incoming: IncomingLabels,
        matches: Sequence[PhotoMatch],
        holds: Capabilities = Capabilities(),  # noqa: B008 (frozen)
        options: MergeOptions = MergeOptions(),  # noqa: B008 (frozen)
        progress: Progress = unwatched,
    ) -> None:
        self.project, self.incoming, self.matches, self.holds = project, incoming, matches, holds
        self._plan(options, progress)

    def with_options(self, options: MergeOptions, progress: Progress = unwatched) -> Self:
        """The same import, planned again for the project as it is now."""
        merge = copy(self)
        merge._plan(options, progress)
        return merge

    @property
    def is_empty(self) -> bool:
        return not (self.new or self.updates or self.disagreements) and self.categories == self._before

    @property
    def remarks(self) -> list[str]:
        """Which keypoints could not be matched by name, and what the reader left out."""
        kept, result = {each.id: each for each in self.kept}, {each.id: each for each in self.categories}
        lines = []
        for theirs in self.incoming.dataset.categories:
            if ours := kept.get(self.placements[theirs.id].category_id):
                names = ours.skeleton.names
                if added := result[ours.id].skeleton.names[len(names) :]:
                    lines.append(f"Keypoints that {ours.name} lacks, which are added: {', '.join(added)}")
                absent = [name for index, name in enumerate(names) if index not in self._declared[ours.id]]
                if absent and theirs.skeleton.names and not self.holds.any_keypoint:
                    lines.append(f"Keypoints of {ours.name} that the import lacks: {', '.join(absent)}")
                if goes_by_position(theirs.skeleton, ours.skeleton):
                    lines.append(
                        f"The keypoints of {theirs.name} are matched by position, as one side only numbers them."
                    )
        return [*dict.fromkeys(lines), *self.incoming.dataset.remarks]

    def _plan(self, options: MergeOptions, progress: Progress) -> None:
        project, incoming, matches, self.options = self.project, self.incoming, self.matches, options
        self.revision = project.revision  # of the project, when this was planned
        self._before, theirs = project.categories, incoming.dataset.categories
        self.kept: Categories = () if theirs and is_empty(project) else project.categories
        possible = {None, *(each.id for each in self.kept)}
        chosen = {key: target for key, target in options.targets.items() if target in possible}
        self.targets = likely_targets(self.kept, theirs) | chosen
        self.categories, self.placements = place_categories(self.kept, theirs, self.targets, self._is_of_copy)
        self._moved = any(self.placements[e.id] != (e.id, [*range(len(e.skeleton.names))]) for e in theirs)
        self._declared: dict[int, frozenset[int]] = {}
        for target, sources in self.placements.values():
            indices = frozenset(index for index, source in enumerate(sources) if source is not None)
            self._declared[target] = self._declared.get(target, frozenset()) | indices
        known = [each.known_as for each in matches if each.known_as is not None]
        self._stored = {photo.id: photo for photo in project.photos(known, progress)}
        self._extended = self._with_more_keypoints(progress)
        self.new: list[Photo] = []
        self.updates: list[tuple[Photo, Photo]] = []  # before and after, where nothing is disputed
        self.disagreements: list[PhotoPair] = []
        self.removed: list[Photo] = []  # only an update from the project's source removes photos
        self.unchanged = 0
        self.missing = sum(each.missing for each in matches)
        for done, match in enumerate(matches):
            progress(done, len(matches))
            photo = self._translated(match.photo)
            if match.known_as is None:
                self.new.append(photo)
                continue
            mine = self._extended.get(match.known_as) or self._stored[match.known_as]
            merged = self._merge_photo(mine, photo)
            if isinstance(merged, PhotoPair):
                self.disagreements.append(merged)
            elif merged != mine:
                self.updates.append((mine, merged))
            else:
                self.unchanged += 1

    def _merge_photo(self, mine: Photo, theirs: Photo) -> Photo | PhotoPair:
        """The merged photo, or both versions if the user has to choose."""
        pair = self._compare(mine, theirs)
        return pair if pair.disputed else self.outcome(pair)

    def outcome(self, pair: PhotoPair, choice: Choice = Choice.MINE) -> Photo:
        """The photo after the import, except for the ids of the objects that it gains."""
        mine, theirs, disputed, same_size = pair
        if not same_size and choice != Choice.THEIRS:
            return mine
        complete = mine.complete | (theirs.complete - disputed)
        note, extra = theirs.note if mine.note is None else mine.note, _joined(mine.extra, theirs.extra)
        if choice == Choice.THEIRS:
            complete -= disputed
            note = theirs.note if self.holds.exact else note
            extra = with_fields(extra, theirs.extra, self.holds.fields)
        instances = self._merge_objects(pair, choice) if same_size else theirs.instances
        sized = theirs if theirs.width and theirs.instances and instances != mine.instances else mine
        marks = theirs if self.project.status(mine.id) == BLANK else mine
        proposals, rejected = mine.proposals, mine.rejected
        if proposals or theirs.proposals or theirs.rejected:
            gained = [each for each in instances if each not in mine.instances]
            proposals = tuple(not_among(gained, proposals))
            proposals += tuple(not_among(instances + proposals + rejected, theirs.proposals))
            rejected += tuple(not_among(rejected, theirs.rejected))
        return replace(
            mine,
            width=sized.width,
            height=sized.height,
            instances=instances,
            complete=complete if choice == Choice.MINE else complete | theirs.complete,
            proposals=proposals,
            rejected=rejected,
            dismissed=tuple(dict.fromkeys(mine.dismissed + theirs.dismissed)),
            excluded=marks.excluded,
            held_out=marks.held_out,
            note=note,
            extra=extra,
        )

    def edit(self, choices: Mapping[int, Choice] | None = None, progress: Progress = unwatched) -> Edit:
        """`choices` settles disagreements, by photo id. Those that it leaves out keep the project's labels."""
        choices = choices or {}
        settled = [
            (each.mine, self.outcome(each, choices.get(each.mine.id, Choice.MINE)))
            for some in in_slices(self.disagreements, progress)
            for each in some
        ]
        return self._edit(self.updates + [each for each in settled if each[0] != each[1]], progress)

    def _edit(self, changes: Sequence[tuple[Photo, Photo]], progress: Progress) -> Edit:
        """The edit that makes these changes to photos, and adds the new ones."""
        ids, results = _IdAllocator(self.project, self.incoming), dict(self._extended)
        total = len(changes) + len(self.new)
        for done, (mine, merged) in enumerate(changes):
            progress(done, total)
            results[mine.id] = ids.of_objects(merged, mine)
        pairs: list[tuple[Photo | None, Photo | None]] = [(self._stored[e.id], e) for e in results.values()]
        fingerprints = {}
        for done, photo in enumerate(self.new, len(changes)):
            progress(done, total)
            photo_id = ids.of_photo(photo.id)
            pairs.append((None, ids.of_objects(replace(photo, id=photo_id))))
            if photo.id in self.incoming.fingerprints:
                fingerprints[photo_id] = self.incoming.fingerprints[photo.id]
        before = self.project.extra
        extra = _joined(before, self.incoming.dataset.extra) if pairs else before
        return Edit(
            f"import of {self.incoming.title}",
            tuple(pairs),
            (self._before, self.categories) if self.categories != self._before else None,
            (before, extra) if extra != before else None,
            fingerprints=fingerprints,
        )

    def _with_more_keypoints(self, progress: Progress) -> dict[int, Photo]:
        """Our photos whose objects need room for keypoints that the import brings."""
        grown = {each.id: len(each.skeleton.names) for each in self.categories}
        if all(grown[each.id] == len(each.skeleton.names) for each in self.kept):
            return {}
        lengths = {each.id: len(each.skeleton.names) for each in self.kept}
        sources = {key: [*range(old), *[None] * (grown[key] - old)] for key, old in lengths.items()}
        edit = recategorise(self.project.photos(progress=progress), self.kept, self.categories, sources)
        self._stored |= {before.id: before for before, _ in edit.photos if before}
        return {after.id: after for _, after in edit.photos if after}

    def _translated(self, photo: Photo) -> Photo:
        if photo.proposals:
            wanted = (e for e in photo.proposals if e.score is None or e.score >= self.options.lowest_score)
            named = (replace(e, origin=Origin.MODEL, model=e.model or self.incoming.title) for e in wanted)
            photo = replace(photo, proposals=tuple(named))
        if not self.options.complete:
            photo = replace(photo, complete=frozenset())
        return placed(photo, self.placements) if self._moved else photo

    def comparer(self, mine: Photo, theirs: Photo) -> LabelComparer:
        sized = mine if mine.width else theirs
        return LabelComparer((sized.width, sized.height), self.holds, self._declared)

    def _compare(self, mine: Photo, theirs: Photo) -> PhotoPair:
        if not (mine.instances or mine.complete):
            return PhotoPair(mine, theirs)
        ours, others = ({each.category_id for each in photo.instances} for photo in (mine, theirs))
        size, own_size = labelled_size(theirs), labelled_size(mine)
        resized = ours and size and size != own_size
        if resized and (own_size or file_size_mismatch(theirs, self.project.source(mine.id))):
            return PhotoPair(mine, theirs, frozenset(ours | others), same_size=False)
        listed = others | theirs.complete
        if self.holds.lists_unfinished and self.options.complete and theirs.width:
            listed |= self._declared.keys()
        shared = frozenset((ours | mine.complete) & listed)
        own_fields, their_fields = (field_values(each.extra, self.holds.fields) for each in (mine, theirs))
        note_deleted = self.holds.exact and mine.note is not None and theirs.note is None
        if note_deleted or (own_fields and own_fields != their_fields):
            return PhotoPair(mine, theirs, shared)
        if mine.instances == theirs.instances:
            return PhotoPair(mine, theirs)
        found = self.comparer(mine, theirs).differences(*(_of(each, shared) for each in (mine, theirs)))
        counted = (other or (own if self.options.complete else None) for own, other, *_ in found)
        return PhotoPair(mine, theirs, frozenset(each.category_id for each in counted if each))

    def _merge_objects(self, pair: PhotoPair, choice: Choice) -> tuple[Instance, ...]:
        mine, theirs, disputed, _ = pair
        if not (mine.instances or disputed) or mine.instances == theirs.instances:
            return theirs.instances
        comparer, instances = self.comparer(mine, theirs), list(mine.instances)
        labelled = {each.category_id for each in mine.instances} | disputed
        added = [each for each in theirs.instances if each.category_id not in labelled]
        if choice == Choice.THEIRS:
            instances = [each for each in instances if each.category_id not in disputed]
            instances += comparer.take_theirs(_of(mine, disputed), _of(theirs, disputed) + added)
            added = []
        elif choice == Choice.BOTH:
            instances += not_among(instances, _of(theirs, disputed))
        # Their notes and individuals fill in where we have none.
        named = [each for each in theirs.instances if each.note is not None or each.individual]
        for column, row in comparer.matches(instances, named).items():
            own, other = instances[row], named[column]
            note = other.note if own.note is None else own.note
            instances[row] = replace(own, note=note, individual=own.individual or other.individual)
        return (*instances, *added)


def placed(photo: Photo, placements: Mapping[int, Placement]) -> Photo:
    """The photo in other categories. Those that `placements` lacks must have no objects."""

    def place(instance: Instance) -> Instance:
        category_id, sources = placements[instance.category_id]
        if len(instance.keypoints) != 3 * len(sources) or any(a != b for a, b in enumerate(sources)):
            instance = with_sources(instance, sources)
        return replace(instance, category_id=category_id)

    ids = {key: each.category_id for key, each in placements.items()}
    complete = frozenset(ids[each] for each in photo.complete if each in ids)
    corrections = (
        replace(e, category_id=ids[e.category_id]) for e in photo.corrections if e.category_id in ids
    )
    moved = replace(_map_objects(place, photo), complete=complete, corrections=tuple(corrections))
    return with_review_carried(photo, moved)


def _of(photo: Photo, categories: frozenset[int]) -> list[Instance]:
    return [each for each in photo.instances if each.category_id in categories]


class _IdAllocator:
    """Ids for what is imported: its own, unless the project may have used them."""

    def __init__(self, project: Project, incoming: IncomingLabels) -> None:
        photos = incoming.dataset.photos
        self._first_free, self._used = project.new_id(), set[int]()
        self._project, self._last_removed = project, project.last_removed_id
        last = max(last_object_id(photos), self._first_free - 1)
        self._spare_objects: Iterator[int] = count(last + 1)
        self._spare_photos = count(max([project.last_photo_id, *(each.id for each in photos)]) + 1)

    def of_photo(self, own: int) -> int:
        return next(self._spare_photos) if own <= self._last_removed or own in self._project else own

    def of_objects(self, photo: Photo, before: Photo | None = None) -> Photo:
        """The objects that were in `before` keep their ids, even if they have changed."""
        old = before.all_objects if before else ()
        by_id = {each.id: each for each in old}
        now = photo.all_objects if old else ()
        unchanged = {each.id for each in now if by_id.get(each.id) is each}
        vacant = by_id.keys() - unchanged

        def numbered(each: Instance) -> Instance:
            if each.id in vacant or by_id.get(each.id) is each:
                vacant.discard(each.id)
                return each
            if each.id < self._first_free or each.id in self._used or each.id in by_id:
                return replace(each, id=next(self._spare_objects))
            self._used.add(each.id)
            return each

        return _map_objects(numbered, photo)


def _map_objects(change: Callable[[Instance], Instance], photo: Photo) -> Photo:
    return replace(photo, **{name: tuple(map(change, getattr(photo, name))) for name in OBJECT_FIELDS})


def _joined(ours: str, theirs: str) -> str:
    """Two `extra` fields as one, in which ours wins."""
    if not (ours and theirs) or ours == theirs:
        return ours or theirs
    known = json.loads(ours)
    more = {key: value for key, value in json.loads(theirs).items() if key not in known}
    return json.dumps(known | more) if more else ours
