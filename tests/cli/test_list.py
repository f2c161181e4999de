"""`list` makes its rows from the published tasks while the schedule loads."""

import pytest

from schedtui.cli.commands import tasks
from schedtui_engine.store.connected import ConnectedStore
from tests.cli.conftest import SHOP


def table(app, *words):
    return [line.split() for line in app.call("list", *words).out.splitlines()[1:]]


@pytest.fixture
def made(monkeypatch):
    """One entry for each time that the rows are made."""
    calls, rows = [], tasks._rows
    monkeypatch.setattr(tasks, "_rows", lambda *arguments: calls.append(1) or rows(*arguments))
    return calls


def test_rows_of_a_published_schedule_are_made_once(shop, made):
    assert [row[0] for row in table(shop)] == ["backup", "cache", "feed"]
    assert len(made) == 1


@pytest.mark.parametrize(
    ("schedule", "names", "minute"),
    [
        (SHOP.replace("hourly_at(30)", "hourly_at(45)"), ["backup", "cache", "feed"], ":45"),
        (SHOP.rpartition("    schedule.")[0], ["backup", "cache"], "10"),
        (SHOP + '    schedule.exec("true").name("new").hourly_at(5)\n', ["backup", "cache", "feed", "new"], ":05"),
    ],
)
def test_a_change_that_no_tick_has_published_is_shown(shop, schedule, names, minute):
    rows = table(shop.write(schedule))
    assert [row[0] for row in rows] == names
    assert minute in rows[-1]


def test_a_tag_that_no_tick_has_published_is_known(shop):
    shop.write(SHOP.replace('name("cache")', 'name("cache").tag("web")'))
    assert [row[0] for row in table(shop, "--tag", "web")] == ["cache"]


def test_nothing_is_printed_of_a_schedule_that_no_longer_loads(shop):
    assert shop.write(SHOP + "    broken\n").call("list", code=2).out == ""


def test_tasks_with_no_row_cost_no_query_each(app, monkeypatch):
    app.write("for n in range(1500): schedule.exec('true').name(f't{n}').daily_at('3:00' if n % 100 else '10:00')")
    app.call("run")
    queries, read = [], ConnectedStore.read
    monkeypatch.setattr(ConnectedStore, "read", lambda store, *asked: queries.extend(asked) or read(store, *asked))
    ran = [task["name"] for task in app.ask("list") if task["last_success"]]
    assert ran == [f"t{n}" for n in range(0, 1500, 100)]
    assert len(queries) < 150
