"""Writes that must happen together or not at all."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from schedtui_engine.model.record import Record

R = TypeVar("R", bound=Record)


class Write(NamedTuple):
    kind: type[Record]
    id: str
    expected: int  # The stamp that must be stored now; 0 if there must be no such record.
    record: Record | None  # None deletes.


class Changes:
    """A batch of compare-and-set writes. Each expects the version that its record had when it was read."""

    def __init__(self) -> None:
        self.stamp = int.from_bytes(os.urandom(6)) + 1
        self.in_doubt = False  # It was sent, and no answer came.
        self._writes: dict[tuple[type[Record], str], Write] = {}

    def put(self, record: R, /, **fields: Any) -> R:
        """Stores `record` with `fields` changed, and returns it as it will be stored."""
        stored = replace(record, stamp=self.stamp, **fields)
        self._note(record, stored)
        return stored

    def delete(self, record: Record) -> None:
        self._note(record, None)

    def include(self, other: "Changes") -> None:
        self._writes.update(other._writes)

    def _note(self, read: Record, stored: Record | None) -> None:
        key = (type(read), read.id)
        earlier = self._writes.get(key)
        expected = earlier.expected if earlier else read.stamp
        if stored is None and not expected:
            self._writes.pop(key, None)
        else:
            self._writes[key] = Write(*key, expected, stored)

    def __iter__(self) -> Iterator[Write]:
        return iter(self._writes.values())

    def __len__(self) -> int:
        return len(self._writes)
