"""`list`: the schedule."""

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import Document, print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.naming import operator_with_schedule, say_none
from schedtui.cli.table import Column, print_table
from schedtui.cli.terminal import Styled
from schedtui.cli.wording import marked, moment, relative
from schedtui.words import timing_in_words
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.overview import Overview, TaskState, overview
from schedtui_engine.timing.moments import iso

_COLUMNS = (
    Column("task", least=16, is_name=True),
    Column("when", least=20),
    Column("cron", spare=3),
    Column("next"),
    Column("due", spare=2),
    Column("state"),
    Column("traits", least=14, spare=1),
)
_LOOKS = {
    TaskState.OK: ("✓", "good"),
    TaskState.RUNNING: ("●", "busy"),
    TaskState.WAITING: ("○", "busy"),
    TaskState.FAILING: ("✗", "bad"),
    TaskState.OWED: ("!", "warn"),
    TaskState.PAUSED: ("‖", "warn"),
}


@command("list", ("list --next 5", "Check that a timing means what you think"))
@click.option("--next", "count", type=click.IntRange(0, 1000), default=1, metavar="N", help="How many runs to show.")
def list_tasks(invocation: Invocation, count: int) -> None:
    """Show the tasks and their next runs.

    It loads the schedule if that is here, and otherwise shows what the servers have published.
    """
    operator = operator_with_schedule(invocation)
    view = overview(operator)
    tasks = [task for task in view.tasks if task.id not in view.retired or view.unsettled(task.id)]
    if invocation.json:
        print_json_list(_document(view, task, count) for task in tasks)
    elif not print_table(_COLUMNS, (row for task in tasks for row in _rows(view, task, count))):
        say_none(operator, "No server has published a task yet.")


def _document(view: Overview, task: Task, count: int) -> Document:
    return {
        "key": task.key,
        "name": task.name,
        "kind": task.kind.value,
        "expression": "@reboot" if task.at_boot else task.timing.expression,
        "timezone": task.timing.zone,
        "repeat_seconds": task.timing.repeat_seconds or None,
        "next_runs": list(map(iso, view.next_runs(task, count))),
        "on_one_server": not task.own_host,
        "without_overlapping": task.lock_minutes is not None,
        "background": task.background,
        "replay_on_catchup": task.replay is not None,
        "paused": view.control.hold_on(task, view.now) is not None,
        "state": view.state_of(task).value,
        "owed": view.owed(task.id),
        "command": task.summary,
        "description": task.description or None,
    }


def _rows(view: Overview, task: Task, count: int) -> list[list[Styled]]:
    times: list[list[Styled]] = [
        [moment(slot, task.timing.zone, now=view.now), (relative(slot, view.now), "dim")]
        for slot in view.next_runs(task, count)
    ]
    state = view.state_of(task)
    mark, style = _LOOKS.get(state, ("–", "dim"))
    hosts = task.own_host or ", ".join(task.hosts)
    traits = {
        "replay": task.replay,
        "no overlap": task.lock_minutes is not None,
        "background": task.background,
        task.dormant or f"on {hosts}": task.dormant or hosts,
    }
    first: list[Styled] = [
        (task.name, "bold"),
        timing_in_words(task),
        ("" if task.at_boot else task.timing.expression, "dim"),
        *(times[0] if times else ["", ""]),
        marked(mark, state.value, style),
        (", ".join(words for words, applies in traits.items() if applies), "dim"),
    ]
    return [first, *(["", "", "", *later, "", ""] for later in times[1:])]
