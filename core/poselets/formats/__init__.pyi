from .coco.detections import write_results as write_results
from .coco.results import Result as Result, match_result as match_result, read_results as read_results
from .common.export_output import unique_names as unique_names
from .export import TargetExists as TargetExists, check_target as check_target, write_export as write_export
from .export_plan import (
    BY_PATH as BY_PATH,
    ExportOptions as ExportOptions,
    ExportPlan as ExportPlan,
    PhotoSizes as PhotoSizes,
    photo_sizes as photo_sizes,
    plan_export as plan_export,
)
from .importing import plan_import as plan_import
from .locating import datasets_in as datasets_in, is_dataset as is_dataset
from .reading import open_project as open_project, project_file as project_file, read_dataset as read_dataset
from .registry import FILE_PATTERNS as FILE_PATTERNS, FORMATS as FORMATS
from .shares import (
    check_share_folder as check_share_folder,
    divide as divide,
    share_folder as share_folder,
    write_share as write_share,
)
from .source.record import decode_record as decode_record
from .source.update import (
    SourceUpdate as SourceUpdate,
    find_update as find_update,
    store_record as store_record,
)
