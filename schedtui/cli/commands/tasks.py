"""`list`: the schedule."""

from functools import cache

import click

from schedtui.cli import spare_the_collector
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
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.last_runs import last_runs_of
from schedtui_engine.operations.queries.lookup import listed_tasks
from schedtui_engine.operations.queries.overview import Overview, is_unchanged_by, overview
from schedtui_engine.operations.queries.upcoming import next_runs

_COLUMNS = (
    TableColumn("task", least=16, is_name=True, style="bold"),
    TableColumn("when", least=20),
    TableColumn("cron", spare=3, style="dim"),
    TableColumn("next"),
    TableColumn("due", spare=2, style="dim"),
    TableColumn("state"),
    TableColumn("traits", least=14, spare=1, style="dim"),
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
    unfreed = spare_the_collector()
    if invocation.json:
        operator = operator_with_schedule(invocation)
        view = overview(operator)
        tasks = list(listed_tasks(view, tag=tag))
        last, coming = last_runs_of(operator, tasks), next_runs(operator.store, view, count)
        print_json_list(TaskInfo.of(view, task, last[task.id], coming(task)) for task in tasks)
        return
    with invocation.reader_while_loading(not invocation.is_remote) as (operator, with_schedule):
        # The schedule is nearly always the published one, so the rows are made from that while it loads.
        view = overview(operator)
        rows = _rows(operator, view, tag, count) if tag is None or tag in view.task_list.by_tag else None
        operator = with_schedule()
        if rows is None or (operator.release and not is_unchanged_by(view, operator)):
            rows = _rows(operator, overview(operator), tag, count)
        if not print_table(_COLUMNS, rows):
            say_none(operator, "No server has published a task yet.")
        unfreed += operator.release, view, rows


def _rows(operator: Operator, view: Overview, tag: str | None, count: int) -> list[tuple[Styled, ...]]:
    @cache
    def time_cells(slot: int) -> tuple[Styled, Styled]:
        return moment(slot, view.zone), relative(slot, view.now)

    @cache
    def state_cell(state: str) -> Styled:
        return marked(marks.of_state(state), "" if on_terminal() else state)

    tasks = list(listed_tasks(view, tag=tag))
    last, next_runs_of = last_runs_of(operator, tasks), next_runs(operator.store, view, count)
    rows: list[tuple[Styled, ...]] = []
    for task in tasks:
        timing, when, coming = task.timing, timing_in_words(task), next_runs_of(task)
        has_slots = (coming and not view.has_upcoming) or timing.fires
        if timing.zone != view.zone and has_slots:
            when = f"{when} ({timing.zone})"
        at, due = time_cells(coming[0]) if coming else ("", "")
        state = state_cell(marks.state_in_a_word(view, task, last[task.id]))
        cron = "" if task.at_boot else timing.cron
        rows.append((task.name, when, cron, at, due, state, _traits(task)))
        if count > 1:
            rows += [("", "", "", *time_cells(slot), "", "") for slot in coming[1:]]
    return rows


def _traits(task: Task) -> str:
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
        task.tags and f"#{', #'.join(task.tags)}",
        task.dormant or (hosts and f"on {hosts}"),
    )
    return ", ".join(filter(None, traits))  # type: ignore[arg-type]
