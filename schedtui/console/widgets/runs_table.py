"""Ledger rows, paged from the store as the cursor nears the end of those that are here."""

from collections.abc import Hashable

from schedtui.console.drawing import runs
from schedtui.console.drawing.line import Line
from schedtui.console.filters import Filter
from schedtui.console.session import Session
from schedtui.console.widgets.table import Moved, Table
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import ledger
from schedtui_engine.operations.queries.ledger import Page, Selection
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import counted

_PAGE = 200
_SEARCH_STEP = 4000  # Rows looked at in one read: few enough that keys stay quick meanwhile.


class RunsTable(Table[Row]):
    """Once the cursor has been moved, new rows wait behind a notice, so that nothing shifts under it."""

    def __init__(self, session: Session, id: str, *, with_task: bool = True) -> None:
        super().__init__(id, runs.columns(session, with_task=with_task), lambda row: row.id)
        self.session = session
        self.complete = False  # Every match is here.
        self._wanted: tuple[Selection, Filter] | None = None
        self._resume: Row | None = None
        self._waiting: set[str] = set()
        self._touched = False
        self._pulse: Hashable = None
        self._round = 0  # Tells an answer to an earlier question.

    @property
    def note(self) -> Line:
        count = f"{len(self.rows):,}{'' if self.complete else '+'}"
        waiting = f" · ↑ {counted(len(self._waiting), 'new row')}, g shows them" if self._waiting else ""
        return [(f" · {count}" * bool(self.rows), "not bold soft"), (waiting, "warn")]

    def load(self, filter: Filter, task_id: str | None = None) -> None:
        wanted = filter.selection(self.session.view, task_id), filter
        if wanted != self._wanted:
            self._wanted = wanted
            self.show([])
            self._start_again()
        elif self._pulse != self.session.pulse and (self.rows or self.complete):
            self._refresh_rows()
        self._read_on()

    def revisit(self) -> None:
        """An operator who had not moved the cursor expects the newest rows on coming back."""
        if self._wanted and not self._touched:
            self._start_again()

    def move(self, rows: int) -> None:
        self._touched |= rows > 0
        super().move(rows)
        if rows < 0 and not self.cursor:
            self._touched = False
            if self._waiting:
                self._start_again()

    def _start_again(self) -> None:
        self._round += 1
        self._resume, self._waiting, self._touched, self.complete = None, set(), False, False
        self._pulse = self.session.pulse
        self._read_page()

    def _read_on(self) -> None:
        near_the_end = self.cursor + 2 * self.room > len(self.rows)
        if near_the_end and not self.complete and not self.session.errands.busy(self):
            self._read_page()

    def _read_page(self) -> None:
        assert self._wanted
        (selection, filter), before, round = self._wanted, self._resume, self._round

        def arrived(page: Page) -> None:
            if round == self._round:
                self._resume, self.complete = page.resume, page.resume is None
                if not before:
                    self.rows = []
                known = {row.id for row in self.rows}
                self.show([*self.rows, *(e for e in page.rows if filter.keeps(e) and e.id not in known)])
                self.post_message(Moved())

        self.session.read(self, lambda operator: ledger.page(operator, selection, before, _PAGE, _SEARCH_STEP), arrived)

    def _refresh_rows(self) -> None:
        assert self._wanted
        self._pulse = self.session.pulse
        (selection, filter), round = self._wanted, self._round
        watched = {row.id for row in self.in_sight} | {e.id for e in self.rows[:_PAGE] if e.unsettled}

        def query(operator: Operator) -> tuple[list[Row], list[Row]]:
            return ledger.page(operator, selection, None, _PAGE, _PAGE).rows, operator.store.find(
                Get(Row, list(watched))
            )

        def arrived(found: tuple[list[Row], list[Row]]) -> None:
            if round == self._round:
                self._merge([row for row in found[0] if filter.keeps(row)], found[1], watched)

        self.session.read((self, "refresh"), query, arrived)

    def _merge(self, newest: list[Row], seen: list[Row], watched: set[str]) -> None:
        fresh = {row.id: row for row in (*newest, *seen)}
        rows = [fresh.get(row.id, row) for row in self.rows if row.id in fresh or row.id not in watched]
        known, reached = {row.id for row in rows}, self._resume.by_slot if self._resume else ""
        new = [row for row in newest if row.id not in known and row.by_slot >= reached]
        if new and rows and (self._touched or self._waiting or self.cursor + len(new) >= self.room):
            self._waiting |= {row.id for row in new}
        elif new:
            rows = sorted((*new, *rows), key=lambda row: row.by_slot, reverse=True)
            self.complete &= len(newest) < _PAGE
        self.show(rows)
        self.post_message(Moved())
