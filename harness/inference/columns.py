"""Many records of one dataclass, kept as one array for each field.

A hundred classifiers make 200,000 comparisons. They are computed and saved as arrays, and become
objects only where one is read.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any, Generic, Self, SupportsIndex, TypeVar

import numpy as np

from harness.arrays import Array

AnyRecord = TypeVar("AnyRecord")


class Columns(Generic[AnyRecord]):
    """Each field is an attribute: an array, or further `Columns` if the field is a dataclass."""

    def __init__(self, kind: type[AnyRecord], columns: dict[str, Any]) -> None:
        self.record_type, self.by_field = kind, columns

    @classmethod
    def of(cls, kind: type[AnyRecord], records: Iterable[AnyRecord]) -> Self:
        """Take records apart."""
        listed, columns = list(records), dict[str, Any]()
        for field in _list_fields(kind):
            values = (getattr(record, field.name) for record in listed)
            if is_dataclass(field.type):
                columns[field.name] = Columns.of(field.type, values)  # type: ignore[arg-type]
            else:
                columns[field.name] = np.fromiter(values, _choose_dtype(field), len(listed))
        return cls(kind, columns)

    @classmethod
    def fill(cls, kind: type[AnyRecord], n_records: int, **given: Any) -> Self:
        """Make records from an array or one value for each field. The others take their default."""
        columns = dict[str, Any]()
        for field in _list_fields(kind):
            value = given.get(field.name, field.default)
            if is_dataclass(field.type):
                is_default = value is MISSING
                columns[field.name] = Columns.fill(field.type, n_records) if is_default else value  # type: ignore[arg-type]
            else:
                columns[field.name] = np.empty(n_records, _choose_dtype(field))
                columns[field.name][:] = value
        return cls(kind, columns)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put one or more runs of records one after another."""
        columns = {}
        for name, first in parts[0].by_field.items():
            concatenate: Any = cls.join if isinstance(first, Columns) else np.concatenate
            columns[name] = concatenate([part.by_field[name] for part in parts])
        return cls(parts[0].record_type, columns)

    def take(self, positions: Array) -> Self:
        """Return a copy of the records at these positions."""
        columns = {name: column.take(positions) for name, column in self.by_field.items()}
        return type(self)(self.record_type, columns)

    def put(self, positions: Array, records: Self) -> None:
        """Overwrite the records at these positions."""
        for name, column in self.by_field.items():
            column.put(positions, records.by_field[name])

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("by_field", ()):  # While it is unpickled, it has none.
            raise AttributeError(name)
        return self.by_field[name]

    def __len__(self) -> int:
        return len(next(iter(self.by_field.values())))

    def __getitem__(self, position: SupportsIndex) -> AnyRecord:
        return next(iter(self.take(np.array([position]))))

    def __iter__(self) -> Iterator[AnyRecord]:
        lists = (
            one if isinstance(one, Columns) else one.tolist() for one in self.by_field.values()
        )
        for values in zip(*lists, strict=True):
            yield self.record_type(**dict(zip(self.by_field, values, strict=True)))


def _list_fields(kind: Any) -> tuple[Field[Any], ...]:
    return fields(kind)


def _choose_dtype(field: Field[Any]) -> Any:
    return field.type if field.type in (float, bool) else object
