"""Merging another copy of a project, or a share of it: an import that knows what each side has changed."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from poselets._utils.paths import frame_name, split_name
from poselets._utils.progress import Progress, part_of, tracked, unwatched
from poselets.labels import Photo
from poselets.labels.comparing import Capabilities
from poselets.labels.digests import digest
from poselets.labels.edits import Categories, Change, Edit
from poselets.labels.placements import copied_targets, place_categories
from poselets.media.fingerprints import file_size, is_sampled, picture_key
from poselets.project import changes
from poselets.project.changes import CATEGORIES, UNKNOWN, PhotoLog, decode_log, maker
from poselets.project.digests import Part, PartSplitter
from poselets.project.merging import Choice, Merge, MergeOptions, PhotoPair, placed
from poselets.project.photo_matching import IncomingLabels, PhotoMatch, match_photos
from poselets.project.photo_merge import Keys, PhotoMerge, Side, joined, keypoint_distances, newer
from poselets.project.store import Project


class Share(Struct, frozen=True):
    """What a share knows of itself, as the entry "share" of `meta`."""

    labeller: str = ""
    renamed: dict[str, str] = {}  # the whole project's name for each file that has another here


class Conflict(NamedTuple):
    """An object or a mark that both copies changed. With no parts, they labelled the photo at different sizes."""

    key: Hashable  # for the `choices` of `CopyMerge.edit`
    mine: Part | None  # None if it was deleted
    theirs: Part | None
    changes: tuple[Change, Change]  # who made mine and theirs, and when
    pair: PhotoPair  # the merged photo with my part, and with theirs

    @property
    def distances(self) -> dict[int, float]:
        """In pixels, by the index of each keypoint that both have placed."""
        if self.mine and self.theirs and self.mine.field == self.theirs.field == "instances":
            return keypoint_distances(self.mine.value, self.theirs.value)
        return {}


def share_of(project: Project) -> Share | None:
    return project.db.get("meta", "share", None, Share)


class CopyMerge(Merge):
    """What only one copy has changed since they last agreed is applied. What both have changed is a conflict."""

    _is_of_copy = True

    def __init__(self, project: Project, other: Project, progress: Progress = unwatched) -> None:
        incoming = IncomingLabels.of(other, part_of(progress, 0, 2))
        if other.title != other.path.stem:  # it is titled after its folder, which may be Downloads
            incoming = replace(incoming, title=f"{other.title}/{other.path.name}")
        self._originals = {each.id: each for each in incoming.dataset.photos}
        self._their_parts = PartSplitter(other.categories)
        self._their_logs = changes.stored_logs(other.db)
        self._their_changes = changes.stored_changes(other.db)
        options = MergeOptions(copied_targets(project.categories, other.categories))
        matches = _match_copied_photos(project, incoming, share_of(other), progress)
        super().__init__(
            project, incoming, matches, Capabilities(exact=True), options, part_of(progress, 1, 2)
        )

    @property
    def is_empty(self) -> bool:
        if (
            self.new
            or self.updates
            or self.conflicts
            or self._categories_log != self._logs.get(CATEGORIES, "")
        ):
            return False
        same_categories = self._before == (self._newer_categories or self.categories)
        return same_categories and not any(each.has_news for each in self._merges.values())

    @property
    def remarks(self) -> list[str]:
        if self._newer_categories is None:
            return super().remarks
        taken = ["Their changes to the categories and skeletons are taken."]
        return taken * (self._newer_categories != self._before) + list(self.incoming.dataset.remarks)

    def edit(self, choices: Mapping[Hashable, Choice] | None = None, progress: Progress = unwatched) -> Edit:  # type: ignore[override]
        """`choices` goes by `Conflict.key`, or by photo id. A conflict without one stays open, with my part."""
        choices, merges = choices or {}, dict(self._merges)
        for pair in self.disagreements:
            photo_id, merge = pair.mine.id, merges[pair.mine.id]
            if pair.same_size:
                chosen = {
                    keys: choices.get((photo_id, keys), choices.get(photo_id)) for keys in merge.conflicts
                }
                merges[photo_id] = merge.settled({keys: each for keys, each in chosen.items() if each})
            elif choice := choices.get(photo_id):
                merges[photo_id] = merge.one_sided(choice)
            else:
                del merges[photo_id]
        results = [(each.mine.photo, each.photo) for each in merges.values()]
        edit = self._edit([each for each in results if each[0] != each[1]], part_of(progress, 0, 2))
        edit = self._with_newer_categories(edit)
        splitter = PartSplitter(edit.categories[1] if edit.categories else self._before)
        stored = {after.id: after for _, after in edit.photos if after}
        added = (after.id for before, after in edit.photos if after and not before)
        merges |= zip(added, map(self._new_photo, self.new), strict=True)
        logs = {CATEGORIES: self._categories_log}
        for photo_id, merge in tracked(list(merges.items()), part_of(progress, 1, 2)):
            if merge.has_news or photo_id in stored:
                logs[photo_id] = merge.log(stored.get(photo_id, merge.mine.photo), splitter).encode()
        news = [each for each in self._their_changes.values() if self._changes[each.id] is each]
        return replace(
            edit,
            text=f"merge of {self.incoming.title}",
            logs={i: (old, new) for i, new in logs.items() if (old := self._logs.get(i, "")) != new},
            changes=(*news, self._change),
        )

    def _plan(self, options: MergeOptions, progress: Progress) -> None:
        project = self.project
        self._change, self._logs = changes.new_change(project.author), changes.stored_logs(project.db)
        own = changes.stored_changes(project.db)
        self._changes = own | self._their_changes | {key: each for key, each in own.items() if each.author}
        self._own_parts, self._merges = PartSplitter(project.categories), dict[int, PhotoMerge]()
        self._splitter: PartSplitter | None = None
        self.conflicts: list[Conflict] = []
        self._compare_categories()
        super()._plan(options, progress)

    def _compare_categories(self) -> None:
        sides = (self._logs, self.project.categories), (self._their_logs, self.incoming.dataset.categories)
        logs = [decode_log(stored.get(CATEGORIES)) for stored, _ in sides]
        for log, (_, categories) in zip(logs, sides, strict=True):
            log.add("", digest(categories))
        own, other = (each.versions[""] for each in logs)
        winner = newer(own, other)
        self._newer_categories = sides[winner == Choice.THEIRS][1] if winner else None
        self._categories_log = self._logs.get(CATEGORIES, "")
        if not set(other) <= set(own):
            versions = joined(own, other) if winner == Choice.THEIRS else joined(other, own)
            self._categories_log = PhotoLog({"": versions}).encode()

    def _merge_photo(self, mine: Photo, theirs: Photo) -> Photo | PhotoPair:
        same_log = self._logs.get(mine.id) == self._their_logs.get(theirs.id)
        if same_log and replace(theirs, id=mine.id, width=mine.width, height=mine.height) == mine:
            return mine
        merge = self._merges[mine.id] = self._photo_merge(mine, theirs)
        if merge.mixes_sizes:
            pair = PhotoPair(mine, theirs, frozenset(each.id for each in self.categories), same_size=False)
            latest = (self._latest(each.log) for each in (merge.mine, merge.theirs))
            self.conflicts.append(Conflict(mine.id, None, None, (next(latest), next(latest)), pair))
            return pair
        if not merge.conflicts:
            return merge.photo
        self.conflicts += [self._conflict(merge, keys) for keys in merge.conflicts]
        return PhotoPair(mine, theirs)

    def _photo_merge(self, mine: Photo, theirs: Photo, is_new: bool = False) -> PhotoMerge:
        splitter = self._splitter = self._splitter or PartSplitter(self.categories)
        logs = (
            decode_log(None if is_new else self._logs.get(mine.id)),
            decode_log(self._their_logs.get(theirs.id)),
        )
        own, other = (
            Side(e, log, splitter.of(e, log.keys)) for e, log in zip((mine, theirs), logs, strict=True)
        )
        # What is the same and was never edited needs no log. Labels from before the logs get their first version here.
        differing = (key for key in own.parts | other.parts if own.parts.get(key) != other.parts.get(key))
        keys = {*differing, *logs[0].versions, *logs[1].versions}
        logs[0].catch_up(keys, mine if is_new else self._stored[mine.id], self._own_parts)
        logs[1].catch_up(keys, self._originals[theirs.id], self._their_parts)
        return PhotoMerge(own, other, splitter, self._change.id)

    def _new_photo(self, theirs: Photo) -> PhotoMerge:
        return self._photo_merge(Photo(theirs.id, theirs.name), theirs, is_new=True)

    def _translated(self, photo: Photo) -> Photo:
        return replace(placed(photo, self.placements) if self._moved else photo, corrections=())

    def _conflict(self, merge: PhotoMerge, keys: Keys) -> Conflict:
        mine, theirs = (self._changes.get(maker(each), UNKNOWN) for each in merge.versions(keys))
        pair = PhotoPair(merge.photo, merge.their_way(keys))
        return Conflict((merge.mine.photo.id, keys), *merge.parts(keys), (mine, theirs), pair)

    def _latest(self, log: PhotoLog) -> Change:
        made = (self._changes.get(maker(each), UNKNOWN) for each in log.versions.values())
        return max(made, key=lambda each: each.time, default=UNKNOWN)

    def _with_newer_categories(self, edit: Edit) -> Edit:
        """If only one side edited the categories, they are its. What it deleted stays if labels still use it."""
        wanted, merged = self._newer_categories, self.categories
        if wanted is None or wanted == merged:
            return edit
        pairs = {each.id: (each, each) for each in self.project.photos()} | dict(
            zip(edit.photo_ids, edit.photos, strict=True)
        )
        final, placements = place_categories(wanted, merged, copied_targets(wanted, merged), copied=True)
        if _fit(wanted, (placed(after, placements) for _, after in pairs.values() if after)):
            lengths = {each.id: len(each.skeleton.names) for each in wanted}
            kept = {key: each for key, each in placements.items() if each.category_id in lengths}
            placements = {k: e._replace(sources=e.sources[: lengths[e.category_id]]) for k, e in kept.items()}
            final = wanted
        photos = ((before, placed(after, placements)) for before, after in pairs.values() if after)
        changed = final != self._before  # the store then wants to see every labelled photo
        return replace(
            edit,
            photos=tuple((a, b) for a, b in photos if a != b or (changed and (b.instances or b.proposals))),
            categories=(self._before, final) if changed else None,
        )


def _fit(categories: Categories, photos: Iterator[Photo]) -> bool:
    """Whether no object has another category, or a keypoint past the end of its skeleton."""
    ends = {each.id: 3 * len(each.skeleton.names) for each in categories}
    objects = (each for photo in photos for each in photo.all_objects)
    return all(e.category_id in ends and not any(e.keypoints[ends[e.category_id] + 2 :: 3]) for e in objects)


def _match_copied_photos(
    project: Project, incoming: IncomingLabels, share: Share | None, progress: Progress
) -> list[PhotoMatch]:
    """By name, wherever the copy is kept; and as in an import where that fails. A share takes in no other photos."""
    own_share, stored = share_of(project), project.stored_fingerprints()
    theirs = share.renamed if share else {}
    ours = {original: name for name, original in own_share.renamed.items()} if own_share else {}
    ids, matches, rest = {name: each for each, name in project.names.items()}, [], []
    for photo in incoming.dataset.photos:
        file, frame = split_name(photo.name)
        file = theirs.get(file, file)
        file = ours.get(file, file)
        name = file if frame is None else frame_name(file, frame)
        found, content = ids.get(name), incoming.fingerprints.get(photo.id)
        is_there = found is not None or file in project.videos
        if is_there and _is_same_picture(
            project, file, None if found is None else stored.get(found), content
        ):
            matches.append(PhotoMatch(replace(photo, name=name), found, given_name=photo.name))
        elif is_there or not own_share:
            rest.append(photo)
    if not rest:
        return matches
    settled = {each.given_name: each.known_as for each in matches if each.known_as is not None}
    listed = (*(each for each in incoming.dataset.photos if each.name in settled), *rest)
    incoming = replace(incoming, dataset=replace(incoming.dataset, photos=listed))
    new_frames = [each for each in matches if each.known_as is None]
    return match_photos(project, incoming, progress, settled) + new_frames


def _is_same_picture(project: Project, file: str, ours: str | None, theirs: str | None) -> bool:
    """Whether a file has their picture, as far as can be told without reading it."""
    if ours and theirs and is_sampled(ours) == is_sampled(theirs):
        return picture_key(ours) == picture_key(theirs)
    with suppress(OSError):
        return not theirs or file_size(theirs) == (project.root / file).stat().st_size
    return True
