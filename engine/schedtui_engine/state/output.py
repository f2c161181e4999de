"""Reads what runs wrote."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from schedtui_engine.model.ledger import Chunk, Row, chunk_id, chunk_prefix
from schedtui_engine.store.contract import AFTER_ALL, Get, Scan, Store, under

_FIRST_LINES = 10  # Of a run that is looked at for the first time, only its last few lines are returned.


class Output(Struct, frozen=True):
    text: str  # Raw: clean it before it reaches a terminal.
    offset: int  # Pass it back to get only what is new.
    row: Row | None  # The run at the same moment. Once it is no longer running, this attempt's text is whole.


def read_output(store: Store, run_id: str, attempt: int, offset: int = 0) -> Output:
    """Attempts count from 1."""
    chunks = Scan(Chunk, "in_order", chunk_id(run_id, attempt, offset), chunk_prefix(run_id, attempt) + AFTER_ALL)
    row = Get(Row, (run_id,))
    reading = store.read(chunks, row)
    return Output(*joined(reading[chunks], offset), reading.one(row))


def read_tail(store: Store, run_id: str, attempt: int, size: int) -> str:
    chunks = store.find(under(Chunk, "in_order", chunk_prefix(run_id, attempt), reverse=True, limit=20))[::-1]
    return joined(chunks, chunks[0].offset)[0][-size:] if chunks else ""


def joined(chunks: list[Chunk], offset: int = 0) -> tuple[str, int]:
    parts = []
    for chunk in chunks:
        if chunk.offset > offset:
            parts.append(f"\n[… {chunk.offset - offset:,} characters not kept …]\n")
        parts.append(chunk.text)
        offset = chunk.offset + len(chunk.text)
    return "".join(parts), offset


class Position(NamedTuple):
    run_id: str
    attempt: int
    offset: int | None = None  # None before the first look.


def read_live_output(store: Store, positions: Sequence[Position]) -> list[tuple[str, Position]]:
    """Returns each run's new text from one read, with the position to pass next time."""
    scans = [_scan(*position) for position in positions]
    reading = store.read(*scans)
    found = []
    for position, scan in zip(positions, scans, strict=True):
        if position.offset is None:
            chunks = reading[scan][::-1]
            text, offset = joined(chunks, chunks[0].offset if chunks else 0)
            text = "\n".join(text.split("\n")[-_FIRST_LINES - 1 :])
        else:
            text, offset = joined(reading[scan], position.offset)
        found.append((text, position._replace(offset=offset)))
    return found


def _scan(run_id: str, attempt: int, offset: int | None) -> Scan[Chunk]:
    prefix = chunk_prefix(run_id, attempt)
    if offset is None:
        return under(Chunk, "in_order", prefix, reverse=True, limit=_FIRST_LINES)
    return Scan(Chunk, "in_order", chunk_id(run_id, attempt, offset), prefix + AFTER_ALL)
