"""The filter line: `status:failed since:2h text`."""

import re

from msgspec import Struct

from schedtui.console.keyboard import between_keys
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.ledger import Selection
from schedtui_engine.operations.queries.overview import Overview, TaskState
from schedtui_engine.operations.queries.tasks import ledger_ids
from schedtui_engine.timing.moments import parse_time

MAX_LENGTH = 200
_WORD = re.compile(r"(?:since|until):\S+ +(?:\d\d?:\d\d|ago)\b|\S+")  # As in `since:yesterday 18:00`.
PROBLEMS = FAILURES | {Status.MISSED, Status.DEFERRED}

_OF_ROWS = {status.value: frozenset({status}) for status in Status} | {
    "failing": FAILURES,
    "ok": DONE,
    "owed": FAILURES | {Status.MISSED, Status.DEFERRED, Status.WAITING, Status.SKIPPED},
}
_OF_TASKS = {state.value: state for state in TaskState} | {"failed": TaskState.FAILING, "succeeded": TaskState.OK}
_STATUSES = sorted(_OF_ROWS.keys() | _OF_TASKS.keys())
_TROUBLED = (TaskState.FAILING, TaskState.OWED)


class Filter(Struct, frozen=True, kw_only=True):
    typed: str = ""
    text: str = ""
    task: str = ""
    tag: str = ""
    output: str = ""  # Text to find in what runs have printed.
    statuses: frozenset[str] = frozenset()
    since: float | None = None
    until: float | None = None
    problems_only: bool = False

    def __bool__(self) -> bool:
        return bool(self.typed or self.problems_only)

    def finds(self, *texts: str) -> bool:
        whole = "\n".join(texts).casefold()
        return self.text in whole and self.task in whole

    def spans(self, start: float, end: float) -> bool:
        return end >= (self.since or 0) and (self.until is None or start <= self.until)

    def tasks(self, view: Overview, with_problems: set[str]) -> list[Task]:
        if not self:
            return view.tasks
        found = view.tasks
        if self.tag:
            found = [task for task in between_keys(found) if self._has_tag(task)]
        if self.text or self.task:
            found = [task for task in between_keys(found) if self.finds(task.key, task.summary, task.description)]
        if self.statuses:
            found = [
                task for task in between_keys(found) if any(_is_in(view, task, status) for status in self.statuses)
            ]
        if self.problems_only:
            found = [
                task for task in between_keys(found) if task.id in with_problems or view.state_of(task) in _TROUBLED
            ]
        return found

    def selection(self, view: Overview, task_id: str | None = None) -> Selection:
        statuses = frozenset(each for word in self.statuses for each in _OF_ROWS.get(word, ()))
        if self.problems_only:
            statuses = statuses & PROBLEMS if self.statuses else PROBLEMS
        ids = None
        if task_id:
            ids = ledger_ids([view.by_id[task_id]]) if task_id in view.by_id else frozenset({task_id})
        elif self.task or self.tag:
            ids = ledger_ids(task for task in view.tasks if self.task in task.key.casefold() and self._has_tag(task))
        return Selection(
            task_ids=ids,
            statuses=statuses if self.statuses or self.problems_only else None,
            since=self.since,
            until=self.until,
            text=self.text,
        )

    def keeps(self, row: Row) -> bool:
        """Applies `status:owed`, which a `Selection` cannot do when other statuses are asked for beside it."""
        others = (_OF_ROWS.get(word, ()) for word in self.statuses - {"owed"})
        return "owed" not in self.statuses or row.owed or any(row.status in statuses for statuses in others)

    def _has_tag(self, task: Task) -> bool:
        return not self.tag or self.tag in map(str.casefold, task.tags)


def parse_filter(typed: str, now: float, zone: str, *, problems_only: bool = False, ahead: bool = False) -> Filter:
    """Raises `BadInput`. A word with any other prefix is text, since names and commands have colons too.

    With `ahead`, a time of day is the next such time and not the latest.
    """
    words: list[str] = []
    before, *output = re.split(r"(?i)(?:^|\s)output:", typed, maxsplit=1)
    if output and not output[0].strip():
        raise BadInput("output: needs the text to find, as in output:order 1042")
    values: dict[str, list[str]] = {"status": [], "since": [], "until": [], "task": [], "tag": []}
    for word in _WORD.findall(before.casefold()):
        name, colon, value = word.partition(":")
        if not colon or name not in values:
            words.append(word)
        elif value:
            values[name].append(value)
        else:
            raise BadInput(f"{name}: needs a value, as in status:failed since:2h until:09:00 task:backup")
    statuses = frozenset(status for value in values["status"] for status in value.split(",") if status)
    for status in statuses.difference(_STATUSES):
        near = [each for each in _STATUSES if each.startswith(status)] or _STATUSES
        raise BadInput(f"{status!r} is not a status. Try {', '.join(near)}.")
    since = parse_time(values["since"][-1], now, zone, ahead=ahead) if values["since"] else None
    until = parse_time(values["until"][-1], now, zone, end=True, ahead=ahead) if values["until"] else None
    if since is not None and until is not None and values["until"][-1].replace(":", "").isdigit():
        until = parse_time(values["until"][-1], since + 60, zone, end=True, ahead=True)  # The first after `since`.
    if since is not None and until is not None and until < since:
        raise BadInput("That period ends before it begins.")
    return Filter(
        typed=typed.strip(),
        text=" ".join(words),
        task="".join(values["task"][-1:]),
        tag="".join(values["tag"][-1:]),
        output="".join(output).strip(),
        statuses=statuses,
        since=since,
        until=until,
        problems_only=problems_only,
    )


def _is_in(view: Overview, task: Task, status: str) -> bool:
    incident = view.incidents.get(task.id)
    if (status == "owed" and view.owed(task.id)) or (incident and incident.status == status):
        return True
    return view.state_of(task) is _OF_TASKS.get(status) or any(e.status == status for e in view.unsettled(task.id))
