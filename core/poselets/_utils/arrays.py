"""Tables kept as a struct of arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from types import UnionType
from typing import Self, TypeVar, cast, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

Record = TypeVar("Record")


@dataclass(frozen=True)
class ArrayRecord:
    """A frozen dataclass that prints the shape of each array, and not its numbers."""

    def __init_subclass__(cls) -> None:
        cls.__repr__ = ArrayRecord.__repr__  # type: ignore[method-assign]  # or `dataclass` would write a long one

    def __repr__(self) -> str:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        parts = (
            f"{name} {np.shape(value) or value}"
            if isinstance(value, np.ndarray | np.generic | int | float)
            else name
            for name, value in values
        )
        return f"<{type(self).__name__}: {', '.join(parts)}>"


@dataclass(frozen=True)
class Table(ArrayRecord):
    """An `ArrayRecord` whose fields are arrays, or tables, all with the same number of rows."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: int | np.generic | slice | Sequence[int] | NDArray | None) -> Self:
        """The records chosen by a slice, a mask or an array of indices."""
        return type(self)(*[getattr(self, name)[rows] for name in self.__dataclass_fields__])

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        columns = ([getattr(table, field.name) for table in tables] for field in fields(cls))
        return cls(*(_join(column) for column in columns))


def flatten(record: object, name: str) -> dict[str, NDArray]:
    """The arrays and numbers in nested dataclasses and tuples, keyed by their dotted path from `name`."""
    parts: Iterable[tuple[object, object]]
    if is_dataclass(record):
        parts = ((field.name, getattr(record, field.name)) for field in fields(record))
    elif isinstance(record, tuple):
        parts = enumerate(record)
    else:
        return {} if record is None else {name: np.asarray(record)}
    return {path: array for key, part in parts for path, array in flatten(part, f"{name}.{key}").items()}


def unflatten(kind: type[Record], arrays: Mapping[str, NDArray], name: str) -> Record:
    """The inverse of `flatten`. A field with a default may be missing, so a record can gain fields."""
    stored = {key.removeprefix(f"{name}.").partition(".")[0] for key in arrays if key.startswith(f"{name}.")}
    if get_origin(kind) is UnionType:  # an optional part
        return unflatten(get_args(kind)[0], arrays, name)
    if get_origin(kind) is tuple:
        parts = (unflatten(get_args(kind)[0], arrays, f"{name}.{index}") for index in range(len(stored)))
        return cast(Record, tuple(parts))
    if is_dataclass(kind):
        present = ((field.name, cast(type, field.type)) for field in fields(kind) if field.name in stored)
        return kind(**{key: unflatten(part, arrays, f"{name}.{key}") for key, part in present})
    return cast(Record, arrays[name].item() if kind in (int, float) else arrays[name])


def rank_within(groups: NDArray[np.integer], scores: NDArray[np.number]) -> NDArray[np.integer]:
    """For each (n,) score, how many in its group come before it, highest first."""
    order = np.lexsort((-scores, groups))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def rows_by_group(groups: NDArray[np.integer], count: int) -> list[NDArray[np.integer]]:
    """The indices of the rows in each group, for (n,) group numbers from 0 to `count` - 1."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.searchsorted(groups[order], np.arange(1, count)))


def rounded_weights(weights: NDArray[np.floating]) -> NDArray[np.float32]:
    """With the precision of bfloat16, which is ample and more than halves their size in a compressed file."""
    bits = np.ascontiguousarray(weights, np.float32).view(np.uint32)
    return ((bits + np.uint32(0x8000)) & np.uint32(0xFFFF0000)).view(np.float32)


def sigmoid(values: NDArray[np.floating]) -> NDArray[np.floating]:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _join(column: list) -> Table | NDArray:
    return column[0].concatenate(column) if isinstance(column[0], Table) else np.concatenate(column)
