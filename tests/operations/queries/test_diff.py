import random

import pytest

from schedtui import Schedule
from schedtui.presentation.deploys import ChangeInfo
from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.diff import diff
from tests.support.world import at, short


def schedule(*lines):
    found = Schedule()
    for line in lines:
        eval(line, {"s": found})
    return found


def changes(world, new, when=None):
    deployment = world.runner(new).deployment
    return diff(Operator(world.store, deployment.settings, world.clock), deployment.release, when)


def told(world, *lines, when=None):
    found = (ChangeInfo.of(each, lambda slot, _: short(slot)) for each in changes(world, schedule(*lines), when))
    return {f"{each.task} {each.change}{'!' * each.hazard}": " ".join(each.effects) for each in found}


def line(name, minute, replays, extra=""):
    return f"s.exec('run {name}').name('{name}').hourly_at({minute}){'.replay_on_catchup()' * replays}{extra}"


@pytest.mark.parametrize("seed", range(15))
def test_a_diff_is_what_then_happens(world, seed):
    chance, old, new, expected = random.Random(seed), [], [line("keep", 0, False)], {}
    for name in "abcdef":
        minute, replays = chance.randrange(0, 60, 5), chance.random() < 0.7
        kind = chance.choice(("added", "removed", "renamed", "retimed", "retimed", "changed", "same"))
        old += [line(name, minute, replays)] * (kind != "added")
        edited = {
            "renamed": line(f"{name}2", minute, replays, f".renamed_from('{name}')"),
            "retimed": line(name, (minute + chance.randrange(5, 60, 5)) % 60, replays),
            "changed": line(name, minute, replays, ".timeout(5)"),
        }
        new += [edited.get(kind, line(name, minute, replays))] * (kind != "removed")
        expected |= {f"{name}2" if kind == "renamed" else name: kind} if kind != "same" else {}
    runners = [world.runner(schedule(new[0], *old)), world.runner(schedule(*new))]

    def tick(runner, first, stop):
        for now in range(int(first), int(stop), 60):
            world.clock.set(now)
            runners[runner].tick()

    tick(0, at("12:50"), at("13:01"))
    pausing.pause(world.operator, chance.choice(world.view.tasks), "")
    now = at("13:01") + 60 * chance.choice((0, 7, 100))  # The last is an outage.
    deploy = now + 60 * chance.choice((0, 0, 13, 40))
    world.clock.set(now)
    before = world.rows(), world.view.tasks
    found = changes(world, schedule(*new), deploy)
    assert (world.rows(), world.view.tasks) == before
    assert {each.task.name: each.kind for each in found} == expected

    tick(0, now, deploy)
    tick(1, deploy, deploy + 7260)
    everything = world.rows()
    for change in found:
        rows = [row for row in everything if row.task_id == change.task.id]
        skipped = [row.slot for row in rows if row.cause is Cause.PERIOD_DONE]
        assert skipped == ([change.skipped.slot] if change.skipped else [])
        assert change.made_up == [row.slot for row in rows if row.cause is Cause.PERIOD_MADE_UP]
        later = [row.slot for row in rows if row.slot >= deploy and row.slot not in skipped]
        if change.kind == "removed":
            assert change.stranded == sum(row.count for row in rows if row.owed)
            assert change.hazard == any(f"{change.task.name} was retired with" in e.headline for e in world.alerts)
        elif not change.paused:
            assert change.next_slot == min(later)
            assert all(row.status is Status.SUCCEEDED for row in rows if row.slot in (*change.made_up, min(later)))
    assert changes(world, schedule(*new)) == []


BILL = "s.exec('bill').name('bill').replay_on_catchup()"


def test_a_retiming_says_which_slot_is_skipped_or_made_up(world):
    world.tick("12:00", schedule(f"{BILL}.daily_at('13:00')"))
    later = told(world, f"{BILL}.daily_at('15:00')", when=at("14:00"))
    assert "Today's slot came at 13:00, so 15:00 is skipped." in later["bill retimed"]
    assert "11:00 has passed and its old one will not come" in told(world, f"{BILL}.daily_at('11:00')")["bill retimed"]


def test_a_rename_without_renamed_from_is_a_hazard_that_names_the_cure(world):
    world.tick("12:00", schedule(f"{BILL}.hourly()"))
    pausing.pause(world.operator, world.task("bill"), "")
    world.clock.set(at("15:30"))
    renamed = "s.exec('bill').name('invoice').replay_on_catchup().hourly()"
    found = told(world, renamed)
    assert "This strands 3 owed slots. Did you mean `renamed_from`?" in found["bill removed!"]
    assert ".renamed_from('bill')" in found["invoice added!"]
    assert "pause does not carry over" in found["invoice added!"]
    assert told(world, f"{renamed}.renamed_from('bill')") == {
        "invoice renamed": "It takes over the history, owed slots and pause of bill. It still owes 3 slots."
    }


@pytest.mark.parametrize(("replay", "mark"), [("", ""), (".replay_on_catchup()", "!")])
def test_an_edit_of_an_unnamed_command_starts_a_new_ledger(world, replay, mark):
    world.tick("12:00", schedule(f"s.exec('dump').daily(){replay}"))
    assert "This edit starts a new ledger" in told(world, f"s.exec('dump -z').daily(){replay}")[f"dump -z added{mark}"]
    assert list(told(world, f"s.exec('dump').hourly(){replay}")) == ["dump retimed"]


@pytest.mark.parametrize("per_host", [False, True])
def test_turning_per_host_on_or_off_starts_a_new_ledger(world, per_host):
    world.tick("12:00", schedule(f"{BILL}.hourly()"), per_host=per_host)
    world.settings = {"per_host": not per_host}
    found = told(world, f"{BILL}.hourly()", "s.exec('new').daily()")
    assert ("starts a new ledger" in found["bill added!"], list(found)) == (True, ["bill added!", "new added"])


def test_a_past_one_off_and_a_rule_that_gives_up_owed_slots_are_hazards(world):
    world.tick("12:00", schedule(f"{BILL}.hourly()"))
    world.clock.set(at("15:30"))
    found = told(
        world,
        "s.exec('bill').name('bill').hourly().replay_on_catchup(latest_only=True)",
        "s.exec('migrate').once_at('2026-06-01T15:00')",
    )
    assert "give up 2 owed slots" in found["bill changed!"]
    assert "already past" in found["migrate added!"]
