"""What is particular to the SQL databases."""

import sqlite3
import threading
from collections import Counter
from contextlib import closing, nullcontext
from datetime import UTC, datetime

import psycopg
import pymysql
import pytest
from msgspec.structs import replace

from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Attempt, Row, Status, Trigger
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.store.contract import All, Get, Scan, under
from schedtui_engine.store.copying import copy_state
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.store.sql import postgres
from tests.store.records import outage, putting, row, save
from tests.support.cli import App, until
from tests.support.proxy import Proxy
from tests.support.servers import PASSWORD

on_each_database = pytest.mark.parametrize("any_state", ["sqlite", "postgres", "mysql"], indirect=True)


@pytest.fixture
def sql(request, any_state):
    """Runs a statement as a user's own client would."""

    def in_file(statement, *values):
        with closing(sqlite3.connect(any_state.location)) as database:
            return database.execute(statement, values).fetchall()

    if "://" not in any_state.location:
        return in_file
    return request.getfixturevalue("mysql_server" if any_state.location.startswith("mysql") else "postgres_server").sql


@pytest.fixture
def sent(monkeypatch):
    """Each statement that a store sends, with its values."""
    seen, connect, execute, exchange = [], sqlite3.connect, pymysql.cursors.Cursor.execute, postgres._exchange

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(seen.append)
        return connection

    def executing(cursor, statement, values=None):
        seen.extend(cursor.mogrify(statement, values).split(";"))
        return execute(cursor, statement, values)

    def exchanging(connection, message):
        seen.extend(message.split(";"))
        return exchange(connection, message)

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr(pymysql.cursors.Cursor, "execute", executing)
    monkeypatch.setattr(postgres, "_exchange", exchanging)
    return seen


@on_each_database
def test_every_query_uses_its_index(sent, store, sql, prefix):
    def plan(query):
        store.find(query)
        return str(sql(("EXPLAIN " if store.shared else "EXPLAIN QUERY PLAN ") + sent[-1]))

    old = [row(slot, task_id=f"{slot % 50:012x}") for slot in range(5000)]
    save(store, *old, row(1, Status.FAILED, owed=True))
    for index in Row.INDEXES:
        scans = [Scan(Row, index, reverse=reverse, limit=50) for reverse in (False, True)]
        for scan in (*scans, under(Row, index, "open:")):
            assert f"{prefix}ledger_{index}" in plan(scan)
        for scan in scans:
            assert not any(word in plan(scan) for word in ("TEMP B-TREE", "filesort"))
    assert any(key in plan(Get(Row, [old[0].id, old[1].id])) for key in ("(id=?)", "_pkey", "PRIMARY"))


def rewrite(store, record, times):
    for _ in range(times):
        (record,) = save(store, record)
    return record


@pytest.mark.parametrize(("any_state", "prepared"), [("postgres", 2), ("pgbouncer", 0)], indirect=["any_state"])
def test_postgres_prepares_each_kind_of_write_once_unless_behind_a_pooler(sent, store, prepared):
    assert [rewrite(store, row(1), 20)] == store.find(All(Row))
    verbs = Counter(each.split()[0] for each in sent)
    assert (verbs["PREPARE"], verbs["EXECUTE"]) == (prepared, 20 if prepared else 0)


@pytest.mark.parametrize("any_state", ["postgres", "pgbouncer"], indirect=True)
def test_write_that_was_planned_on_a_small_table_does_not_read_all_of_it(sent, store, sql, prefix):
    (record,) = save(store, row(1))
    sql(f"VACUUM ANALYZE {prefix}ledger")
    rewrite(store, record, 10)  # The server keeps one plan after five uses.
    assert "Index Cond: (id = ANY" in str(store.rows(f"{postgres._BY_ID};EXPLAIN {sent[-1]}"))


@pytest.mark.parametrize("any_state", ["postgres"], indirect=True)
def test_write_goes_through_when_the_session_has_lost_its_prepared_statements(store):
    record = rewrite(store, row(1), 2)
    store.rows("DEALLOCATE ALL")
    assert [rewrite(store, record, 2)] == store.find(All(Row))


@on_each_database
def test_the_runs_view_has_typed_columns_and_timestamps_in_utc(store, sql, prefix):
    noon = 1780315200
    first = Attempt(host="web-1", started_at=noon, status=Status.LOST)
    last = Attempt(host="web-2", started_at=noon + 1.5, finished_at=noon + 4, exit_code=3, error="no")
    stretch = replace(
        row(noon + 60, Status.MISSED, owed=True, count=2, reason=Reason(Cause.DOWNTIME)), through=noon + 120
    )
    save(store, row(noon, Status.FAILED, trigger=Trigger.CATCHUP, attempts=(first, last)), stretch)
    columns = "task, status, source, owed, slot_count, attempts, host, exit_code, error, cause, seconds"
    assert sql(f"SELECT {columns} FROM {prefix}runs ORDER BY slot") == [
        ("backup", "failed", "catchup", False, 1, 2, "web-2", 3, "no", None, 2.5),
        ("backup", "missed", "scheduled", True, 2, 0, None, None, None, "downtime", None),
    ]
    (times,) = sql(f"SELECT slot, started_at, finished_at FROM {prefix}runs WHERE NOT owed")
    moments = [datetime.fromisoformat(each) if isinstance(each, str) else each for each in times]
    assert [each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in moments] == [noon, noon + 1.5, noon + 4]


@on_each_database
def test_a_row_that_makes_no_sense_cannot_be_written(store):
    for fields in ({"status": "done"}, {"trigger": "cron"}, {"owed": True}, {"through": 59}, {"count": 0}):
        with pytest.raises(StoreError, match=r"(?i)constraint"):
            save(store, replace(row(60), **fields))
    assert store.find(All(Row)) == []


def test_a_client_that_freezes_inside_a_commit_holds_up_nobody_for_long(mysql_server, prefix):
    """Only on MySQL does a commit take two round trips."""
    failures = []

    def commit(changes):
        try:
            frozen.commit(changes)
        except StoreUnavailable as error:
            failures.append(error)

    with (
        Proxy(mysql_server.url) as proxy,
        open_store(proxy.url, prefix) as frozen,
        open_store(mysql_server.url, prefix) as other,
    ):
        rows = save(other, outage("a"), outage("b"))
        proxy.hang()
        thread = threading.Thread(target=commit, args=(putting(*rows, end=1),))
        thread.start()
        until(lambda: not mysql_server.sql(f"SELECT data FROM {prefix}outages FOR UPDATE SKIP LOCKED"))
        try:
            save(other, *rows, end=2)
        finally:
            proxy.resume()
            thread.join()
        assert len(failures) == 1
        assert [record.end for record in other.find(All(Outage))] == [2, 2]


def test_mysql_tables_may_be_converted_to_other_collations(mysql_server, prefix, tmp_path):
    with open_store(mysql_server.url, prefix) as store:
        saved = save(store, row(60, attempts=(Attempt(host="é🎉", started_at=1),)), outage("a"))
    for number, kind in enumerate(KINDS):
        collation = ("utf8mb4_unicode_ci", "utf8mb4_swedish_ci", "utf8mb4_bin")[number % 3]
        mysql_server.sql(f"ALTER TABLE {prefix}{kind.TABLE} CONVERT TO CHARSET utf8mb4 COLLATE {collation}")
    with open_store(mysql_server.url, prefix) as store, open_store(str(tmp_path / "copy.db")) as copy:
        queries = list(map(All, KINDS))
        reading = store.read(*queries)
        assert [record for query in queries for record in reading[query]] == saved
        assert copy_state(store, copy)["ledger"] == 1


def test_mysql_never_falls_back_to_plain_text_when_tls_is_asked_for(mysql_server):
    for option in ("ssl-mode=REQUIRED", "ssl-mode=VERIFY_IDENTITY", "ssl=true"):
        with pytest.raises(StoreError, match="SSL"):
            open_store(f"{mysql_server.url}?{option}")


def test_mysql_goes_on_without_the_view_until_its_user_may_make_one(mysql_server, prefix, tmp_path):
    mysql_server.add_user(prefix, "pw", "SELECT, INSERT, UPDATE, DELETE, CREATE, INDEX, ALTER, DROP")
    url = mysql_server.url.replace(f"app:{PASSWORD}", f"{prefix}:pw")
    with open_store(url, prefix) as store, App(tmp_path, SCHEDTUI_STATE=url, SCHEDTUI_PREFIX=prefix) as app:
        assert "Grant CREATE VIEW" in store.warnings()[0]
        assert "Grant CREATE VIEW" in app.call("upgrade").err
        mysql_server.sql(f"GRANT CREATE VIEW ON app.* TO {prefix}")
        assert app.call("upgrade").err == ""
    assert mysql_server.sql(f"SELECT * FROM {prefix}runs") == []


def test_postgres_role_with_another_search_path_is_told_where_the_state_is(postgres_server, prefix):
    postgres_server.sql(f"CREATE ROLE {prefix} LOGIN SUPERUSER PASSWORD 'pw'; CREATE SCHEMA {prefix}")
    own, other = postgres_server.url.replace(f"app:{PASSWORD}", f"{prefix}:pw"), postgres_server.url
    with open_store(own, prefix) as store:  # It goes in the schema that has the role's name.
        saved = save(store, outage("a"))
    for mode in (Mode.CREATE, Mode.READ):
        with pytest.raises(StoreError, match=rf"in the schema {prefix}.*Add (\S+) to the URL") as caught:
            open_store(other, prefix, mode=mode)
    advice = next(word for word in str(caught.value).split() if word.startswith("?"))
    with open_store(other + advice, prefix) as store:
        assert store.find(All(Outage)) == saved
    with open_store(f"{other}?options=-csearch_path%3Dpublic", prefix) as separate:
        assert separate.find(All(Outage)) == separate.warnings() == []
    with open_store(other, prefix) as store:
        assert "each hold a state" in store.warnings()[0]


@pytest.mark.parametrize("named", ["schema={}", "options=-csearch_path%3D{}", "options=-c%20search_path%3Dnone,{}"])
def test_a_pooler_that_drops_options_still_reaches_the_schema_in_the_url(postgres_server, pgbouncer, prefix, named):
    postgres_server.sql(f"CREATE SCHEMA {prefix}")
    direct, pooled = (f"{server.url}?{named.format(prefix)}" for server in (postgres_server, pgbouncer))
    with open_store(pooled, prefix) as first, open_store(direct, prefix) as second, open_store(pooled, prefix) as third:
        assert save(first, outage("a")) == second.find(All(Outage)) == third.find(All(Outage))
    assert postgres_server.sql("SELECT schemaname FROM pg_tables WHERE tablename = %s", f"{prefix}format") == [
        (prefix,)
    ]


def test_a_state_that_was_made_while_the_options_were_dropped_is_not_left_behind(postgres_server, pgbouncer, prefix):
    postgres_server.sql(f"CREATE SCHEMA {prefix}")
    open_store(pgbouncer.url, prefix).close()
    url = f"{pgbouncer.url}?options=-csearch_path%3D{prefix}"
    with psycopg.connect(url) as pooled:  # A recent PgBouncer passes this option on to PostgreSQL 18.
        is_dropped = pooled.execute("SHOW search_path").fetchone() != (prefix,)
    with pytest.raises(StoreError, match=r"Add \?schema=public to the URL") if is_dropped else nullcontext():
        open_store(url, prefix).close()


def test_postgres_role_needs_no_view_of_the_cluster(postgres_server, prefix):
    postgres_server.sql(f"CREATE ROLE {prefix} LOGIN PASSWORD 'pw'")
    postgres_server.sql(f"CREATE DATABASE {prefix} OWNER {prefix}")
    admin = f"{postgres_server.url.rpartition('/')[0]}/{prefix}"
    with psycopg.connect(admin) as database:
        database.execute(
            "REVOKE ALL ON FUNCTION pg_control_system FROM PUBLIC; REVOKE ALL ON pg_stat_activity FROM PUBLIC"
        )
    with open_store(admin.replace(f"app:{PASSWORD}", f"{prefix}:pw")) as store, open_store(admin) as full:
        assert save(store, outage("a")) == store.find(All(Outage))
        assert store.read().identity[1:].isdigit() and full.read().identity.endswith(store.read().identity)


def test_mysql_finishes_a_creation_that_was_cut_short(mysql_server, prefix):
    open_store(mysql_server.url, prefix).close()
    mysql_server.sql(f"DROP TABLE {prefix}format, {prefix}outages")
    with open_store(mysql_server.url, prefix) as store:
        assert save(store, outage("a")) == store.find(All(Outage))


def test_postgres_refuses_an_encoding_that_would_lose_output(postgres_server, prefix):
    postgres_server.sql(f"CREATE DATABASE {prefix} ENCODING LATIN1 TEMPLATE template0")
    with pytest.raises(StoreError, match="LATIN1"):
        open_store(f"{postgres_server.url.rpartition('/')[0]}/{prefix}")


def test_postgres_warns_of_commits_that_are_not_flushed(postgres_server, prefix):
    with open_store(postgres_server.url + "?options=-csynchronous_commit%3Doff", prefix) as store:
        assert "synchronous_commit off" in store.warnings()[0]


def test_a_password_may_hold_any_character(postgres_server, prefix):
    postgres_server.sql(f"CREATE ROLE {prefix} LOGIN SUPERUSER PASSWORD 'é@/ ''#'")
    url = postgres_server.url.replace(f"app:{PASSWORD}", f"{prefix}:é@%2F%20'%23")
    open_store(url, prefix).close()
    with open_store(url, prefix, mode=Mode.READ) as store:
        assert store.label == postgres_server.url.replace(f"app:{PASSWORD}", f"{prefix}:***")
