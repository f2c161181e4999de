"""The changes that `diff` finds, in sentences."""

from collections.abc import Iterator

from msgspec import Struct

from schedtui.presentation.timings import timing_in_words
from schedtui_engine.alerts.wording import CLASH_ADVICE, clash_in_words
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.diff import MOST_COUNTED, Change
from schedtui_engine.planning.deploys import ChangeKind
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import WhenIn, span

# The method behind each field of `Task` that has another name.
_METHODS = {
    "replay": "replay_on_catchup",
    "jitter_seconds": "jitter",
    "lock_minutes": "without_overlapping",
    "background": "run_in_background",
    "timeout_seconds": "timeout",
    "warn_after_minutes": "warn_after",
    "even_in_maintenance": "even_in_maintenance_mode",
    "hosts": "on_host",
    "stores_output": "store_output",
    "alert_after": "alert",
    "has_own_alerts": "alert",
    "tags": "tag",
}
_HOOKS = {"conditional": "a filter", "has_before": "a before() hook", "has_after": "a hook after its runs"}


class ChangeInfo(Struct, frozen=True):
    task: str
    change: ChangeKind
    effects: list[str]
    hazard: bool

    @staticmethod
    def of(change: Change, when: WhenIn) -> "ChangeInfo":
        if change.clash:
            effects = [clash_in_words(change.clash), CLASH_ADVICE]
            return ChangeInfo(change.task.name, change.kind, effects, change.hazard)
        effects = [*_edits(change), *_ledger(change), *_slots(change, when)]
        return ChangeInfo(change.task.name, change.kind, list(dict.fromkeys(effects)), change.hazard)


def _edits(change: Change) -> Iterator[str]:
    task, before = change.task, change.before
    if before is None or change.kind in (ChangeKind.ADDED, ChangeKind.REMOVED):
        return
    earlier = [before.name] if before.name != task.name else []
    earlier += [ledger.name for ledger in task.merged if ledger not in before.merged]
    if earlier:
        yield f"It takes over the history, owed slots and pause of {', '.join(earlier)}."
    if change.retimed:
        zones = before.timing.zone != task.timing.zone
        old, new = (timing_in_words(each) + (f" ({each.timing.zone})" if zones else "") for each in (before, task))
        yield f"Its timing was {old}, and becomes {new}."
    yield from filter(None, (_edit(name, before, task) for name in change.fields))


def _edit(field: str, before: Task, task: Task) -> str:
    old, new = getattr(before, field), getattr(task, field)
    if field in ("summary", "kind"):
        return f"It runs `{task.summary}` in place of `{before.summary}`."
    if field == "dormant":
        return f"It no longer runs here, since it is {new}." if new else "It now runs here."
    if field == "error":
        return f"It is invalid, and no longer runs: {new}" if new else "It is valid again."
    if field == "at_boot":
        return f"It {'now' if new else 'no longer'} runs at boot."
    if field == "replay" and not (old and new):
        return f"Slots that it misses are {'now' if new else 'no longer'} replayed."
    if field == "timeout_seconds" and old and new:
        return f"Its time-out was {span(old)}, and becomes {span(new)}."
    what = _HOOKS.get(field) or f"{_METHODS.get(field, field)}()"
    if field == "stores_output" or (old and new):
        return f"Its {what} changes."
    return f"It {'gains' if new else 'loses'} {what}."


def _ledger(change: Change) -> Iterator[str]:
    task, other, removed = change.task, change.counterpart, change.kind is ChangeKind.REMOVED
    if removed:
        yield "It no longer runs, and its history stays."
    elif change.kind is ChangeKind.ADDED and change.before:
        yield "It was in the schedule before, and takes up its ledger again."
    if change.held:
        yield f"It was away for {counted(change.held, 'slot')}, held until you `retry` or `cancel` them."
    if change.stranded:
        advice = "Did you mean `renamed_from`? If not, replay or cancel them first." if removed else ""
        yield f"This strands {counted(change.stranded, 'owed slot')}. {advice}".strip()
    if change.later:
        runs = ("at least " if change.later == MOST_COUNTED else "") + counted(change.later, "upcoming run")
        if change.unfit_params:
            yield f"It has {runs}, whose values may not fit its new params: {', '.join(change.unfit_params)}."
        else:
            yield f"This strands {runs}. Keep the task until its last one, or name it in another's `renamed_from`."
    if other and removed:
        yield f"It seems to go on as {other.name}, which starts a new ledger."
    elif other:
        cause = f"It runs the same command as {other.name}, but" if other.summary == task.summary else "This edit"
        mend = f"{'' if task.named else '.name(...)'}.renamed_from({other.name!r})"
        mend += f" (in a crontab, renamed-from={other.name})" if task.place and ".py:" not in task.place else ""
        yield f"{cause} starts a new ledger. To keep the history and the once_per_period records, add {mend}."
        yield from (f"Its renamed_from({name!r}) does not name that task." for name in task.renamed_from)
    if change.changes_per_host:
        turning = f"Turning `per_host` {'on' if task.per_host else 'off'}"
        yield f"{turning} starts a new ledger, without the old one's pause, owed slots and once_per_period records."
    if change.loses_pause:
        yield "Its pause does not carry over, so the job runs again."
    if change.passed_over:
        yield f"Its new rules for replay give up {counted(change.passed_over, 'owed slot')}."
    if (owed := change.owed - len(change.made_up)) > 0:
        yield f"It still owes {counted(owed, 'slot')}."


def _slots(change: Change, when: WhenIn) -> Iterator[str]:
    task, zone, skipped = change.task, change.task.timing.zone, change.skipped
    if not (change.retimed or change.kind is ChangeKind.ADDED or "dormant" in change.fields):
        return
    if task.error:
        yield f"It is invalid, and does not run: {task.error}"
        return
    if change.already_past and task.timing.union:
        yield "One of its one-offs is already past. That is recorded as missed and does not run."
    elif change.already_past and task.timing.once is not None:
        yield f"This one-off is already past: {when(task.timing.once, zone)} is recorded as missed and does not run."
        return
    if skipped and skipped.reason:
        period = "Today's" if skipped.reason.note == "day" else f"This {skipped.reason.note}'s"
        yield f"{period} slot came at {when(skipped.reason.at, zone)}, so {when(skipped.slot, zone)} is skipped."
    for slot in change.made_up:
        yield f"Its new slot of {when(slot, zone)} has passed and its old one will not come, so the new one is owed."
    if task.dormant:
        if change.kind is ChangeKind.ADDED:
            yield f"It does not run here, since it is {task.dormant}."
    elif task.at_boot or task.timing.by_hand:
        yield f"It runs only {timing_in_words(task)}."
    elif change.next_slot is None:
        yield "It has no slot to come."
    elif change.retimed:
        last = None if skipped or change.made_up else change.last_slot
        opening = f"Its last slot was {when(last, zone)}, and its" if last else "Its"
        yield f"{opening} next slot is {when(change.next_slot, zone)}."
    else:
        yield f"It runs {timing_in_words(task)}, first at {when(change.next_slot, zone)}."
    if change.paused:
        yield "It is paused."
