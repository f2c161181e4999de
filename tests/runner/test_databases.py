"""Tasks that use a real database: their own, through a session made at import, and the state's, for their keys."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from schedtui_engine.api.run import Origin, Run
from schedtui_engine.store import brief
from schedtui_engine.store.opening import open_store
from tests.store.records import row, save
from tests.support.cli import until
from tests.support.proxy import Proxy
from tests.support.site import HEADER

SESSION = """\
from sqlalchemy import create_engine, text
from sqlalchemy.orm import scoped_session, sessionmaker

session = scoped_session(sessionmaker(create_engine(os.environ["DATABASE"])))


def query(sql):
    return session.execute(text(sql.replace("$table", os.environ["TABLE"]))).scalars().all()

"""


def with_table(site, server, table):
    scheme, _, rest = server.url.partition(":")
    site.env |= {"DATABASE": {"postgresql": "postgresql+psycopg:", "mysql": "mysql+pymysql:"}[scheme] + rest}
    site.env |= {"TABLE": table}
    server.sql(f"CREATE TABLE {table} (name varchar(20))")
    server.sql(f"INSERT INTO {table} VALUES ('ada')")


@pytest.mark.parametrize("chain", ["", ".reuse_worker()"])
def test_sql_error_and_closed_connection_of_one_task_cost_the_next_nothing(site, postgres_server, prefix, chain):
    with_table(site, postgres_server, prefix)
    tasks = f"""
        for number, sql in enumerate(["SELECT typo", "SELECT pg_terminate_backend(pg_backend_pid())"]):
            schedule.call(query, sql).name(f"broken-{{number}}").hourly(){chain}
            schedule.call(lambda: note(query("SELECT name FROM $table"))).name(f"bill-{{number}}").hourly(){chain}
    """
    site.write(tasks, HEADER + SESSION).run("run", code=None)
    assert site.latest() == {"broken-0": "failed", "bill-0": "succeeded", "broken-1": "failed", "bill-1": "succeeded"}
    assert site.notes() == ["['ada']"] * 2


def test_source_sees_new_and_deleted_rows_through_a_session_that_it_never_commits(site, mysql_server, prefix):
    with_table(site, mysql_server, prefix)
    tasks = """
        @schedule.dynamic
        def customers(tasks):
            for name in query("SELECT name FROM $table"):
                tasks.exec("true").name(name).every_minute()
    """
    site.write(tasks, HEADER + SESSION).work()
    until(lambda: site.latest() == {"ada": "succeeded"})
    mysql_server.sql(f"UPDATE {prefix} SET name = 'bob'")
    site.advance(61)
    until(lambda: site.latest().get("bob") == "succeeded")
    site.advance(60)
    until(lambda: site.statuses("bob") == ["succeeded"] * 2)
    assert site.rows("ada")[-1].slot < site.rows("bob")[-1].slot


@pytest.mark.parametrize("chain", ["", ".reuse_worker()"])
def test_task_that_only_read_does_not_block_a_migration_after_down(site, postgres_server, prefix, chain):
    with_table(site, postgres_server, prefix)
    site.write(f"schedule.call(query, 'SELECT name FROM $table').name('a').hourly(){chain}", HEADER + SESSION).work()
    until(lambda: site.statuses() == ["succeeded"])
    site.advance(1).call("down")
    site.advance(2)
    postgres_server.sql(f"SET lock_timeout = '60s'; ALTER TABLE {prefix} ADD email text")
    assert postgres_server.sql(f"TABLE {prefix}") == [("ada", None)]


@pytest.fixture
def proxy(postgres_server, prefix, tmp_path, monkeypatch):
    """It leads to a state, from a machine on which no other task is connected."""
    open_store(postgres_server.url, prefix).close()
    with Proxy(postgres_server.url) as proxy, (tmp_path / "places").open("w") as places:
        monkeypatch.setattr(brief, "_places", places.fileno)
        yield proxy
        monkeypatch.undo()  # A thread may yet close a connection, and must not find that file closed.


def run_through(proxy, prefix, lease_seconds=3600, id=""):
    return Run(id=id, task="bill", slot=0, origin=Origin(proxy.url, prefix, "web-1", lease_seconds))


def test_keys_share_a_connection_and_cost_three_round_trips_each(postgres_server, proxy, prefix, monkeypatch):
    with open_store(postgres_server.url, prefix) as store:
        run = run_through(proxy, prefix, id=save(store, row(60))[0].id)
    for name in ("_KEPT_OPEN", "_LONGEST_TURN"):  # A busy machine may be slower than these.
        monkeypatch.setattr(brief, name, 3600)
    run.once_per_period("the first, which connects", lambda: True)
    proxy.round_trips = 0
    done = [run.once_per_period(f"invoice-{number % 30}", lambda: True) for number in range(60)]
    assert (done, proxy.accepted, proxy.round_trips) == ([True] * 30 + [None] * 30, 1, 30 * 3 + 30)


def test_task_waits_while_others_have_all_the_places_but_not_until_its_lease_ends(proxy, prefix, tmp_path, monkeypatch):
    others = "import fcntl; fcntl.lockf(file := open('places', 'w'), fcntl.LOCK_EX); print(flush=True); input()"
    pipes, tries, places = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, [], brief._places
    monkeypatch.setattr(brief, "_places", lambda: tries.append(1) or places())
    with (
        ThreadPoolExecutor() as threads,
        subprocess.Popen([sys.executable, "-c", others], cwd=tmp_path, **pipes) as held,
    ):
        held.stdout.readline()
        waiting = threads.submit(run_through(proxy, prefix).once_per_period, "ada", lambda: "charged")
        until(lambda: len(tries) > 5)
        assert proxy.accepted == 0
        assert run_through(proxy, f"b{prefix}", lease_seconds=1).once_per_period("bob", lambda: "charged") == "charged"
        assert not waiting.done()
        held.communicate(b"\n")
        assert waiting.result() == "charged"
