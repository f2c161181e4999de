"""What every stored record has in common, and how changes to records are batched."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A JSON document with an id, a version and a position in each index of its kind.

    Each name in `INDEXES` is an attribute that gives the record's position in that index, or None to stay out of it.
    Ids and positions are printable ASCII below `~`, at most 120 characters long, and unique within their kind.
    """

    TABLE: ClassVar[str]
    INDEXES: ClassVar[tuple[str, ...]] = ()
    STEADY: ClassVar[int] = 0  # How many of the first indexes an update seldom moves a record in.

    id: str
    stamp: int = 0  # Names the commit that wrote this version; 0 until it is stored.


def digest(text: str | bytes, size: int = 6) -> str:
    """An id for users' text, which can be of any length and alphabet."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return hashlib.blake2b(data, digest_size=size).hexdigest()


def timed_id(at: float) -> str:
    """A new id that sorts by time."""
    return f"{sortable(at)}{int(at % 1 * 1_000_000):05x}-{os.urandom(4).hex()}"


@lru_cache(1024)  # Each write of a row asks several times, and the rows of one commit share their slot.
def sortable(instant: float) -> str:
    """Whole seconds as text that sorts as they do."""
    return f"{min(max(int(instant), 0), 0xFFFFFFFF):08x}"


R = TypeVar("R", bound=Record)


class Write(NamedTuple):
    kind: type[Record]
    id: str
    expected: int  # The stamp that must be stored now; 0 if there must be no such record.
    record: Record | None  # None deletes.
    before: Record | None = None  # All that is stored now, if that is known.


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

    def update(self, stored: R, changed: R) -> R:
        """As `put`, for a caller that has the record just as it is stored. A store may then send only what differs."""
        self._note(stored, changed := replace(changed, stamp=self.stamp), before=stored)
        return changed

    def require(self, record: Record) -> None:
        """The commit conflicts unless the record is still as it was read. It stays so, and keeps its stamp."""
        self._note(record, record)

    def delete(self, record: Record) -> None:
        self._note(record, None)

    def part(self, writes: Iterable[Write]) -> "Changes":
        """Some of these writes, as a commit of their own."""
        part = Changes()
        part.stamp, part._writes = self.stamp, {(write.kind, write.id): write for write in writes}
        return part

    def delete_stored(self, kind: type[Record], id: str, stamp: int) -> None:
        """For a record that was not read whole, and that these changes do not otherwise touch."""
        self._writes[kind, id] = Write(kind, id, stamp, None)

    def include(self, other: "Changes") -> None:
        self._writes.update(other._writes)

    def _note(self, read: Record, stored: Record | None, before: Record | None = None) -> None:
        kind, id, expected = type(read), read.id, read.stamp
        if earlier := self._writes.get((kind, id)):
            expected, before = earlier.expected, earlier.before
        if stored is None and not expected:
            self._writes.pop((kind, id), None)
        else:
            self._writes[kind, id] = Write(kind, id, expected, stored, before)

    def __iter__(self) -> Iterator[Write]:
        return iter(self._writes.values())

    def __len__(self) -> int:
        return len(self._writes)
