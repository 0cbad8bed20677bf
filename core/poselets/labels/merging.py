"""Importing labels into a project, as one edit that repeats nothing and overwrites only what the user chooses."""

import json
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from itertools import count
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from poselets.labels.categories import recategorise, with_sources
from poselets.labels.comparing import Comparer, not_among
from poselets.labels.database import BLANK
from poselets.labels.dataset import Instance, Origin, Photo
from poselets.labels.edits import Categories, Edit
from poselets.labels.fit import file_misfit, labelled_size
from poselets.labels.placements import likely_targets, place_categories
from poselets.labels.presets import default_category
from poselets.labels.project import Project, last_object_id
from poselets.labels.recognising import Arrival, Incoming
from poselets.labels.rows import in_slices
from poselets.progress import Progress, unwatched


class Choice(Enum):
    MINE = "mine"
    THEIRS = "theirs"
    BOTH = "both"  # mine, and those of their objects that I have no version of


class Options(Struct, frozen=True):
    # Our category for an incoming one, in place of the guess; None adds it.
    targets: dict[int, int | None] = {}
    complete: bool = True  # whether to believe it where it says that a photo is complete
    lowest_score: float = -float("inf")  # of the proposals to take


class Meeting(NamedTuple):
    """Two versions of one photo, both in the merged categories."""

    mine: Photo
    theirs: Photo
    disputed: frozenset[int]  # the categories on which they disagree
    same_size: bool = True  # otherwise the two cannot be combined


class Merge:
    """What an import would do. Nothing is changed until its `edit` is applied."""

    def __init__(
        self,
        project: Project,
        incoming: Incoming,
        arrivals: Sequence[Arrival],
        options: Options = Options(),  # noqa: B008 (frozen)
        progress: Progress = unwatched,
    ) -> None:
        self.project, self.incoming, self.arrivals, self.options = project, incoming, arrivals, options
        self.revision = project.revision  # that it was planned for
        self._before, theirs = project.categories, incoming.dataset.categories
        self.kept: Categories = () if theirs and _is_unused(project) else project.categories
        self.targets = likely_targets(self.kept, theirs) | options.targets
        self.categories, self.placements = place_categories(self.kept, theirs, self.targets)
        self._moved = {
            each.id
            for each in theirs
            if self.placements[each.id] != (each.id, list(range(len(each.skeleton.names))))
        }
        known = [each.known_as for each in arrivals if each.known_as is not None]
        self._stored = {photo.id: photo for photo in project.photos(known, progress)}
        self._regrown = self._with_more_keypoints(progress)
        self.new: list[Photo] = []
        self.gains: list[tuple[Photo, Photo]] = []  # before and after, where nothing is disputed
        self.disagreements: list[Meeting] = []
        self.unchanged = 0
        self.missing = sum(each.missing for each in arrivals)
        for done, (photo, photo_id, _) in enumerate(arrivals):
            progress(done, len(arrivals))
            if photo_id is None:
                self.new.append(self._translated(photo))
                continue
            meeting = self._meet(
                self._regrown.get(photo_id) or self._stored[photo_id], self._translated(photo)
            )
            if meeting.disputed:
                self.disagreements.append(meeting)
            elif (merged := self.outcome(meeting)) != meeting.mine:
                self.gains.append((meeting.mine, merged))
            else:
                self.unchanged += 1

    def outcome(self, meeting: Meeting, choice: Choice = Choice.MINE) -> Photo:
        """The photo after the import, but for the ids of the objects that it gains."""
        mine, theirs, disputed, same_size = meeting
        if not same_size and choice != Choice.THEIRS:
            return mine
        instances, complete = mine.instances, mine.complete | (theirs.complete - disputed)
        if not (instances or disputed):
            instances = theirs.instances
        elif theirs.instances != instances:
            labelled = {each.category_id for each in instances} | disputed
            added = [each for each in theirs.instances if each.category_id not in labelled]
            contested = [each for each in theirs.instances if each.category_id in disputed]
            if choice == Choice.THEIRS:
                twins = self.comparer(mine).twins(instances if same_size else (), contested)
                added += [twin or each for twin, each in zip(twins, contested, strict=True)]
                instances = tuple(each for each in instances if each.category_id not in disputed)
            elif choice == Choice.BOTH:
                added += not_among(instances, contested)
            instances = self._with_their_notes(mine, instances, theirs) + tuple(added)
        if choice != Choice.MINE:
            complete = (complete - disputed if choice == Choice.THEIRS else complete) | theirs.complete
        sized = theirs if theirs.width and theirs.instances and instances != mine.instances else mine
        marks = theirs if self.project.status(mine.id) == BLANK else mine
        proposals, rejected = mine.proposals, mine.rejected
        if proposals or theirs.proposals or theirs.rejected:
            proposals = tuple(
                not_among([each for each in instances if each not in mine.instances], proposals)
            )
            proposals += tuple(not_among(instances + proposals + rejected, theirs.proposals))
            rejected += tuple(not_among(rejected, theirs.rejected))
        return replace(
            mine,
            width=sized.width,
            height=sized.height,
            instances=instances,
            complete=complete,
            proposals=proposals,
            rejected=rejected,
            dismissed=tuple(dict.fromkeys(mine.dismissed + theirs.dismissed)),
            excluded=marks.excluded,
            held_out=marks.held_out,
            note=theirs.note if mine.note is None else mine.note,
            extra=_joined(mine.extra, theirs.extra),
        )

    def edit(self, choices: Mapping[int, Choice] | None = None, progress: Progress = unwatched) -> Edit:
        """`choices` settles disagreements, by photo id. Those that it leaves out keep the project's labels."""
        choices = choices or {}
        settled = [
            (each.mine, self.outcome(each, choices.get(each.mine.id, Choice.MINE)))
            for some in in_slices(self.disagreements, progress)
            for each in some
        ]
        changes = self.gains + [(mine, merged) for mine, merged in settled if merged != mine]
        numbers, results = _Numbers(self.project, self.incoming), dict(self._regrown)
        total = len(changes) + len(self.new)
        for done, (mine, merged) in enumerate(changes):
            progress(done, total)
            results[mine.id] = numbers.of_objects(merged, mine)
        pairs: list[tuple[Photo | None, Photo | None]] = [(self._stored[e.id], e) for e in results.values()]
        fingerprints = {}
        for done, photo in enumerate(self.new, len(changes)):
            progress(done, total)
            photo_id = numbers.of_photo(photo.id)
            pairs.append((None, numbers.of_objects(replace(photo, id=photo_id))))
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
        if not self._moved:
            return photo
        return replace(
            photo,
            instances=tuple(map(self._placed, photo.instances)),
            proposals=tuple(map(self._placed, photo.proposals)),
            rejected=tuple(map(self._placed, photo.rejected)),
            complete=frozenset(self.placements[each].category_id for each in photo.complete),
        )

    def _placed(self, instance: Instance) -> Instance:
        category_id, sources = self.placements[instance.category_id]
        if len(instance.keypoints) != 3 * len(sources) or any(a != b for a, b in enumerate(sources)):
            instance = with_sources(instance, sources)
        return replace(instance, category_id=category_id)

    def comparer(self, photo: Photo) -> Comparer:
        return Comparer((photo.width, photo.height), self.incoming.is_project, self.incoming.has_occlusion)

    def _meet(self, mine: Photo, theirs: Photo) -> Meeting:
        if not (mine.instances or mine.complete):
            return Meeting(mine, theirs, frozenset())
        ours, others = ({each.category_id for each in photo.instances} for photo in (mine, theirs))
        size, own_size = labelled_size(theirs), labelled_size(mine)
        if (
            ours
            and size
            and size != own_size
            and (own_size or file_misfit(theirs, self.project.file(mine.id)))
        ):
            return Meeting(mine, theirs, frozenset(ours | others), same_size=False)
        if mine.instances == theirs.instances:
            return Meeting(mine, theirs, frozenset())
        disputed = set()
        for category in (ours | mine.complete) & (others | theirs.complete):
            a, b = ([each for each in p.instances if each.category_id == category] for p in (mine, theirs))
            lists_all = self.incoming.is_project or category in theirs.complete
            if (lists_all and len(a) != len(b)) or None in self.comparer(mine).twins(a, b):
                disputed.add(category)
        return Meeting(mine, theirs, frozenset(disputed))

    def _with_their_notes(
        self, mine: Photo, instances: tuple[Instance, ...], theirs: Photo
    ) -> tuple[Instance, ...]:
        flagged = [each for each in theirs.instances if each.note is not None]
        twins = self.comparer(mine).twins(instances, flagged)
        notes = {
            twin.id: each.note
            for twin, each in zip(twins, flagged, strict=True)
            if twin and twin.note is None
        }
        return tuple(replace(each, note=notes[each.id]) if each.id in notes else each for each in instances)


class _Numbers:
    """Ids for what is imported: its own, unless the project may have used them."""

    def __init__(self, project: Project, incoming: Incoming) -> None:
        photos = incoming.dataset.photos
        self._first_free, self._used, self._photo_ids = project.new_id(), set[int](), project.names
        last = max(last_object_id(photos), self._first_free - 1)
        self._spare_objects: Iterator[int] = count(last + 1)
        self._spare_photos = count(max([project.last_photo_id, *(each.id for each in photos)]) + 1)

    def of_photo(self, own: int) -> int:
        return next(self._spare_photos) if own in self._photo_ids else own

    def of_objects(self, photo: Photo, before: Photo | None = None) -> Photo:
        """The objects that were in `before` keep their ids."""
        old = before.instances + before.proposals + before.rejected if before else ()
        by_id = {each.id: replace(each, note=None) for each in old}

        def numbered(each: Instance) -> Instance:
            if old and by_id.get(each.id) == replace(each, note=None):
                return each
            if each.id < self._first_free or each.id in self._used or each.id in by_id:
                return replace(each, id=next(self._spare_objects))
            self._used.add(each.id)
            return each

        return replace(
            photo,
            instances=tuple(map(numbered, photo.instances)),
            proposals=tuple(map(numbered, photo.proposals)),
            rejected=tuple(map(numbered, photo.rejected)),
        )


def _is_unused(project: Project) -> bool:
    """Whether a project has only the category that it started with, and has put nothing in it."""
    if project.categories != (default_category(),) or any(
        project.status(each).complete for each in project.names
    ):
        return False
    labelled = project.db.query("SELECT photo FROM labels")  # a status does not count rejected proposals
    return not any(
        photo.instances or photo.proposals or photo.rejected
        for some in in_slices(labelled)
        for photo in project.photos(each for (each,) in some)
    )


def _joined(ours: str, theirs: str) -> str:
    """Two `extra` fields as one, in which ours prevails."""
    if not (ours and theirs) or ours == theirs:
        return ours or theirs
    known = json.loads(ours)
    more = {key: value for key, value in json.loads(theirs).items() if key not in known}
    return json.dumps(known | more) if more else ours
