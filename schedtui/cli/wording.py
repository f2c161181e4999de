"""Ledger rows and times in a few words."""

from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

from schedtui.cli.terminal import Styled, on_terminal
from schedtui_engine.model.ledger import Row, Source, Status
from schedtui_engine.timing.moments import span

_LOOKS = {
    Status.WAITING: ("○", "busy"),
    Status.RUNNING: ("●", "busy"),
    Status.SUCCEEDED: ("✓", "good"),
    Status.QUEUED: ("→", "good"),
    Status.RESOLVED: ("✓", "good"),
    Status.FAILED: ("✗", "bad"),
    Status.TIMED_OUT: ("✗", "bad"),
    Status.INTERRUPTED: ("✗", "bad"),
    Status.LOST: ("?", "bad"),
    Status.DEFERRED: ("○", "warn"),
    Status.MISSED: ("!", "warn"),
    Status.CANCELLED: ("–", "dim"),
    Status.SKIPPED: ("–", "dim"),
}


def marked(mark: str, text: str, style: str) -> Styled:
    """The mark is for the eye, and would be in a script's way."""
    return (f"{mark} {text}" if on_terminal() else text, style)


def outcome(status: Status) -> Styled:
    mark, style = _LOOKS[status]
    return marked(mark, status.value, style)


def tally(counts: Counter[Status]) -> str:
    return ", ".join(f"{counts[status]:,} {status.replace('_', ' ')}" for status in Status if counts[status])


def took(row: Row, now: float | None = None) -> str:
    """How long the attempt that gave the row its status lasted, or has lasted so far."""
    last = row.last
    end = last and (last.finished_at or now)
    if not last or not end or last.status is not row.status:
        return ""
    seconds = max(end - last.started_at, 0)
    return f"{seconds * 1000:.0f}ms" if seconds < 0.9995 else f"{seconds:.1f}s" if seconds < 10 else span(seconds)


def remark(row: Row, *, with_source: bool = True) -> str:
    """What the status does not say."""
    last = row.last
    words = [f"{row.count:,} slots over {span(row.through - row.slot)}"] if row.count > 1 else []
    if last and last.status is row.status and row.status is not Status.CANCELLED:
        words += [row.source.value] if with_source and row.source is not Source.SCHEDULED else []
        words += [f"attempt {len(row.attempts)}"] if len(row.attempts) > 1 else []
        words += [f"exit {last.exit_code}"] if last.exit_code else []
        detail = last.error.strip().rpartition("\n")[2][:500]
    else:
        detail = row.reason_text
    words += ["given up"] if row.given_up else ["owed"] if row.owed and row.status is not Status.WAITING else []
    return "; ".join(filter(None, (", ".join(words), detail, row.warning)))


def moment(instant: float | None, zone: str = "UTC", *, now: float | None = None) -> str:
    """In a pipe, one word in ISO 8601. On a terminal, the year is left out if it is that of `now`."""
    if instant is None:
        return ""
    at = datetime.fromtimestamp(int(instant), ZoneInfo(zone))
    if not on_terminal():
        return at.isoformat().replace("+00:00", "Z")
    this_year = now is not None and datetime.fromtimestamp(now, at.tzinfo).year == at.year
    return at.strftime(f"{'%b %d' if this_year else '%Y-%m-%d'} %H:%M{':%S' if at.second else ''} %Z")


def relative(instant: float | None, now: float) -> str:
    if instant is None:
        return "never"
    if abs(instant - now) < 1:
        return "just now"
    return f"in {span(instant - now)}" if instant > now else f"{span(now - instant)} ago"
