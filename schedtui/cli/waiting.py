"""Handing a request to a runner, and waiting for it."""

from schedtui.cli.reports import LiveReport, Report
from schedtui.cli.terminal import hint
from schedtui_engine.base.errors import Refused
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.actions.dispatch import dispatch
from schedtui_engine.operations.actions.following import follow
from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.text.counting import counted


def request_in_words(request: Request) -> str:
    return f"run {request.rows[0].id}" if len(request.rows) == 1 else counted(len(request.rows), "run")


def carry_out(operator: Operator, request: Request, report: Report) -> list[Row]:
    view = overview(operator)
    taken = dispatch(operator, view, request)
    asked = request_in_words(request)
    if not taken.expected:
        raise Refused(f"asked for {asked}, but {taken.note}. `schedtui cancel` withdraws the request.")
    if isinstance(report, LiveReport):
        hint(f"Asked for {asked}: {taken.note}.")
        report.expect(request.rows, view.by_id)
    try:
        return follow(operator, request, taken, report)
    except KeyboardInterrupt:
        report.notice("No longer watching. The work goes on; `schedtui cancel` stops it.")
        raise
