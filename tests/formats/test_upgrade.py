"""An upgrade gives the shape of a fresh state and the content of the old one, whatever happens on the way."""

import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec
import pytest
import redis
import sqlalchemy as sa

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.alert import Alert, Breach, Incident
from schedtui_engine.model.control import Audit, Control
from schedtui_engine.model.fleet import Lease, Lock, Outage, Server
from schedtui_engine.model.ledger import Chunk, OnceKey, Row
from schedtui_engine.model.notice import OutageFound, Paused
from schedtui_engine.model.schedules import Alias
from schedtui_engine.model.task import Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.store.contract import All
from schedtui_engine.store.format import VERSION, OldFormat
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.migrations import format_2, upgrading
from schedtui_engine.store.opening import Mode, open_store, upgrade_progress
from tests.formats.dumps import BACKENDS, PREFIX, documents, load, text_of
from tests.formats.generate import SAMPLES, save
from tests.support.world import at

DRIVERS = {"postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
OF_ITS_SCHEDULE = ("schedule_path", "schedule_digest", "load_error", "load_failure", "source_errors")
RENAMED_SINCE_2 = {  # None stands for a field that is converted in some other way.
    Row: {"source": "trigger"},
    Task: {"source": "dynamic_source", **dict.fromkeys(("file", "catalog", "timings", "timing_since"))},
    Server: dict.fromkeys(("files", "tasks", *OF_ITS_SCHEDULE)),
    Control: {"forgotten": "deletion_count", **dict.fromkeys(("notices", "restore", "lost_keys"))},
}


@pytest.fixture(params=range(1, VERSION))
def version(request):
    return request.param


@pytest.fixture(params=BACKENDS)
def old(request, version):
    return load(request, request.param, version)


def connection_to(location):
    scheme, found, rest = location.partition("://")
    url = f"{DRIVERS[scheme]}://{rest}" if found else f"sqlite:///{location}"
    return sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect()


def shape(location, prefix):
    """All that the database says of a state's tables or keys, without the prefix."""
    if location.startswith("redis"):
        with redis.Redis.from_url(location, decode_responses=True) as client:
            sizes = {"hash": client.hlen, "zset": client.zcard}
            keys = [key for key in client.keys(f"{prefix}*") if client.type(key) != "string" and SAMPLES not in key]
            return {key.removeprefix(prefix): sizes[client.type(key)](key) for key in keys}
    with connection_to(location) as connection:
        inspector, found = sa.inspect(connection), {}
        for name in (name for name in inspector.get_table_names() if name.startswith(prefix) and SAMPLES not in name):
            parts = (inspector.get_indexes, inspector.get_check_constraints)
            found[name] = [inspector.get_columns(name), inspector.get_pk_constraint(name)]
            found[name] += [sorted(part(name), key=lambda each: each["name"]) for part in parts]
        found["view"] = inspector.get_view_definition(f"{prefix}runs")
    text = json.dumps(found, default=lambda part: str(part) if isinstance(part, sa.TextClause) else repr(part))
    # A table that is kept has the collation of the server that was dumped. No text column is compared or sorted.
    text = re.sub(r"(?<=LONGTEXT\()(charset='utf8mb4', )?collation='utf8mb4_\w+'", "", text)
    return json.loads(text.replace(prefix, ""))


def content(store, kind):
    return {each.id: json.loads(msgspec.json.encode(each)) | {"stamp": 0} for each in store.find(All(kind))}


def check_content(store, version):
    (check_content_of_1 if version == 1 else check_content_of_2)(store)
    keys = {each.id: (each.task, each.completed_at) for each in store.find(All(OnceKey))}
    assert keys == {id: (each["task"], each.get("completed_at")) for id, each in documents(version, "periods").items()}


def check_content_of_2(store, state=""):
    for kind in (Chunk, Audit, Outage, Lease, Lock, Incident, Alert, Alias, Breach, Row, Task, Server, Control):
        now, renamed = content(store, kind), RENAMED_SINCE_2.get(kind, {})
        assert now.keys() == documents(2, kind.TABLE, PREFIX + state).keys()
        for id, before in documents(2, kind.TABLE, PREFIX + state).items():
            kept = {renamed.get(name, name): value for name, value in before.items() if renamed.get(name, name)}
            assert {name: now[id][name] for name in kept} == kept | {"stamp": 0}
    check_schedules_of_servers(store, documents(2, "servers", PREFIX + state))


def check_schedules_of_servers(store, before):
    for id, old in before.items():
        schedules = store.get(Server, id).schedules
        assert [(each.path, each.digest, each.source_errors) for each in schedules.values() if each.path] == (
            [(old["schedule_path"], old["schedule_digest"], old.get("source_errors", {}))]
            if "schedule_path" in old
            else []
        )
        assert [(each.load_error, [name, each.heard_at]) for name, each in schedules.items() if each.load_error] == (
            [(old["load_error"], old["load_failure"])] if "load_error" in old else []
        )


def check_content_of_1(store):
    for kind, table in ((Chunk, "output"), *((each, each.TABLE) for each in (Audit, Outage, Lease, Lock))):
        assert content(store, kind) == {id: each | {"stamp": 0} for id, each in documents(1, table).items()} != {}
    rows = content(store, Row)
    assert rows.keys() == documents(1, "ledger").keys()
    for id, before in documents(1, "ledger").items():
        assert store.get(Row, id).reason_text == before.get("reason", "")
        assert store.get(Row, id).trigger == before.get("source", "scheduled")
        gone = {"stamp": 0, "cause": 0, "reason": 0, "source": 0, "trigger": 0}
        assert rows[id] | gone == before | gone
    for kind, table, changed in (
        (Task, "tasks", {"dormant"}),
        (Server, "servers", {"releases", "boot", *OF_ITS_SCHEDULE}),
        (Incident, "troubles", set()),
        (Control, "control", {"news", "findings", "task_pauses"}),
    ):
        now = content(store, kind)
        assert now.keys() == documents(1, table).keys()
        for id, before in documents(1, table).items():
            kept = before.keys() - changed - {"stamp"}
            assert {name: now[id][name] for name in kept} == {name: before[name] for name in kept}
    check_schedules_of_servers(store, documents(1, "servers"))
    live = {each.id: (each.first(each.recorded_until), each.due) for each in store.find(All(Timeline)) if not each.away}
    assert live == {id[:12]: (each["start"], each["due"]) for id, each in documents(1, "cursors").items()}
    (control,), (alert,) = store.find(All(Control)), store.find(All(Alert))
    assert control.notices == (Paused("report", "a deploy"), OutageFound(at("07:00"), at("08:00")))
    assert (control.task_pauses["report"].by, control.identity, alert.headline) == (
        "ops",
        "",
        "no server ticked for 1h",
    )


def test_upgraded_state_equals_the_old_one_in_content_and_a_fresh_one_in_shape(old, version, prefix):
    fresh = "f" + prefix[1:]
    with open_store(old, prefix) as store:
        check_content(store, version)
        save([record for kind in KINDS for record in store.find(All(kind))], old, fresh)
    assert shape(old, prefix) == shape(old, fresh)


@pytest.mark.parametrize("version", [2])
def test_every_field_of_format_2_comes_through(old, prefix, monkeypatch):
    monkeypatch.setattr(format_2, "timeline_of", lambda *_: None)  # The samples' timings cannot be read.
    with open_store(old, prefix + SAMPLES) as store:
        check_content_of_2(store, SAMPLES)


def test_upgrade_that_an_earlier_release_was_killed_in_is_finished(tmp_path, prefix):
    """Release 0.2 had converted four rows of the state of format 1."""
    with closing(sqlite3.connect(path := tmp_path / "state.db")) as database:
        database.executescript(text_of(2, "unfinished.sql", prefix))
    with open_store(str(path), prefix) as store:
        check_content(store, 1)


def test_only_a_runner_or_the_command_upgrades(old, version, prefix):
    before = shape(old, prefix) if old.startswith("redis") else None
    for mode in (Mode.READ, Mode.WRITE, Mode.COPY):
        with pytest.raises(OldFormat, match=f"has format {version}.*`schedtui upgrade`"):
            open_store(old, prefix, mode=mode)
    assert before is None or before == shape(old, prefix)


class Killed(BaseException):
    pass


def test_upgrade_carries_on_after_a_kill_at_every_commit(old, version, prefix, monkeypatch):
    monkeypatch.setattr(upgrading, "PAGE", 4)
    commit, attempts = upgrading._Upgrader._commit, 0

    def commit_and_die(self, marker, records, reached):
        stored = commit(self, marker, records, reached)
        if records or stored.upgrade != marker.upgrade:
            raise Killed
        return stored

    with monkeypatch.context() as patch:
        patch.setattr(upgrading._Upgrader, "_commit", commit_and_die)
        for attempts in range(50):
            try:
                open_store(old, prefix).close()
                break
            except Killed:
                if attempts == 0:
                    with pytest.raises(OldFormat, match=rf"being upgraded to format {VERSION} \(4 of \d+ records"):
                        open_store(old, prefix, mode=Mode.READ)
    assert 10 < attempts < 49
    with open_store(old, prefix, mode=Mode.READ) as store:
        check_content(store, version)


@pytest.mark.parametrize("old", ["mysql"], indirect=True)
@pytest.mark.parametrize("statement", ["ALTER TABLE", "CREATE INDEX", "UPDATE"])
def test_mysql_carries_on_after_a_kill_between_two_definitions(old, version, prefix, statement):
    def die(connection, cursor, sql, *_):
        if sql.lstrip().startswith(statement):
            raise Killed

    sa.event.listen(sa.Engine, "before_cursor_execute", die)
    try:
        with pytest.raises(Killed):
            open_store(old, prefix)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", die)
    with open_store(old, prefix) as store:
        check_content(store, version)


def test_runners_that_start_at_once_all_get_the_upgraded_state(old, version, prefix, monkeypatch):
    monkeypatch.setattr(upgrading, "PAGE", 2)
    with ThreadPoolExecutor(4) as threads:
        stores = list(threads.map(lambda _: open_store(old, prefix), range(4)))
    check_content(stores[0], version)
    for store in stores:
        store.close()


def test_every_write_of_an_older_runner_fails_from_the_first_step(old, version, prefix):
    """Its statements are those of that release, on a connection that it had before."""
    migration = upgrading.MIGRATIONS[version]

    def write_by_sql(table):
        stamp, body = migration.stamp_column, migration.body_column
        for sql in (
            f"INSERT INTO {{}} ({stamp}, {body}, id) VALUES (1, '', 'x')",
            f"DELETE FROM {{}} WHERE {stamp} > 0",
        ):
            with pytest.raises(sa.exc.DBAPIError):
                connection.exec_driver_sql(sql.format(prefix + table))

    def write_by_script(table):
        with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
            # Its script reads each record before it writes any.
            connection.hget(f"{prefix}{{state}}:{migration.key_start}{table}", "x")

    def try_to_write(done, total):
        for table in migration.tables if done else ():
            (write_by_script if old.startswith("redis") else write_by_sql)(table)
            tried.add(table)

    tried, token = set(), upgrade_progress.set(try_to_write)
    try:
        with redis.Redis.from_url(old) if old.startswith("redis") else connection_to(old) as connection:
            open_store(old, prefix).close()
            try_to_write(1, 1)
            if old.startswith("redis"):
                marker = connection.hget(f"{prefix}{{state}}:format", "format").partition(b"\n")[0]
            else:
                marker = connection.exec_driver_sql(f"SELECT body FROM {prefix}format").scalar()
    finally:
        upgrade_progress.reset(token)
    assert (len(tried), json.loads(marker)["version"]) == (
        {1: 13, 2: 17}[version],
        VERSION,
    )  # So it tells its user to upgrade.


@pytest.mark.parametrize("old", ["postgres"], indirect=True)
def test_postgres_keeps_grants_and_spares_a_users_view(old, version, prefix, postgres_server):
    postgres_server.sql(f"CREATE ROLE {prefix} LOGIN PASSWORD 'look'; CREATE VIEW {prefix}mine AS TABLE {prefix}ledger")
    tables = ", ".join(prefix + each for each in [*upgrading.MIGRATIONS[version].tables, "format"])
    postgres_server.sql(f"GRANT SELECT ON {tables} TO {prefix}")
    open_store(old, prefix).close()
    as_reader = f"postgresql://{prefix}:look@{old.partition('@')[2]}"
    with open_store(as_reader, prefix, mode=Mode.READ) as store, connection_to(as_reader) as connection:
        check_content(store, version)
        assert connection.exec_driver_sql(f"SELECT count(*) FROM {prefix}runs").scalar() == len(content(store, Row))
    assert postgres_server.sql(f"TABLE {prefix}mine") == []


@pytest.mark.parametrize("old", ["mysql"], indirect=True)
def test_mysql_upgrades_again_after_the_old_dump_was_restored_over_it(request, old, version, prefix, mysql_server):
    mysql_server.sql(f"ALTER TABLE {prefix}tasks CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_unicode_ci")
    backup = mysql_server.dump(prefix)
    open_store(old, prefix).close()
    mysql_server.restore(backup)
    with open_store(old, prefix) as store:
        check_content(store, version)


def test_damaged_record_stops_the_upgrade_by_name_and_loses_nothing(tmp_path, prefix):
    with closing(sqlite3.connect(path := tmp_path / "state.db", isolation_level=None)) as database:
        database.executescript(text_of(1, "state.sql", prefix))
        database.execute(f"UPDATE {prefix}audit SET body = '!' || body")
        with pytest.raises(StoreError, match=f"{prefix}v1_audit is damaged"):
            open_store(str(path), prefix)
        database.execute(f"UPDATE {prefix}v1_audit SET body = substr(body, 2)")
    with open_store(str(path), prefix) as store:
        check_content(store, 1)
