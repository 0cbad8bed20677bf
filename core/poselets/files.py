"""Writing files without ever leaving half of one, or replacing one by accident; and their digests."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new name beside `path` to write to. It takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")  # some writers go by the suffix
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_new(path: Path, content: bytes) -> Path:
    """Write to `path`, or to name-2, name-3... if it holds something else. Returns where the content is."""
    for number in count(1):
        target = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        if not target.exists():
            with replacing(target) as partial:
                partial.write_bytes(content)
        elif target.read_bytes() != content:
            continue
        break
    return target


def content_digest(path: Path) -> str:
    """Sixteen hexadecimal digits that stay the same when the file is moved or renamed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
