from . import colours as colours
from .fingerprints import (
    FileStamp as FileStamp,
    is_sampled as is_sampled,
    picture_key as picture_key,
    sampled_fingerprint as sampled_fingerprint,
)
from .images import Size as Size, crop_square as crop_square
from .open_videos import indexed_video as indexed_video
from .sources import (
    ImageSource as ImageSource,
    PhotoFile as PhotoFile,
    VideoFrame as VideoFrame,
)
from .video import Video as Video
