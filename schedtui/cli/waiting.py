"""Handing a request to a runner, and waiting for it."""

from schedtui.cli.reports import LiveReport, Report
from schedtui.cli.terminal import hint
from schedtui_engine.controls.dispatch import dispatch
from schedtui_engine.controls.following import follow
from schedtui_engine.controls.requests import Request
from schedtui_engine.counting import counted
from schedtui_engine.desk import Desk
from schedtui_engine.errors import Refused
from schedtui_engine.model.entry import Entry
from schedtui_engine.queries.overview import overview


def request_in_words(request: Request) -> str:
    return f"run {request.rows[0].id}" if len(request.rows) == 1 else counted(len(request.rows), "run")


def carry_out(desk: Desk, request: Request, report: Report) -> list[Entry]:
    view = overview(desk)
    taken = dispatch(desk, view, request)
    asked = request_in_words(request)
    if not taken.expected:
        raise Refused(f"asked for {asked}, but {taken.note}. `schedtui cancel` withdraws the request.")
    if isinstance(report, LiveReport):
        hint(f"Asked for {asked}: {taken.note}.")
        report.expect(request.rows, view.by_id)
    try:
        return follow(desk, request, taken, report)
    except KeyboardInterrupt:
        report.notice("No longer watching. The work goes on; `schedtui cancel` stops it.")
        raise
