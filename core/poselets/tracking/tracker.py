"""Following individuals from frame to frame. docs/method/tracking.md explains the steps.

Poses here are the estimator's (K, 4) x, y, presence and confidence.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from poselets.features.pyramid import ImagePyramid
from poselets.labels.dataset import Instance
from poselets.labels.detections import Detections
from poselets.labels.poses import LIKELY
from poselets.models.pose.estimator import PosePrompt
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.trace import Trace
from poselets.tracking.edits import unused_name
from poselets.tracking.geometry import body_lengths, centers, lengths, pose_distances
from poselets.tracking.overlap import distinct, faded, is_distinct, touches, without_leaps
from poselets.tracking.pixels import Resting, appearance, appearance_distance, moved
from poselets.tracking.state import Frame, Track, score
from poselets.tracking.tracks import Tracks, assign, match_labels

_SEARCH_EVERY = 32  # frames between searches for newcomers
_CHECK_EVERY = 64  # and between searches once all of a given count are being followed
_RETRY_EVERY = 16  # and at most, while an animal is lost
_MEMORY = 150  # frames for which a lost track can be found again, unless the count is given
_KEPT_PIXELS = 70_000_000  # of the last frames, through which a newcomer is followed backwards

# In body lengths:
_SETTLED = 0.02  # a pose that has moved less may be at rest
_REACH = 0.5  # from a followed pose to a detection of it
_LOST_SPEED = 0.2  # in a frame, at which a lost animal may get away

# As shares of a track's usual score:
_DOUBTFUL = 0.6  # calls for a search
_GONE = 0.35  # ends the track, unless the search finds it
_FADED = 0.15  # nothing of the animal has been seen for many frames
_BETTER = 0.1  # by which a detection's pose must beat the followed one

_UNCONFIRMED, _HIDDEN = 3, 8  # searches in a row that may miss a followed animal, or one that touches another
_SURE = 0.4  # a pose with this score needs no detection
_RETRIES, _WEAK = 6, 0.2  # activations that are tried as overlooked animals, and their least score
_ADAPT = 0.05  # how fast a track's usual score and appearance follow the present ones


class Tracker:
    """Give it every frame in order. A frame's poses are final only some frames later, when `step` gives it back."""

    def __init__(
        self, detector: Detector, count: int | None, names: Sequence[str], reserved: set[str]
    ) -> None:
        """`names` are those of the tracks so far, and `reserved` are those that the labels use."""
        self.detector, self.estimator = detector, detector.model.pose_estimator
        self.count, self.reserved = count, reserved
        self.tracks = [Track(number, name) for number, name in enumerate(names)]
        self.frames: deque[Frame] = deque()
        self._last, self._next_search, self._wait = Frame(-1, None), 0, 1

    def resume(self, earlier: Tracks, numbers: Sequence[int], photo: ImagePyramid | None) -> None:
        """Take up those tracks where they end. `photo` is their last frame."""
        for column, number in enumerate(numbers):
            track, row = self.tracks[number], int(np.flatnonzero(earlier.present[:, column])[-1])
            points = earlier.keypoints[row, column]
            places = np.where(np.isnan(points[:, :2]), centers(points), points[:, :2])
            track.pose = np.column_stack([places, ~np.isnan(points[:, 0]), np.nan_to_num(points[:, 2])])
            track.seen = earlier.start + row
            track.usual_score = float(np.nanmedian(earlier.scores[:, column]))
        poses = {
            each: each.pose for each in self.tracks if each.pose is not None and each.seen == earlier.stop - 1
        }
        self._last = Frame(earlier.stop - 1, photo, poses)

    def is_due(self, number: int) -> bool:
        """Whether that frame is searched in any case. It may be asked a few frames ahead, from any thread."""
        return number % (_CHECK_EVERY if self.count else _SEARCH_EVERY) == 0

    def step(self, frame: Frame, labels: Sequence[Instance] = (), trace: Trace | None = None) -> list[Frame]:
        """`trace` is the detector's for this frame, if that is at hand."""
        self.frames.append(frame)
        if (photo := frame.photo) is None:
            return self._finished(_SEARCH_EVERY)
        expected = self._follow(frame, photo)
        self._anchor(frame, photo, labels)
        troubled = len(frame.poses) < (self.count or 0) or any(
            each.unconfirmed or self._is_below(each, frame, _DOUBTFUL) for each in frame.poses
        )
        if not troubled:
            self._wait = 1
        if trace or (troubled and frame.number >= self._next_search) or self._last.number < 0:
            self._search(frame, photo, trace or self.detector.trace(photo.image))
            self._wait = min(2 * self._wait, _RETRY_EVERY)
            self._next_search = frame.number + self._wait
        self._remember(frame, photo, expected)
        return self._finished(min(_SEARCH_EVERY, _KEPT_PIXELS // (photo.width * photo.height)))

    def _finished(self, kept: int) -> list[Frame]:
        return [replace(self.frames.popleft(), photo=None) for _ in range(len(self.frames) - kept)]

    def _estimate(self, photo: ImagePyramid, votes: np.ndarray, box: np.ndarray | None = None) -> np.ndarray:
        return self.estimator.estimate(
            photo, PosePrompt(np.zeros((len(votes), 3)), votes=votes[:, :3], box=box)
        )

    def _is_below(self, track: Track, frame: Frame, share: float) -> bool:
        return track not in frame.labels and score(frame.poses[track]) < share * track.usual_score

    def _follow(self, frame: Frame, photo: ImagePyramid) -> dict[Track, np.ndarray]:
        """Look for each animal where the optical flow has taken it. Gives those places."""
        poses, before, expected = frame.poses, self._last.photo or photo, {}
        for track, pose in self._last.poses.items():
            if track.resting and track.resting.pose is pose and track.resting.holds(photo):
                poses[track] = expected[track] = pose
            else:
                expected[track] = moved(pose, before, photo, track.velocity)
        for track, pose in expected.items():
            if track not in poses:
                poses[track] = without_leaps(self._estimate(photo, pose), pose, _others(expected, track))
                if pose_distances(poses[track], self._last.poses[track]) < _SETTLED:
                    track.resting = Resting(poses[track], photo)
        kept: list[np.ndarray] = []
        for track in sorted(poses, key=lambda each: float(pose_distances(poses[each], expected[each]))):
            if not is_distinct(poses[track], kept):  # it has strayed onto another animal
                poses[track] = faded(expected[track])
            kept.append(poses[track])
        for track, pose in list(poses.items()):
            if not (0 <= (center := centers(pose))[0] <= photo.width and 0 <= center[1] <= photo.height):
                del poses[track]
        return expected

    def _anchor(self, frame: Frame, photo: ImagePyramid, labels: Sequence[Instance]) -> None:
        """Labels replace the poses that they stand for. Their names say which track is which."""
        if not labels:
            return
        followed, named = list(frame.poses), {each.name: each for each in self.tracks}
        poses = np.array(list(frame.poses.values())).reshape(-1, len(labels[0].points), 4)[..., :3]
        nearest = {index: followed[column] for index, column in match_labels(labels, poses).items()}
        order = sorted(
            range(len(labels)), key=lambda i: (labels[i].individual not in named, i not in nearest)
        )
        for index in order:
            label, near = labels[index], nearest.get(index)
            points, name = label.points, label.individual
            prompt = PosePrompt(
                points, votes=frame.poses[near][:, :3] if near else None, box=np.array(label.box.corners)
            )
            pose = self.estimator.estimate(photo, prompt)
            free = [
                each
                for each in self.tracks
                if each not in frame.labels and not (name and each.name in self.reserved)
            ]
            track = (
                named.get(name)
                or (near if near in free else None)
                or self._find_track(pose, frame, photo, free)
            )
            if track is None:
                continue
            if near and near is not track:  # they had been swapped
                del frame.poses[near]
                if track in frame.poses:
                    frame.poses[near] = frame.poses[track]
                nearest = {key: near if value is track else value for key, value in nearest.items()}
            is_new = near is None and track not in frame.poses
            track.name, frame.poses[track], frame.labels[track] = name or track.name, pose, label
            if is_new:
                self._begin(track, self._estimate(photo, pose))

    def _find_track(
        self, pose: np.ndarray, frame: Frame, photo: ImagePyramid, free: list[Track]
    ) -> Track | None:
        """For a label that is on no followed pose: a lost track, a new one, or else the least sure."""
        if found := self._link([pose], frame, photo, free).get(0) or self._new_track():
            return found
        return min(free, key=lambda each: score(frame.poses[each]), default=None)

    def _search(self, frame: Frame, photo: ImagePyramid, trace: Trace) -> None:
        """Hold the followed poses against the detections, and give those that are left over to lost or new tracks."""
        poses, found = frame.poses, trace.detections.above(self.detector.threshold)
        if not len(found) and not any(score(each) >= _SURE for each in poses.values()):
            found = (self.estimator.find(photo) or found).above(LIKELY)  # poselets can miss a close-up
        others = self._confirm(frame, photo, found)
        hidden = _UNCONFIRMED if self.count else _HIDDEN
        unsure = [
            each
            for each in poses
            if each.unconfirmed >= (hidden if touches(poses[each], _others(poses, each)) else _UNCONFIRMED)
            or self._is_below(each, frame, _FADED)
        ]
        room = self.count - len(poses) if self.count else None
        candidates = (self._estimate(photo, *each) for each in zip(others.keypoints, others.box, strict=True))
        known = list(poses.values())
        fresh = list(
            islice(distinct(candidates, known), None if room is None else max(room + len(unsure), 0))
        )
        unsure.sort(key=lambda each: score(poses[each]))
        for track in unsure if room is None else unsure[: max(len(fresh) - room, 0)]:
            self._drop(track)
        if room is None or room > len(fresh):
            fresh += islice(
                distinct(self._overlooked(photo, trace, known), known), room and room - len(fresh)
            )
        linked = self._link(fresh, frame, photo, self.tracks)
        for index, pose in enumerate(fresh):
            if newcomer := linked.get(index) or self._new_track():
                poses[newcomer] = pose
                self._begin(newcomer, pose)

    def _drop(self, track: Track) -> None:
        """Take away its pose in the latest frame, and the faded ones before it, which were on nothing."""
        latest, *earlier = reversed(self.frames)
        del latest.poses[track]
        for frame in earlier:
            if track not in frame.poses or not self._is_below(track, frame, _FADED):
                break
            del frame.poses[track]

    def _confirm(self, frame: Frame, photo: ImagePyramid, found: Detections) -> Detections:
        """Mend or drop each followed pose, as its detection says. Gives the detections that are of none."""
        poses, followed = frame.poses, list(frame.poses)
        current = np.array(list(poses.values())).reshape(-1, 1, found.keypoints.shape[1], 4)
        matches = assign(lengths(centers(current) - centers(found.keypoints)) / body_lengths(current), _REACH)
        for row, track in enumerate(followed):
            if track in frame.labels:
                track.unconfirmed = 0
                continue
            if row in matches:
                pose = self._estimate(photo, found.keypoints[matches[row]], found.box[matches[row]])
                others = _others(poses, track)
                if score(poses[track]) >= LIKELY:
                    pose = without_leaps(pose, poses[track], others)
                is_better = score(pose) > score(poses[track]) + _BETTER * track.usual_score
                if is_better and is_distinct(pose, others):
                    poses[track] = pose
                track.usual_score += 0.2 * (score(poses[track]) - track.usual_score)
            track.unconfirmed = 0 if row in matches or score(poses[track]) >= _SURE else track.unconfirmed + 1
            is_gone = track.unconfirmed and self._is_below(track, frame, _GONE)
            if is_gone and not touches(poses[track], _others(poses, track)):
                self._drop(track)
        return found[np.setdiff1d(np.arange(len(found)), np.array(list(matches.values()), int))]

    def _overlooked(self, photo: ImagePyramid, trace: Trace, known: list[np.ndarray]) -> list[np.ndarray]:
        """Poses from single activations that no known pose explains, best first.

        Two animals that touch are often one detection, but each has its own activations.
        """
        strength, activations = trace.activation_scores, trace.activations
        order = np.argsort(-strength)[: np.count_nonzero(strength >= _WEAK)]
        votes = np.dstack([activations.keypoints[order], activations.keypoint_rate[order]])
        poses = [self._estimate(photo, each) for each in islice(distinct(votes, known.copy()), _RETRIES)]
        usual = max(
            [*map(score, known), *(each.usual_score for each in self.tracks[-_RETRIES:])], default=_SURE
        )
        least = _DOUBTFUL * usual if self.count else max(_DOUBTFUL * usual, LIKELY)
        return sorted((each for each in poses if score(each) >= least), key=score, reverse=True)

    def _link(
        self, poses: list[np.ndarray], frame: Frame, photo: ImagePyramid, tracks: list[Track]
    ) -> dict[int, Track]:
        """The lost track that each pose continues, by place, pose and appearance."""
        lost = [
            each
            for each in tracks
            if each not in frame.poses and (self.count or frame.number - each.seen <= _MEMORY)
        ]
        costs = np.full((len(poses), len(lost)), 2.0)  # for one that has never been seen
        for row, pose in enumerate(poses):
            look = appearance(pose, photo)
            for column, track in enumerate(lost):
                if track.pose is not None:
                    elapsed = frame.number - track.seen
                    expected = track.pose[:, :2] + track.velocity * min(elapsed, _RETRY_EVERY / 2)
                    way = pose_distances(pose, expected) / (_REACH + _LOST_SPEED * elapsed)
                    unlike = 0 if track.appearance is None else appearance_distance(look, track.appearance)
                    costs[row, column] = way + unlike
        pairs = assign(costs, 1e6 if self.count else 1.5)
        return {row: lost[column] for row, column in pairs.items()}

    def _new_track(self) -> Track | None:
        if self.count:
            return None
        names = [each.name for each in self.tracks]
        self.tracks.append(Track(len(names), unused_name(names, self.reserved)))
        return self.tracks[-1]

    def _begin(self, track: Track, pose: np.ndarray) -> None:
        """Start a track in the latest frame, and follow it back to where it came into view."""
        least, track.usual_score = _DOUBTFUL * score(pose), track.usual_score or score(pose)
        if self.count:  # a poor start must not become what is usual
            track.usual_score = max(
                track.usual_score, _DOUBTFUL * max(each.usual_score for each in self.tracks)
            )
        track.unconfirmed, track.velocity = 0, np.zeros(2)
        later, *earlier = reversed(self.frames)
        for frame in earlier:
            if track in frame.poses or not (frame.photo and later.photo):
                break
            pose = self._estimate(frame.photo, moved(pose, later.photo, frame.photo, np.zeros(2)))
            if score(pose) < least or not is_distinct(pose, list(frame.poses.values())):
                break
            frame.poses[track], later = pose, frame

    def _remember(self, frame: Frame, photo: ImagePyramid, expected: dict[Track, np.ndarray]) -> None:
        for track, pose in frame.poses.items():
            if track in expected and track.pose is not None:
                track.velocity = (track.velocity + centers(expected[track]) - centers(track.pose)) / 2
            if track.appearance is None:
                track.appearance = appearance(pose, photo)
            elif frame.number % 4 == 0 and not self._is_below(track, frame, _DOUBTFUL):
                track.appearance += _ADAPT * (appearance(pose, photo) - track.appearance)
            track.pose, track.seen = pose, frame.number
        self._last = frame


def _others(poses: dict[Track, np.ndarray], track: Track) -> list[np.ndarray]:
    return [pose for each, pose in poses.items() if each is not track]
