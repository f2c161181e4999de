"""TASK and RUN_ID arguments: finding what they name, and completing them in a shell."""

import re
from contextlib import closing, suppress

import click

from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import hint
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.operations.actions.servers import publish
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.blank import BlankStore
from schedtui_engine.operations.queries.lookup import UnknownTask, tasks_called
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.text.sanitising import one_line


def is_run_id(text: str) -> bool:
    """Also one that is cut short or mistyped at its end, for which the nearest ids are then suggested."""
    return re.fullmatch(r"[0-9a-f]{12}-[-0-9a-z]*", text) is not None


def operator_knowing(invocation: Invocation, task: str, *, writes: bool = False) -> tuple[Operator, Overview]:
    """An operator whose tasks include `task`. Users' code is loaded only for one that no server has published."""
    open_operator = invocation.writer if writes else invocation.reader
    operator = open_operator()
    view = overview(operator)
    try:
        tasks_called(view, task)
    except UnknownTask:
        if isinstance(operator.store, BlankStore) and not invocation.has_schedule:
            raise operator.store.absence from None
        if operator.release or not invocation.has_schedule:
            raise
        operator = open_operator(load=True)
        view = overview(operator)
        tasks_called(view, task)
        if writes:
            publish(operator)
    return operator, view


def operator_with_schedule(invocation: Invocation) -> Operator:
    """With the schedule that is here, else with the published tasks."""
    return invocation.reader(load=not invocation.is_remote)


def say_none(operator: Operator, words: str) -> None:
    """A mistyped state must not pass for one in which nothing has happened."""
    hint(str(operator.store.absence) if isinstance(operator.store, BlankStore) else words)


def complete_task(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    """From the store alone: pressing Tab runs none of the user's code."""
    with suppress(SchedtuiError), closing(context.obj) as invocation:
        names = dict.fromkeys(task.name for task in overview(invocation.reader()).tasks)
        return [name for name in names if name.startswith(start) and name == one_line(name)]
    return []
