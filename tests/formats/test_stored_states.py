"""Every release must open the states in the numbered folders, and carry on where they left off."""

import json
import re

import msgspec
import pytest

from schedtui_engine.operations.queries.health import problems
from schedtui_engine.store.contract import All, Scan
from schedtui_engine.store.format import VERSION
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import open_store
from tests.formats.dumps import BACKENDS, HERE, PREFIX, documents, load
from tests.formats.fields import described, holds
from tests.formats.generate import SAMPLES, schedule
from tests.support.world import World

REPLAYED = ["export 09:00", "billing 10:00", "billing 11:00", "backup 12:00", "billing 13:00", "billing 14:00"]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_ticks_go_on_and_replay_what_was_owed(request, backend, version, prefix):
    world = World(load(request, backend, version), prefix)
    world.schedule = schedule()
    with world.store:
        assert world.view.owed() == 5
        # One run of `report` was left waiting in the dead runner's line, and the other was asked for by hand.
        assert sorted(world.tick("14:10")) == sorted([*REPLAYED, "report 12:00", "report 12:00"])
        assert world.tick("14:11") == []
        assert world.tick("15:00") == ["billing 15:00"]
        assert world.view.control.restore is None
        urgent = {problem.subject for problem in problems(world.operator, world.view) if problem.urgent}
        assert urgent == ({"old"} if version == 1 else set())


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_record_is_read_whole_and_found_by_its_indexes(request, backend, prefix):
    location = load(request, backend, VERSION)
    for state in ("", SAMPLES):
        with open_store(location, prefix + state) as store:
            for kind in KINDS:
                records = store.find(All(kind))
                read = {record.id: json.loads(msgspec.json.encode(record)) | {"stamp": 0} for record in records}
                stored = documents(VERSION, kind.TABLE, PREFIX + state)
                assert read == {id: document | {"stamp": 0} for id, document in stored.items()}
                for index, record in ((index, record) for index in kind.INDEXES for record in records):
                    if position := getattr(record, index):
                        assert store.find(Scan(kind, index, position, f"{position} ")) == [record]


def test_states_hold_every_field_of_their_format():
    paths = re.findall(r"^(\S+):", (HERE / str(VERSION) / "fields.txt").read_text(), re.MULTILINE)
    tables = {path.partition(".")[0] for path in paths}
    stored = {table: documents(VERSION, table, PREFIX + SAMPLES) for table in tables}
    absent = {path for path in paths if not holds(stored, path.replace(".", ".*.", 1).split("."))}
    assert {path.partition(".")[0] for path in absent} == {"format"}  # An unfinished state cannot be opened.


def test_no_stored_field_changes_without_a_decision():
    assert described() == (HERE / str(VERSION) / "fields.txt").read_text().splitlines(), (
        "What is stored has changed. An older release drops a field that it does not know when it rewrites a record. "
        "If this format has been released, raise VERSION and add a migration. Then run tests.formats.generate."
    )
