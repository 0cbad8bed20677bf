from .backups import (
    back_up_tracks as back_up_tracks,
    restore_tracks as restore_tracks,
    track_backups as track_backups,
)
from .drawing import draw_tracks as draw_tracks
from .edits import delete as delete, join as join, rename as rename, split as split, swap as swap
from .importing import TRACK_PATTERNS as TRACK_PATTERNS, import_tracks as import_tracks
from .labelling import (
    as_label as as_label,
    label_keypoint as label_keypoint,
    next_named_frame as next_named_frame,
    show_labels as show_labels,
    unlabelled_poses as unlabelled_poses,
    with_edit_followed as with_edit_followed,
)
from .run import (
    MAX_COUNT as MAX_COUNT,
    track_source as track_source,
    track_video as track_video,
    video_labels as video_labels,
)
from .series import Series as Series, track_series as track_series
from .store import (
    TrackEdit as TrackEdit,
    TrackFile as TrackFile,
    TrackInfo as TrackInfo,
    track_paths as track_paths,
    tracks_path as tracks_path,
)
from .suspects import Reason as Reason, Suspect as Suspect, find_suspects as find_suspects
from .tracks import Labels as Labels, Tracks as Tracks
from .writers import write_tracks as write_tracks
