"""What format 1 stored differently: reasons, the keys of tasks with secrets, and the cursors of several releases."""

import json
import sqlite3
from contextlib import closing

import pytest

from schedtui import Schedule
from schedtui_engine.model.ledger import OnceKey
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import digest, sortable
from schedtui_engine.store.contract import All
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.migrations.format_1.history import reason_of
from tests.formats.dumps import PREFIX, text_of
from tests.support.world import World, at, schedule_of

SENTENCES = {
    "no tick came in time": Cause.DOWNTIME,
    "no tick came in time, and then its timing changed": Cause.RETIMED,
    "the clock was set back, to before the task's recorded history": Cause.CLOCK,
    "task paused by ada": Cause.PAUSE,
    "schedule paused by ada l: see: {this}\nand that": Cause.PAUSE,
    "maintenance mode by ada: moving": Cause.MAINTENANCE,
    "locked by run 0123456789ab-6a1d7440-x603b on web 1 since 2026-06-01T12:00:07Z": Cause.LOCK,
    "100 runs of it are still running": Cause.OVERLOAD,
    "its slots come faster than the server can start them": Cause.OVERLOAD,
    "its when() filter was false": Cause.FILTER,
    "its skip() filter was true": Cause.FILTER,
    "its wait_until() is not true yet": Cause.NOT_READY,
    "in_order: waits for the slot of 2026-06-01T12:00:00Z": Cause.ORDER,
    "attempt 2: timed_out": Cause.RETRY,
    "passed over: older than within=1d 12h": Cause.WITHIN,
    "passed over: older than within=45s": Cause.WITHIN,
    "passed over: latest_only replays only the newest": Cause.LATEST_ONLY,
    "cancelled by ada": Cause.CANCELLED,
    "cancelled by ada: not needed": Cause.CANCELLED,
    "resolved by ada: paid by hand": Cause.RESOLVED,
    "discarded by ada after a pause": Cause.DISCARDED,
}


def test_each_sentence_becomes_fields_that_give_it_back():
    reasons = [reason_of(sentence, "backup") for sentence in SENTENCES]
    assert {reason.words(): reason.cause for reason in reasons} == SENTENCES
    assert reason_of("no tick came in time, and then it left the schedule", "").cause is Cause.REMOVED
    assert reason_of("edited by hand", "").note == "edited by hand"


@pytest.fixture
def upgraded(tmp_path):
    """Makes a world from records of format 1, given by table."""

    def make(**tables):
        with closing(sqlite3.connect(path := tmp_path / "state.db")) as database, database:
            script = text_of(1, "state.sql", PREFIX).splitlines()
            database.executescript("\n".join(line for line in script if "INSERT" not in line or "format" in line))
            for table, records in tables.items():
                for record in records:
                    columns = {"id": record.get("id", table), "stamp": 1, "body": json.dumps(record | {"stamp": 1})}
                    columns |= (
                        {"by_slot": f"{sortable(record['through'])}:{record['id']}"} if "through" in record else {}
                    )
                    marks = ", ".join("?" * len(columns))
                    sql = f"INSERT INTO {PREFIX}{table} ({', '.join(columns)}) VALUES ({marks})"
                    database.execute(sql, [*columns.values()])
        worlds.append(World(str(path), PREFIX))
        return worlds[0]

    worlds = []
    yield make
    worlds[0].store.close()


def task(name, expression, key=None, **fields):
    key = key or name
    return {"id": digest(key), "key": key, "name": name, "kind": "exec", "timing": {"expression": expression}} | {
        "summary": "true", "replay": {}, "since": at("2026-05-01T00:00"), **fields,
    }  # fmt: skip


def cursor(task, start, timing=None, **fields):
    encoded = json.dumps(timing or task["timing"], separators=(",", ":"))
    start = int(at(start))
    return {
        "id": f"{task['id']}-{digest(encoded, 4)}",
        "start": start,
        "due": start,
        "since": int(task["since"]),
    } | fields


def server(host, **ticks):
    releases = {release: {"file": "schedule.py", "last_tick": at(time)} for release, time in ticks.items()}
    return {"id": digest(host), "host": host, "last_tick": max(map(at, ticks.values())), "releases": releases}


def test_task_with_a_secret_in_its_name_keeps_its_ledger_pause_and_periods_without_it(upgraded):
    line = "PGPASSWORD=hunter2x pg_dump shop"
    dump = task(line, "0 * * * *", key=f"{line}|0 * * * *|UTC", summary=line)
    slot, own = int(at("11:00")), cursor(dump, "12:00")
    row = {"id": f"{dump['id']}-{sortable(slot)}", "task_id": dump["id"], "task": line, "key": dump["key"]}
    world = upgraded(
        tasks=[dump],
        cursors=[own],
        catalog=[{"releases": {"r": [own["id"]]}}],
        servers=[server("web-1", r="11:59")],
        ledger=[row | {"slot": slot, "through": slot, "status": "succeeded"}],
        periods=[{"id": digest(f"{line}\nMay", 16), "task": line, "key": "May", "completed_at": 1.0}],
        control=[{"task_pauses": {line: {"since": at("11:30"), "by": "ada", "until": at("12:30")}}}],
    )
    assert "hunter2x" not in repr([world.store.find(All(kind)) for kind in KINDS])
    world.schedule = Schedule()
    world.schedule.exec(line).hourly().timezone("UTC").replay_on_catchup()
    assert world.tick("12:00") == []
    world.tick("12:31")
    (known,) = world.view.tasks
    assert (known.id, world.story()) == (dump["id"], ["11:00 succeeded", "12:00 succeeded"])
    assert world.store.get(OnceKey, digest(f"{known.lineage}\nMay", 16)).completed_at == 1


def test_slots_that_an_old_timing_had_missed_get_their_row(upgraded):
    daily, earlier = task("daily", "0 20 * * *"), {"expression": "0 11 * * *"}
    leftover = {"timing": earlier, "start": int(at("11:00")), "stop": int(at("13:58"))}
    old, new = cursor(daily, "11:00", earlier, leftover=leftover), cursor(daily, "20:00")
    world = upgraded(
        tasks=[daily],
        cursors=[old, new],
        catalog=[{"releases": {"a": [old["id"]], "b": [new["id"]]}}],
        servers=[server("web-1", a="10:00", b="14:00")],
    )
    (row,) = world.rows()
    assert (row.slot, row.count, row.cause, row.owed, row.given_up) == (at("11:00"), 1, Cause.RETIMED, False, True)
    world.schedule = schedule_of(daily=lambda t: t.daily_at("20:00").replay_on_catchup())
    assert (world.tick("14:01"), world.tick("20:00")) == ([], ["daily 20:00"])


def test_task_that_only_a_long_gone_host_had_is_retired_and_owes_nothing(upgraded):
    gone, kept = task("gone", "0 * * * *"), task("kept", "0 * * * *")
    cursors = [cursor(gone, "2026-05-10T01:00"), cursor(kept, "12:00")]
    world = upgraded(
        tasks=[gone, kept],
        cursors=cursors,
        catalog=[{"releases": {"a": [each["id"] for each in cursors], "b": [cursors[1]["id"]]}}],
        servers=[server("pod-1", a="2026-05-10T00:30"), server("pod-2", b="11:59")],
    )
    world.schedule = schedule_of(kept=lambda t: t.hourly().replay_on_catchup())
    assert world.tick("12:00") == ["kept 12:00"]
    assert (world.rows("gone"), world.task("gone").retired_at) == ([], at("2026-05-10T00:30"))
