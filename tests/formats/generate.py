"""Writes the stored state of the present format: python -m tests.formats.generate

Run it for a new format. The state of a format that has been released is never written again.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from schedtui_engine.model import transitions
from schedtui_engine.model.control import Findings, Pause, PauseNews
from schedtui_engine.model.cursor import Leftover
from schedtui_engine.model.fleet import Process, Server, Use
from schedtui_engine.model.ledger import Attempt, Chunk, Incident, Period, Status, chunk_id
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.model.task import Kind, Replay, Task
from schedtui_engine.operations.actions import pausing, requests
from schedtui_engine.planning import stretches
from schedtui_engine.store.contract import All
from schedtui_engine.store.format import VERSION
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import open_store
from schedtui_engine.timing.slots import Timing, Window
from tests.formats.fields import described
from tests.support.servers import RedisServer
from tests.support.world import World, at, schedule_of

HERE = Path(__file__).parent
PREFIX = "kept_"


def schedule():
    return schedule_of(
        billing=lambda t: t.hourly().timezone("Europe/Berlin").between("06:00", "22:00").replay_on_catchup(),
        backup=lambda t: t.daily_at("12:00").without_overlapping().replay_on_catchup(),
        report=lambda t: t.daily_at("12:00"),
        export=lambda t: t.daily_at("09:00").replay_on_catchup(),
    )


def live(world):
    """A failure, an outage, a request, and a runner that dies in the middle of its line."""
    world.schedule, world.settings = schedule(), {"auto_catch_up": False}
    world.outcome = lambda row: Status.FAILED if row.task == "export" else Status.SUCCEEDED
    world.tick("09:00")
    world.outcome = lambda row: Status.RUNNING if row.task == "backup" else Status.SUCCEEDED
    world.clock.set(at("12:00"))
    world.runner().tick()
    requests.run_now(world.operator, world.view, world.task("report"))
    pausing.interrupt(world.operator)


def amended(record):
    """With nothing of this machine in it, and with the fields that the story leaves unset."""
    over = Pause(since=at("08:00"), by="ops", reason="a deploy", until=at("08:30"))
    news = (PauseNews(True, "report", "a deploy"),)
    findings = Findings((("no server ticked for 1h", "", ""),), (), (at("07:00"), at("08:00")))
    leftover = Leftover(Timing("0 7 * * *", "Asia/Tokyo", 30, (Window(0, 60, False),), (20_000,)), 60, 120)
    fields = {
        "servers": {"schedule_path": "/srv/shop/schedule.py", "boot": "boot-1", "uid": 1000},
        "leases": {
            "process": Process("boot-1", "pid:[1]", 4242, "17"),
            "release": "r",
            "stopping": True,
            "reprieved": True,
        },
        "control": {
            "pause": over,
            "task_pauses": {"report": over},
            "maintenance": over,
            "news": news,
            "findings": (findings,),
        },
        "cursors": {
            "caught_up": 60,
            "crowded_until": int(at("08:00")),
            "pruned_through": int(at("07:00")),
            "leftover": leftover,
        },
    }
    return replace(record, **fields.get(record.TABLE, {}))


def relics():
    """A task and a server that are gone."""
    long_ago = int(at("2026-05-01T00:00"))
    switches = "background even_when_paused even_in_maintenance at_boot conditional has_before has_after"
    task = Task(
        id=digest("old@web-0"),
        key="old@web-0",
        name="old",
        kind=Kind.CALL,
        timing=Timing("0 0 * * *", "Asia/Tokyo", 30, (Window(0, 60, False),), (20_000,)),
        summary="shop.old",
        description='Zoë\'s "old" task, 100% gone 🎉',
        place="schedule.py:3",
        jitter_seconds=5,
        replay=Replay(2, 10, True, True, 3600.0),
        lock_minutes=5.0,
        timeout_seconds=60.0,
        warn_after_minutes=0.5,
        own_host="web-0",
        hosts=("web-0",),
        dormant="it runs on web-0",
        stores_output=False,
        since=long_ago - 86400.0,
        retired_at=long_ago + 86400.0,
        pruned_through=long_ago - 1,
        **dict.fromkeys(switches.split(), True),
    )
    attempt = Attempt(host="web-0", started_at=long_ago, status=Status.INTERRUPTED, error="told to stop", output_size=8)
    marks = {"given_up": True, "cancelling": "ops", "told_to_stop": True, "overdue": True, "warning": "a hook failed"}
    run = replace(transitions.waiting(task, long_ago, attempts=(attempt,), **marks), status=attempt.status, owed=False)
    stretch = replace(transitions.waiting(task, long_ago + 54090, timing=task.timing), status=Status.MISSED, owed=False)
    yield from (task, run, stretches.as_new(stretch, 1))
    yield Chunk(id=chunk_id(run.id, 1, 0), offset=0, text="\x1b[31mno\n")
    yield Incident(id=task.id, run_id=run.id, slot=run.slot, locked_out=1, alerted_give_up=True, folded=2)
    yield Period(id=digest("old May"), task="old", key="2026-05", owner="gone", completed_at=long_ago + 1.0)
    yield Server(
        id=digest("web-0"),
        host="web-0",
        skew=1.5,
        releases={"r": Use("old.py", long_ago, 1)},
        load_error="old.py:1: no such module",
        load_failure=("old.py", float(long_ago)),
        refusal="its clock is wrong",
        stopped=True,
        silence_announced=True,
    )


def save(records, location):
    changes = Changes()
    for record in records:
        changes.put(replace(record, stamp=0))
    with open_store(location, PREFIX) as store:
        store.commit(changes)


def redis_dump(server):
    dump = {}
    for key in sorted(key.decode() for key in server.command("KEYS", "*")):
        if server.command("TYPE", key) == b"hash":
            dump[key] = {id.decode(): value.decode() for id, value in sorted(server.command("HGETALL", key).items())}
        else:
            dump[key] = [member.decode() for member in server.command("ZRANGE", key, 0, -1)]
    return json.dumps(dump, indent=1) + "\n"


def main():
    folder = HERE / str(VERSION)
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, RedisServer() as redis:
        world = World(f"{scratch}/lived.db")
        with world.store:
            live(world)
            records = [*(amended(record) for kind in KINDS for record in world.store.find(All(kind))), *relics()]
        for location in (f"{scratch}/state.db", redis.url):
            save(records, location)
        with closing(sqlite3.connect(f"{scratch}/state.db")) as database:
            (folder / "state.sql").write_text("\n".join(database.iterdump()) + "\n", encoding="utf-8")
        (folder / "redis.json").write_text(redis_dump(redis))
    (folder / "fields.txt").write_text("\n".join(described()) + "\n")


if __name__ == "__main__":
    main()
