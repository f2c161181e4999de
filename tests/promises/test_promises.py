"""Random lives of a schedule, held against the model."""

from collections import Counter

from tests.promises.almanac import DAY, HOUR, Rhythm
from tests.promises.effort import LIVES, SEED
from tests.promises.lives import failure, life, play
from tests.promises.script import BOTH, Author, Definition, Spec
from tests.promises.stage import Stage

RARE_LIVES = {
    "619/0": "two re-timings after a run on a clock that was ahead",
    "619/80": "a needed task's skipped slot is pruned, and the one before it was given up",
    "611/127": "a slot waits for another task in a ledger that a successor has taken over",
    "622/4": "a slot is made up before one whose deadline has been reported",
    "622/123": "a rewind keeps this minute's missed slot, which has a deadline",
    "703/77": "a task that ran on a clock that was ahead is removed, pruned, and brought back",
    "801/3": "a run by hand waits while an in_order task's slot is held",
    "802/101": "an in_order task's slot comes while a run by hand is held",
    "902/83": "a backup is taken while a rolling deploy has left a task out",
    "911/93": "the timing changes while a slot's deadline is still to come",
    "906/115": "a zone's rules change under the day in which the timing did",
    "902/125": "a catch-up cuts short the wait for a retry, which then waits for another task",
    "910/3": "a tick that links a renamed task is cut off before it changes the timing",
    "911/6": "the clock is corrected into an outage that only a catch-up has recorded",
    "918/20": "a new name with no renamed_from meets a restore and a rewind",
    "1050/52": "an hourly timing follows a daily one whose slot was skipped in that hour",
    "1060/52": "a rewind goes back to a change of timing, in whose minute the old timing had a slot with a deadline",
    "1088/2": "a needed task's old timing had a later slot in the minute of the change",
    "2043/54": "the clock is corrected while a retry waits",
    "2059/98": "an outage follows a restore while releases take turns",
    "629/110": "a removal becomes final in the tick that gives the task a successor",
}
KINDS_OF_STEP = {
    *("new host names", "mixed releases", "re-timings", "re-timings of an unnamed task", "changes of zone"),
    *("removals", "returns", "renames", "renames, a deploy late", "outages", "zone updates", "pruned"),
    *("corrections", "rewinds by hand", "ticks in time already ticked"),
    *("restores: witness", "restores: identity", "restores: declared", "restores settled", "cause: restore"),
    *("hours of a change with one run", "days of a change with one run", "cause: period_done"),
    *("faults: crash", "faults: race", "faults: lost reply", "faults: slow", "lost runs", "given up"),
    *(f"operator: {each}" for each in ("pause", "resume", "cancel", "resolve", "retry", "backfill", "run-now")),
    *("retries", "runs that needed another", "cause: needs", "cause: resource", "deadlines announced"),
    *("replays that a dry run listed", "answers of why"),
}


def test_promises_hold_through_any_life():
    totals = Counter()
    for name in (f"{SEED}/{number}" for number in range(LIVES)):
        try:
            totals.update(play(*life(name)).counts, lives=1)
        except Exception as error:
            error.add_note(f"For the steps that matter: python -m tests.promises.lives {name}")
            raise
    print(dict(sorted(totals.items())))
    # The default run has every kind of step. Another seed may lack a rare one by chance.
    assert len(KINDS_OF_STEP - set(+totals)) <= (0 if SEED == 1 else 2), KINDS_OF_STEP - set(+totals)


def test_promises_hold_when_a_slot_is_made_up():
    """Random lives seldom move a task to a time that has just passed."""
    late, early = Rhythm("0 4 * * *", "UTC"), Rhythm("0 2 * * *", "UTC")
    spec = Spec("a", (late, early), replay={"max_attempts": 1, "max_occurrences": 50, "in_order": False})
    setting = Author("made up").setting._replace(start=20_600 * DAY + 3 * HOUR, specs=[spec])
    setting.rules["auto_catch_up"] = False
    counts = play(setting, [("tick", 0, 0), ("deploy", BOTH, (Definition("a", early),)), ("tick", 60, 0)]).counts
    assert (counts["cause: period_made_up"] > 0, counts["runs"]) == (True, 1)


def test_promises_hold_in_lives_with_rare_turns():
    for name, turn in RARE_LIVES.items():
        assert failure(*life(name)) == (None, None), turn


def fates(setting, steps, leaving_out=""):
    stage = Stage(setting)
    with stage.cleanup:
        stage.do(*steps)
    rows = (row for row in stage.model.stored.rows.values() if row.task[0] != leaving_out)
    return sorted((row.task, row.slot, row.through, row.status, row.owed, len(row.attempts)) for row in rows)


def plain_life(name):
    """Ticks from cron, outages and deploys, with tasks that neither need each other nor share a resource."""
    author = Author(name)
    kinds = author.ticks_each_minute, author.next_slot, author.outage, author.deploy, author.take_turns
    steps = [("tick", 0, 0), *(step for _ in range(8) for step in author.among(*kinds)())]
    specs = [spec._replace(needs=(), uses=0) for spec in author.setting.specs]
    return author.setting._replace(specs=specs), [step[:4] if step[0] == "tick" else step for step in steps]


def test_one_tasks_trouble_changes_nothing_for_the_others():
    compared = 0
    for number, trouble in enumerate(("fails", "flaky", "times out", "stops early", "no", "not yet")):
        setting, steps = plain_life(f"{SEED}/trouble/{number}")
        calm, troubled = (fates(setting, [("mood", "a", mood), *steps], "a") for mood in ("works", trouble))
        assert troubled == calm
        compared += len(calm)
    assert compared > 10


def test_no_rule_depends_on_a_hosts_name():
    compared = 0
    for number in range(8):
        setting, steps = plain_life(f"{SEED}/hosts/{number}")
        fixed = [(*step[:3], False) if step[0] == "deploy" else step for step in steps]
        changing = [each for step in steps for each in (("rename_hosts", BOTH), step)]
        expected = fates(setting, fixed)
        assert fates(setting, changing) == expected
        compared += len(expected)
    assert compared > 10
