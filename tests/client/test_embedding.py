import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from schedtui import Client, LoadError, Status, embedded
from tests.support.cli import App, until

HELLO = 'schedule.exec("echo hello").name("hello").by_hand()'


@pytest.fixture
def app(tmp_path):
    with App(tmp_path / "shop", clock=False) as made:
        yield made


def workers(parent=None):
    return [child for child in psutil.Process(parent).children() if is_up(child) and "--parent" in child.cmdline()]


def is_up(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_work_is_ready_on_entry_comes_back_when_killed_and_stops_on_exit(app, caplog):
    client = Client(schedule=app.write(HELLO).schedule)
    with embedded(schedule=app.schedule):
        assert client.wait(client.run_now("hello"), 60).status is Status.SUCCEEDED
        (first,) = workers()
        first.kill()
        assert client.wait(client.run_now("hello"), 60).status is Status.SUCCEEDED
        (second,) = workers()
    assert "exit code -9" in caplog.text
    until(lambda: not is_up(second))
    assert app.ask("servers")[0]["state"] == "stopped"


def test_async_block_and_a_state_that_stays_off_the_command_line(app):
    async def serve():
        async with embedded(app.write(HELLO).schedule, state=app.folder / "elsewhere.db"):
            return workers()[0].cmdline(), Client(app.folder / "elsewhere.db").status().healthy

    words, healthy = asyncio.run(serve())
    assert healthy
    assert "elsewhere" not in " ".join(words)
    until(lambda: workers() == [])


@pytest.mark.parametrize(("signalled", "status"), [(False, Status.SUCCEEDED), (True, Status.INTERRUPTED)])
def test_run_outlives_a_web_worker_that_is_replaced_and_not_one_that_is_told_to_stop(app, signalled, status):
    app.write("schedule.exec('until [ -e go ]; do sleep 0.02; done').name('long').by_hand()")
    client, heard = Client(schedule=app.configure(shutdown_seconds=0).schedule), []
    earlier = signal.signal(signal.SIGTERM, handler := lambda number, _: heard.append(number))
    try:
        with embedded(app.schedule):
            run = client.run_now("long")
            until(lambda: client.ledger("long")[0].status is Status.RUNNING)
            if signalled:
                signal.raise_signal(signal.SIGTERM)
    finally:
        assert signal.signal(signal.SIGTERM, earlier) is handler
    assert (len(heard), len(workers())) == (signalled, not signalled)
    (app.folder / "go").touch()
    assert client.wait(run, 60).status is status
    until(lambda: workers() == [])


def test_schedule_that_does_not_load_is_an_error_on_entry(app):
    with (
        pytest.raises(LoadError, match=r"schedule\.py:4.*dayly"),
        embedded(app.write('schedule.exec("x").dayly()').schedule),
    ):
        pass
    assert workers() == []


def test_work_ends_in_good_order_when_its_parent_is_killed_although_a_fork_lives_on(app):
    (app.folder / "web.py").write_text("import schedtui\nschedtui.embedded('schedule.py').__enter__()\n")
    # The schedule imports the application, which must not then start a scheduler of its own.
    app.write(f"import psutil, web\nassert not psutil.Process().children()\n{HELLO}")
    code = "import os, sys, web; os.fork() and print('up', flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=app.folder, env=app.env, **pipes) as web:
        assert b"up\n" in iter(web.stdout.readline, b"")
        (work,) = workers(web.pid)
        family = work.children(recursive=True)
        os.kill(web.pid, signal.SIGKILL)
        until(lambda: not any(map(is_up, [work, *family])))
    assert app.ask("servers")[0]["state"] == "stopped"
