"""Finds text in the stored output of runs."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Chunk, Row, Status, chunk_id, chunk_prefix
from schedtui_engine.state.output import joined
from schedtui_engine.store.contract import Get, Store, under
from schedtui_engine.text.sanitising import output_line, without_colour

_LONGEST_TEXT = 1000
_LONGEST_LINE = 400  # Of a longer line, only what surrounds the match is kept.
_FIRST_READ, _LARGEST_READ = 1 << 16, 1 << 22  # Characters. Reads grow, so that the first match comes at once.
_ROW_WEIGHT = 1 << 12  # Each row also counts as this much, so that a match never waits for many silent runs.


class Match(Struct, frozen=True):
    row: Row
    attempt: int  # From 1.
    line_number: int  # From 1, in the output as `logs` prints it.
    line: str  # With no colour or control character.


def search(store: Store, rows: Iterable[Row], text: str) -> Iterator[Match]:
    """Each line that has `text`, in any case and whatever its colours. They come in the order of `rows`."""
    if not text or len(text) > _LONGEST_TEXT or "\n" in text:
        raise BadInput(f"the text to find must be one line, of 1 to {_LONGEST_TEXT:,} characters")
    return (
        Match(row, attempt, number, line)
        for batch in _batches(rows)
        for (row, attempt), output in zip(batch, _outputs(store, batch), strict=True)
        for number, line in _lines_with(text.lower(), output)
    )


def _batches(rows: Iterable[Row]) -> Iterator[list[tuple[Row, int]]]:
    """The attempts that have output, or may have while they run. A run that was lost never recorded its size."""
    batch, size, room = [], 0, _FIRST_READ
    for row in rows:
        for number, attempt in reversed(list(enumerate(row.attempts, 1))):
            if attempt.output_size or attempt.status in (Status.RUNNING, Status.LOST):
                batch.append((row, number))
                size += attempt.output_size
        size += _ROW_WEIGHT
        if size >= room and batch:
            yield batch
            batch, size, room = [], 0, min(room * 2, _LARGEST_READ)
    if batch:
        yield batch


def _outputs(store: Store, batch: list[tuple[Row, int]]) -> Iterator[str]:
    """Most output is one chunk, whose id is known, so one query gets all of those. Each other attempt takes a scan."""
    ids = [chunk_id(row.id, attempt, 0) for row, attempt in batch]
    first = {chunk.id: chunk.text for chunk in store.find(Get(Chunk, ids))}
    scans = {
        id: under(Chunk, "in_order", chunk_prefix(row.id, attempt))
        for id, (row, attempt) in zip(ids, batch, strict=True)
        if id in first and len(first[id]) != row.attempts[attempt - 1].output_size
    }
    reading = store.read(*scans.values()) if scans else None
    for id in ids:
        yield joined(reading[scans[id]])[0] if reading and id in scans else first.get(id, "")


def _lines_with(wanted: str, output: str) -> Iterator[tuple[int, str]]:
    if wanted not in (without_colour(output) if "\x1b" in output else output).lower():
        return
    for number, line in enumerate(output.split("\n"), 1):
        # Of a progress bar's states, `logs` shows only the last, but the match may be in any.
        for state in reversed(without_colour(line).split("\r")):
            if (start := state.lower().find(wanted)) >= 0:
                yield number, output_line(_around(state, start, len(wanted)), colour=False)
                break


def _around(line: str, start: int, length: int) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    first, stop = max(start - _LONGEST_LINE // 2, 0), start + length + _LONGEST_LINE // 2
    return ("…" if first else "") + line[first:stop] + ("…" if stop < len(line) else "")
