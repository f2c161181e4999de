import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

import schedtui
from schedtui import BadInput, Client, NoState, Refused, Status, UnknownRun, UnknownTask, WaitTimeout
from schedtui.presentation.results import to_json
from schedtui_engine.store.contract import Reading
from tests.support.cli import App
from tests.support.proxy import Proxy


def test_results_are_the_json_of_the_command_line(shop, client):
    shop.at("2026-03-02T10:25:00Z").call("run", code=1)
    shop.advance(1200)
    state = ("--state", shop.folder / ".schedtui/production.db")
    shop.schedule.unlink()
    for result, words in [
        (client.tasks(), ["list"]),
        (client.tasks(tag="nightly", next_runs=2), ["list", "--tag", "nightly", "--next", "2"]),
        (client.status(), ["status"]),
        (client.ledger(), ["ledger"]),
        (client.ledger("feed", status="failed", limit=1), ["ledger", "--task=feed", "--status=failed", "--limit=1"]),
        (client.why("feed", datetime(2026, 3, 2, 10, 10)), ["why", "feed", "10:10"]),
        (client.output("backup"), ["logs", "backup"]),
        (client.outages(end=date(2026, 3, 2)), ["outages", "--to", "2026-03-02"]),
        (client.search("DUMP", since="today", limit=2), ["logs", "--grep=DUMP", "--since=today", "--limit=2"]),
        (client.dry_run(), ["dry-run"]),
        (client.report(date(2026, 3, 2), date(2026, 3, 2)), ["report", "--from=2026-03-02", "--to=2026-03-02"]),
        (client.dry_run(down="12:00", length=3600), ["dry-run", "--down", "12:00", "--for", "1h"]),
    ]:
        assert result, words
        assert json.loads(to_json(result)) == shop.ask(*words, *state, code=None)
    known = client.ack("feed", length=timedelta(hours=2), reason="known")
    assert [each for each in client.status().notices if "acknowledged by ada" in each]
    assert json.loads(to_json(known)) == shop.ask("ack", "feed", "--for", "2h", *state)
    assert client.ack(tag="nightly", clear=True).tasks == ["feed"]


def test_tasks_have_their_last_run_and_last_success(shop, client):
    (shop.folder / "mended").touch()
    shop.at("2026-03-02T10:10:00Z").call("run")
    (shop.folder / "mended").unlink()
    shop.at("2026-03-02T16:25:00Z").call("run", code=1)
    feed, resync = client.tasks("FEED", "resync")
    assert (feed.last_run.slot, feed.last_run.status) == (datetime(2026, 3, 2, 16, 20, tzinfo=UTC), Status.FAILED)
    assert feed.last_success.slot == datetime(2026, 3, 2, 10, 10, tzinfo=UTC)
    assert (resync.last_run, resync.last_success, feed.tags) == (None, None, ["nightly"])


def test_arguments_are_recorded_passed_on_and_kept_by_a_retry(shop, client):
    run = client.run_now("resync", customer=42, day=date(2026, 2, 3))
    params = {"customer": 42, "full": False, "day": "2026-02-03"}
    assert (run.status, run.params) == (Status.WAITING, params)
    with pytest.raises(WaitTimeout):
        client.wait(run, timeout=0)
    shop.advance(60).call("run", code=1)
    assert client.wait(run).summary == "ValueError: the API said no"

    (shop.folder / "mended").touch()
    (again,) = client.as_user("bob").retry("resync")
    shop.advance(60).call("run")
    assert (again.id, client.wait(again.id).status) == (run.id, Status.SUCCEEDED)
    assert client.output(run).output == "resync 42 False datetime.date(2026, 2, 3)\n"
    assert "the API said no" in client.output(run, attempt=1).output
    detail = f"run {run.id}, customer=42, full=false, day=2026-02-03"
    trail = [(line["user"], line["via"], line["action"], line["detail"]) for line in shop.ask("audit")]
    assert trail == [("bob", "client", "retry", detail), ("ada", "client", "run-now", detail)]


def test_runs_asked_for_in_one_second_keep_their_order(shop, client):
    for number in range(12):
        client.run_now("resync", customer=number)
    assert [row.params["customer"] for row in client.ledger("resync")] == list(reversed(range(12)))
    shop.advance(60).call("run", code=1)
    assert client.tasks("resync")[0].last_run.params["customer"] == 11


def test_backfill_takes_dates_as_whole_days_in_the_zone_of_the_task(client):
    rows = client.backfill("tokyo", date(2026, 2, 27), "2026-02-28")
    assert [row.slot for row in rows] == [datetime(2026, 2, day, 14, 30, tzinfo=UTC) for day in (27, 28)]
    assert [row.status for row in client.cancel(rows[0])] == [Status.CANCELLED]
    assert [row.reason for row in client.resolve("tokyo", "by hand")] == ["resolved by ada: by hand"]


def test_pause_and_resume(shop, client):
    assert client.pause("backup", length=timedelta(hours=2)).until == datetime(2026, 3, 2, 12, tzinfo=UTC)
    shop.advance(600).call("run", code=1)
    assert [row.task for row in client.ledger(status="owed")] == ["backup"]
    assert client.resume("backup", discard=True).discarded == 1
    assert client.ledger(status="owed") == []


def test_errors_are_typed_and_change_nothing(shop, client):
    read_only = Client(schedule=shop.schedule, read_only=True)
    for error, words, call in [
        (UnknownTask, "Did you mean 'backup'", lambda: client.run_now("bakup")),
        (UnknownTask, "Did you mean 'nightly'", lambda: client.tasks(tag="nighty")),
        (UnknownRun, "there is no run", lambda: client.wait("0123456789ab-00000000")),
        (BadInput, "needs a value for customer", lambda: client.run_now("resync")),
        (BadInput, "customer must be a whole number", lambda: client.run_now("resync", customer="1; rm")),
        (BadInput, "no param 'task'", lambda: client.run_now("resync", customer=1, task=2)),
        (BadInput, "no status 'fine'", lambda: client.ledger(status="fine")),
        (BadInput, "before its start", lambda: client.ledger(since="1h", until="2h")),
        (BadInput, "not a length of time", lambda: client.pause(length=-1)),
        (BadInput, "not a length of time", lambda: client.pause(length=0)),
        (Refused, "no failure to retry", lambda: client.retry("backup")),
        (Refused, "has not run yet", lambda: client.output("resync")),
        (Refused, "read-only", read_only.pause),
        (BadInput, "'production'", Client(shop.folder / ".schedtui/production.db", environment="staging").pause),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert len(read_only.tasks()) == 4
    assert shop.ask("audit") == []


def test_client_made_before_the_first_tick_creates_nothing_and_works_after_it(app):
    client = Client(schedule=app.write('schedule.exec("true").name("a").daily()').schedule, clock=app.clock)
    with pytest.raises(NoState):
        client.tasks()
    assert not client.status().healthy
    assert not (app.folder / ".schedtui").exists()
    app.call("run")
    assert [task.name for task in client.tasks()] == ["a"]


def test_client_imports_no_screen_library_and_not_the_schedule(shop):
    shop.write("raise SystemExit('imported')")
    code = "import sys, schedtui; schedtui.Client(schedule='schedule.py').tasks(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=shop.folder, env=shop.env, text=True).split()
    unwanted = ("textual", "rich", "click", "schedtui.cli.", "schedtui_engine.definition", "schedtui_engine.runner")
    assert [name for name in modules if name.startswith(unwanted)] == []


def test_every_name_that_a_type_checker_sees_is_exported():
    typed = re.findall(r"^    from \S+ import (.*)", Path(schedtui.__file__).read_text(), re.MULTILINE)
    names = {name for line in typed for name in re.findall(r"\w+", line)} - {"as"}
    assert {"Client", "embedded", "RowInfo", "StoreUnavailable"} <= names <= set(dir(schedtui))
    assert all(getattr(schedtui, name).__name__ == name for name in names)


def test_calls_among_many_tasks_decode_few_of_them(app, monkeypatch):
    tasks = 'for n in range(3000): schedule.call(int).name(f"t{n}").by_hand().tag("many")'
    client = Client(schedule=app.write(tasks).schedule, clock=app.clock)
    app.call("run")
    assert len(client.tasks(limit=1)) == 1
    decoded, answer = [], Reading.__getitem__
    monkeypatch.setattr(Reading, "__getitem__", lambda *a: decoded.extend(found := answer(*a)) or found)
    run = client.run_now("t2999")
    assert [task.name for task in client.tasks("t7", "t2999")] == ["t7", "t2999"]
    assert [task.name for task in client.tasks(tag="many", offset=100, limit=2)] == ["t100", "t101"]
    assert (client.ledger()[0].id, client.status().tasks, client.why("t7").task) == (run.id, 3000, "t7")
    assert 0 < len(decoded) < 100


def test_client_that_stays_up_sees_deploys_renames_and_pruning(shop, client):
    assert client.ledger().pruned_through is None
    shop.advance(600).call("run", code=1)
    shop.write('schedule.exec("true").name("dump").yearly().renamed_from("backup")')
    for _ in range(3):
        shop.advance(60).call("run")
    (dump,) = client.tasks("dump")
    assert dump in client.tasks()
    assert dump.last_success.slot == datetime(2026, 3, 2, 10, 10, tzinfo=UTC)
    shop.advance(3 * 86400).call("prune", "--days", "1")
    assert client.ledger().pruned_through


def test_threads_share_a_client_and_lose_no_request(client):
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda number: client.run_now("resync", customer=number), range(40)))
    stored = client.ledger("resync", limit=None)
    assert {row.id: row.params["customer"] for row in stored} == {run.id: number for number, run in enumerate(runs)}


FORKING = """
import os, sys, threading
from schedtui import Client

client, stop, wrong = Client(), threading.Event(), []

def read():
    while not stop.is_set():
        try:
            assert client.tasks("resync")[0].name == "resync"
        except Exception as error:
            wrong.append(error)

reader = threading.Thread(target=read)
reader.start()
parent_closed, tell = os.pipe()
connected, tell_connected = os.pipe()
children = []
for number in range(3):
    client.run_now("resync", customer=number)
    if (child := os.fork()) == 0:
        os.close(tell)
        client.run_now("resync", customer=10 + number)
        os.write(tell_connected, b".")
        os.read(parent_closed, 1)
        client.run_now("resync", customer=20 + number)
        os._exit(0)
    children.append(child)
    os.read(connected, 1)
stop.set()
reader.join()
client.close()
os.close(tell)
assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0] and not wrong, wrong
print(*sorted(row.params["customer"] for row in client.ledger("resync")))
"""


def test_forked_children_share_a_client_and_lose_no_request(tmp_path, any_state):
    with App(tmp_path / "app", clock=False, SCHEDTUI_STATE=any_state[0], SCHEDTUI_PREFIX=any_state[1]) as app:
        app.write('schedule.exec("true").name("resync").by_hand().params(customer=int)').call("run")
        printed = subprocess.check_output([sys.executable, "-c", FORKING], cwd=app.folder, env=app.env, timeout=120)
    assert printed == b"0 1 2 10 11 12 20 21 22\n"


FORK_DURING_A_CALL = """
import os, threading, time
from schedtui.client import connection
import logging

def open_store():
    opening.set()
    while not connection._forks_waiting:
        time.sleep(0.001)
    logging.getLogger("driver")  # As a driver does when it is imported.
    return open(os.devnull)

def call():
    with connection.SharedConnection(open_store).use():
        pass

opening = threading.Event()
threading.Thread(target=call).start()
opening.wait()
os._exit(0 if os.fork() == 0 else os.wait()[1])
"""


def test_a_fork_does_not_deadlock_with_a_call_that_uses_logging():
    subprocess.run([sys.executable, "-c", FORK_DURING_A_CALL], check=True, timeout=20)


def test_client_reconnects_and_a_page_of_tasks_costs_few_round_trips(tmp_path, postgres_server, prefix):
    with (
        closing(Proxy(postgres_server.url)) as proxy,
        App(tmp_path, clock=False, SCHEDTUI_STATE=postgres_server.url, SCHEDTUI_PREFIX=prefix) as app,
        Client(proxy.url, prefix=prefix) as client,
    ):
        app.write('for n in range(100): schedule.call(int).name(f"t{n}").by_hand()').call("run")
        client.run_now("t1")
        proxy.cut()
        assert len(client.tasks()) == 100
        before = proxy.round_trips
        client.tasks()
        assert proxy.round_trips - before <= 3
        proxy.cut()
        assert client.run_now("t2").task == "t2"
