from itertools import islice

import pytest

from schedtui_engine.model.ledger import Attempt, Chunk, Row, Status, chunk_id, slot_id
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.queries.search import search


def stored(world, *outputs, status=Status.SUCCEEDED):
    """A run for each output, which is a list of chunks."""
    changes, rows = Changes(), []
    for slot, pieces in enumerate(outputs):
        id, size = slot_id("a" * 12, slot), 0
        for piece in pieces:
            changes.put(Chunk(id=chunk_id(id, 1, size), offset=size, text=piece))
            size += len(piece)
        attempt = Attempt(host="a", started_at=0, status=status, output_size=size if status is Status.SUCCEEDED else 0)
        rows.append(
            Row(id=id, task_id="a", task="a", key="a", slot=slot, through=slot, status=status, attempts=(attempt,))
        )
    world.store.commit(changes)
    return rows


@pytest.mark.parametrize("status", [Status.SUCCEEDED, Status.RUNNING, Status.LOST])
@pytest.mark.parametrize(
    ("pieces", "found"),
    [
        (["one\nsent OR", "D-7 today\n"], [(2, "sent ORD-7 today")]),
        (["\x1b[01;31m\x1b[KORD\x1b[m\x1b[K-7\r\n", "ord-7\x1b]0;title\x07"], [(1, "ORD-7"), (2, "ord-7")]),
        (["at ORD-6\rat ORD-7\rat ORD-8\n"], [(1, "at ORD-7")]),
        (["x" * 9000 + "ORD-7" + "y" * 9000], [(1, f"…{'x' * 200}ORD-7{'y' * 200}…")]),
        (["ORD\n-7"], []),
    ],
)
def test_text_is_found_as_a_person_reads_it(world, pieces, found, status):
    matches = search(world.store, stored(world, pieces, status=status), "Ord-7")
    assert [(match.line_number, match.line) for match in matches] == found


def test_first_match_reads_little_and_the_rest_takes_few_reads(world, monkeypatch):
    rows, asked, read = stored(world, *[["ORD-7\n"]] * 3000), [], world.store.read
    monkeypatch.setattr(world.store, "read", lambda *queries: asked.append(len(queries[0].ids)) or read(*queries))
    matches = search(world.store, rows, "ORD-7")
    assert (len(list(islice(matches, 1))), asked) == (1, [16])
    assert (len(list(matches)), len(asked)) == (2999, 8)
