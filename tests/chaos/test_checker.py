"""Each rule of the chaos run's checker, on records that were doctored to break it."""

import pytest
from msgspec.structs import replace

from benchmarks.chaos.checker import Evidence, Note, read_journal, violations
from benchmarks.chaos.workload import Job
from schedtui_engine.model.ledger import Attempt, Row, Status

PLAIN, REPLAYABLE = Job("a"), Job("a", attempts=2)
LOCKED, ORDERED = Job("a", locked=True), Job("a", attempts=2, in_order=True)
CLEAN = "start 0, done 0, start 1, done 1"


def row(slot, *outcomes, **fields):
    attempts = tuple(Attempt(host="web-1", started_at=0, status=Status(each)) for each in outcomes)
    status = attempts[-1].status if attempts else Status.MISSED
    row = Row(id="", task_id="", task="a", key="a", slot=slot, through=slot, status=status, attempts=attempts)
    return replace(row, **fields)


FIRST, SECOND = row(0, "succeeded"), row(1, "succeeded")


def judge(job, journal, rows):
    """`journal` has `event slot [attempt [host]]` between commas."""
    notes = []
    for line in filter(None, journal.split(", ")):
        event, slot, *rest = line.split()
        attempt, host = (*rest, *("1", "web-1")[len(rest) :])
        notes.append(Note(event, "a", int(slot), int(attempt), host))
    return violations(Evidence([job], 0, 1, notes, rows))


@pytest.mark.parametrize(
    ("job", "journal", "rows"),
    [
        *((job, CLEAN, [FIRST, SECOND]) for job in (PLAIN, REPLAYABLE, LOCKED, ORDERED)),
        (PLAIN, "", [row(0, through=1, reason="no tick came in time")]),
        (PLAIN, "start 0, start 1, done 0, done 1", [FIRST, SECOND]),
        (LOCKED, "start 0, beat 0, start 1, done 1", [row(0, "lost"), SECOND]),
        (REPLAYABLE, "start 1, done 1, start 0 2, done 0 2", [row(0, "lost", "succeeded"), SECOND]),
        (REPLAYABLE, "start 1, done 1", [row(0, "lost", "lost", given_up=True), SECOND]),
    ],
)
def test_records_that_keep_the_promises_pass(job, journal, rows):
    assert judge(job, journal, rows) == {}


@pytest.mark.parametrize(
    ("rule", "words", "job", "journal", "rows"),
    [
        ("unaccounted_slots", "has 0 rows", PLAIN, "start 0, done 0", [FIRST]),
        ("unaccounted_slots", "has 2 rows", PLAIN, "start 1, done 1", [row(0, through=1, reason="away"), SECOND]),
        ("unaccounted_slots", "left running", PLAIN, CLEAN, [FIRST, row(1, "running")]),
        ("unaccounted_slots", "left waiting", PLAIN, "", [row(0, "lost"), row(1, status=Status.WAITING)]),
        ("unaccounted_slots", "does not say why", PLAIN, "start 0, done 0", [FIRST, row(1)]),
        ("uncounted_starts", "started 2 times", PLAIN, f"{CLEAN}, start 1", [FIRST, SECOND]),
        ("uncounted_starts", "no such attempt", REPLAYABLE, f"{CLEAN}, start 1 2", [FIRST, SECOND]),
        ("uncounted_starts", "no such attempt", PLAIN, f"{CLEAN}, start 1 1 web-2", [FIRST, SECOND]),
        ("uncounted_starts", "had 2 attempts", PLAIN, CLEAN, [FIRST, row(1, "lost", "lost")]),
        (
            "uncounted_starts",
            "again after a success",
            REPLAYABLE,
            f"{CLEAN}, start 1 2, done 1 2",
            [FIRST, row(1, "succeeded", "succeeded")],
        ),
        ("dropped_replayable_slots", "neither", REPLAYABLE, "start 0, done 0", [FIRST, row(1, reason="away")]),
        ("dropped_replayable_slots", "neither", REPLAYABLE, CLEAN, [FIRST, row(1, "lost", owed=True)]),
        ("dropped_replayable_slots", "neither", REPLAYABLE, CLEAN, [FIRST, row(1, "lost", given_up=True)]),
        ("dropped_replayable_slots", "neither", REPLAYABLE, CLEAN, [FIRST, row(1, "lost", "lost")]),
        ("overlaps", "still at work", LOCKED, "start 0, start 1, done 1, done 0", [FIRST, SECOND]),
        ("overlaps", "still at work", LOCKED, "start 0, start 1, beat 0, done 1", [row(0, "lost"), SECOND]),
        ("overlaps", "still at work", ORDERED, "start 0, start 1, done 0, done 1", [FIRST, SECOND]),
        (
            "overlaps",
            "still at work",
            REPLAYABLE,
            "start 0, done 0, start 1, start 1 2, beat 1, done 1 2",
            [FIRST, row(1, "lost", "succeeded")],
        ),
        ("false_successes", "did not finish", PLAIN, "start 0, done 0, start 1, beat 1", [FIRST, SECOND]),
        ("false_successes", "did not finish", PLAIN, "start 0, done 0, start 1, fail 1", [FIRST, SECOND]),
        ("false_successes", "no successful attempt", PLAIN, CLEAN, [FIRST, row(1, "lost", status=Status.SUCCEEDED)]),
        ("starts_out_of_order", "after slot 1", ORDERED, "start 1, done 1, start 0, done 0", [FIRST, SECOND]),
    ],
)
def test_doctored_records_break_one_rule(rule, words, job, journal, rows):
    found = judge(job, journal, rows)
    assert list(found) == [rule]
    assert [words in text for text in found[rule]] == [True]


def test_journal_is_read_as_tasks_write_it():
    assert read_journal("beat a 1970-01-01T00:01:05Z 2 web-3\n") == [Note("beat", "a", 65, 2, "web-3")]


def test_retry_that_stops_short_of_its_attempts_is_found():
    job = Job("a", retries=2)
    assert judge(job, "start 0, done 0", [FIRST, row(1, "lost", "failed")]) == {}
    assert list(judge(job, "start 0, done 0", [FIRST, row(1, "lost")])) == ["dropped_retries"]


@pytest.mark.parametrize(
    ("other", "rule"), [(Job("b", needs="a"), "starts_before_their_need"), (Job("b", uses="disk"), "overlaps")]
)
def test_task_that_does_not_wait_for_another_is_found(other, rule):
    def judge_order(order):
        notes = [Note(*words.split(), 0, 1, "web-1") for words in order.split(", ")]
        return list(
            violations(Evidence([Job("a", uses="disk"), other], 0, 0, notes, [FIRST, replace(FIRST, task="b")]))
        )

    assert judge_order("start a, done a, start b, done b") == []
    assert judge_order("start a, start b, done a, done b") == [rule]
