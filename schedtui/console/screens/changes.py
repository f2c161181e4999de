"""Deploys and operators' actions, the newest first."""

from textual.app import ComposeResult

from schedtui.console.formatting.text import fact, joined
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.pane import TextPane
from schedtui.console.widgets.table import REST, Column, Table
from schedtui_engine.model.control import DEPLOY, Audit
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.audit import audit_trail

_PAGE = 200


class ChangesTab(View):
    TITLE = "Changes"
    HINTS = "/ enter w tab t"
    FILTER_HINT = "since:yesterday 18:00 deploy backup"
    FILTERS_PROBLEMS = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Audit]] = [
            Column("When", lambda entry: (session.times.when(entry.at), "soft"), order=lambda entry: entry.at),
            Column("Who", lambda entry: entry.user or (entry.host, "soft"), 8),
            Column("From", lambda entry: (f"{entry.via} on {entry.host}", "soft"), 12, from_width=110),
            Column("Action", lambda entry: (entry.action, "bold held" if entry.action == DEPLOY else "accent")),
            Column("What", lambda entry: joined([entry.target, (entry.detail, "soft")], ": "), 12, REST),
        ]
        self.home = self.table = Table("changes", columns, lambda entry: entry.id)
        self.about = TextPane("change", focusable=True)
        self._trail: Reader[tuple[list[Audit], dict[str, Task]]] = self.reader()

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.about

    def enter(self, subject: Subject) -> None:
        if not self.table.cursor:
            self.table.restart()

    async def ready(self) -> None:
        await self._trail.wait()

    def update(self) -> None:
        session, filter = self.session, self.filter
        trail = (each for each in (self._trail.value[0] if self._trail.value else ()) if filter.spans(each.at, each.at))
        listed = [
            each for each in trail if filter.finds(each.who, each.action, each.target, each.detail, *_names(each))
        ]
        self.table.empty = self.nothing("Nothing has changed", "Each deploy, pause, run and unlock is recorded here.")
        self.table.show(listed)
        new = sum(each.at > session.inbox.last_closed for each in listed)
        self.table.entitle(
            "Changes", f"{new:,} since {session.times.when(session.inbox.last_closed)}" if listed else ""
        )
        self.moved()

    def moved(self) -> None:
        limit = ((self.table.cursor + _PAGE // 2) // _PAGE + 1) * _PAGE * (10 if self.filter else 1)
        view, since, until = self.session.view, self.filter.since, self.filter.until

        def read(operator: Operator) -> tuple[list[Audit], dict[str, Task]]:
            trail = audit_trail(operator, limit, since, until)
            wanted = set(map(_first_name, trail))
            tasks = reversed(view.tasks)
            return trail, {name: task for task in tasks for name in (task.name, task.label) if name in wanted}

        self._trail.read((limit, since, until), read)
        self.about.display = bool(entry := self.table.row)
        if entry:
            self.about.entitle(f"{entry.action} {entry.target}".strip(), self.session.times.full(entry.at))
            by = f"{entry.who}, from the {entry.via}" if entry.user else ""
            facts = {kind.capitalize(): ", ".join(names) for kind, names in entry.tasks.items()} or {
                "Detail": entry.detail
            }
            facts |= {"By": by} if by else {"Server": f"first ticked on {entry.host}"}
            self.about.show([fact(label, text) for label, text in facts.items() if text])

    def subject(self) -> Subject:
        entry, known = self.table.row, self._trail.value
        return Subject(task=known[1].get(_first_name(entry)) if entry and known else None)


def _first_name(entry: Audit) -> str:
    return next(iter(_names(entry)), entry.target)


def _names(entry: Audit) -> list[str]:
    return [name for names in entry.tasks.values() for name in names]
