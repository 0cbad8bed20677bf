from .clicks import Click as Click
from .completion import (
    Finder as Finder,
    PhotoEvidence as PhotoEvidence,
    PoseCompleter as PoseCompleter,
    can_complete as can_complete,
)
from .correction import (
    DOUBTFUL as DOUBTFUL,
    PoseCorrection as PoseCorrection,
    with_suggestions as with_suggestions,
)
from .few_labels import (
    PoseExample as PoseExample,
    examples_lacking as examples_lacking,
    fit_pose_estimator as fit_pose_estimator,
)
from .following import (
    CARRIED as CARRIED,
    INTERPOLATED as INTERPOLATED,
    carry as carry,
    interpolate as interpolate,
    pair_objects as pair_objects,
    with_proposed_poses as with_proposed_poses,
)
from .frame_choice import (
    doubt_of as doubt_of,
    evenly_spaced as evenly_spaced,
    suggest_frames as suggest_frames,
)
from .grabcut import start_mask as start_mask
from .placement import PartialPose as PartialPose
from .proposals import instances_of as instances_of, with_new_proposals as with_new_proposals
from .proposer import Proposer as Proposer
from .sam_masks import SamMasker as SamMasker
