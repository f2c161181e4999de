import pytest

from schedtui_engine.alerts import incidents
from schedtui_engine.model import transitions
from schedtui_engine.model.alert import Topic
from schedtui_engine.model.ledger import Attempt, Status
from schedtui_engine.model.retries import Replay, Retry
from schedtui_engine.model.task import Kind, Task
from schedtui_engine.timing.slots import Timing

DAY = 86400


def announced(slots, incident=None, step=DAY, **fields):
    """Each word is a slot, and each letter an attempt that fails (x) or succeeds (o)."""
    task = Task(id="t", key="t", name="t", kind=Kind.EXEC, timing=Timing("0 0 * * *", "UTC"), **fields)
    found = []
    for number, attempts in enumerate(slots.split(), 1):
        row, now = transitions.waiting(task, number * step), number * step
        for attempt, letter in enumerate(attempts, 1):
            end = Attempt(host="a", started_at=now, status=Status.FAILED if letter == "x" else Status.SUCCEEDED)
            row = transitions.ended(transitions.started(row, task, "a", now, 3), end, 300)
            incident, alert = incidents.after_attempt(incident, row, task, now)
            found += [f"{number}.{attempt} {alert.topic}"] if alert else []
    return found


@pytest.mark.parametrize(
    ("slots", "fields", "expected"),
    [
        ("x o o", {}, ["1.1 failure", "2.1 all_clear"]),
        ("x x x o", {"step": 60}, ["1.1 failure", "4.1 all_clear"]),
        ("x x o x x x o", {"alert_after": 3}, ["6.1 failure", "7.1 all_clear"]),
        ("xxo", {"retry": Retry()}, []),
        ("xxx xo", {"retry": Retry()}, ["1.3 failure", "2.2 all_clear"]),
        ("xxx xxo xxx xxx", {"retry": Retry(), "alert_after": 2}, ["4.3 failure"]),
        ("xxx o", {"retry": Retry(), "replay": Replay()}, ["1.3 given_up", "2.1 all_clear"]),
        ("xxx", {"replay": Replay()}, ["1.1 failure", "1.3 given_up"]),
        ("xxo xxx", {"replay": Replay(), "alert_after": 2}, ["2.3 given_up"]),
    ],
)
def test_which_attempts_are_announced(slots, fields, expected):
    assert announced(slots, **fields) == expected


def test_a_failure_is_not_folded_into_the_delay_before_it_and_a_delay_alone_has_no_all_clear():
    task = Task(id="t", key="t", name="t", kind=Kind.EXEC, timing=Timing("0 0 * * *", "UTC"))
    incident, alert = incidents.after_delay(None, transitions.waiting(task, DAY), DAY, "t is overdue")
    assert alert.topic is Topic.DELAY
    assert announced("x", incident) == ["1.1 failure"]
    assert announced("o", incident) == []


def test_cancelling_a_later_attempt_ends_the_incident_of_its_run():
    task = Task(id="t", key="t", name="t", kind=Kind.EXEC, timing=Timing("0 0 * * *", "UTC"), replay=Replay())
    end = Attempt(host="a", started_at=0, status=Status.INTERRUPTED)
    first = transitions.ended(transitions.started(transitions.waiting(task, 0), task, "a", 0, 3), end, 300)
    incident, _ = incidents.after_attempt(None, first, task, 0)
    second = transitions.ended(transitions.cancelling(transitions.started(first, task, "a", 0, 3), "ops"), end, 300)
    assert incident
    assert incidents.after_attempt(incident, second, task, 0) == (None, None)
