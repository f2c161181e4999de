"""`status`: health at a glance."""

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.states import all_option
from schedtui.cli.terminal import Styled, on_terminal, say, say_wrapped, width_of
from schedtui.cli.wording import marked, moment
from schedtui.presentation import marks
from schedtui.presentation.formats import relative
from schedtui.presentation.results import StateInfo, StatusInfo
from schedtui_engine.operations.operator import BlankStore, Operator
from schedtui_engine.operations.queries.health import Concern, Problem, is_live, problems
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.states import StateHealth, health_of, known_states
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import iso, span


@command(
    "status",
    ("status", "Is everything all right?"),
    ("status --all", "Is anything wrong in any state?"),
    ("status --live", "A container's health check"),
)
@click.option("--live", is_flag=True, help="Check only that the scheduler is running on this host.")
@all_option
def status(invocation: Invocation, live: bool, everywhere: bool) -> int:
    """Show whether anything needs attention.

    It exits with 1 if something does, so a monitor can call it.
    """
    if everywhere:
        if live:
            raise click.UsageError("give --live or --all, not both.")
        when = (lambda instant, _: iso(instant)) if invocation.json else moment
        return _show_all(invocation, health_of(known_states(invocation.settings), invocation.clock, when))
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


def _show_all(invocation: Invocation, found: list[StateHealth]) -> int:
    """In a pipe, each state is one line. A terminal has no room for that, so its problems go under it."""
    if invocation.json:
        print_json_list(map(StateInfo.of, found))
        return int(not all(each.is_healthy for each in found))
    width = max(width_of(each.state.name) for each in found)
    for each in found:
        view, name = each.view, each.state.name
        lead: list[Styled] = [(name + " " * (width - width_of(name) + 2), "bold")]
        lead.append(marked(marks.ALIVE if each.is_healthy else marks.PROBLEM, each.words))
        lead.append((f"  {view.settings.environment}, {counted(view.task_count, 'task')}" if view else "", "dim"))
        shown = [e for e in each.problems if e.urgent or e.ack or e.concern is Concern.AT_RISK]
        if on_terminal():
            say(*lead)
            _list(shown)
            say_wrapped("  ", each.error)
        else:
            say(*lead, *(f" | {text}" for text in (*map(str, shown), each.error) if text))
    return int(not all(each.is_healthy for each in found))


def _list(found: list[Problem]) -> None:
    for problem in found:
        mark = marks.PROBLEM if problem.urgent else marks.WARNING
        say_wrapped((f"  {mark.symbol if on_terminal() else '-'} ", mark.tone), problem.line)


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
    running = [f"{view.label_of(row)} ({span(view.now - row.attempts[-1].started_at)})" for row in view.running]
    unticked = " at the last tick; `schedtui dry-run` shows the rest" if view.last_tick and not view.ticking else ""
    facts: dict[str, Styled] = {
        "Last tick": relative(view.last_tick and min(view.last_tick, view.now), view.now) + host + fleet,
        "Running": first_of(running, 5) or "nothing",
        "Owed": (counted(view.owed(), "slot") + unticked, "warn") if view.owed() else f"nothing{unticked}",
        "State": str(operator.store.absence) if isinstance(operator.store, BlankStore) else operator.store.label,
    }
    for name, fact in facts.items():
        say_wrapped((f"  {name:11}", "dim"), fact)
    for heading, found in (("Needs attention", urgent), ("Worth knowing", news)):
        if found:
            say()
            say((heading, "bold"))
            _list(found)
