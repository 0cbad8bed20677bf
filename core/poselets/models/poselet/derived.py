"""Models that are made from another one, without training it again."""

import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from poselets.media.sources import ImageSource
from poselets.models.poselet.kind import POSELETS
from poselets.models.poselet.model import ModelMetadata, PoseletModel
from poselets.models.poselet.model_file import save_model
from poselets.models.store import ModelStore

LATER = "(after training)"  # the source of the photos that a model learned from later


def keep_model(store: ModelStore, model: PoseletModel, how: str) -> Path:
    """Add it to a project's models. `how` it was made, such as "updated", takes the place of a preset."""
    store.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=store.folder) as folder:
        save_model(model, draft := Path(folder, "model.npz"))
        if not store.has_copy(draft):  # whose record it would replace
            store.keep_record(
                draft, replace(POSELETS.describe(draft), finished=datetime.now(UTC), preset=how)
            )
        return store.add(draft, model.info.category)


def photo_record(info: ModelMetadata, source: ImageSource) -> str:
    """How that model's list of training photos would identify a picture. Early models list digests of files."""
    digest = source.digest()
    return digest if info.photos and len(info.photos[0][2]) == len(digest) else source.identity()


def with_photos(info: ModelMetadata, photos: Iterable[tuple[str, str]]) -> ModelMetadata:
    """With more training photos, each a name and a `photo_record`, so that no measurement counts them."""
    sources, known = tuple(dict.fromkeys((*info.sources, LATER))), {each[2] for each in info.photos}
    added = tuple((sources.index(LATER), name, record) for name, record in photos if record not in known)
    return replace(info, sources=sources, photos=info.photos + added)
