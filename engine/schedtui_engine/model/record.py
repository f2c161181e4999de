"""What every stored record has in common."""

import hashlib
from typing import ClassVar

from msgspec import Struct


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A JSON document with an id, a version and a position in each index of its kind.

    Each name in `INDEXES` is an attribute that gives the record's position in that index, or None to stay out of it.
    Ids and positions are printable ASCII below `~`, at most 120 characters long, and unique within their kind.
    """

    TABLE: ClassVar[str]
    INDEXES: ClassVar[tuple[str, ...]] = ()

    id: str
    stamp: int = 0  # Names the commit that wrote this version; 0 until it is stored.


def digest(text: str | bytes, size: int = 6) -> str:
    """An id for users' text, which can be of any length and alphabet."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return hashlib.blake2b(data, digest_size=size).hexdigest()


def sortable(instant: float) -> str:
    """Whole seconds as text that sorts as they do."""
    return f"{min(max(int(instant), 0), 0xFFFFFFFF):08x}"
