"""Every release must open the states in the numbered folders, and carry on where they left off."""

import json
import re
import sqlite3
from contextlib import closing

import msgspec
import pytest

from schedtui_engine.operations.queries.health import problems
from schedtui_engine.store.contract import All, Scan
from schedtui_engine.store.format import VERSION
from schedtui_engine.store.kinds import KINDS
from tests.formats.fields import described, holds
from tests.formats.generate import HERE, PREFIX, schedule
from tests.support.world import World

FORMATS = [HERE / str(number) for number in range(1, VERSION + 1)]


def sql_of(folder):
    return (folder / "state.sql").read_text(encoding="utf-8")


def documents(folder, table):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(sql_of(folder))
        return [json.loads(body) for (body,) in database.execute(f"SELECT body FROM {PREFIX}{table} ORDER BY id")]


def into_sqlite(folder, request):
    path = request.getfixturevalue("tmp_path") / "state.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sql_of(folder))
    return str(path)


def into_postgres(folder, request):
    server = request.getfixturevalue("postgres_server")
    tables = re.findall(r'^CREATE TABLE ("\w+")', sql_of(folder), re.MULTILINE)
    server.sql(f"DROP TABLE IF EXISTS {', '.join(tables)}")
    server.sql(re.sub(r"^(\t(?!body)\w+ TEXT)", r'\1 COLLATE "C"', sql_of(folder), flags=re.MULTILINE))
    return server.url


def into_redis(folder, request):
    server = request.getfixturevalue("redis_server")
    for key, content in json.loads((folder / "redis.json").read_text()).items():
        server.command("DEL", key)
        if isinstance(content, dict):
            server.command("HSET", key, *(word for pair in content.items() for word in pair))
        else:
            server.command("ZADD", key, *(word for member in content for word in (0, member)))
    return server.url


@pytest.fixture(params=FORMATS, ids=lambda folder: f"format {folder.name}")
def folder(request):
    return request.param


@pytest.fixture(params=[into_sqlite, into_postgres, into_redis])
def world(request, folder):
    world = World(request.param(folder, request), PREFIX)
    world.schedule = schedule()
    with world.store:
        yield world


def test_every_record_is_read_whole_and_found_by_its_indexes(world, folder):
    for kind in KINDS:
        records = sorted(world.store.find(All(kind)), key=lambda record: record.id)
        read = [json.loads(msgspec.json.encode(record)) | {"stamp": 0} for record in records]
        assert read == [document | {"stamp": 0} for document in documents(folder, kind.TABLE)] != []
        for index in kind.INDEXES:
            for record in (record for record in records if getattr(record, index)):
                position = getattr(record, index)
                assert world.store.find(Scan(kind, index, position, f"{position} ")) == [record]


def test_ticks_go_on_and_replay_what_was_owed(world):
    assert world.view.owed() == 5
    assert world.tick("14:10") == [
        "report 12:00",  # Left waiting in the dead runner's line.
        "export 09:00",
        "billing 10:00",
        "billing 11:00",
        "backup 12:00",  # Lost.
        "billing 13:00",
        "billing 14:00",
        "report 12:00",  # Asked for by hand.
    ]
    assert world.tick("14:11") == []
    assert [problem.subject for problem in problems(world.operator, world.view) if problem.urgent] == ["web-0", "old"]


def test_state_holds_every_field_of_its_format(folder):
    paths = re.findall(r"^(\S+):", (folder / "fields.txt").read_text(), re.MULTILINE)
    stored = {table: documents(folder, table) for table in {path.partition(".")[0] for path in paths}}
    absent = [path for path in paths if not holds(stored, path.replace(".", ".*.", 1).split("."))]
    # Those ids have one value, the default, and an unfinished copy cannot be opened.
    assert absent == ["catalog.id", "control.id", "format.copying", "format.id"]


def test_no_stored_field_changes_without_a_decision():
    assert described() == (FORMATS[-1] / "fields.txt").read_text().splitlines(), (
        "What is stored has changed. An older release drops a field that it does not know when it rewrites a record. "
        "If this format has been released, raise VERSION and upgrade old states. Then run tests/formats/generate.py."
    )
