"""Makes the code of tasks from the calls that a user chained: their work, hooks and surroundings."""

import os
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from schedtui_engine.api.run import Run
from schedtui_engine.definition import django_site, runnables
from schedtui_engine.definition.builder import TaskBody, TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.loaded_schedule import Command, Definition, Function, Hook
from schedtui_engine.definition.schedule import Schedule
from schedtui_engine.definition.signatures import Binder
from schedtui_engine.model.task import Kind

HOOKS = frozenset({"when", "skip", "wait_until", "before", "after", "on_success", "on_failure"})


class CodeCompiler:
    """Makes the code of tasks, and checks that each function fits its arguments."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._expanded = cache(os.path.expanduser)
        self._bare_calls: dict[int, Definition] = {}  # By the id of the function, which the builders keep alive.
        self._binder = Binder({})
        self._binder = Binder({kind: self._hook(*factory) for kind, factory in schedule._factories.items()})

    def definition(self, builder: TaskBuilder, key: str) -> Definition:
        body, values, lists = builder._body, builder._values, builder._lists
        if not builder._tables and HOOKS.isdisjoint(lists) and "cwd" not in values and "user" not in values:
            if body.args or body.kwargs or body.kind is not Kind.CALL or isinstance(body.target, str):
                return Definition(work=self._work(builder, key))
            if (known := self._bare_calls.get(id(body.target))) is None:
                known = self._bare_calls[id(body.target)] = Definition(work=self._work(builder, key))
            return known
        env = builder._tables.get("env", {})
        hooks = {name: tuple(self._hook(*each) for each in lists[name]) for name in lists if name in HOOKS}
        if builder._body.verbatim:
            env = {name: runnables.as_written(value) for name, value in env.items()}
        return Definition(
            work=self._work(builder, key),
            cwd=self._expanded(builder._values.get("cwd", "")),
            env=env,
            user=builder._values.get("user", ""),
            context=builder._tables.get("with_context", {}),
            **hooks,
        )

    def _work(self, builder: TaskBuilder, key: str) -> Command | Function:
        body, binder, value = builder._body, self._binder, builder._values.get
        if body.kind in (Kind.EXEC, Kind.COMMAND):
            cli = self._schedule._cli if body.kind is Kind.COMMAND else ()
            shell = runnables.shell_words(value("shell"), value("pipefail", False))
            return runnables.command(body, cli, shell, value("stdin"), binder)
        params = builder._tables.get("params", {})
        if params and (twice := params.keys() & body.kwargs.keys()):
            raise Misuse(f"{min(twice)} is both an argument of {body.kind}() and a param")
        if body.kind is Kind.CALL:
            return runnables.function(body.target, builder._place, partial(self._call, body, params))
        from schedtui_engine.definition.queues.jobs import job

        from_run = {name: partial(_param, name) for name in params}
        return job(replace(body, kwargs=body.kwargs | from_run), builder, key, binder)

    def _call(self, body: TaskBody, params: dict[str, Any], target: Any) -> runnables.Start:
        binder, is_djangos = self._binder, django_site.tasks_framework(target)
        function, takes_context = (target.func, target.takes_context) if is_djangos else (target, False)
        # This also refuses a function that does not take its arguments.
        fitted = binder.task(function, (None, *body.args) if takes_context else body.args, body.kwargs | params)
        if not (params or takes_context):
            return runnables.called(fitted)

        def with_those_of(run: Run) -> object:
            kwargs = body.kwargs | {name: _param(name, run) for name in params}
            context = [django_site.task_context(target, run, body.args, kwargs)] if takes_context else []
            return binder.task(function, (*context, *body.args), kwargs)(run)

        return runnables.called(with_those_of)

    def _hook(self, function: Any, place: CallSite) -> Hook:
        try:
            return self._binder.hook(function)
        except Misuse as error:
            raise place.error(error) from None


def _param(name: str, run: Any) -> object:
    if name not in run.params:
        raise TypeError(f"this run has no value for the param {name}, which was declared after it was requested")
    return run.params[name]
