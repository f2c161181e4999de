"""The promises that no single commit shows."""

from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import digest
from schedtui_engine.operations.queries.dry_run import dry_run
from schedtui_engine.operations.queries.why import why
from schedtui_engine.store.contract import Scan
from tests.promises import script


def check_dry_run(stage, host, only, force):
    """Promise 5."""
    stage.wait(0)  # Live runners renew their leases before both plans, and not between them.
    commits = stage.model.counts["commits"]
    shown = stage.operate(
        "dry-run", lambda operator, view: dry_run(operator, view, only=only, force=force), runner=stage.runner(host)
    )
    assert stage.model.counts["commits"] == commits
    before = len(stage.started)
    done = stage.tick(0, host, "CATCH_UP", only=only, force=force)
    listed, claimed = (
        [(row.task, row.slot, len(row.attempts) + 1) for row in plan.catch_up.replays] for plan in (shown, done)
    )
    assert listed == claimed
    assert [slot for _, slot, _ in listed] == sorted(slot for _, slot, _ in listed)
    assert all(only in name for name, _, _ in listed)
    started = stage.started[before:]
    assert started == [each for each in listed if each in started]
    if set(stage.moods.values()) <= {"works"} and not any(row.owner for row in stage.model.rows.values()):
        assert started == listed
    stage.model.counts["replays that a dry run listed"] += len(listed)


def check_why(stage, slot):
    def ask(operator, view):
        return why(operator, view, view.by_id[digest(slot.task)], slot.at)

    answer, row = stage.operate("why", ask), stage.model.ledger.get(slot)
    if row:
        assert (answer.slot, answer.status, answer.row) == (slot.at, row.status, row)
        assert ("It is owed" in answer.explanation) == (row.owed and not row.owner and not row.request)
    elif answer.slot == slot.at and (answer.row is None or not answer.row.is_extra):
        backfilled = slot.at < answer.task.since or not answer.task.since
        assert answer.status in ("pruned", "not_a_slot") or backfilled or slot.at > stage.clock.now(), answer
    stage.model.counts["answers of why"] += 1


def check_everything_drains(stage):
    """Promise 3: once nothing is in the way, nothing stays owed."""
    model = stage.model
    stage.moods.clear()
    stage.deploy(script.HOSTS, "first")
    while stage.runners:
        stage.end_runner(0, "killed")
    stage.maintenance(False)
    for name in (None, *script.NAMES):
        stage.resume(name, False)
    stage.clock.set(
        max(stage.clock.now(), 0, *(row.through for row in model.rows.values()), *model.lease_ends.values())
    )
    idle = 0
    while any(row.owed or row.owner for row in model.rows.values()):
        before = len(stage.started)
        stage.tick(200 if idle else 0, "web-1")
        if not stage.setting.rules["auto_catch_up"]:
            stage.tick(0, "web-1", "CATCH_UP")
        idle = 0 if len(stage.started) > before else idle + 1
        assert idle < 4, f"never drained: {[row for row in model.rows.values() if row.owed or row.owner][:3]}"
    assert {row.id: row for row in stage.store.find(Scan(Row, "by_slot"))} == model.rows
