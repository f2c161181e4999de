"""Writes the stored states of the present format: python -m tests.formats.generate

Run it whenever a record changes before a format is released. The states of a released format are never written again.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from schedtui_engine.model.fleet import Process
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions import pausing, requests
from schedtui_engine.store.contract import All
from schedtui_engine.store.format import VERSION
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import open_store
from tests.formats.dumps import HERE, PREFIX, mysql_dump, postgres_dump, redis_dump
from tests.formats.fields import described, sample
from tests.support.servers import MysqlServer, PostgresServer, RedisServer
from tests.support.world import World, at, schedule_of

SAMPLES = "sample_"  # Follows the prefix of a second state, which has one record of each kind with every field set.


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


def anonymous(record):
    """With nothing of this machine in it."""
    served = record.schedules if record.TABLE == "servers" else {}
    served = {name: replace(each, path="/srv/shop/schedule.py") for name, each in served.items()}
    fields = {
        "servers": {"schedules": served, "boots": {"schedule.py": "boot-1"}, "uid": 1000},
        "leases": {"process": Process("boot-1", "pid:[1]", 4242, "17"), "reprieved": True},
    }.get(record.TABLE, {})
    return replace(record, **fields)


def save(records, location, prefix):
    changes = Changes()
    for record in records:
        changes.put(replace(record, stamp=0))
    with open_store(location, prefix) as store:
        store.commit(changes)


def main():
    folder = HERE / str(VERSION)
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, RedisServer() as redis, PostgresServer() as pg, MysqlServer() as my:
        world, file = World(f"{scratch}/lived.db"), Path(scratch, "state.db")
        with world.store:
            live(world)
            records = [anonymous(record) for kind in KINDS for record in world.store.find(All(kind))]
        for location in (str(file), redis.url, pg.url, my.url):
            save(records, location, PREFIX)
            save(map(sample, KINDS), location, PREFIX + SAMPLES)
        with closing(sqlite3.connect(file)) as database:
            texts = {"state.sql": "\n".join(database.iterdump())}
        texts |= {"redis.json": redis_dump(redis), "postgres.sql": postgres_dump(pg), "mysql.sql": mysql_dump(my)}
    for name, text in (texts | {"fields.txt": "\n".join(described())}).items():
        (folder / name).write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
