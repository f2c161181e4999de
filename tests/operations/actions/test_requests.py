import pytest

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.actions import backfill, pausing, requests
from schedtui_engine.operations.actions.dispatch import dispatch
from schedtui_engine.operations.actions.following import follow, follow_output
from schedtui_engine.runner.observer import Observer
from schedtui_engine.state.pruning import prune
from tests.support.world import at


def fill(world, start, end, **options):
    return backfill.backfill(
        world.operator, world.view, world.task("a"), at(start), at(end), backfill.Options(**options)
    )


@pytest.fixture
def gap(world):
    """An plain task that missed 12:10 to 12:40."""
    world.define(a=lambda task: task.every_ten_minutes())
    world.tick()
    world.tick("12:45")
    return world


def test_extra_run_ignores_a_pause_and_leaves_the_slot_alone(gap):
    pausing.pause(gap.operator, None)
    gap.clock.set(at("12:50"))
    requests.run_now(gap.operator, gap.view, gap.task("a"))
    assert gap.tick() == ["a 12:50"]
    assert sorted(gap.story()[2:]) == ["12:50 skipped", "12:50 succeeded"]


def test_backfill_cuts_its_slots_out_of_a_stretch(gap):
    fill(gap, "12:20", "12:30")
    assert fill(gap, "12:20", "12:30").rows == []
    assert gap.tick_and_unblock("12:46") == ["a 12:20", "a 12:30"]
    assert gap.story() == ["12:00 succeeded", "12:10 missed", "12:20 succeeded", "12:30 succeeded", "12:40 missed"]


def test_backfill_ahead_of_the_ticks_runs_no_slot_twice_or_early(world):
    world.define(a=lambda task: task.every_ten_minutes().replay_on_catchup())
    world.tick()
    world.clock.set(at("12:30"))
    fill(world, "12:20", "13:30")
    assert sorted(world.tick() + world.tick("12:31")) == ["a 12:10", "a 12:20", "a 12:30"]


def test_backfill_into_pruned_history_needs_force(gap):
    gap.tick("12:50")
    sum(prune(gap.store, at("2026-06-09T00:00"), 1, 100, spare=0))
    with pytest.raises(Refused, match="pruned"):
        fill(gap, "12:00", "12:00")
    assert len(fill(gap, "12:00", "12:00", force=True).rows) == 1


@pytest.mark.parametrize(
    ("start", "complaint"), [("12:40", "before its start"), ("1980-01-01T00:00", "at most 20,000")]
)
def test_backfill_refuses_a_bad_range(gap, start, complaint):
    with pytest.raises(BadInput, match=complaint):
        fill(gap, start, "12:30")


def test_retry_of_a_stretch_points_to_backfill_unless_it_is_one_slot(gap):
    with pytest.raises(Refused, match="--from 2026-06-01T12:10:00Z --to 2026-06-01T12:40:00Z"):
        requests.retry(gap.operator, gap.view, gap.rows()[1].id)
    gap.tick("12:55")
    requests.retry(gap.operator, gap.view, gap.rows()[2].id)
    assert gap.tick("12:56") == ["a 12:50"]
    assert gap.story()[2:] == ["12:50 succeeded"]


def test_replay_is_refused_when_the_plan_is_no_longer_the_one_shown(world):
    world.define(a=lambda task: task.every_ten_minutes().replay_on_catchup())
    world.tick()
    shown = world.dry_run("12:15")
    world.clock.set(at("12:25"))
    with pytest.raises(requests.PlanChanged) as caught:
        requests.replay(world.operator, shown)
    request = requests.replay(world.operator, caught.value.plan)
    assert world.tick() == ["a 12:10", "a 12:20"]
    assert requests.pending(requests.progress(world.operator, request), request) == []


def test_following_ends_when_ticks_stop(gap):
    request = requests.run_now(gap.operator, gap.view, gap.task("a"))
    taken = dispatch(gap.operator, gap.view, request)
    assert (taken.note, taken.expected) == ("waiting for the next tick", True)
    gap.clock.advance(600)
    with pytest.raises(Refused, match="no server is ticking"):
        follow(gap.operator, request, taken, Observer())


def test_following_output_ends_when_the_runner_dies(world):
    world.define(a=lambda task: task.hourly())
    world.outcome = lambda _: Status.RUNNING
    world.tick()
    with pytest.raises(Refused, match="is gone"):
        follow_output(world.operator, world.rows()[0], 1, Observer().output)
