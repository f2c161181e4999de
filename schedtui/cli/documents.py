"""Printing the answer to `--json` or `--csv`. Each function takes the typed results, or plain dicts."""

import csv
import json
import re
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import on_terminal, say_wrapped
from schedtui.presentation.marks import OK
from schedtui.presentation.results import RowInfo, to_json
from schedtui_engine.model.ledger import Row
from schedtui_engine.text.sanitising import one_line
from schedtui_engine.timing.moments import iso

Document = dict[str, Any]

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@＝＋－＠])")


def print_json(result: object) -> None:
    text = to_json(result)
    sys.stdout.write((json.dumps(json.loads(text), indent=2) if on_terminal() else text) + "\n")


def print_json_list(results: Iterable[object]) -> None:
    """Prints one item on each line, as they come."""
    opening = "[\n"
    for result in results:
        sys.stdout.write(f"{opening}  {to_json(result)}")
        opening = ",\n"
    sys.stdout.write("[]\n" if opening == "[\n" else "\n]\n")


def report_done(invocation: Invocation, result: object, sentence: str) -> None:
    """Prints the answer of a command that did one thing."""
    if invocation.json:
        print_json(result)
    else:
        say_wrapped((f"{OK.symbol} " if on_terminal() else "", OK.tone), sentence)


def run_document(row: Row) -> Document:
    """A row's JSON as a dict, for output that adds fields to it or lays it out in another way."""
    document: Document = json.loads(to_json(RowInfo.of(row)))
    return document


def print_csv(header: Iterable[str], lines: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_csv_cell, line) for line in lines)


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return iso(value.timestamp())
    if isinstance(value, dict):
        value = to_json(value) if value else ""
    return _inert(value) if isinstance(value, str) else value


def _inert(text: str) -> str:
    """A leading apostrophe makes a spreadsheet take a formula for text."""
    return _FORMULA.sub(lambda found: f"{found[1]}'", one_line(text))
