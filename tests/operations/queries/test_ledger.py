import pytest

from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.ledger import Selection
from schedtui_engine.operations.queries.outages import Fate, aftermath
from schedtui_engine.state.scans import outages
from tests.support.world import at


@pytest.fixture
def history(world):
    world.define(
        a=lambda task: task.every_minute(),
        b=lambda task: task.every_minute().replay_on_catchup(max_attempts=1, max_occurrences=4),
        c=lambda task: task.every_two_minutes(),
    )
    world.outcome = lambda row: Status.FAILED if row.task == "b" and row.slot % 180 == 0 else Status.SUCCEEDED
    world.tick_each_minute("12:00", "12:05")
    world.clock.set(at("12:20"))
    world.outcome = lambda row: Status.RUNNING if row.slot == at("12:20") else Status.SUCCEEDED
    world.runner().tick()
    return world


@pytest.mark.parametrize("names", [None, "a", "ab", "abc"])
@pytest.mark.parametrize("statuses", [None, "failed", "missed running", "waiting failed", "succeeded missed"])
@pytest.mark.parametrize("since", [None, "12:03"])
def test_pages_of_every_selection_are_the_whole_ledger_filtered(history, names, statuses, since):
    selection = Selection(
        task_ids=names and frozenset(history.task(name).id for name in names),
        statuses=statuses and frozenset(map(Status, statuses.split())),
        since=since and at(since),
    )
    expected = [row for row in history.rows()[::-1] if selection.matches(row)]
    paged, page = [], None
    while page is None or page.resume:
        page = ledger.page(history.operator, selection, page and page.resume, size=2)
        paged += page.rows
    assert paged == list(ledger.rows(history.operator, selection, 3)) == expected


def test_latest_run_is_the_one_under_way(history):
    assert ledger.latest_run(history.operator, [history.task("a").id]).status is Status.RUNNING
    assert ledger.latest_run(history.operator, [history.task("c").id]).slot == at("12:04")


def test_outage_accounts_for_each_slot_in_it(history):
    (outage,) = outages(history.store, at("12:10"), at("12:11"))
    assert aftermath(history.operator, outage).fates == {Fate.MISSED: 13 + 7, Fate.REPLAYED: 4, Fate.OWED: 9}
    assert outages(history.store, at("12:21")) == outages(history.store, None, at("12:04")) == []
