"""What every store does."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.base.errors import NoState, Refused, StoreError
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Attempt, Chunk, Row, Status
from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.contract import All, Conflict, Get, Scan, under
from schedtui_engine.store.format import VERSION, Format
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.store.summaries import Total, Totals
from tests.formats.dumps import BACKENDS
from tests.formats.fields import sample
from tests.store.records import ids, on_each_backend, outage, putting, row, save


@on_each_backend
def test_records_come_back_as_they_were_put(store):
    text = 'it\'s "100%s" \\ ; -- \0 \n\t\x1b[31m é 🎉 \u2028' * 30_000
    (chunk,) = save(store, Chunk(id="c", offset=2**40, text=text))
    assert store.get(Chunk, "c") == chunk


def test_one_read_answers_each_query(store):
    a, b, c = save(store, outage("a"), outage("b"), outage("c"))
    everything, nothing, no_ids = All(Outage), All(Row), Get(Outage, [])
    some, last = Get(Outage, ["a", "a", "A", "b ", "x'\0é"]), Scan(Outage, "by_start", reverse=True, limit=2)
    reading = store.read(nothing, everything, no_ids, some, last)
    assert set(reading[everything]) == {a, b, c}
    assert (reading[nothing], reading[no_ids], reading[some], reading[last]) == ([], [], [a], [c, b])


def test_a_read_takes_any_number_of_queries(store):
    saved = save(store, *(outage(str(number)) for number in range(250)))
    queries = [Get(Outage, [record.id]) for record in saved]
    reading = store.read(*queries)
    assert [reading.one(query) for query in queries] == saved


def test_every_index_of_every_kind_can_be_read(store):
    queries = [*map(All, KINDS), *(Scan(kind, index) for kind in KINDS for index in kind.INDEXES)]
    reading = store.read(*queries)
    assert [reading[query] for query in queries] == [[]] * len(queries)


@on_each_backend
def test_scans_follow_byte_order(store):
    chance = random.Random(1)

    def word():
        return "".join(chance.choices("aAbB09:-_ %'\\}", k=chance.randint(1, 3)))

    positions = sorted({word() for _ in range(400)} | {"z" * 120})
    save(store, *map(outage, positions))
    for _ in range(60):
        start, stop, reverse, limit = word(), word(), chance.random() < 0.5, chance.choice([None, 0, 1, 7])
        expected = sorted((position for position in positions if start <= position < stop), reverse=reverse)
        assert ids(store.find(Scan(Outage, "by_start", start, stop, reverse, limit))) == expected[:limit]
    for reverse in (False, True):
        pages = store.pages(Scan(Outage, "by_start", reverse=reverse), size=7)
        assert [id for page in pages for id in ids(page)] == sorted(positions, reverse=reverse)


def test_indexes_follow_updates_and_deletions(store):
    def found():
        scans = under(Row, "unsettled", "open:"), under(Row, "by_status", "failed:"), Scan(Row, "by_slot")
        return [len(store.find(scan)) for scan in scans]

    (each,) = save(store, row(60, Status.RUNNING))
    assert found() == [1, 0, 1]
    (each,) = save(store, each, status=Status.FAILED, through=120)
    assert found() == [0, 1, 1]
    store.update(lambda changes: changes.delete(each))
    assert found() == [0, 0, 0]
    save(store, row(60))
    assert found() == [0, 0, 1]


@pytest.mark.parametrize("company", [0, 2], ids=["alone", "in a batch"])
def test_a_stale_write_changes_nothing(store, company):
    old, gone = save(store, outage("m"), outage("n"))
    (current,) = save(store, old, end=1)
    store.update(lambda changes: changes.delete(gone))
    for write, record in (("put", outage("m")), ("put", old), ("delete", old), ("put", gone), ("delete", gone)):
        changes = putting(*[outage("a"), outage("z")][:company])
        getattr(changes, write)(record)
        with pytest.raises(Conflict):
            store.commit(changes)
        assert store.find(All(Outage)) == [current]


@on_each_backend
def test_a_required_record_stays_as_it_is_and_must_not_have_changed(store):
    (read,) = save(store, row(60))
    first, second = putting(outage("a")), putting(outage("b"))
    first.require(read)
    second.require(read)
    store.commit(first)
    assert store.find(All(Row)) == [read]
    save(store, read, warning="late")
    with pytest.raises(Conflict):
        store.commit(second)
    assert ids(store.find(All(Outage))) == ["a"]


@on_each_backend
def test_thousands_of_records_go_in_one_commit(store):
    rows = save(store, *(row(slot) for slot in range(5000)))
    assert sorted(store.find(Get(Row, ids(rows))), key=lambda row: row.slot) == rows
    save(store, rows[-1], warning="changed first")
    with pytest.raises(Conflict):
        save(store, *rows, status=Status.FAILED)
    assert store.find(Scan(Row, "by_status")) == []


@pytest.mark.parametrize(
    ("any_state", "connections"),  # Threads take turns at one connection in the same way on every server.
    [("sqlite", 1), ("postgres", 1), *((each, 4) for each in (*BACKENDS, "pgbouncer"))],
    indirect=["any_state"],
)
def test_rivals_lose_no_update_and_see_no_half_commit(any_state, store, connections):
    stores = [open_store(*any_state) for _ in range(connections)]

    def count(number):
        own = stores[number % connections]

        def add_one(changes):
            queries = [Get(Outage, [id]) for id in ("ab" if number % 2 else "ba")]
            reading = own.read(*queries)
            pair = [reading.one(query) or outage(query.ids[0]) for query in queries]
            assert pair[0].end == pair[1].end
            for record in pair:
                changes.put(record, end=record.end + 1)

        for _ in range(25):
            own.update(add_one)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(4)))
    for each in stores:
        each.close()
    assert [record.end for record in store.find(All(Outage))] == [100, 100]


# They are forks of one interpreter, which has loaded all that they need but has not touched the state.
CLAIMANTS = """
import multiprocessing, os, sys
from schedtui_engine.model.record import Changes
from schedtui_engine.model.fleet import Outage
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.opening import open_store
import schedtui_engine.store.sql.schema

for module in sys.argv[3:]:
    __import__(module)

def claim():
    together.wait()
    with open_store(*sys.argv[1:3]) as store:
        changes = Changes()
        changes.put(Outage(id="slot", start=0, end=0))
        try:
            store.commit(changes)
            os.write(1, b"won ")
        except Conflict:
            os.write(1, b"lost ")

forks = multiprocessing.get_context("fork")
together = forks.Barrier(8)
for _ in range(8):
    forks.Process(target=claim).start()
"""
DRIVERS = {
    "redis": ["schedtui_engine.store.redis.store"],
    "postgresql": ["schedtui_engine.store.sql.postgres", "sqlalchemy.dialects.postgresql"],
    "mysql": ["schedtui_engine.store.sql.mysql", "sqlalchemy.dialects.mysql"],
}


def test_eight_processes_create_it_at_once(any_state):
    modules = DRIVERS.get(any_state.location.partition(":")[0], ["schedtui_engine.store.sql.sqlite"])
    results = subprocess.check_output([sys.executable, "-c", CLAIMANTS, *any_state, *modules], text=True)
    assert sorted(results.split()) == ["lost"] * 7 + ["won"]


def test_the_clock_is_the_stores_unless_one_is_given(any_state, store):
    before = time.time()
    assert before - 0.001 <= store.read().now <= time.time() + 0.001
    with open_store(*any_state, clock=ManualClock(42)) as other:
        assert other.read(All(Outage)).now == 42


@pytest.mark.parametrize("mode", [Mode.READ, Mode.WRITE, Mode.UPGRADE])
def test_only_a_runner_creates_the_state(any_state, mode):
    for _ in range(2):
        with pytest.raises(NoState):
            open_store(*any_state, mode=mode)


def test_a_reader_cannot_commit(any_state, store):
    with open_store(*any_state, mode=Mode.WRITE) as writer, open_store(*any_state, mode=Mode.READ) as reader:
        saved = save(writer, outage("a"))
        with pytest.raises(Refused, match="reading only"):
            save(reader, outage("b"))
        assert reader.find(All(Outage)) == saved


def test_prefixes_do_not_meet_and_are_only_data(any_state, store):
    save(store, outage("ours"))
    with open_store(any_state.location, any_state.prefix + "a:b.c-\"'`%s?;") as other:
        assert other.find(All(Outage)) == []
        theirs = save(other, outage("ours", 1), outage("theirs"))
        assert other.find(Scan(Outage, "by_start")) == theirs
    assert [(record.id, record.end) for record in store.find(All(Outage))] == [("ours", 0)]


@on_each_backend
def test_a_newer_format_is_refused(any_state, store):
    save(store, *store.find(All(Format)), version=VERSION + 1)
    for mode in Mode:
        with pytest.raises(StoreError, match=f"format {VERSION + 1}.*Upgrade"):
            open_store(*any_state, mode=mode)


@on_each_backend
def test_a_damaged_record_is_named_by_its_table(store, prefix):
    class Impostor(Record, frozen=True, kw_only=True):
        TABLE = Outage.TABLE
        start: str

    save(store, Impostor(id="a", start="soon"))
    with pytest.raises(StoreError, match=f"{prefix}outages is damaged"):
        store.find(All(Outage))


@on_each_backend
def test_text_that_is_not_unicode_fails_the_whole_commit_clearly(store):
    with pytest.raises(StoreError, match="surrogate"):
        save(store, outage("a"), Chunk(id="c", offset=0, text="\udcff"))
    assert store.find(All(Outage)) == []


def test_a_sound_store_has_no_warnings(store):
    assert store.warnings() == []


@on_each_backend
def test_every_field_of_a_row_comes_back(store):
    text = 'it\'s "100%s" \\u0000 \\ é 🎉 \x1b'
    attempt = Attempt(host=text, started_at=1780315200.1234567, error=text, cpu_seconds=1e-7, peak_memory=2**40)
    rows = [
        replace(sample(Row), stamp=0),
        row(60, params={"b": 1.0, "a": text + "\0", "c": True}, attempts=(attempt,)),
        row(120),
    ]
    for fields in ({}, {"warning": text}):
        rows = save(store, *rows, **fields)
        assert repr([store.get(Row, each.id) for each in rows]) == repr(rows)


def test_a_nul_in_an_error_does_not_keep_its_row_out(store):
    (saved,) = save(store, row(60, attempts=(Attempt(host="a", started_at=1, error="a\0b\\\0"),)))
    assert store.get(Row, saved.id).last.error.replace("\ufffd", "\0") == saved.last.error


@on_each_backend
def test_totals_are_those_of_the_rows(store):
    chance, rows = random.Random(3), []
    for slot in range(300):
        started = slot + chance.choice([0, 5, 6])
        attempts = (Attempt(host="a", started_at=started, finished_at=chance.choice([None, started + slot % 7])),)
        status, task_id = chance.choice([Status.FAILED, Status.MISSED]), chance.choice(["a" * 12, "b" * 12])
        each = row(slot, status, task_id, owed=slot % 3 == 0, count=slot % 2 + 1, attempts=attempts[: slot % 5])
        rows.append(replace(each, id=each.id + chance.choice(["", "", "-x0001", "-s0001"])))
    save(store, *rows)
    whole = Totals(Total, "by_slot", limit=1000, grace=5)
    assert set(store.find(whole)) == set(whole.of(rows))
    first = store.find(replace(whole, limit=100))
    second = store.find(replace(whole, start=first[0].next_start))
    assert sum(total.slots for total in first) == 150
    assert set(second) == set(whole.of(rows[100:]))


@on_each_backend
def test_an_update_stores_what_differs_and_keeps_the_rest(store):
    full, plain, other = replace(sample(Row), stamp=0), row(60), row(120)
    stored = save(store, full, plain, other)
    swapped = [replace(plain, id=full.id), replace(full, id=plain.id), other]
    for wanted in (swapped, [replace(each, warning="w") for each in swapped]):
        changes = Changes()
        before, stored = stored, [changes.update(old, new) for old, new in zip(stored, wanted, strict=True)]
        store.commit(changes)
        assert [store.get(Row, each.id) for each in stored] == stored
    changes = Changes()
    changes.update(before[2], other)
    with pytest.raises(Conflict):
        store.commit(changes)
