"""`list`: the schedule."""

from collections.abc import Iterator

import click

from schedtui.cli.arguments import operator_with_schedule, say_none
from schedtui.cli.declaring import command, tag_option
from schedtui.cli.documents import print_json_list
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, on_terminal
from schedtui.cli.wording import marked, moment
from schedtui.presentation import marks
from schedtui.presentation.formats import relative
from schedtui.presentation.results import TaskInfo
from schedtui.presentation.timings import timing_in_words
from schedtui_engine.model.task import Task
from schedtui_engine.operations.queries.last_runs import LastRuns, last_runs_of
from schedtui_engine.operations.queries.lookup import listed_tasks
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.upcoming import next_runs

_COLUMNS = (
    TableColumn("task", least=16, is_name=True),
    TableColumn("when", least=20),
    TableColumn("cron", spare=3),
    TableColumn("next"),
    TableColumn("due", spare=2),
    TableColumn("state"),
    TableColumn("traits", least=14, spare=1),
)


@command(
    "list",
    ("list --next 5", "Check that a timing means what you think"),
    ("list --tag billing", "Only some tasks"),
)
@click.option("--next", "count", type=click.IntRange(0, 1000), default=1, metavar="N", help="Show the next N runs.")
@tag_option
def list_tasks(invocation: Invocation, count: int, tag: str | None) -> None:
    """Show the tasks and their next runs.

    It reads the schedule if that is on this machine. Otherwise it shows the tasks that the servers are running.
    """
    operator = operator_with_schedule(invocation)
    view = overview(operator)
    tasks = list(listed_tasks(view, tag=tag))
    last, coming = last_runs_of(operator, tasks), next_runs(operator.store, view, tasks, count)
    if invocation.json:
        print_json_list(TaskInfo.of(view, task, last[task.id], coming[task.id]) for task in tasks)
    elif not print_table(
        _COLUMNS, (row for task in tasks for row in _rows(view, task, last[task.id], coming[task.id]))
    ):
        say_none(operator, "No server has published a task yet.")


def _rows(view: Overview, task: Task, last: LastRuns, coming: list[int]) -> list[list[Styled]]:
    times: list[list[Styled]] = [[moment(slot, view.zone), (relative(slot, view.now), "dim")] for slot in coming]
    state = marks.state_in_a_word(view, task, last)
    first: list[Styled] = [
        (task.name, "bold"),
        timing_in_words(task)
        + (f" ({task.timing.zone})" if task.timing.zone != view.zone and task.timing.fires else ""),
        ("" if task.at_boot else task.timing.cron, "dim"),
        *(times[0] if times else ["", ""]),
        marked(marks.of_state(state), "" if on_terminal() else state),
        (", ".join(_traits(task)), "dim"),
    ]
    return [first, *(["", "", "", *later, "", ""] for later in times[1:])]


def _traits(task: Task) -> Iterator[str]:
    hosts = f"every server (showing {task.own_host})" if task.own_host else ", ".join(task.hosts)
    hosts = task.own_host if task.per_host else hosts
    traits = (
        task.error,
        task.replay and "replay",
        task.retry and "retry",
        task.needs and f"needs {' and '.join(task.needs)}",
        task.uses and f"uses {' and '.join(each.name for each in task.uses)}",
        task.lock_minutes is not None and "no overlap",
        task.background and "background",
        *[f"#{tag}" for tag in task.tags],
        task.dormant or (hosts and f"on {hosts}"),
    )
    return map(str, filter(None, traits))
