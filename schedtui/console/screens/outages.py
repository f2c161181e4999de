"""Each outage, and what became of every slot in it."""

from textual.app import ComposeResult

from schedtui.console.formatting import charts
from schedtui.console.formatting.text import Part, line, message
from schedtui.console.outage_slots import OutageSlots
from schedtui.console.reader import Reader
from schedtui.console.screens.view import View
from schedtui.console.session import Session
from schedtui.console.subject import Subject
from schedtui.console.widgets.lanes import Lanes
from schedtui.console.widgets.rows_table import row_columns
from schedtui.console.widgets.table import Column, MarkableTable, Table
from schedtui.presentation import marks
from schedtui.presentation.formats import rough
from schedtui_engine.model.fleet import Outage
from schedtui_engine.operations.queries.outages import Fate
from schedtui_engine.state.scans import outages

_ONGOING = "ongoing"
_BAR = 20


class OutagesTab(View):
    TITLE = "Outages"
    HINTS = "d enter tab w R B X M m / !"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Outage]] = [
            Column("From", lambda outage: session.times.when(outage.start), order=lambda outage: outage.start),
            Column("Until", self._until, order=lambda outage: outage.end),
            Column(
                "Lasted",
                lambda each: rough(each.end - each.start),
                right=True,
                order=lambda each: each.start - each.end,
            ),
            Column("", self._bar, from_width=100),
            Column("Slots", self._fates, 20),
        ]
        self.home = self.table = Table("outages", columns, lambda outage: outage.id)
        self.slots = MarkableTable("slots", row_columns(session), lambda row: row.id)
        self.lanes = Lanes(session, "around")
        self.lanes.can_focus = False
        self._slots = OutageSlots(self, session, self.update)
        self._all: Reader[list[Outage]] = self.reader()
        self._wanted = ""

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.lanes
        yield self.slots

    def enter(self, subject: Subject) -> None:
        self._wanted = subject.outage.id if subject.outage else ""

    def update(self) -> None:
        view, filter = self.session.view, self.filter
        found = self._all.read(None, lambda operator: outages(operator.store)[::-1]) or view.outages
        if view.last_tick and not view.ticking and not any(each.start == view.last_tick for each in found):
            found = [Outage(id=_ONGOING, start=view.last_tick, end=view.now), *found]
        advice = f"One is recorded when no server ticks for {view.settings.outage_after_minutes:g} minutes."
        self.table.empty = self.nothing("No outage on record", advice)
        self.table.show([outage for outage in found if filter.spans(outage.start, outage.end)])
        self.table.entitle("Outages", f"{len(found):,}" if found else "")
        self.set_class(not self.table.rows, "-bare")
        if self._wanted:
            self.table.select(self._wanted)
            self._wanted = ""
        self.moved()

    def moved(self) -> None:
        outage, filter = self.table.row, self.filter
        chosen = outage if outage and outage.id != _ONGOING else None
        found = self._slots.rows(chosen) if chosen else []
        if outage and not chosen:
            self.slots.empty = message("No server is ticking", "d shows what would be replayed.", "bad")
        elif found is None:
            self.slots.empty = [line(("Reading…", "soft"))]
        else:
            self.slots.empty = self.nothing("It cost nothing", "No slot fell in this outage.")
        rows = (found or [])[::-1]
        if filter:
            selection = filter.selection(self.session.view)
            rows = [row for row in rows if selection.matches(row) and filter.keeps(row)]
        self.slots.show(rows)
        counts = self._slots.counts(chosen) if chosen else None
        owed = counts.fates[Fate.OWED] if counts else 0
        self.slots.entitle(
            "Its slots", self.slots.marks_note, (f"{owed:,} owed: d previews the replay" if owed else "", "warn")
        )
        self._show_lanes(outage)

    def subject(self) -> Subject:
        if self.pane is self.slots and self.slots.row:
            return self.session.about(self.slots.row)
        return Subject(outage=self.table.row)

    async def action_open(self) -> None:
        if self.pane is self.table:
            self.screen.set_focus(self.slots)
            self.slots.choose()
        else:
            await super().action_open()

    def _show_lanes(self, outage: Outage | None) -> None:
        hit, lanes = dict.fromkeys(row.task_id for row in self.slots.rows), self.lanes
        lanes.set_class(not hit, "-empty")
        if outage and hit and lanes.display:
            lanes.around, lanes.period = (outage.start, outage.end), int(outage.end - outage.start) * 2
            lanes.entitle("Before, during and after")
            lanes.show([task for task in map(self.session.view.by_id.get, hit) if task])
            lanes.load()

    def _until(self, outage: Outage) -> Part:
        return ("now", "bold bad") if outage.id == _ONGOING else self.session.times.when(outage.end)

    def _bar(self, outage: Outage) -> Part:
        counts = None if outage.id == _ONGOING else self._slots.counts(outage)
        return charts.shares([(counts.fates[fate], marks.FATES[fate].tone) for fate in Fate] if counts else [], _BAR)

    def _fates(self, outage: Outage) -> Part:
        if outage.id == _ONGOING:
            return "still to be counted: no server is ticking", "bad"
        return self._slots.in_words(outage)
