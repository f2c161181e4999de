"""What is particular to the SQL databases."""

import threading

import pytest

from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.store.contract import All, Get, Scan, under
from schedtui_engine.store.opening import Mode, open_store
from tests.store.records import outage, putting, row, save
from tests.support.servers import PASSWORD

EXPLAIN = {"SqliteStore": "EXPLAIN QUERY PLAN", "PostgresStore": "EXPLAIN", "MysqlStore": "EXPLAIN"}


@pytest.mark.parametrize("any_state", ["sqlite", "postgres", "mysql"], indirect=True)
def test_every_query_uses_its_index(store, prefix):
    def plan(query):
        sql, values = store._question(query)
        store._cursor.execute(f"{EXPLAIN[type(store).__name__]} {sql}", (0, *values))
        return str(store._cursor.fetchall())

    old = [row(slot, task_id=f"{slot % 50:012x}") for slot in range(5000)]
    save(store, *old, row(1, Status.FAILED, owed=True))
    for index in Row.INDEXES:
        scans = [Scan(Row, index, reverse=reverse, limit=50) for reverse in (False, True)]
        for scan in (*scans, under(Row, index, "open:")):
            assert f"{prefix}ledger_{index}" in plan(scan)
        for scan in scans:
            assert not any(word in plan(scan) for word in ("TEMP B-TREE", "filesort"))
    assert any(key in plan(Get(Row, [old[0].id, old[1].id])) for key in ("(id=?)", "_pkey", "PRIMARY"))


@pytest.mark.parametrize("shared_state", ["postgres", "pgbouncer", "mysql"], indirect=True)
def test_a_client_that_freezes_inside_a_commit_holds_up_nobody_for_long(shared_state):
    failures = []

    def commit(changes):
        try:
            frozen.commit(changes)
        except StoreUnavailable as error:
            failures.append(error)

    with open_store(*shared_state) as frozen, open_store(*shared_state) as other:
        rows = save(other, outage("a"), outage("b"))
        run, written, thawed = frozen._run, threading.Event(), threading.Event()
        frozen._run = lambda statements: (run(statements), written.set(), thawed.wait())[0]
        thread = threading.Thread(target=commit, args=(putting(*rows, end=1),))
        thread.start()
        written.wait()
        try:
            save(other, *rows, end=2)
        finally:
            thawed.set()
            thread.join()
        assert len(failures) == 1
        assert [record.end for record in other.find(All(Outage))] == [2, 2]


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
