"""Converts the ledger and the audit trail of format 1. Its reasons were sentences, and it masked fewer secrets."""

import re
from datetime import datetime
from functools import lru_cache

from msgspec import json
from msgspec.structs import asdict, replace

from schedtui_engine.model.control import Audit
from schedtui_engine.model.ledger import Attempt, Row, Status, Trigger
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Record
from schedtui_engine.store.contract import Store
from schedtui_engine.text.masking import Secrets, masked_key
from schedtui_engine.timing.slots import Timing

_BY = r"by (?P<by>.*?)(?:: (?P<note>.+))?"
_SENTENCES = [
    (re.compile(pattern, re.DOTALL), cause)
    for pattern, cause in {
        "no tick came in time": Cause.DOWNTIME,
        "no tick came in time, and then its timing changed": Cause.RETIMED,
        "no tick came in time, and then it left the schedule": Cause.REMOVED,
        "the clock was set back, to before the task's recorded history": Cause.CLOCK,
        rf"(?:(?P<task>task)|schedule) paused {_BY}": Cause.PAUSE,
        rf"maintenance mode {_BY}": Cause.MAINTENANCE,
        r"locked by run (?P<run_id>\S+) on (?P<host>.*) since (?P<at>\S+Z)": Cause.LOCK,
        r"(?P<count>\d+) runs of it are still running": Cause.OVERLOAD,
        "its slots come faster than the server can start them": Cause.OVERLOAD,
        r"its (?P<note>when|skip)\(\) filter was (?:true|false)": Cause.FILTER,
        r"its wait_until\(\) is not true yet": Cause.NOT_READY,
        r"in_order: waits for the slot of (?P<at>\S+Z)": Cause.ORDER,
        r"attempt (?P<count>\d+): (?P<note>\w+)": Cause.RETRY,
        r"passed over: older than within=(?P<seconds>\d+[dhms](?: \d+[hms])?)": Cause.WITHIN,
        "passed over: latest_only replays only the newest": Cause.LATEST_ONLY,
        rf"cancelled {_BY}": Cause.CANCELLED,
        rf"resolved {_BY}": Cause.RESOLVED,
        "discarded by (?P<by>.*) after a pause": Cause.DISCARDED,
    }.items()
]
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

mask = lru_cache(4096)(Secrets().mask)
_masked_key = lru_cache(65536)(masked_key)


class _FirstRow(Record, frozen=True, kw_only=True):
    task_id: str
    task: str
    key: str
    slot: int
    through: int
    status: Status
    source: Trigger = Trigger.SCHEDULED
    timing: Timing | None = None
    count: int = 1
    owed: bool = False
    given_up: bool = False
    reason: str = ""
    attempts: tuple[Attempt, ...] = ()
    attempt_limit: int = 0
    retry_at: float | None = None
    owner: str = ""
    request: str = ""
    cancelling: str = ""
    told_to_stop: bool = False
    overdue: bool = False
    warning: str = ""


_decode_row = json.Decoder(_FirstRow).decode


def convert_row(body: str | bytes, _: Store) -> Row:
    old = _decode_row(body)
    fields = asdict(old)
    fields["trigger"] = fields.pop("source")
    fields["key"], fields["task"] = _masked_key(old.key, old.task)
    fields["reason"] = reason_of(old.reason, fields["task"]) if old.reason else None
    if old.status is not Status.SUCCEEDED or len(old.attempts) > 1:
        fields["attempts"] = tuple(replace(attempt, error=mask(attempt.error)) for attempt in old.attempts)
    return Row(**fields)


def convert_audit(body: str | bytes, _: Store) -> Audit:
    line = json.decode(body, type=Audit)
    return replace(line, target=mask(line.target), detail=mask(line.detail))


@lru_cache(4096)
def reason_of(sentence: str, task: str) -> Reason:
    """A sentence that no release wrote, as after an edit by hand, is kept as the note."""
    for pattern, cause in _SENTENCES:
        if match := pattern.fullmatch(sentence):
            parts = match.groupdict("")
            return Reason(
                cause,
                by=parts.get("by", ""),
                note=parts.get("note", ""),
                run_id=parts.get("run_id", ""),
                host=parts.get("host", ""),
                task=task if parts.get("task") else "",
                at=int(datetime.fromisoformat(parts["at"]).timestamp()) if "at" in parts else 0,
                seconds=sum(int(each[:-1]) * _UNITS[each[-1]] for each in parts.get("seconds", "").split()),
                count=int(parts.get("count", 0)),
            )
    return Reason(Cause.DOWNTIME, note=sentence)
