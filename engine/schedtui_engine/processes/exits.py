"""How a process ended, and ending one."""

import os
import signal
from contextlib import suppress

from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.messages import Result


def result_of(returncode: int) -> Result:
    if returncode >= 0:
        return Result(Status.FAILED if returncode else Status.SUCCEEDED, returncode)
    name = next((each.name for each in signal.Signals if each == -returncode), f"signal {-returncode}")
    return Result(Status.FAILED, 128 - returncode, f"killed by {name}")


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
