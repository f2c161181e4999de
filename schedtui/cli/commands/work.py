"""`work`: a runner that stays up, and its log."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import click

from schedtui.cli import stay_up
from schedtui.cli.declaring import command
from schedtui.cli.documents import Document, run_document
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import QuietObserver
from schedtui.cli.terminal import RESET, Styled, has_colour, painted, restyled, say, text_of
from schedtui.cli.wording import marked, outcome, remark, took
from schedtui.presentation.marks import STATUSES
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.planning.plan import Plan
from schedtui_engine.runner import launch
from schedtui_engine.text.counting import counted
from schedtui_engine.text.masking import masked, without_passwords
from schedtui_engine.text.sanitising import output_line
from schedtui_engine.timing.moments import iso, span

_LOOK_SECONDS = 0.5


@command(
    "work",
    ("work", "Under systemd or in a container, in place of cron"),
    ("work --echo-output --metrics-port 9464", "With the tasks' output in the log, and metrics on loopback"),
)
@click.option("--echo-output", is_flag=True, help="Copy what tasks print into the log.")
@click.option("--metrics-port", metavar="[HOST:]PORT", help="Serve Prometheus metrics. HOST is 127.0.0.1 by default.")
@click.option("--parent", type=(int, int), hidden=True)  # The process id and the pipe of `schedtui.embedded`.
def work(invocation: Invocation, echo_output: bool, metrics_port: str | None, parent: tuple[int, int] | None) -> None:
    """Keep running, and start each task when it is due.

    It logs each start and end, with --json as one object on each line. It reloads the schedule when the file changes,
    on SIGHUP and after `schedtui interrupt`. On SIGTERM or Ctrl-C it gives its tasks a moment to finish, and exits.
    On SIGUSR1 it starts nothing more, and exits when they have finished.
    """
    stay_up()
    log = (_JsonLog if invocation.json else _Log)(invocation.clock, invocation.settings, echo=echo_output)
    with ExitStack() as stack:
        if parent:
            log.on_plan = stack.enter_context(_attached_to(*parent))
        if metrics_port is not None:
            from schedtui.cli.commands.metrics import serving

            log.notice(f"metrics at {stack.enter_context(serving(invocation, metrics_port))}")
        summary = launch.work(invocation.settings, invocation.clock, log)
    if summary.log_is_stuck:
        os._exit(0)  # An orderly exit would flush the log, and wait for its reader for ever.


class _Log(QuietObserver):
    def __init__(self, clock: Clock, settings: Settings, *, echo: bool) -> None:
        super().__init__(clock, echo=echo)
        self._settings, self._has_begun = settings, False

    def planned(self, plan: Plan) -> None:
        if not self._has_begun:
            self._has_begun, settings = True, self._settings
            state = without_passwords(settings.location.partition("?")[0])  # An option may be a password too.
            self.notice(
                f"Running {settings.schedule} on {settings.host} in {settings.environment}, "
                f"with {counted(len(plan.tasks), 'task')}. The state is {state}."
            )
        if plan.outage:
            self.notice(f"no server ticked for {span(plan.outage.end - plan.outage.start)}")
        super().planned(plan)

    def started(self, row: Row) -> None:
        with self.speaking():
            self._of_run(marked(STATUSES[Status.RUNNING], "started"), row, "")

    def notice(self, text: str) -> None:
        with self.speaking():
            say(self._time(), text)

    def problem(self, text: str) -> None:
        with self.speaking():
            for line in text.split("\n"):
                say(self._time(), (line, "bad"), stream=sys.stderr)

    def show_output(self, row: Row, lines: list[str]) -> None:
        colour = has_colour()
        margin, reset = painted(self._time(), (f"{row.task} | ", "dim"), colour=colour), RESET if colour else ""
        sys.stdout.writelines(f"{margin}{output_line(line, colour=colour)}{reset}\n" for line in lines)

    def show_end(self, row: Row, tail: list[str]) -> None:
        self.show_output(row, tail)
        self._of_run(outcome(row.status), row, "".join(f"  {each}" for each in (took(row), remark(row)) if each))

    def _of_run(self, event: Styled, row: Row, facts: str) -> None:
        names = f"  slot {iso(row.slot)}  run {row.id}"
        say(self._time(), restyled(f"{text_of(event):11} ", event), (row.task, "bold"), facts, (names, "dim"))

    def _time(self) -> Styled:
        return (f"{iso(int(self.clock.now()))}  ", "dim")


class _JsonLog(_Log):
    def started(self, row: Row) -> None:
        self._write("started", run_document(row))

    def notice(self, text: str) -> None:
        self._write("notice", {"text": text})

    def problem(self, text: str) -> None:
        self._write("problem", {"text": text})

    def show_output(self, row: Row, lines: list[str]) -> None:
        for line in lines:
            self._write("output", {"id": row.id, "task": row.task, "text": line})

    def show_end(self, row: Row, tail: list[str]) -> None:
        self.show_output(row, tail)
        self._write("ended", run_document(row))

    def _write(self, event: str, fields: Document) -> None:
        with self.speaking():
            sys.stdout.write(json.dumps({"time": iso(self.clock.now()), "event": event, **fields}) + "\n")


@contextmanager
def _attached_to(parent: int, pipe: int) -> Iterator[Callable[[], None]]:
    """The child's side of `schedtui.embedded`, which tells its parent how the start went and ends when that does.

    Gives the function to call at each tick. Only the first call, or an error before it, reaches the parent.
    """
    os.set_inheritable(pipe, False)
    unused = threading.Lock()

    def tell(text: str = "") -> None:
        if unused.acquire(blocking=False):
            with suppress(OSError), open(pipe, "w", encoding="utf-8", errors="replace") as news:
                news.write(f"{text}\n")

    threading.Thread(target=_end_after, args=(parent,), daemon=True).start()
    try:
        yield tell
    except SchedtuiError as error:
        tell(masked(str(error)))
        raise


def _end_after(parent: int) -> None:
    """Waiting for a pipe to close would not do: any process that the parent forks would keep it open."""
    while os.getppid() == parent:
        time.sleep(_LOOK_SECONDS)
    os.kill(os.getpid(), signal.SIGUSR1)  # No parent waits for this process to end, so let its runs finish.
