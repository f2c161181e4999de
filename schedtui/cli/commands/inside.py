"""`once`, `interrupted` and `progress`: what a `Run` offers, for shell tasks."""

import signal
import subprocess

import click

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui_engine.api.run import Origin, current_run
from schedtui_engine.base.errors import BadInput, Refused, SchedtuiError

_STDERR = 2


class _Failed(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


@command("once", ('once "invoices-$(date +%Y-%m)" -- ./send-invoices', "Once a month, however often it is replayed"))
@click.argument("key")
@click.argument("words", metavar="-- COMMAND", nargs=-1, required=True, type=click.UNPROCESSED)
def once(invocation: Invocation, key: str, words: tuple[str, ...]) -> int:
    """Run a command only once for each KEY, even if the task is replayed.

    KEY is usually a period, such as a month. A second caller, on any server, waits for the first. A command that fails
    is not recorded as done, and its exit code is passed on.
    """
    from schedtui_engine.api import state_access

    if not key.strip():
        raise BadInput("KEY is empty, which would make every period the same")
    run = current_run()
    names, origin = run.lineages or (run.task,), run.origin
    if origin is None:
        settings = invocation.settings
        origin = Origin(settings.location, settings.prefix, settings.host, settings.lease_seconds)
    try:
        ran, code = bool(state_access.once(origin, names, run.id, key, lambda: _complete(words, invocation.json))), 0
    except _Failed as failure:
        ran, code = True, failure.code
    except state_access.KeyHeld as held:
        raise Refused(str(held)) from None
    if invocation.json:
        print_json({"key": key, "ran": ran, "exit_code": code})
    return code


@command("interrupted", ("interrupted && exit", "Between two batches of a long job"))
def interrupted(invocation: Invocation) -> int:
    """Exit with 0 if a deploy or a shutdown asks this run to stop.

    The run then ends as interrupted, whatever its exit code.
    """
    answer = current_run().interrupted()
    if invocation.json:
        print_json({"interrupted": answer})
    return int(not answer)


@command("progress", ('progress 40 200 --note "invoices"', "From a script, as it works through its items"))
@click.argument("done", type=float)
@click.argument("total", type=float, required=False)
@click.option("--note", default="", help="A few words on what it is doing.")
def progress(invocation: Invocation, done: float, total: float | None, note: str) -> None:
    """Say how far this run has come, for the console to show.

    Outside a run it does nothing, so a script still works by hand.
    """
    try:
        current_run().progress(done, total, note)
    except ValueError as error:
        raise BadInput(str(error)) from None
    if invocation.json:
        print_json({"done": done, "total": total, "note": note})


def _complete(words: tuple[str, ...], keep_stdout_clear: bool) -> bool:
    try:
        process = subprocess.Popen(words, stdout=_STDERR if keep_stdout_clear else None)
    except OSError as error:
        cannot = SchedtuiError(f"cannot run {words[0]}: {error.strerror}")
        cannot.exit_code = 127 if isinstance(error, FileNotFoundError) else 126
        raise cannot from None
    # Pass SIGTERM on. If this process died first, the key would be free again while its command is still at work.
    previous = signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
    try:
        code = process.wait()
    except KeyboardInterrupt:
        code = process.wait()
    finally:
        signal.signal(signal.SIGTERM, previous)
    if code:
        raise _Failed(code if code > 0 else 128 - code)
    return True
