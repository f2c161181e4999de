"""Tasks that use a real database: their own, through a session made at import, and the state's, for their keys."""

import pytest

from schedtui_engine.api import state_access
from schedtui_engine.api.run import Origin, Run
from schedtui_engine.store.opening import open_store
from schedtui_engine.store.sql.postgres import PostgresStore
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


def test_keys_share_a_connection_and_cost_two_commits_each(postgres_server, prefix, monkeypatch):
    open_store(postgres_server.url, prefix).close()
    commits, write = [], PostgresStore._write
    monkeypatch.setattr(PostgresStore, "_write", lambda *given: commits.append(write(*given)))
    monkeypatch.setattr(state_access, "_KEPT_OPEN", 60)  # A busy machine may take longer between two calls.
    with Proxy(postgres_server.url) as proxy:
        run = Run(id="", task="bill", slot=0, lineages=("bill",), origin=Origin(proxy.url, prefix, "web-1", 60))
        done = [run.once_per_period(f"invoice-{number % 30}", lambda: True) for number in range(60)]
        assert (done, proxy.accepted, len(commits)) == ([True] * 30 + [None] * 30, 1, 60)
