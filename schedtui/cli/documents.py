"""What `--json` prints."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import on_terminal, say_wrapped
from schedtui_engine.model.ledger import Row
from schedtui_engine.timing.moments import iso

Document = dict[str, Any]


def print_json(document: Document) -> None:
    # Anything but ASCII is escaped, so that no control character reaches a terminal.
    sys.stdout.write(json.dumps(document, indent=2 if sys.stdout.isatty() else None) + "\n")


def print_json_list(documents: Iterable[Document]) -> None:
    """One on each line, as they come."""
    opening = "[\n"
    for document in documents:
        sys.stdout.write(f"{opening}  {json.dumps(document)}")
        opening = ",\n"
    sys.stdout.write("[]\n" if opening == "[\n" else "\n]\n")


def report_done(invocation: Invocation, document: Document, sentence: str) -> None:
    """The answer of a command that did one thing."""
    if invocation.json:
        print_json(document)
    else:
        say_wrapped(("✓ " if on_terminal() else "", "good"), sentence)


def time_of(instant: float | None) -> str | None:
    return None if instant is None else iso(instant)


def run_document(row: Row) -> Document:
    last = row.last
    return {
        "id": row.id,
        "task": row.task,
        "key": row.key,
        "slot": iso(row.slot),
        "through": iso(row.through),
        "count": row.count,
        "status": row.status.value,
        "owed": row.owed,
        "given_up": row.given_up,
        "source": row.source.value,
        "attempts": len(row.attempts),
        "exit_code": last and last.exit_code,
        "reason": row.reason_text or None,
        "error": (last and last.error) or None,
        "warning": row.warning or None,
        "host": last and last.host,
        "started_at": time_of(last.started_at if last else None),
        "finished_at": time_of(last.finished_at if last else None),
        "retry_at": time_of(row.retry_at),
    }
