"""Reading HDF5 within limits, and never from the other files that one may point to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets.formats.common.parsing import MAX_SET_BYTES, error_context

if TYPE_CHECKING:
    import h5py

_DAMAGE = (OSError, LookupError, ValueError, TypeError, RuntimeError, OverflowError)


@contextmanager
def open_hdf5(path: Path, what: str) -> Iterator["h5py.File"]:
    """A part that is missing or of another type, which the block trips over, means that the file is not `what`."""
    import h5py  # slow to import

    with error_context(path):
        path.open("rb").close()  # so that a missing or forbidden file is not called damaged
        try:
            with h5py.File(path, locking=False) as file:
                yield file
        except _DAMAGE as error:
            raise PoseletsError(f"is damaged, or is not {what} ({str(error)[:200]})") from None


def hdf5_part(file: "h5py.File", name: str, limit: int = MAX_SET_BYTES) -> "h5py.Dataset | h5py.Group":
    """One at the top level, not yet read. `limit` is in bytes, unpacked."""
    import h5py

    if (link := file.get(name, getlink=True)) is None:
        raise KeyError(f"it has no {name}")
    part = file[name] if isinstance(link, h5py.HardLink) else None
    if part is None or (isinstance(part, h5py.Dataset) and (part.is_virtual or part.external)):
        raise PoseletsError(f"keeps its {name} elsewhere, and such links are not followed")
    if isinstance(part, h5py.Dataset) and part.nbytes > limit:
        raise PoseletsError(f"its {name} would take more than the limit of {limit // 2**20:,} MB")
    return part


def hdf5_array(file: "h5py.File", name: str) -> NDArray[Any]:
    return np.asarray(hdf5_part(file, name)[()])


def hdf5_texts(file: "h5py.File", name: str) -> list[str]:
    """In one flat list, which is empty if there is no such part."""
    return [bytes.decode(each) for each in hdf5_array(file, name).ravel()] if name in file else []
