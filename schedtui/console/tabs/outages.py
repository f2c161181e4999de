"""Each outage, and what became of every slot in it."""

from textual.app import ComposeResult

from schedtui.console.aftermaths import Aftermaths
from schedtui.console.drawing import charts, marks, runs
from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line
from schedtui.console.session import Session, Subject
from schedtui.console.widgets.lanes import Lanes
from schedtui.console.widgets.table import Column, Table
from schedtui.console.widgets.view import View
from schedtui_engine.model.fleet import Outage
from schedtui_engine.operations.queries.outages import Fate
from schedtui_engine.state.scans import outages

_ONGOING = "ongoing"
_BAR = 20


class OutagesTab(View):
    TITLE = "Outages"
    KEYS = ("dry_run", "open", "next_pane", "why", "run", "backfill", "cancel", "resolve", "filter", "problems")

    def __init__(self, session: Session, aftermaths: Aftermaths) -> None:
        super().__init__(session)
        columns: list[Column[Outage]] = [
            Column("From", lambda outage: [(session.times.when(outage.start), "")], 22, least=5),
            Column("Until", self._until, 22, least=5),
            Column("Lasted", lambda outage: [(rough(outage.end - outage.start), "")], 7, right=True),
            Column("", self._bar, _BAR, from_width=100),
            Column("Slots", self._fates),
        ]
        self.pane = self.table = Table("outages", columns, lambda outage: outage.id)
        self.slots = Table("slots", runs.columns(session), lambda row: row.id)
        self.lanes = Lanes(session, "around")
        self.lanes.can_focus = False
        self._aftermaths = aftermaths
        self._all: list[Outage] | None = None
        self._wanted = ""

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.lanes
        yield self.slots

    def enter(self, subject: Subject) -> None:
        self._wanted = subject.outage.id if subject.outage else ""

    def update(self) -> None:
        view, filter = self.session.view, self.filter
        self.need("outages", None, lambda operator: outages(operator.store)[::-1], self._arrived)
        found = view.outages if self._all is None else self._all
        if view.last_tick and not view.ticking and not any(each.start == view.last_tick for each in found):
            found = [Outage(id=_ONGOING, start=view.last_tick, end=view.now), *found]
        minutes = f"{view.settings.outage_after_minutes:g}"
        self.table.empty = self.nothing(
            "No outage on record", f"One is recorded when no server ticks for {minutes} minutes."
        )
        self.table.show([outage for outage in found if filter.spans(outage.start, outage.end)])
        self.table.entitle(("Outages", ""), (f" · {len(found)}" * bool(found), "not bold soft"))
        self.set_class(not self.table.rows, "-bare")
        if self._wanted:
            self.table.select(self._wanted)
            self._wanted = ""
        self.moved()

    def moved(self) -> None:
        outage, view = self.table.row, self.session.view
        chosen = outage if outage and outage.id != _ONGOING else None
        self._aftermaths.want((each for each in self.table.in_sight if each.id != _ONGOING), chosen)
        selection, rows = self.filter.selection(view), self._aftermaths.rows(chosen)[::-1] if chosen else []
        self.slots.show([e for e in rows if selection.matches(e) and self.filter.keeps(e)] if self.filter else rows)
        if outage and not chosen:
            self.slots.empty = [[("No server is ticking", "bold bad")], [("d shows what would be replayed.", "soft")]]
        elif chosen and (self._aftermaths.fates(chosen) is None or self.session.errands.busy(self._aftermaths)):
            self.slots.empty = [[("Reading…", "soft")]]
        else:
            self.slots.empty = self.nothing("It cost nothing", "No slot fell in this outage.")
        fates = self._aftermaths.fates(chosen) if chosen else None
        owed = fates[Fate.OWED] if fates else 0
        self.slots.entitle(("Its slots", ""), (f" · {owed:,} owed: d previews the replay" if owed else "", "warn"))
        self.slots.redraw()
        self._show_lanes(outage)

    def subject(self) -> Subject:
        if self.screen.focused is self.slots and self.slots.row:
            return self.session.about(self.slots.row)
        return Subject(outage=self.table.row)

    def _show_lanes(self, outage: Outage | None) -> None:
        hit, lanes = {row.task_id for row in self.slots.rows}, self.lanes
        lanes.set_class(not hit, "-empty")
        if outage and hit and lanes.display:
            lanes.around, lanes.length = outage, int(outage.end - outage.start) * 2
            lanes.entitle(("Before, during and after", ""))
            lanes.show([task for task in self.session.view.tasks if task.id in hit])
            lanes.load(self)

    def _arrived(self, found: list[Outage]) -> None:
        self._all = found
        self.update()

    def _until(self, outage: Outage) -> Line:
        return [("now", "bold bad") if outage.id == _ONGOING else (self.session.times.when(outage.end), "")]

    def _bar(self, outage: Outage) -> Line:
        fates = self._aftermaths.fates(outage)
        return charts.shares([(fates[fate], marks.FATES[fate].tone) for fate in Fate] if fates else [], _BAR)

    def _fates(self, outage: Outage) -> Line:
        if outage.id == _ONGOING:
            return [("still to be counted: no server is ticking", "bad")]
        return self._aftermaths.in_words(outage)
