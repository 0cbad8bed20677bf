"""One object's keypoints, from the pose prior, the activations' votes, the user's clicks and the photo."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import sigmoid
from poselets._utils.parallel import one_blas_thread
from poselets.evaluation.keypoint_errors import tolerance
from poselets.features.extractor import FeatureExtractor, PhotoFeatures
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Skeleton
from poselets.labels.detections import Detections
from poselets.models.pose.estimator import PoseEstimator, PosePrompt, detections_of, keypoint_extent
from poselets.models.pose.keypoint_maps import STEP, KeypointWindow
from poselets.models.pose.peaks import read_peaks
from poselets.models.pose.prior import TEMPER, PoseMixture, PosePrior, as_complex, as_pairs, weigh_by_maps
from poselets.models.pose.search import FixedView
from poselets.models.pose.statistics import MIN_SIZE
from poselets.models.pose.weights import MixturePoseWeights

_CLICK_NOISE = 0.25  # pixels²
_VOTE_INFLATION = 4.0  # a factor on the variance of votes, whose errors go together
_CLICK_INFLATION = 0.5  # and how much more with each click
_SWAP = 0.3  # the odds that the votes have left and right the wrong way round
_SHORTLIST = 3  # components for each side when only votes are known; few, so that the photo gets to see both
_KEPT = 5  # components that are held against the photo
_ATTEMPTS, _WELL_FRAMED = 3, 0.25  # windows that are cut at most, until one is less than this far off
_MODE_REACH = 0.15  # components further than this from the best, relative to its size, are another mode
_CLEAR = 1.0  # evidence that an object is there, or that one fit is better than another
_BOX_ANGLES, _FILLED = 6, 0.8  # directions that are tried in a box, and the keypoints' share of its diagonal
_PLACES = 12  # that are tried when there is no prompt
_ROAMING = 6  # factor on a keypoint's variance between poses, which is added to the square of _STRAY
_STRAY = 0.25  # units by which a keypoint may well leave its belief
_CLEAR_PEAK, _NO_PEAK = 0.5, 0.3  # a peak's share of the mass, and the mass of a keypoint that the map misses
_USUAL_SIZE = 6.0  # tolerances in a unit of the template


def guess_pose(prior: PosePrior, prompt: PosePrompt) -> NDArray[np.floating]:
    """(K, 4) as `PoseEstimator.estimate`, from two or more placed keypoints alone."""
    beliefs = _best(prior.given(prompt.placed[:, :2], _click_noise(prompt)), prompt)
    return prompt.settle(_mode(beliefs)[0], beliefs.weight @ beliefs.presence, np.zeros(len(prompt.placed)))


@dataclass(frozen=True)
class PoseFit:
    """One pose that was fitted to a photo."""

    places: NDArray[np.floating]  # (K, 2)
    presence_cues: NDArray[np.floating]  # (K, CUES)
    confidence_cues: NDArray[np.floating]  # (K, C)
    evidence: float  # the mean logarithm of how much likelier the photo is with a keypoint of it than without
    window: KeypointWindow
    maps: NDArray[np.floating]


class MixturePoseEstimator(PoseEstimator):
    """Weighs a mixture of Gaussians over poses by the keypoint maps of a small network."""

    poses: MixturePoseWeights

    def __init__(self, poses: MixturePoseWeights, skeleton: Skeleton, extractor: FeatureExtractor) -> None:
        self.poses, self.prior, self.skeleton, self._extractor = poses, poses.prior, skeleton, extractor
        share, means = self.prior.count / self.prior.count.sum(), as_complex(self.prior.mean)
        self._rates = share @ self.prior.presence
        roaming = np.maximum(share @ abs(means - share @ means) ** 2, poses.vote_spread**2)
        # Seen from above or in a fixed view, maps are clear enough to overrule the prior. People's are not.
        self._trusts_maps = bool(poses.template.turns or poses.view)
        self._stray = _STRAY**2 + _ROAMING * roaming * self._trusts_maps  # (K,) units²

    def estimate(
        self, photo: ImagePyramid, prompt: PosePrompt, prior: PosePrior | None = None
    ) -> NDArray[np.floating]:
        return self._pose(self.locate(self._extractor.of(photo), prompt, prior), prompt)

    def heat_maps(
        self, photo: ImagePyramid, prompt: PosePrompt
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        fit = self.locate(self._extractor.of(photo), prompt)
        transform = as_pairs(np.array([fit.window.step, 1j * fit.window.step, fit.window.origin])).T
        return fit.maps / (1 + fit.maps.max(axis=(1, 2), keepdims=True)), transform

    def find(self, photo: ImagePyramid) -> Detections | None:
        """It fits a pose wherever the photo resembles the average patch, or at the usual place in a fixed view."""
        if view := self._view(photo):
            starts = [view.pose]
        elif patch := self.poses.patch:
            starts = [
                self._laid(*each)
                for each in patch.candidates(photo, bool(self.poses.template.turns), _PLACES)
            ]
        else:
            return None
        features, nothing = self._extractor.of(photo), np.zeros((len(self.skeleton.names), 3))
        fits = [self.locate(features, PosePrompt(nothing, votes=each)) for each in starts]
        fits = sorted((fit for fit in fits if view or fit.evidence > 0), key=lambda fit: -fit.evidence)
        poses = [self._pose(fit, PosePrompt(nothing)) for fit in fits]
        scores = [1.0 if view else np.tanh(fit.evidence / _CLEAR / 2) for fit in fits]
        return detections_of(
            np.reshape(poses, (-1, len(nothing), 4)), np.array(scores), (photo.width, photo.height)
        )

    @one_blas_thread
    def locate(self, features: PhotoFeatures, prompt: PosePrompt, prior: PosePrior | None = None) -> PoseFit:
        """The best fit. Where the photo does not bear out the first, objects that turn are tried facing other ways."""
        prior, view = prior or self.prior, self._view(features.photo)
        if view and prompt.allows(keypoint_extent(view.pose)):
            return self._fit(features, replace(prompt, votes=view.pose), prior, fixed=True)
        first, *others = self._starts(prompt)
        best = self._fit(features, replace(prompt, votes=first), prior)
        needed = best.evidence + (0 if prompt.votes is None else _CLEAR)
        for votes in others if prompt.votes is None or best.evidence < _CLEAR else ():
            fit = self._fit(features, replace(prompt, votes=votes), prior)
            if fit.evidence > needed:
                best, needed = fit, fit.evidence
        return best

    def _view(self, photo: ImagePyramid) -> FixedView | None:
        view = self.poses.view
        return view if view and tuple(view.size) == (photo.width, photo.height) else None

    def _laid(self, factor: complex, origin: complex) -> np.ndarray:
        """(K, 3) the template in a frame, as votes."""
        return np.column_stack(
            [as_pairs(origin + factor * as_complex(self.poses.template.points)), self._rates]
        )

    def _starts(self, prompt: PosePrompt) -> list[np.ndarray | None]:
        """The votes to start from."""
        template, votes = self.poses.template, prompt.votes
        if votes is not None:
            if prompt.clicks or not template.turns:
                return [votes]
            frame = self._frame(votes, votes[:, 2], prompt.states)
            return [votes, *(self._laid(frame[0] * turn, frame[1]) for turn in (-1, 1j, -1j))]
        if prompt.box is None or prompt.clicks >= 2:
            return [None]
        (low, high), starts = as_complex(prompt.box.reshape(2, 2)), []
        for turn in np.exp(2j * np.pi * np.arange(_BOX_ANGLES if template.turns else 1) / _BOX_ANGLES):
            own = as_pairs(turn * as_complex(template.points))
            least, most = complex(*own.min(axis=0)), complex(*own.max(axis=0))
            size = _FILLED * abs(high - low) / abs(most - least)
            starts.append(self._laid(size * turn, (low + high - size * (least + most)) / 2))
        return list(starts)

    def _fit(
        self, features: PhotoFeatures, prompt: PosePrompt, prior: PosePrior, fixed: bool = False
    ) -> PoseFit:
        network, states = self.poses.network, prompt.states
        before = _best(self._beliefs(prior, prompt), prompt)
        if fixed and prompt.votes is not None:
            factor, origin = self._frame(prompt.votes, prompt.votes[:, 2], 0 * states)
        else:
            factor, origin = self._frame(_mode(before)[0], before.weight @ before.presence, states)
        for _ in range(_ATTEMPTS):
            window = KeypointWindow.cut(features, network.extent, factor, origin)
            maps = network.maps(window)
            order = np.argsort(-maps.max(axis=(1, 2)))
            evidence = maps, window.origin, window.step, order[states[order] == 0]
            beliefs, support = weigh_by_maps(before, *evidence)
            places, share = _mode(beliefs)
            shown = beliefs.presence * support
            shown = share @ (shown / (shown + 1 - beliefs.presence))
            old_factor, old_origin = factor, origin
            factor, origin = self._frame(places, shown, states)
            if fixed or max(abs(factor - old_factor), abs(origin - old_origin)) < _WELL_FRAMED * abs(factor):
                break
        # The beliefs are averages, which may lie between two peaks of a map: let each keypoint climb its own.
        keypoint = np.arange(places.size) // 2
        own = np.einsum("c,cij->ij", share, beliefs.covariance) * (keypoint[:, None] == keypoint)
        alone = PoseMixture(np.zeros(1), places[None], 2 * own[None], np.ones((1, len(places))))
        places = weigh_by_maps(alone, *evidence)[0].mean[0]

        # A Gaussian rules out a pose that no label had, so a clear peak elsewhere has the last word.
        step, variance = abs(window.step), own.diagonal().reshape(-1, 2).sum(axis=1)
        reach = float(tolerance(np.column_stack([places, _known_presence(shown, states) > 0.3])))
        at = (as_complex(places) - window.origin) / window.step
        peaks, masses = read_peaks(maps, at, variance / step**2 + self._stray / STEP**2, reach / step)
        moves = self._trusts_maps & (masses[:, 0] > _CLEAR_PEAK * (masses[:, 2] + _NO_PEAK))
        places = np.where(moves[:, None], as_pairs(window.origin + window.step * peaks), places)
        near, total = np.where(moves, masses[:, 0], masses[:, 1]), masses[:, 2]

        size = features.photo.width, features.photo.height
        margin = np.minimum(places, size - places).min(axis=1) / abs(factor)
        rate = np.zeros(len(places)) if prompt.votes is None else 2 * prompt.votes[:, 2] - 1
        presence = np.column_stack([2 * states, np.log(share @ support) / 2, np.tanh(5 * margin), rate])
        expected = share @ beliefs.presence
        weights = expected / expected.sum()
        sharpness = np.log((near + 0.01) / ((total - near).clip(0) + _NO_PEAK)) / 2
        seen = np.log(total + 0.05)
        cues = np.broadcast_arrays(
            sharpness,
            weights @ sharpness,
            seen / 2,
            weights @ seen / 2,
            np.log(np.sqrt(variance) / reach + 0.1),
            np.log(abs(peaks - at) * step / reach + 0.3),
            np.log(abs(factor) / reach / _USUAL_SIZE),
            2 * shown - 1,
            np.tanh(prompt.clicks / 3),
        )
        return PoseFit(places, presence, np.column_stack(cues), float(weights @ seen), window, maps)

    def _pose(self, fit: PoseFit, prompt: PosePrompt) -> np.ndarray:
        presence = sigmoid(self.poses.presence(fit.presence_cues.reshape(-1, 1)))[:, 0]
        return prompt.settle(fit.places, presence, self.poses.confidence(fit.confidence_cues))

    def _frame(self, places: np.ndarray, presence: np.ndarray, states: np.ndarray) -> tuple[complex, complex]:
        weights = _known_presence(presence, states) + 0.01
        factor, origin = map(complex, self.poses.template.frames(as_complex(places), weights))
        return factor * max(MIN_SIZE / abs(factor), 1), origin

    def _beliefs(self, prior: PosePrior, prompt: PosePrompt) -> PoseMixture:
        noise, placed = _click_noise(prompt), prompt.placed[:, 2] > 0
        if prompt.votes is None:
            return prior.given(prompt.placed[:, :2], noise)
        variance = (
            self.poses.misfit(prompt.votes, prompt.placed)[1]
            * _VOTE_INFLATION
            * (1 + _CLICK_INFLATION * placed.sum())
        )
        most = None if prompt.states.any() else _SHORTLIST

        def side(order: list[int] | slice, odds: float) -> PoseMixture:
            places = np.where(placed[:, None], prompt.placed, np.asarray(prompt.votes)[order])[:, :2]
            beliefs = prior.given(places, np.where(placed, noise, variance[order]), most)
            return replace(beliefs, log_weight=beliefs.log_weight + np.log(odds))

        swapped = [side(self.skeleton.mirror_order, _SWAP)] if self.skeleton.mirror_pairs else []
        return PoseMixture.concatenate([side(slice(None), 1), *swapped])


def _click_noise(prompt: PosePrompt) -> np.ndarray:
    return np.where(prompt.placed[:, 2] > 0, _CLICK_NOISE, np.inf)


def _best(beliefs: PoseMixture, prompt: PosePrompt) -> PoseMixture:
    """The likeliest components, given which keypoints are known to be there or not."""
    states, presence = prompt.states, beliefs.presence
    weight = beliefs.log_weight + np.log(np.where(states > 0, presence, 1 - presence)) @ abs(states)
    rows = np.argsort(-weight)[:_KEPT]
    return replace(beliefs, log_weight=TEMPER * weight)[rows]


def _mode(beliefs: PoseMixture) -> tuple[np.ndarray, np.ndarray]:
    """The (K, 2) average of the components that agree with the best supported one, and their (C,) shares."""
    weight, poses = beliefs.weight, as_complex(beliefs.mean)
    shown = weight @ beliefs.presence
    gaps = abs(poses[:, None] - poses) ** 2 @ shown / shown.sum()
    agreement = np.exp(-0.5 * gaps / (_MODE_REACH**2 * poses[weight.argmax()].var() + 1e-6)) * weight
    share = agreement[agreement.sum(axis=1).argmax()]
    share /= share.sum()
    return as_pairs(share @ poses), share


def _known_presence(presence: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(K,) how likely each keypoint is to be there, which is certain where the user has said."""
    return np.where(states, states > 0, presence)
