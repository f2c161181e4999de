"""Every row, newest slot first."""

from textual.app import ComposeResult

from schedtui.console.session import Session, Subject
from schedtui.console.widgets.runs_table import RunsTable
from schedtui.console.widgets.view import View


class LedgerTab(View):
    TITLE = "Ledger"
    KEYS = ("open", "output", "why", "filter", "problems", "run", "resolve", "cancel", "top", "zone")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pane = self.table = RunsTable(session, "ledger")

    def compose(self) -> ComposeResult:
        yield self.table

    def update(self) -> None:
        table = self.table
        table.load(self.filter)
        table.empty = self.nothing("The ledger is empty", "Rows come with the first slot. R on a task runs it now.")
        if self.session.desk and not table.complete:
            table.empty = [[("Searching…", "soft")]]
        table.entitle(("Ledger", ""), *table.note)
        table.redraw()

    def subject(self) -> Subject:
        return self.session.about(self.table.row) if self.table.row else Subject()
