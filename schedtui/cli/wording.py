"""Marks, rows and times as the command line words them: for the eye on a terminal, and for a script in a pipe."""

from datetime import datetime

from schedtui.cli.terminal import Styled, on_terminal
from schedtui.presentation import formats, rows
from schedtui.presentation.marks import STATUSES, Mark
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.timing import zones
from schedtui_engine.timing.moments import local


def marked(mark: Mark, word: str = "") -> Styled:
    """The symbol is left out in a pipe, where it would be in a script's way."""
    word = word or mark.word
    return mark.saying(word).span if on_terminal() else (word, mark.tone)


def outcome(status: Status) -> Styled:
    """In a pipe, the status is the one word that `--status` and the JSON use."""
    return marked(STATUSES[status], "" if on_terminal() else status.value)


def took(row: Row, now: float | None = None) -> str:
    seconds = rows.duration(row, now)
    return "" if seconds is None else formats.took(seconds)


def remark(row: Row, zone: str = "UTC", *, with_source: bool = True) -> str:
    """What the status does not say."""
    texts = ["given up"] if row.given_up else ["owed"] if row.owed and row.status is not Status.WAITING else []
    texts += [text for text, _ in rows.details(row, lambda instant: moment(instant, zone), source=with_source)]
    return ", ".join(texts)


def moment(instant: float | None, zone: str) -> str:
    """In a pipe it is one word, in ISO 8601."""
    if instant is None:
        return ""
    if on_terminal():
        return local(instant, zone)
    return datetime.fromtimestamp(int(instant), zones.named(zone)).isoformat().replace("+00:00", "Z")
