"""TASK and RUN_ID arguments: finding what they name, and completing them in a shell."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

import click

from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import hint
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.operations.actions.plans import publish
from schedtui_engine.operations.operator import BlankStore, Operator
from schedtui_engine.operations.queries.lookup import UnknownTask, overview_of, tasks_called
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.text.sanitising import one_line

T = TypeVar("T")


def operator_knowing(invocation: Invocation, task: str, *, writes: bool = False) -> tuple[Operator, Overview]:
    """An operator, and an overview that has `task`. The schedule is loaded only if no server has published it."""
    open_operator = invocation.writer if writes else invocation.reader
    operator = open_operator()
    view = overview_of(operator, task)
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


def act_on(invocation: Invocation, target: str, action: Callable[[Operator, str], T], *, writes: bool = True) -> T:
    """For a RUN_ID or a TASK. If no server has published that task, the schedule here may have it."""
    try:
        return action(invocation.writer() if writes else invocation.reader(), target)
    except UnknownTask:
        return action(operator_knowing(invocation, target, writes=writes)[0], target)


def operator_and_view(invocation: Invocation, task: str | None, *, writes: bool = False) -> tuple[Operator, Overview]:
    """For a command that is about one task, or else about all."""
    if task is not None:
        return operator_knowing(invocation, task, writes=writes)
    operator = invocation.writer() if writes else invocation.reader()
    return operator, overview(operator)


def operator_with_schedule(invocation: Invocation) -> Operator:
    """An operator that sees the schedule on this machine, or the published tasks if there is none."""
    return invocation.reader(load=not invocation.is_remote)


def require_one_of(target: str | None, tag: str | None) -> None:
    if (target is None) == (tag is None):
        raise click.UsageError("give a RUN_ID, a TASK or --tag.")


def say_none(operator: Operator, words: str) -> None:
    """Explains an empty answer. A mistyped state must not look like one in which nothing has happened."""
    hint(str(operator.store.absence) if isinstance(operator.store, BlankStore) else words)


def complete_task(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    """Asks only the store, so that pressing Tab runs none of the user's code."""
    with suppress(SchedtuiError), closing(context.obj) as invocation:
        names = dict.fromkeys(task.name for task in overview(invocation.reader()).tasks)
        return [name for name in names if name.startswith(start) and name == one_line(name)]
    return []
