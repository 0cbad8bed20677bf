"""Tables kept as a struct of arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self, TypeVar

import numpy as np

Record = TypeVar("Record")


@dataclass(frozen=True)
class Table:
    """A frozen dataclass whose fields are arrays, or tables, with one row a record."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Any) -> Self:
        """The records chosen by a slice, a mask or an array of indices."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        columns = ([getattr(table, field.name) for table in tables] for field in fields(cls))
        return cls(*(_join(column) for column in columns))


def flatten(record: Any, name: str) -> dict[str, np.ndarray]:
    """The arrays and numbers of a nested dataclass, keyed by their dotted path from `name`."""
    if not is_dataclass(record):
        return {name: np.asarray(record)}
    parts = (flatten(getattr(record, field.name), f"{name}.{field.name}") for field in fields(record))
    return {key: array for part in parts for key, array in part.items()}


def unflatten(kind: type[Record], arrays: Mapping[str, np.ndarray], name: str) -> Record:
    """The inverse of `flatten`."""
    values: list[Any] = []
    for field in fields(kind):  # type: ignore[arg-type]
        key = f"{name}.{field.name}"
        if isinstance(field.type, type) and is_dataclass(field.type):
            values.append(unflatten(field.type, arrays, key))
        else:
            values.append(field.type(arrays[key]) if field.type in (int, float) else arrays[key])
    return kind(*values)


def rank_within(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each (n,) score, how many in its group come before it, highest first."""
    order = np.lexsort((-scores, groups))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def rows_by_group(groups: np.ndarray, count: int) -> list[np.ndarray]:
    """The indices of the rows in each group, for (n,) group numbers from 0 to `count` - 1."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.searchsorted(groups[order], np.arange(1, count)))


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _join(column: list) -> Any:
    return column[0].concatenate(column) if isinstance(column[0], Table) else np.concatenate(column)
