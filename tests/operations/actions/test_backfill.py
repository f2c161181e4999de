"""`--redo`, `--parallel` and `--downstream`."""

import pytest

from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import backfill, requests, settling
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.why import why
from tests.support.world import at


@pytest.fixture
def pipeline(world):
    """`load` is hourly, `total` comes every two hours, and `mail` follows it. All have succeeded up to 16:00."""
    world.settings = {"outage_after_minutes": 1000, "lease_seconds": 3600}
    world.define(
        mail=lambda t: t.needs("total"),
        total=lambda t: t.every_two_hours().needs("load"),
        load=lambda t: t.hourly(),
        other=lambda t: t.hourly(),
    )
    for hour in range(12, 17):
        world.tick_and_unblock(f"{hour}:00")
    world.clock.set(at("16:30"))
    world.started.clear()
    return world


def fill(world, first, last, task="load", how=backfill.backfill, **options):
    return how(world.operator, world.view, world.task(task), at(first), at(last), backfill.Options(**options))


def test_redo_has_a_row_of_its_own_and_the_slot_stays_succeeded(pipeline):
    assert fill(pipeline, "13:00", "13:00").rows == []
    (redo,) = fill(pipeline, "13:00", "13:00", redo=True).rows
    assert fill(pipeline, "13:00", "13:00", redo=True).rows == []
    assert (redo.slot, redo.previous_slot, redo.trigger) == (at("13:00"), at("12:00"), "backfill")
    pipeline.outcome = lambda row: Status.FAILED
    assert pipeline.tick() == ["load 13:00"]
    assert [each for each in pipeline.story("load") if "13:00" in each] == ["13:00 succeeded", "13:00 failed"]
    answer = why(pipeline.operator, pipeline.view, pipeline.task("load"), at("13:00"))
    assert answer.status == "succeeded" and f"Its redo, {redo.id}, ran on web-1" in answer.explanation
    assert fill(pipeline, "13:00", "13:00", redo=True).rows[0].id != redo.id


def test_downstream_slots_follow_their_inputs_up_to_the_slot_that_the_last_one_feeds(pipeline):
    fill(pipeline, "13:00", "15:00", redo=True, downstream=True)
    assert pipeline.tick_and_unblock() == [
        *("load 13:00", "load 14:00", "total 14:00", "mail 14:00"),
        *("load 15:00", "total 16:00", "mail 16:00"),
    ]


def test_failed_redo_holds_up_only_what_it_feeds_until_it_is_retried(pipeline):
    request = fill(pipeline, "13:00", "16:00", redo=True, downstream=True, parallel=4)
    pipeline.outcome = lambda row: Status.FAILED if row.slot == at("13:00") else Status.SUCCEEDED
    assert [run for run in pipeline.tick_and_unblock() if "load" not in run] == ["total 16:00", "mail 16:00"]
    assert requests.pending(requests.progress(pipeline.operator, request), request) == []
    assert any(line.startswith(("load", "total")) and "mail" in line for line in pipeline.problems())
    pipeline.outcome = lambda row: Status.SUCCEEDED
    requests.retry(pipeline.operator, pipeline.view, request.rows[0].id)
    assert pipeline.tick_and_unblock() == ["load 13:00", "total 14:00", "mail 14:00"]


def test_progress_tells_of_a_redo_that_will_be_tried_again(world):
    world.define(load=lambda t: t.hourly().replay_on_catchup())
    world.tick("12:00")
    fill(world, "12:00", "12:00", redo=True)
    world.outcome = lambda row: Status.FAILED
    world.tick()
    (notice,) = (each for each in problems(world.operator, world.view) if each.concern == "backfill")
    assert notice.text.startswith("backfill: 0 of 1 ended, 0 running, 1 to be tried again.")


def test_parallel_counts_across_servers_and_cancelling_drops_the_rest(pipeline):
    request = fill(pipeline, "12:00", "16:00", redo=True, parallel=2)
    pipeline.outcome = lambda row: Status.RUNNING
    for host in ("web-1", "web-2"):
        pipeline.runner(host=host).tick()
    assert pipeline.started == ["load 12:00", "load 13:00"]
    (notice,) = (each for each in problems(pipeline.operator, pipeline.view) if each.concern == "backfill")
    assert notice.text == f"backfill: 0 of 5 ended, 2 running. `schedtui cancel {request.id}` stops it."
    rows = settling.cancel_backfill(pipeline.operator, request.id)
    assert [(row.status, bool(row.cancelling)) for row in rows] == [("running", True)] * 2 + [("cancelled", False)] * 3
    assert pipeline.tick() == []


def test_in_order_task_is_backfilled_one_slot_after_another(world):
    world.define(a=lambda t: t.hourly().replay_on_catchup(in_order=True))
    world.tick("12:30")
    fill(world, "01:00", "03:00", "a", parallel=3)
    assert (world.tick(), world.tick_and_unblock()) == (["a 01:00"], ["a 02:00", "a 03:00"])


def test_in_order_backfill_goes_on_past_a_slot_that_is_cancelled(world):
    world.define(a=lambda t: t.hourly().replay_on_catchup(in_order=True))
    world.tick("12:30")
    fill(world, "01:00", "03:00", "a")
    settling.cancel(world.operator, world.rows("a")[0].id)
    assert world.tick_and_unblock() == ["a 02:00", "a 03:00"]


def test_preview_tells_which_slots_would_wait_for_an_input_that_will_not_come(pipeline):
    pipeline.outcome = lambda row: Status.FAILED if row.task == "load" else Status.SUCCEEDED
    pipeline.tick_and_unblock("18:00")
    for name in ("total", "mail"):
        settling.settle_task(pipeline.operator, [pipeline.task(name)], Status.CANCELLED)
    before = pipeline.rows()
    planned = fill(pipeline, "16:00", "18:00", "total", backfill.preview, redo=True, downstream=True)
    assert [(each.row.task, each.row.slot) for each in planned.blocked] == [
        ("total", at("18:00")),
        ("mail", at("18:00")),
    ]
    assert (len(planned.to_run), planned.redone, pipeline.rows()) == (4, 2, before)
    fill(pipeline, "16:00", "18:00", "total", redo=True, downstream=True)
    assert pipeline.tick_and_unblock() == ["total 16:00", "mail 16:00"]


def test_parallel_must_be_a_sensible_number(pipeline):
    with pytest.raises(BadInput, match="parallel is a number from 1"):
        fill(pipeline, "12:00", "13:00", parallel=0)


def test_no_all_clear_is_sent_while_the_slot_that_failed_is_still_to_be_tried_again(world):
    world.define(a=lambda t: t.every_minute().replay_on_catchup())
    world.outcome = lambda row: Status.FAILED if row.slot == at("12:00") and len(row.attempts) < 2 else Status.SUCCEEDED
    world.tick_each_minute("12:00", "12:02")
    assert (len(world.headlines), ["next try in 3m" in each for each in world.problems()]) == (1, [True])
    world.tick_each_minute("12:03", "12:05")
    assert (world.headlines[1:], world.problems()) == (["a is well again: it succeeded for 2026-06-01T12:00:00Z"], [])
    assert (
        "The attempt before it, on web-1, failed"
        in why(world.operator, world.view, world.task("a"), at("12:00")).explanation
    )
