"""Tables of ledger rows."""

from collections.abc import Hashable

from textual import work
from textual.content import Content

from schedtui.console.filters import Filter
from schedtui.console.formatting import rows
from schedtui.console.formatting.text import Part, centred, line
from schedtui.console.session import Session
from schedtui.console.widgets.table import REST, Column, MarkableTable, Sorting
from schedtui.presentation import marks
from schedtui_engine.base.errors import Refused, SchedtuiError
from schedtui_engine.model.ledger import DONE, FAILURES, Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.ledger import Selection
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import counted

_PAGE = 200
_SEARCH_STEP = 4000  # Rows looked at in one read, which is few enough that keys stay quick meanwhile.
MOST_AT_ONCE = 2000  # Sorting, and marking all, read on until this many rows are listed.


def row_columns(session: Session, *, with_task: bool = True) -> list[Column[Row]]:
    def slot(row: Row) -> Part:
        return rows.slot_of(session, row), "soft"

    def started(row: Row) -> Part:
        task = session.view.by_id.get(row.task_id)
        return (session.times.when(row.last.started_at, task, seconds=True), "soft") if row.last else ""

    def server(row: Row) -> Part:
        return (f"on {host}", "faint") if (host := session.view.host_of(row)) else ""

    def worst_first(row: Row) -> tuple[bool, ...]:
        return not row.given_up, row.status not in FAILURES, not row.owed, row.status in DONE

    def longest_first(row: Row) -> float:
        return row.last.started_at - (row.last.finished_at or session.view.now) if row.last else 1

    task: list[Column[Row]] = [Column("Task", lambda row: row.task, 18, session.name_width, is_name=True)]
    return [
        Column("Slot", slot, width=17, order=lambda row: row.slot, from_width=96),
        Column("Slot", slot, width=12, order=lambda row: row.slot, below_width=96),
        *(task if with_task else ()),
        Column("Status", lambda row: marks.of_row(row).span, width=11, order=worst_first, is_state=True),
        Column("Took", lambda row: rows.duration(session, row.last), width=7, right=True, order=longest_first),
        Column("Started", started, width=15, order=lambda row: row.last.started_at if row.last else 0, from_width=110),
        Column("Server", lambda row: (row.last.host if row.last else "", "soft"), 8, session.host_width, from_width=96),
        Column("Detail", lambda row: rows.outcome(session, row), 16, REST, from_width=96),
        Column("Detail", lambda row: rows.outcome(session, row) or server(row), 12, REST, below_width=96),
    ]


class LedgerTable(MarkableTable[Row]):
    """Reads another page as the cursor nears the end of the rows that it has.

    Once the cursor has been moved, new rows wait behind a notice, so that nothing shifts under it.
    """

    def __init__(self, session: Session, id: str, *, with_task: bool = True) -> None:
        super().__init__(id, row_columns(session, with_task=with_task), lambda row: row.id)
        self.session = session
        self.complete = False  # Every match is listed.
        self._listed: list[Row] = []  # Newest first, however the table is sorted.
        self._wanted = Selection(), Filter()
        self._inputs: Hashable = None
        self._resume: Row | None = None
        self._waiting: set[str] = set()
        self._touched = self._marking_all = False
        self._version: Hashable = None

    @property
    def notes(self) -> list[Part]:
        count = f"{len(self.rows):,}{'' if self.complete else '+'}" if self.rows else ""
        waiting = f"↑ {counted(len(self._waiting), 'new row')}, g shows them" if self._waiting else ""
        return [count, self.marks_note, (waiting, "warn")]

    def load(self, filter: Filter, task_id: str | None = None) -> None:
        session = self.session
        if not session.operator or session.fault:
            return
        if (filter, task_id) != self._inputs:
            self._inputs, self._wanted = (filter, task_id), (filter.selection(session.view, task_id), filter)
            self._list([])
            self._start_again()
        elif self._version != session.version and (self.rows or self.complete) and not self._busy("refresh"):
            self._version = session.version
            self._refresh_rows()
        needed = MOST_AT_ONCE if self.sorting or self._marking_all else self.cursor + 2 * self.page
        if self.complete or len(self.rows) >= needed:
            self._marking_all = False
        elif not self._busy("page"):
            self._read_page()

    def draw(self, width: int, height: int) -> list[Content]:
        if self.rows or self.complete or not self.session.operator:
            return super().draw(width, height)
        return centred([line(("Searching…", "soft"))], width, height)

    def revisit(self) -> None:
        """An operator who had not moved the cursor expects the newest rows on coming back."""
        if self._inputs and not self._touched:
            self._start_again()

    def move(self, lines: int) -> None:
        self._touched |= lines > 0
        super().move(lines)
        if lines < 0 and not self.cursor:
            self._touched = False
            if self._waiting:
                self._start_again()

    def check_mark_all(self) -> None:
        if self.complete:
            super().check_mark_all()

    async def action_mark_all(self) -> None:
        await super().action_mark_all()
        self._marking_all = bool(self.marked) or not self.rows
        if self.marked and not self.complete and len(self.rows) >= MOST_AT_ONCE:
            raise Refused(f"Only the newest {len(self.rows):,} rows are marked. A filter narrows the list.")

    def unmark(self) -> None:
        self._marking_all = False
        super().unmark()

    def sort(self, sorting: Sorting | None) -> None:
        super().sort(sorting)
        if sorting and not self.complete:
            self.session.say((f"The newest {MOST_AT_ONCE:,} rows are sorted. A filter reaches older ones.", "soft"))

    def _busy(self, group: str) -> bool:
        return any(each.node is self and each.group == group and not each.is_finished for each in self.workers)

    def _list(self, listed: list[Row]) -> None:
        self._listed = listed
        self.show(listed)
        self.post_message(self.Moved())

    def _start_again(self) -> None:
        self.workers.cancel_group(self, "refresh")
        self._resume, self._waiting, self._touched, self.complete = None, set(), False, False
        self._version, self._marking_all = self.session.version, False
        self._read_page()

    @work(exclusive=True, group="page")
    async def _read_page(self) -> None:
        (selection, filter), before = self._wanted, self._resume
        try:
            page = await self.session.ask(lambda op: ledger.page(op, selection, before, _PAGE, _SEARCH_STEP))
        except SchedtuiError as error:
            self.session.fail(error)
            return
        self._resume, self.complete = page.resume, page.resume is None
        earlier = self._listed if before else []
        known = {row.id for row in earlier}
        new = [row for row in page.rows if filter.keeps(row) and row.id not in known]
        if self._marking_all:
            self.marked |= {row.id: row for row in new}
        if not before or (self.sorting and not self.cursor):
            self.restart()
        self._list([*earlier, *new])

    @work(group="refresh")
    async def _refresh_rows(self) -> None:
        selection, filter = self._wanted
        watched = {row.id for row in self.in_sight} | {row.id for row in self._listed[:_PAGE] if row.unsettled}

        def query(operator: Operator) -> tuple[list[Row], list[Row]]:
            newest = ledger.page(operator, selection, None, _PAGE, _PAGE).rows
            return [row for row in newest if filter.keeps(row)], operator.store.find(Get(Row, list(watched)))

        try:
            self._merge(*await self.session.ask(query), watched)
        except SchedtuiError as error:
            self.session.fail(error)

    def _merge(self, newest: list[Row], seen: list[Row], watched: set[str]) -> None:
        fresh = {row.id: row for row in (*newest, *seen)}
        listed = [fresh.get(row.id, row) for row in self._listed if row.id in fresh or row.id not in watched]
        known, reached = {row.id for row in listed}, self._resume.by_slot if self._resume else ""
        new = [row for row in newest if row.id not in known and row.by_slot >= reached]
        if new and listed and (self._touched or self._waiting or self.cursor + len(new) >= self.page):
            self._waiting |= {row.id for row in new}
        elif new:
            listed = sorted((*new, *listed), key=lambda row: row.by_slot, reverse=True)
            self.complete &= len(newest) < _PAGE
        self._list(listed)
