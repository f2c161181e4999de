"""A ledger row in a few words."""

from collections import Counter

from schedtui.presentation.marks import STATUSES
from schedtui_engine.model.ledger import Attempt, Row, Status, Trigger
from schedtui_engine.model.params import as_pairs
from schedtui_engine.model.reason import BY_RULE
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import When, span

Phrase = tuple[str, str]  # A text and its tone.

_SOURCES = {Trigger.CATCHUP: "replay", Trigger.MANUAL: "by hand", Trigger.BACKFILL: "backfill"}
_LONGEST_SUMMARY = 500


def details(row: Row, when: When, *, source: bool = True) -> list[Phrase]:
    """What the row's status leaves unsaid. `when` shows a time in the view's own format."""
    phrases = []
    if row.count > 1:
        phrases.append((f"{counted(row.count, 'slot')} over {span(row.through - row.slot)}", ""))
    if source and (word := source_of(row)):
        phrases.append((word, "accent"))
    phrases.append((as_pairs(row.params), ""))
    if row.cancelling and row.status is Status.RUNNING:
        phrases.append((f"being cancelled by {row.cancelling}", "warn"))
    attempt = None if row.status is Status.CANCELLED else _deciding_attempt(row)
    if attempt:
        number, limit = len(row.attempts), row.attempt_limit
        if number > 1 or row.owed:
            phrases.append((f"attempt {number}{f' of {limit}' if number <= limit else ''}", "soft"))
        phrases += [(f"exit {attempt.exit_code}" if attempt.exit_code else "", "soft"), (summary(attempt), "")]
    if row.reason and (not attempt or row.cause in BY_RULE):
        phrases.append((row.reason.words(when), "soft"))
    phrases.append((row.warning, "warn"))
    return [phrase for phrase in phrases if phrase[0]]


def summary(attempt: Attempt) -> str:
    """The error in one line."""
    return attempt.error_line[:_LONGEST_SUMMARY]


def duration(row: Row, now: float | None = None) -> float | None:
    """How long the attempt that gave the row its status lasted, or has lasted by `now`."""
    attempt = _deciding_attempt(row)
    end = attempt and (attempt.finished_at or now)
    return max(end - attempt.started_at, 0) if attempt and end else None


def tally(counts: Counter[Status]) -> str:
    return ", ".join(f"{counts[status]:,} {mark.word}" for status, mark in STATUSES.items() if counts[status])


def _deciding_attempt(row: Row) -> Attempt | None:
    """None if something has happened to the row since its last attempt, such as a new claim."""
    return row.last if row.last and row.last.status is row.status else None


def source_of(row: Row) -> str:
    """Empty for a slot that ran as scheduled."""
    if row.for_later:
        return "for later"
    if row.backfill and row.is_extra:
        return "redo"
    return "retried" if row.retried else _SOURCES.get(row.trigger, "")
