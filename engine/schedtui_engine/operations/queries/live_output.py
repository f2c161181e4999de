"""What several runs have written since they were last looked at, from one read."""

from collections.abc import Sequence
from typing import NamedTuple

from schedtui_engine.model.ledger import Chunk, chunk_id, chunk_prefix
from schedtui_engine.operations.operator import Operator
from schedtui_engine.state.output import joined
from schedtui_engine.store.contract import AFTER_ALL, Scan, under

_FIRST_LINES = 10  # Of a run that is looked at for the first time, only its last few lines are returned.


class Position(NamedTuple):
    run_id: str
    attempt: int
    offset: int | None = None  # None before the first look.


def read_live_output(operator: Operator, positions: Sequence[Position]) -> list[tuple[str, Position]]:
    """Returns each run's new text, with the position to pass next time."""
    scans = [_scan(*position) for position in positions]
    reading = operator.store.read(*scans)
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
