import time

import pytest
from msgspec.structs import replace

from schedtui_engine.base.errors import Refused, StoreError
from schedtui_engine.model.control import Control
from schedtui_engine.model.fleet import Lease, Lock, Process, Server
from schedtui_engine.model.ledger import OnceKey, Row, Status
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.store.contract import All, under
from schedtui_engine.store.copying import copy_state
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import Mode, open_store
from tests.store.records import on_each_backend, outage, row, save


def lease(expires_at):
    return Lease(id="l", host="web1", process=Process("", "", 1, ""), expires_at=expires_at)


def contents(store):
    records = [record for kind in KINDS if kind not in (Lease, Lock) for record in store.find(All(kind))]
    blank = {Control: {"identity": "", "state_id": ""}}  # A copy is another state, in another database.
    return sorted(repr(replace(record, stamp=0, **blank.get(type(record), {}))) for record in records)


@pytest.fixture
def source(tmp_path):
    with open_store(str(tmp_path / "source.db")) as store:
        save(store, *(row(slot) for slot in range(1450)), row(9999, Status.MISSED, owed=True), outage("a"))
        save(
            store,
            Timeline(id="never"),
            Control(identity="ours", state_id="ours"),
            OnceKey(id="p", task="bill"),
        )
        save(store, lease(0), Lock(id="k", task="t", run_id="r", owner="l", host="h", acquired_at=0, expires_at=1))
        yield store


@pytest.fixture
def target(tmp_path):
    with open_store(str(tmp_path / "target.db")) as store:
        yield store


@on_each_backend
def test_all_but_leases_and_locks_is_copied(source, store):
    told = []
    counts = copy_state(source, store, lambda *news: told.append(news))
    assert contents(store) == contents(source)
    assert (counts["ledger"], counts["timelines"], counts["once_keys"], counts["audit"]) == (1451, 1, 1, 0)
    assert [count for table, count in told if table == "ledger"] == [1000, 1451]
    assert [row.slot for row in store.find(under(Row, "unsettled", "open:"))] == [9999]
    assert [(each.identity, each.state_id in ("", "ours")) for each in store.find(All(Control))] == [("", False)]
    assert store.find(All(Lease)) == store.find(All(Lock)) == []


@pytest.mark.parametrize("any_state", ["sqlite", "redis"], indirect=True)
def test_an_interrupted_copy_is_refused_until_it_is_made_again(source, store, any_state):
    def interrupt(table, count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy_state(source, store, interrupt)
    with pytest.raises(StoreError, match="unfinished copy"):
        open_store(*any_state)
    source.update(lambda changes: changes.delete(source.get(Row, row(0).id)))
    with open_store(*any_state, mode=Mode.COPY) as again:
        copy_state(source, again)
    with open_store(*any_state) as whole:
        assert contents(whole) == contents(source)


def test_a_target_that_has_records_is_left_alone(source, target):
    save(target, outage("theirs"))
    before = contents(target)
    with pytest.raises(Refused, match="already a state"):
        copy_state(source, target)
    with open_store(target.label) as reopened:
        assert contents(reopened) == before


@pytest.mark.parametrize(
    "sign",
    [
        replace(lease(time.time() + 9999), id="live"),
        row(5000, Status.RUNNING, owner="l"),
        row(5000, Status.WAITING, owed=True, owner="l"),
    ],
)
def test_a_source_in_use_is_refused(source, target, sign):
    save(source, sign)
    with pytest.raises(Refused, match="Stop every runner"):
        copy_state(source, target)
    assert contents(target) == []


def test_a_slot_that_a_stopped_runner_gave_back_is_copied(source, target):
    save(source, row(5000, Status.WAITING, owed=True))
    copy_state(source, target)
    assert contents(target) == contents(source)


def test_a_tick_during_the_copy_leaves_it_unfinished(source, target):
    with pytest.raises(Refused, match="changed during the copy"):
        copy_state(source, target, lambda table, count: save(source, Server(id=f"{table}{count}", host="web1")))
    with pytest.raises(StoreError, match="unfinished copy"):
        open_store(target.label)
