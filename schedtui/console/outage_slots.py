"""What became of each outage's slots. It can take thousands of rows to say, so the answers are kept."""

from collections.abc import Callable, Hashable

from msgspec.structs import replace
from textual.content import Content
from textual.widget import Widget

from schedtui.console.formatting.text import BLANK, joined
from schedtui.console.reader import Reader
from schedtui.console.session import Session
from schedtui.presentation import marks
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.queries.outages import Aftermath, Fate, aftermath
from schedtui_engine.text.counting import counted


class OutageSlots:
    def __init__(self, owner: Widget, session: Session, arrived: Callable[[], object]) -> None:
        self._session = session
        self._new_reader: Callable[[], Reader[Aftermath]] = lambda: Reader(owner, session, arrived)
        self._counts: dict[str, Reader[Aftermath]] = {}
        self._rows = self._new_reader()

    def counts(self, outage: Outage) -> Aftermath | None:
        """The answer has no rows, since those of every outage would fill the memory."""
        reader = self._counts.get(outage.id) or self._counts.setdefault(outage.id, self._new_reader())
        return reader.read(None, lambda operator: replace(aftermath(operator, outage), rows=[]), self._version(outage))

    def rows(self, outage: Outage) -> list[Row] | None:
        found = self._rows.read(outage.id, lambda operator: aftermath(operator, outage), self._version(outage))
        return found.rows if found else None

    def in_words(self, outage: Outage, *, with_total: bool = True) -> Content:
        if not (known := self.counts(outage)):
            return BLANK
        total = ("" if known.whole else "at least ") + counted(known.fates.total(), "slot")
        parts = [(f"{count:,} {fate}", marks.FATES[fate].tone) for fate in Fate if (count := known.fates[fate])]
        return joined([total if with_total or not known.whole else "", *parts], ", ")

    def _version(self, outage: Outage) -> Hashable:
        """An outage's slots change only when one of its unsettled rows does, or when an operator acts."""
        view = self._session.view
        rows = (row for row in (*view.open, *view.given_up) if row.slot <= outage.end and row.through >= outage.start)
        return outage.stamp, view.control.stamp, self._session.changes, sum(row.stamp for row in rows)
