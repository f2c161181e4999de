"""What became of each outage's slots. It can take thousands of rows to say, so answers are kept."""

from collections import Counter
from collections.abc import Hashable, Iterable

from schedtui.console.drawing import marks
from schedtui.console.drawing.line import Line, joined
from schedtui.console.session import Session
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.queries.outages import Aftermath, Fate, aftermath
from schedtui_engine.text.counting import counted


class Aftermaths:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._known: dict[str, Aftermath] = {}  # Only the chosen one has its rows.
        self._asked: dict[str, Hashable] = {}
        self._chosen = ""

    def want(self, outages: Iterable[Outage], chosen: Outage | None = None) -> None:
        """Reads one whose unsettled rows have changed. Its answer leads to the next."""
        if chosen and chosen.id != self._chosen:
            if self._chosen in self._known:
                self._known[self._chosen].rows.clear()
            self._chosen = chosen.id
            self._asked.pop(chosen.id, None)
        session, view = self._session, self._session.view
        if session.errands.busy(self) or session.fault:
            return
        for outage in (chosen, *outages) if chosen else outages:
            rows = (e for e in (*view.open, *view.given_up) if e.slot <= outage.end and e.through >= outage.start)
            state = (outage.stamp, view.control.stamp, session.changes, sum(row.stamp for row in rows))
            if self._asked.get(outage.id) != state:
                self._read(outage, state)
                return

    def fates(self, outage: Outage) -> Counter[Fate] | None:
        return self._known[outage.id].fates if outage.id in self._known else None

    def rows(self, outage: Outage) -> list[Row]:
        return list(self._known[outage.id].rows) if outage.id in self._known else []

    def in_words(self, outage: Outage) -> Line:
        if not (known := self._known.get(outage.id)):
            return []
        total = [(("" if known.whole else "at least ") + counted(known.fates.total(), "slot"), "")]
        parts = [[(f"{count:,} {fate}", marks.FATES[fate].tone)] for fate in Fate if (count := known.fates[fate])]
        return joined([total, *parts], ", ")

    def _read(self, outage: Outage, state: Hashable) -> None:
        chosen = self._chosen

        def arrived(found: Aftermath) -> None:
            if outage.id != self._chosen:
                found.rows.clear()
            self._known[outage.id] = found
            if outage.id != self._chosen or chosen == self._chosen:
                self._asked[outage.id] = state
            self._session.changed()

        self._session.read(self, lambda operator: aftermath(operator, outage), arrived)
