"""Starting a task's command in a process group of its own."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from schedtui_engine.api.run import Run
from schedtui_engine.definition.loaded import Command, Definition
from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.exits import result_of
from schedtui_engine.processes.messages import Result
from schedtui_engine.processes.slate import SPAWNING, Slate
from schedtui_engine.processes.surroundings import Surroundings, handed_to, other_user
from schedtui_engine.state.process_table import group_runs


def run_command(
    command: Command,
    definition: Definition,
    run: Run,
    output: int | None,
    surroundings: Surroundings,
    slate: Slate,
    on_spawn: Callable[[int], None],
    being_stopped: Callable[[], bool],
) -> Result:
    argv, environment = command.argv(run), surroundings.environment
    identity: dict[str, Any] = {}
    if account := other_user(definition):
        environment, run = handed_to(account, environment, run)
        groups = os.getgrouplist(account.pw_name, account.pw_gid)
        identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}
    slate.command_group = SPAWNING
    try:
        process = subprocess.Popen(
            argv,
            stdin=None if command.stdin is None else subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=surroundings.directory(definition),
            env=environment | definition.env | run.variables(),
            process_group=0,
            **identity,
        )
        slate.command_group = process.pid
        on_spawn(process.pid)
        with suppress(BrokenPipeError):
            process.communicate(command.stdin)
        returncode = process.wait()
        while being_stopped() and group_runs(process.pid):  # Or nobody would kill the rest, if the runner died now.
            time.sleep(0.01)
        return result_of(returncode)
    except OSError as error:
        # The codes that a shell gives.
        code = 127 if isinstance(error, FileNotFoundError) else 126
        return Result(Status.FAILED, code, f"cannot start: {error.strerror}: {error.filename or argv[0]}")
    finally:
        slate.command_group = 0
