"""Histories of a schedule, random and stored, held against the invariants and the policy."""

from collections import Counter

import pytest

from tests.promises import stored
from tests.promises.almanac import DAY, HOUR, Rhythm
from tests.promises.effort import LIVES, SEED
from tests.promises.lives import life, play
from tests.promises.script import BOTH, OTHER, Author, Definition, Spec
from tests.promises.stage import Stage

KINDS_OF_STEP = {
    *("new host names", "mixed releases", "re-timings", "re-timings of an unnamed task", "changes of zone"),
    *("removals", "returns", "renames", "renames, a deploy late", "outages", "zone updates", "pruned"),
    *("corrections", "rewinds by hand", "ticks in time already ticked"),
    *("restores: witness", "restores: identity", "restores: declared", "restores settled", "cause: restore"),
    *("hours of a change with one run", "days of a change with one run", "cause: period_done"),
    *("faults: crash", "faults: race", "faults: lost reply", "faults: slow", "lost runs", "given up"),
    *(f"operator: {each}" for each in ("pause", "resume", "cancel", "resolve", "retry", "backfill", "run-now")),
    *("retries", "runs that needed another", "cause: needs", "cause: resource", "deadlines announced"),
    *("cause: away", "cause: left_out", "source: keeps its answer", "source: has no answer", "operator: forget"),
    *("keys worked", "keys found done", "keys held", "previous slots"),
    *("replays that a dry run listed", "answers of why", "answers of why that a plan bore out"),
    *("places given", "followers"),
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


@pytest.mark.parametrize("file", sorted(stored.FOLDER.iterdir()), ids=lambda file: file.stem)
def test_promises_hold_in_a_history_that_once_broke_them(file):
    play(*stored.read(file.read_text()))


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
        changing = [each for step in steps for each in (("rename_hosts", (*BOTH, OTHER)), step)]
        expected = fates(setting, fixed)
        assert fates(setting, changing) == expected
        compared += len(expected)
    assert compared > 10
