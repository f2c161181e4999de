"""What a run wrote."""

from msgspec import Struct

from schedtui_engine.model.ledger import Chunk, Row, chunk_id, chunk_prefix
from schedtui_engine.store.contract import AFTER_ALL, Get, Scan, Store, under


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
