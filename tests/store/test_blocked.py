"""A query that is blocked outlives its socket, and such queries must not use up the server's connections."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from schedtui_engine.base.errors import StoreUnavailable
from schedtui_engine.model.fleet import Outage
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import Mode, open_store
from tests.store.blockages import absent_standby, connections, dump_lock, replicating, table_lock
from tests.store.records import outage, putting, written
from tests.support.cli import until
from tests.support.servers import MysqlServer, PostgresServer


@pytest.fixture(scope="module", params=[PostgresServer, MysqlServer])
def server(request):
    with replicating(request.param) as server:
        yield server


@pytest.fixture(autouse=True)
def less_patience(monkeypatch):
    for module in ("postgres", "mysql"):
        monkeypatch.setattr(f"schedtui_engine.store.sql.{module}.PATIENCE", 2.5)


def failures(server, prefix, *batches):
    """Commits each on a new connection, as a tick from cron does."""

    def commit(changes):
        with open_store(server.url, prefix) as store:
            store.commit(changes)

    with ThreadPoolExecutor() as threads:
        errors = [each.exception() for each in [threads.submit(commit, changes) for changes in batches]]
    assert {type(error) for error in errors} == {StoreUnavailable}
    return [str(error) for error in errors]


def prepared(server, prefix):
    with open_store(server.url, prefix) as store:
        store.read()
    return [putting(outage("a")), putting(outage("b"), outage("c"))]


@pytest.mark.parametrize("lock", [table_lock, dump_lock])
def test_the_server_ends_a_wait_for_a_lock_so_that_nothing_stays_behind(server, prefix, lock):
    batches = prepared(server, prefix)
    with lock(server, prefix):
        failures(server, prefix, *batches)
        until(lambda: connections(server) == 0)


def test_no_commit_joins_those_that_hang_and_they_still_apply_once(server, prefix):
    batches = prepared(server, prefix)
    with absent_standby(server, prefix):
        failures(server, prefix, *batches)
        for number in range(5):
            assert "2 earlier commits still hang" in failures(server, prefix, putting(outage(f"{number}")))[0]
        until(lambda: connections(server) == 2)
        with open_store(server.url, prefix, mode=Mode.READ) as reader:
            assert reader.read().identity
    until(lambda: connections(server) == 0)
    with open_store(server.url, prefix) as store:
        for changes in batches:
            store.commit(changes)
        assert set(store.find(All(Outage))) == {record for changes in batches for record in written(changes)}
