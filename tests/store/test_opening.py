import socket
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.model.fleet import Outage
from schedtui_engine.store.contract import All
from schedtui_engine.store.opening import open_store, prefixes_at, sqlite_path
from tests.store.records import on_each_backend, outage, save
from tests.support.servers import PASSWORD, RedisServer


@pytest.fixture
def port():
    """Ours, with nothing listening."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def refusal(location, secret):
    with pytest.raises(StoreError) as caught:
        open_store(location)
    assert secret not in "".join(traceback.format_exception(caught.value, limit=0))
    return caught.value


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("state.db", "state.db"),
        ("/var/a b?%20.db", "/var/a b?%20.db"),
        ("12:00.db", "12:00.db"),
        ("~/state.db", Path.home() / "state.db"),
        ("sqlite:state.db", "state.db"),
        ("sqlite:///data/state.db", "data/state.db"),
        ("SQLite+pysqlite:////var/a%20b.db?timeout=3", "/var/a b.db"),
    ],
)
def test_paths_and_sqlite_urls_name_a_file(location, path):
    assert sqlite_path(location) == Path(path).absolute()


@pytest.mark.parametrize("location", ["", ":memory:", "sqlite://", "sqlite:///:memory:", "sqlite://state.db"])
def test_a_state_that_would_not_last_is_refused(location):
    with pytest.raises(StoreError, match="must name a file"):
        sqlite_path(location)


@pytest.mark.parametrize("location", ["127.0.0.1:5432/shop", "app:secret@db.internal:5432/shop", "redis-1:6379"])
def test_an_address_with_no_scheme_is_not_taken_for_a_file(location):
    with pytest.raises(StoreError, match="looks like a server's address"):
        sqlite_path(location)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+asyncpg", "mysql+mysqldb", "MariaDB", "redis", "rediss"])
def test_a_server_that_is_down_is_unavailable(scheme, port):
    url = f"{scheme}://app:s3 c'ret@127.0.0.1:{port}/0"
    error = refusal(url, "c'ret")
    assert isinstance(error, StoreUnavailable)
    assert f"app:***@127.0.0.1:{port}/0" in str(error)
    assert sqlite_path(url) is None


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgres://app:s3cret/x@127.0.0.1:{port}/app", "malformed"),
        ("redis://127.0.0.1:{port}#s3cret@127.0.0.1:{port}", "malformed"),
        ("mysql://app:[s3cret@127.0.0.1:{port}/app", "malformed"),
        ("redis:/:s3cret@127.0.0.1:{port}", "malformed"),
        ("mongodb+srv://app:s3cret@127.0.0.1:{port}/app", "cannot be kept in `mongodb:`"),
        ("redis://:s3cret@127.0.0.1:{port}/jobs", "is a number"),
        ("redis://:s3cret@127.0.0.1:{port}/0?colour=red", "unknown option"),
        ("mysql://app:s3cret@127.0.0.1:{port}/app?colour=red", "unknown option"),
        ("mysql://app:s3cret@127.0.0.1:{port}/app?ssl-mode=maybe", "ssl-mode must be"),
        ("mysql://app:s3cret@127.0.0.1:{port}", "names no database"),
        ("postgres://127.0.0.1:{port}/app?password=s3cret&sslmod=require", "unknown option 'sslmod'"),
        ("postgres://app:s3cret@127.0.0.1:{port}/app?ssl=maybe", "sslmode"),
        ("redis://:s3cret@127.0.0.1:{port}/0?ssl_ca_certs=ca.pem", "rediss:"),
    ],
)
def test_a_wrong_url_is_explained(url, words, port):
    error = refusal(url.format(port=port), "s3cret")
    assert type(error) is StoreError
    assert words in str(error)


@pytest.mark.parametrize("password", ["s3cret", ""])
def test_a_wrong_password_is_not_worth_waiting_for(shared_state, password):
    error = refusal(shared_state.location.replace(PASSWORD, password), "s3cret")
    assert type(error) is StoreError
    assert any(word in str(error).lower() for word in ("password", "authentication"))


def test_options_that_tune_an_applications_own_driver_are_left_to_it(shared_state):
    options = "ssl=false&pgbouncer=true&socket_timeout=5&connection_limit=1&pool_timeout=0&health_check_interval=30"
    options += "&prepared_statement_cache_size=0&retry_on_timeout=true&connectTimeout=5000&charset=latin1"
    with open_store(f"{shared_state.location}?{options}", shared_state.prefix) as store:
        assert save(store, outage("a")) == store.find(All(Outage))


def test_a_wrong_database_is_not_worth_waiting_for(shared_state):
    error = refusal(shared_state.location.rpartition("/")[0] + "/99", PASSWORD)
    assert type(error) is StoreError
    assert "/99" in str(error)


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(("driver", "extra"), [("psycopg", "postgres"), ("pymysql", "mysql")])
def test_a_missing_driver_names_its_extra(driver, extra, port):
    code = "import sys; from schedtui_engine.store.opening import *; sys.modules[sys.argv[1]] = None; "
    result = python(code + "open_store(sys.argv[2])", driver, f"{extra}://127.0.0.1:{port}/app")
    assert result.stderr.endswith(f'pip install ".[{extra}]"\n')


@on_each_backend
def test_opening_imports_only_its_own_driver(any_state, store):
    code = "import sys; from schedtui_engine.store.opening import *; open_store(*sys.argv[1:]); print(*sys.modules)"
    heavy = {"redis", "sqlalchemy", "sqlite3", "psycopg", "pymysql", "schedtui_engine.store.sql.schema"}
    heavy.add("schedtui_engine.store.migrations")
    drivers = {"redis": "redis", "postgresql": "psycopg", "mysql": "pymysql"}
    imported = heavy & set(python(code, *any_state).stdout.split())
    assert imported == {drivers.get(any_state.location.partition(":")[0], "sqlite3")}


@pytest.mark.parametrize("scheme", ["postgresql", "postgis"])
def test_postgres_url_may_list_several_hosts(postgres_server, prefix, port, scheme):
    url = postgres_server.url.replace("@", f"@127.0.0.1:{port},").replace("postgresql", scheme)
    with open_store(url, prefix) as store:
        assert store.label == url.replace(PASSWORD, "***")
        assert store.read().identity


def test_redis_answers_to_valkeys_name_and_on_a_socket():
    with RedisServer("--unixsocket", "redis.sock") as server:
        with open_store(server.url.replace("redis", "valkey").removesuffix("0") + "2") as store:
            saved = save(store, outage("a"))
        for form in ("unix://:{}@{}?db=2", "redis+socket://:{}@{}?virtual_host=2"):
            with open_store(form.format(PASSWORD, server.folder / "redis.sock")) as store:
                assert store.find(All(Outage)) == saved


def test_mysql_answers_on_a_socket(mysql_server, prefix):
    with open_store(f"mysql://app:{PASSWORD}@/app?unix_socket={mysql_server.folder}/socket", prefix) as store:
        assert store.read().identity


def test_every_prefix_in_a_database_is_found_from_one_that_has_no_state(any_state):
    location, prefix = any_state
    for name in ("a_", "b:"):
        open_store(location, prefix + name).close()
    assert [each for each in prefixes_at(location, prefix) if each.startswith(prefix)] == [f"{prefix}a_", f"{prefix}b:"]
