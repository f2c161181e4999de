"""Real stores for every test. Each server starts when it is first asked for, once in each pytest process.

A test that stops, freezes or reconfigures a server starts its own, from tests/support/servers.py.
"""

import os
from typing import NamedTuple

import pytest
from hypothesis.internal.conjecture import providers

from tests.support.servers import MysqlServer, PgBouncer, PostgresServer, RedisServer

SERVERS = {"redis": "redis_server", "postgres": "postgres_server", "pgbouncer": "pgbouncer", "mysql": "mysql_server"}

# Hypothesis mixes in constants from whichever modules are loaded, so a seed alone would not decide the examples.
assert callable(providers._get_local_constants)
providers._get_local_constants = lambda: providers._local_constants


class State(NamedTuple):
    """The first two arguments of `open_store`. Nothing is there yet."""

    location: str
    prefix: str


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres_server):
    with PgBouncer(postgres_server) as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with MysqlServer() as server:
        yield server


@pytest.fixture
def prefix():
    return f"t{os.urandom(5).hex()}_"


@pytest.fixture(params=SERVERS)
def shared_state(request, prefix):
    """Narrow it with `@pytest.mark.parametrize("shared_state", ["redis"], indirect=True)`."""
    return State(request.getfixturevalue(SERVERS[request.param]).url, prefix)


@pytest.fixture(params=["sqlite", *SERVERS])
def any_state(request, prefix, tmp_path):
    if request.param == "sqlite":
        return State(str(tmp_path / "state.db"), prefix)
    return State(request.getfixturevalue(SERVERS[request.param]).url, prefix)
