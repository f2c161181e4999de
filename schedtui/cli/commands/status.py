"""`status`: health at a glance."""

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import Styled, on_terminal, say, say_wrapped
from schedtui.cli.wording import marked, moment
from schedtui.presentation import marks
from schedtui.presentation.formats import relative
from schedtui.presentation.results import StatusInfo
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.blank import BlankStore
from schedtui_engine.operations.queries.health import Problem, is_live, problems
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import span


@command(
    "status",
    ("status", "Is everything all right?"),
    ("status --live", "A container's health check"),
)
@click.option("--live", is_flag=True, help="Check only that the scheduler is running on this host.")
def status(invocation: Invocation, live: bool) -> int:
    """Show whether anything needs attention.

    It exits with 1 if something does, so a monitor can call it.
    """
    operator = invocation.reader()
    if live:
        return _say_whether_live(invocation, operator)
    view = overview(operator)
    if invocation.json:
        found = problems(operator, view)
        print_json(StatusInfo.of(view, found))
    else:
        found = problems(operator, view, lambda instant: moment(instant, view.zone))
        _show(operator, view, [each for each in found if each.urgent], [each for each in found if not each.urgent])
    return int(any(each.urgent for each in found))


def _say_whether_live(invocation: Invocation, operator: Operator) -> int:
    ticks, host = is_live(operator), operator.settings.host
    words = f"{host} is ticking" if ticks else f"{host} is not ticking"
    if invocation.json:
        print_json({"healthy": ticks, "live": ticks, "host": host, "problems": [] if ticks else [words]})
    else:
        say(marked(marks.ALIVE if ticks else marks.PROBLEM, words))
    return int(not ticks)


def _show(operator: Operator, view: Overview, urgent: list[Problem], news: list[Problem]) -> None:
    verdict = marked(marks.PROBLEM, "unhealthy") if urgent else marked(marks.ALIVE, "healthy")
    say(verdict, (f"  {view.settings.environment}, {counted(view.task_count, 'task')}", "dim"))
    say()
    host = f" on {view.servers[0].host}" if view.last_tick else ""
    fleet = f" ({len(view.ticking)} servers are ticking)" if len(view.ticking) > 1 else ""
    running = [f"{row.task} ({span(view.now - row.attempts[-1].started_at)})" for row in view.running]
    unticked = " at the last tick; `schedtui dry-run` shows the rest" if view.last_tick and not view.ticking else ""
    facts: dict[str, Styled] = {
        "Last tick": relative(view.last_tick and min(view.last_tick, view.now), view.now) + host + fleet,
        "Running": first_of(running, 5) or "nothing",
        "Owed": (counted(view.owed(), "slot") + unticked, "warn") if view.owed() else f"nothing{unticked}",
        "State": str(operator.store.absence) if isinstance(operator.store, BlankStore) else operator.store.label,
    }
    for name, fact in facts.items():
        say_wrapped((f"  {name:11}", "dim"), fact)
    for heading, mark, found in (("Needs attention", marks.PROBLEM, urgent), ("Worth knowing", marks.WARNING, news)):
        if found:
            say()
            say((heading, "bold"))
        for problem in found:
            say_wrapped((f"  {mark.symbol if on_terminal() else '-'} ", mark.tone), str(problem))
