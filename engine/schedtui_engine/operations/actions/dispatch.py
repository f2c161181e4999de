"""Finds the runner that will take a request, and starts one on this machine if none would."""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from msgspec import json

from schedtui_engine.operations.actions.requests import Request
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.store.opening import sqlite_path
from schedtui_engine.text.counting import first_of


class Dispatch:
    """`note` says who will carry the request out. `failure` is set if a runner that was started for it gave up."""

    def __init__(self, note: str, *, expected: bool = True) -> None:
        self.note = note
        self.expected = expected  # False if nothing ticks, so that waiting is pointless. The request stays.
        self.failure = ""
        self.at_work = False  # A runner was started for it, and has not left yet.


def dispatch(operator: Operator, view: Overview, request: Request) -> Dispatch:
    tasks = [view.by_id[id] for id in {row.task_id for row in request.rows}]
    takers = view.takers(tasks[0]) if tasks else ()
    if hosts := {lease.host for lease in takers if all(lease in view.takers(task) for task in tasks)}:
        return Dispatch("handed to the runners" if len(hosts) > 1 else f"handed to the runner on {hosts.pop()}")
    if all(task.runs_on(view.settings.host) for task in tasks) and _may_run_here(operator, view):
        return _start_runner(operator, request)
    if not (stranded := sorted(task.label for task in tasks if not view.is_ticked(task))):
        return Dispatch("waiting for the next tick")
    which = f" that can run {first_of(stranded, 3)}" if view.ticking else ""
    return Dispatch(f"no server{which} is ticking, so the request waits until one does", expected=False)


def _may_run_here(operator: Operator, view: Overview) -> bool:
    """True only for the user and the host that tick, so that a checkout on a laptop never runs production's tasks."""
    if not Path(operator.settings.schedule).exists():
        return False
    if path := sqlite_path(operator.settings.location):
        return path.stat().st_uid == os.geteuid()
    return not view.servers or any(
        each.host == operator.settings.host and each.uid == os.geteuid() for each in view.servers
    )


def _start_runner(operator: Operator, request: Request) -> Dispatch:
    started = Dispatch("started a runner on this machine")
    started.at_work = True
    errors = tempfile.TemporaryFile()  # noqa: SIM115  # A pipe would break when the terminal goes away.
    runner = subprocess.Popen(
        [sys.executable, "-P", "-m", "schedtui_engine.runner.detached", request.id],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        start_new_session=True,
    )
    assert runner.stdin
    with runner.stdin as settings:  # Not on the command line, where anyone could read a password.
        settings.write(json.encode(operator.settings))

    def watch() -> None:
        with errors:
            if runner.wait():
                errors.seek(0)
                started.failure = errors.read().decode(errors="replace").strip() or "its runner was killed"
        started.at_work = False

    threading.Thread(target=watch, daemon=True).start()
    return started
