"""What someone must be told, and when a repeat is folded into the next alert."""

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.ledger import LOCKED_OUT_AFTER, Entry, Status, Trouble
from schedtui_engine.timing.moments import iso

FOLD_SECONDS = 3600

_ENDINGS = {
    Status.FAILED: "failed",
    Status.TIMED_OUT: "timed out",
    Status.INTERRUPTED: "was interrupted",
    Status.LOST: "was lost",
}


class Alarm(Struct, frozen=True):
    headline: str
    detail: str = ""
    entry: Entry | None = None  # The run whose output and task description go with it.
    folded: int = 0  # How many like it were held back.


def failure_in_words(entry: Entry) -> str:
    """For example `failed for 2026-03-08T07:00:00Z, exit 1, attempt 2 of 3`."""
    words = [f"{_ENDINGS.get(entry.status, entry.status)} for {iso(entry.slot)}"]
    if entry.last and entry.last.exit_code:
        words.append(f"exit {entry.last.exit_code}")
    if entry.given_up and not entry.attempts:
        words.append(f"given up: {entry.reason}")
    elif entry.given_up:
        words.append(f"given up after {len(entry.attempts)} attempt{'s' * (len(entry.attempts) != 1)}")
    elif entry.attempt_limit:
        words.append(f"attempt {len(entry.attempts)} of {entry.attempt_limit}")
    return ", ".join(words)


def after_failure(trouble: Trouble | None, entry: Entry, now: float) -> tuple[Trouble, Alarm | None]:
    trouble = trouble or Trouble(id=entry.task_id, run_id=entry.id, slot=entry.slot)
    trouble = replace(
        trouble, run_id=entry.id, slot=entry.slot, status=entry.status, failures=trouble.failures + 1, locked_out=0
    )
    if entry.owed and len(entry.attempts) > 1 and entry.status is not Status.LOST:
        return trouble, None
    alarm = Alarm(f"{entry.task} {failure_in_words(entry)}", entry.last.error if entry.last else "", entry)
    return _fold(trouble, alarm, now, entry.given_up)


def after_lockout(trouble: Trouble | None, entry: Entry, now: float) -> tuple[Trouble, Alarm | None]:
    trouble = trouble or Trouble(id=entry.task_id, run_id=entry.id, slot=entry.slot)
    trouble = replace(trouble, locked_out=trouble.locked_out + 1)
    if trouble.locked_out < LOCKED_OUT_AFTER:
        return trouble, None
    headline = f"{entry.task} met its overlap lock {trouble.locked_out} times running"
    return _fold(trouble, Alarm(headline, entry.reason, entry), now, give_up=False)


def after_delay(trouble: Trouble | None, entry: Entry, now: float, headline: str) -> tuple[Trouble, Alarm | None]:
    """For a run that goes on too long. It has not failed, so the trouble only folds the alerts."""
    trouble = trouble or Trouble(id=entry.task_id, run_id=entry.id, slot=entry.slot)
    return _fold(trouble, Alarm(headline, entry=entry), now, give_up=False)


def is_over(trouble: Trouble, entry: Entry) -> bool:
    """Whether the success of `entry` ends the trouble. The replay of an older slot says nothing of a newer failure."""
    return trouble.status is None or entry.slot >= trouble.slot


def _fold(trouble: Trouble, alarm: Alarm, now: float, give_up: bool) -> tuple[Trouble, Alarm | None]:
    recent = trouble.alerted_at is not None and abs(now - trouble.alerted_at) < FOLD_SECONDS
    if recent and (trouble.alerted_give_up or not give_up):
        return replace(trouble, folded=trouble.folded + 1), None
    return replace(trouble, alerted_at=now, alerted_give_up=give_up, folded=0), replace(alarm, folded=trouble.folded)
