"""Records to store, and short ways to do it."""

import pytest

from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Row, Status, slot_id
from schedtui_engine.model.record import Changes
from tests.formats.dumps import BACKENDS

# For what depends only on the database. PgBouncer differs from PostgreSQL in its sessions, and in nothing else.
on_each_backend = pytest.mark.parametrize("any_state", BACKENDS, indirect=True)


def row(slot, status=Status.SUCCEEDED, task_id="0123456789ab", **fields):
    names = {"task_id": task_id, "task": "backup", "key": "backup"}
    return Row(id=slot_id(task_id, slot), slot=slot, through=slot, status=status, **names, **fields)


def outage(id, end=0):
    """The simplest record with an index, in which its position is its id."""
    return Outage(id=id, start=0, end=end)


def putting(*records, **fields):
    changes = Changes()
    for record in records:
        changes.put(record, **fields)
    return changes


def save(store, *records, **fields):
    changes = putting(*records, **fields)
    store.commit(changes)
    return written(changes)


def written(changes):
    return [write.record for write in changes]


def ids(records):
    return [record.id for record in records]
