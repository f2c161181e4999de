"""Asks which downtime to rehearse."""

from schedtui.console.dialogs.confirm import Confirmation, FormField, Outcome
from schedtui.console.formatting.text import line
from schedtui.console.session import Session
from schedtui.presentation.forecasts import catch_up_after
from schedtui_engine.operations.operator import Operator
from schedtui_engine.timing.moments import parse_length, parse_time


def downtime(session: Session) -> Confirmation:
    times = session.times

    def do(operator: Operator, values: list[str]) -> Outcome:
        view = session.view
        down = parse_time(values[0].strip() or "now", view.now, times.name(), ahead=True)
        return Outcome("", rehearsal=catch_up_after(operator, view, down, parse_length(values[1])), done=False)

    return Confirmation(
        title="Rehearse downtime",
        body=[line("Shows what would be replayed, and what would be lost, if no server ticked. Nothing changes.")],
        verb="rehearse",
        fields=[
            FormField("Down at", "now", f"22:00, saturday 02:30 or 2026-03-08T02:30, in {times.name()}"),
            FormField("For", "2h", "30m, 2h, 1d"),
        ],
        commands=lambda values: [
            ["dry-run", "--down", times.for_command(values[0] or "now", ahead=True), "--for", values[1]]
        ],
        do=do,
    )
