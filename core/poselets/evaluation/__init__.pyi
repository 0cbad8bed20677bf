from .agreement import (
    KeypointAgreement as KeypointAgreement,
    LabelPair as LabelPair,
    keypoint_agreement as keypoint_agreement,
    label_pairs as label_pairs,
    with_predictions as with_predictions,
)
from .error_kinds import (
    NEAR_OVERLAP as NEAR_OVERLAP,
    ErrorAnalysis as ErrorAnalysis,
    ErrorType as ErrorType,
    RequiredObjects as RequiredObjects,
    ScoredDetections as ScoredDetections,
)
from .error_summary import (
    TOLERANCE as TOLERANCE,
    ErrorSummary as ErrorSummary,
    KeypointErrors as KeypointErrors,
)
from .matching import MIN_OVERLAP as MIN_OVERLAP, GroundTruth as GroundTruth
from .report import likely_category as likely_category
