"""A runner, and ticks as from cron, on a database that holds them up for five minutes. scripts/test-systems runs it."""

import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.store.blockages import absent_standby, connections, dump_lock, replicating, table_lock
from tests.support.cli import App, until
from tests.support.servers import MysqlServer, PostgresServer, program

SECONDS = 300
A_FEW = 5  # One each for the runner, a worker and a tick, and two commits that hang.
TASKS = """
    def charge(run):
        run.once_per_period(str(run.scheduled_for), lambda: None)

    schedule.exec("echo $SCHEDTUI_SLOT >> ran").name("note").every_five_seconds()
    schedule.call(charge).name("charge").every_minute().run_in_background()
"""


class Standby(PostgresServer):
    def __init__(self, primary):
        super().__init__()
        self.primary = primary

    def _install(self):
        tool = program("postgres").resolve().with_name("pg_basebackup")
        self._run(tool, "--dbname", self.primary.url, "--pgdata=data", "--write-recovery-conf", "--checkpoint=fast")


@contextmanager
def watching(app, count):
    """Yields a function that waits five minutes, and returns the most connections that `count` saw."""

    def most_connections():
        most, end, next_tick = 0, time.monotonic() + SECONDS, time.monotonic() + 10
        while time.monotonic() < end:
            if time.monotonic() > next_tick:
                ticks.append(app.spawn("--host", "cron", "run", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
                next_tick += 60
            most = max(most, count([each for each in (runner, *ticks) if each.poll() is None]))
            time.sleep(0.25)
        return most

    ran, ticks = app.folder / "ran", []
    runner = app.write(TASKS).spawn("work", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    until(ran.exists)
    yield most_connections
    before = ran.read_text()
    until(lambda: ran.read_text() != before, 120)
    slots = ran.read_text().split()
    assert runner.poll() is None and len(slots) == len(set(slots))


@contextmanager
def demoted(server, prefix):
    """As a MySQL primary is until its address has moved."""
    server.sql("SET GLOBAL super_read_only = 1")
    yield
    server.sql("SET GLOBAL read_only = 0")


@pytest.mark.parametrize(
    ("kind", "blockage"),
    [(kind, each) for kind in (PostgresServer, MysqlServer) for each in (table_lock, dump_lock, absent_standby)]
    + [(MysqlServer, demoted)],
)
def test_a_blocked_database_gets_only_a_few_connections(tmp_path, kind, blockage):
    with (
        replicating(kind) as server,
        App(tmp_path, clock=False, SCHEDTUI_STATE=server.url, XDG_STATE_HOME=str(tmp_path)) as app,
        watching(app, lambda _: connections(server)) as most_connections,
        blockage(server, "schedtui_"),
    ):
        print("Most connections:", most := most_connections())
        assert 0 < most <= A_FEW


def test_a_primary_that_hangs_until_its_standby_takes_over_gets_only_a_few_connections(tmp_path):
    def sockets(processes):
        family = {each.pid for process in processes for each in psutil.Process(process.pid).children(recursive=True)}
        family |= {process.pid for process in processes}
        return sum(each.pid in family for each in psutil.net_connections("tcp"))

    with PostgresServer() as primary, Standby(primary) as standby:
        url = primary.url.replace(f":{primary.port}/", f":{primary.port},127.0.0.1:{standby.port}/")
        with (
            App(tmp_path, clock=False, SCHEDTUI_STATE=url, XDG_STATE_HOME=str(tmp_path)) as app,
            watching(app, sockets) as most_connections,
        ):
            primary.freeze()
            print("Most connections:", most := most_connections())
            assert 0 < most <= A_FEW
            standby.sql("SELECT pg_promote()")
