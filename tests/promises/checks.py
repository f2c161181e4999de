"""The promises that no single commit shows, checked at the end of a life."""

from math import inf

from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.queries.why import why
from schedtui_engine.store.contract import Scan
from tests.promises.script import BOTH, OTHER, Definition, names_of


def check_why(stage):
    """`why` finds the row of a slot, under whatever name and timing the task had then."""
    view = stage.operate("status", lambda _, view: view)
    for task in (task for task in view.tasks if task.id not in view.retired and not task.merged_into):
        account = stage.model.account(task.name)
        slots = sorted(account.rows.keys() - account.pruned)
        skipped = [slot for slot in slots if not account.is_live(slot)]
        for slot in () if account.absorbed else [*slots[:: len(slots) // 3 + 1], *skipped[:2]]:
            answer = stage.operate("why", lambda operator, view, task=task, slot=slot: why(operator, view, task, slot))
            assert (answer.slot, answer.row) == (slot, account.rows[slot])
            assert slot not in skipped or "timing changed" in answer.explanation
            stage.model.counts["answers of why"] += 1


def check_everything_drains(stage):
    """Promise 3: once nothing is in the way, nothing stays owed."""
    model = stage.model
    stage.moods.clear()
    stage.source_moods.clear()
    setting = stage.setting
    release = tuple(
        Definition(names_of(each.name)[-1], each.rhythm, names_of(each.name)[:-1])
        if model.specs[each.name].named and model.specs[each.name].home == "main"
        else each
        for each in setting.first_tasks("main", "both")
    )
    seats = (0, OTHER) if setting.first_tasks("other") else (0,)
    while stage.runners:
        stage.end_runner(0, "killed")
    stage.clock.set(max(stage.clock.now(), model.furthest, *model.lease_ends.values()) + 1)
    stage.do(("tick", 0, 0), ("deploy", BOTH, release), ("deploy", (OTHER,), setting.first_tasks("other", "both")))
    stage.do(("data", setting.first_tasks("source")), *(("tick", 0, seat) for seat in seats), ("maintenance", False))
    stage.do(*(("resume", task, False) for task in (None, *model.specs)), ("settle_restore", None, False))
    assert not model.stored.restore
    stage.do(("nothing_lost",))
    idle, least = 0, inf
    while any(row.owed or row.owner for row in model.stored.open.values()):
        before = len(stage.started)
        stage.wait(200 if idle else 0)
        for seat in seats:
            stage.tick(0, seat)
            if not setting.rules["auto_catch_up"]:
                stage.tick(0, seat, "CATCH_UP")
        idle = 0 if len(stage.started) > before and not idle else idle + 1
        owed = sum(row.count for row in model.stored.open.values())
        if _settle_what_waits_for_an_operator(stage, release) or owed < least:
            idle, least = 0, min(least, owed)
        assert idle < 40, f"never drained: {[row for row in model.stored.open.values() if row.owed or row.owner][:3]}"
    assert {row.id: row for row in stage.store.find(Scan(Row, "by_slot"))} == model.stored.rows
    stage.tick(setting.rules["outage_after_minutes"] * 60, 0)
    stage.invariants.history_ends(stage.clock.now() - setting.rules["outage_after_minutes"] * 60)


def _settle_what_waits_for_an_operator(stage, release):
    """Held slots, one given up ahead of an `in_order` task's others, and those that need one that did not succeed."""
    model, rows = stage.model, list(stage.model.stored.open.values())
    owing = {row.task[0] for row in rows}
    stuck = [
        row
        for row in rows
        if row.given_up
        or row.cause == "away"
        or (
            row.cause == "needs"
            and owing.isdisjoint((spec := model.specs[row.task[0]]).needs)
            and not model.needs_met(release, spec, row.slot)
        )
    ]
    for row in stuck:
        stage.settle_row("resolve", row)
    return bool(stuck)
