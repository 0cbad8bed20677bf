from .authors import LogEntry as LogEntry, log_entries as log_entries, write_log as write_log
from .backups import (
    Backup as Backup,
    back_up as back_up,
    latest_sound_backup as latest_sound_backup,
    list_backups as list_backups,
    recover as recover,
    restore_edit as restore_edit,
)
from .copies import Conflict as Conflict, CopyMerge as CopyMerge, share_of as share_of
from .database import (
    BLANK as BLANK,
    SUFFIX as SUFFIX,
    DamagedProject as DamagedProject,
    EditConflict as EditConflict,
    PhotoStatus as PhotoStatus,
    ReadOnlyProject as ReadOnlyProject,
    StoreError as StoreError,
)
from .digests import Part as Part
from .empty import is_empty as is_empty, is_unlabelled as is_unlabelled, marked_photos as marked_photos
from .folder import (
    FolderChanges as FolderChanges,
    add_photos as add_photos,
    add_videos as add_videos,
    apply_folder_changes as apply_folder_changes,
    remove_video as remove_video,
    scan_folder as scan_folder,
    store_fingerprints as store_fingerprints,
    upgrade_fingerprints as upgrade_fingerprints,
)
from .history import History as History, Write as Write
from .merging import Choice as Choice, Merge as Merge, PhotoPair as PhotoPair
from .relinking import fit_labels as fit_labels, relink as relink, unscaled_size as unscaled_size
from .reviews import ReviewState as ReviewState, reviewed as reviewed
from .store import Project as Project, ProjectChange as ProjectChange
