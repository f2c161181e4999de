"""What a runner says while it works: nothing but failures for cron, or a line for each run."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from schedtui.cli import terminal
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import Styled, complain, say, width_of
from schedtui.cli.wording import moment, outcome, remark, took
from schedtui.presentation.formats import without_middle
from schedtui.presentation.rows import tally
from schedtui_engine.base.clock import Clock
from schedtui_engine.model.alert import Topic
from schedtui_engine.model.ledger import FAILURES, Row, Status
from schedtui_engine.runner.observer import Observer
from schedtui_engine.text.counting import counted
from schedtui_engine.text.sanitising import one_line, output_line
from schedtui_engine.timing.moments import iso, span

if TYPE_CHECKING:
    from schedtui.cli.drawing import ProgressBar
    from schedtui_engine.model.task import Task
    from schedtui_engine.planning.plan import Plan

_TAIL_CHARACTERS = 4000
_TAIL_LINES = 20
_LONGEST_LINE = 16_000  # Output with no newline is shown in pieces of about this size.


class _Speaking:
    """Lets one thread print at a time, and flushes when it has finished. A closed pipe must not stop the work."""

    def __init__(self) -> None:
        self._turn, self._depth = threading.RLock(), 0

    def __enter__(self) -> None:
        self._turn.acquire()
        self._depth += 1

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        self._depth -= 1
        if not self._depth:
            with suppress(OSError):
                sys.stdout.flush()
        self._turn.release()
        return isinstance(error, OSError)


class QuietObserver(Observer):
    """Prints each failure on stderr, with the end of its output. Subclasses print more."""

    def __init__(self, clock: Clock, *, echo: bool = False, keeps: bool = False) -> None:
        self.clock = clock
        self.counts: Counter[Status] = Counter()
        self.rows: list[Row] = []  # Only with `keeps`.
        self.on_plan: Callable[[], None] = lambda: None
        self.echoes, self._keeps = echo, keeps
        self._unshown: dict[str, str] = {}
        self._speaking = _Speaking()

    def speaking(self) -> "_Speaking":
        return self._speaking

    def planned(self, plan: "Plan") -> None:
        self.on_plan()
        for alert in plan.alerts:
            if alert.topic is Topic.RESTORE:  # Work is held from now on, and there may be nowhere to send the alert.
                self.problem(f"{alert.headline}. {alert.detail}")
        for row in plan.lost:
            self.ended(row)

    def output(self, row: Row, text: str) -> None:
        with self.speaking():
            text = self._unshown.get(row.id, "") + text
            if not self.echoes:
                self._unshown[row.id] = text[-_TAIL_CHARACTERS:]
                return
            *lines, rest = text.split("\n")
            lines, self._unshown[row.id] = ([*lines, rest], "") if len(rest) > _LONGEST_LINE else (lines, rest)
            self.show_output(row, lines)

    def ended(self, row: Row) -> None:
        with self.speaking():
            self.counts[row.status] += 1
            self.rows += [row] if self._keeps else []
            text = self._unshown.pop(row.id, "").removesuffix("\n")
            lines = text.split("\n") if text else []
            if self.echoes:
                self.show_output(row, lines)
            self.show_end(row, lines[-_TAIL_LINES:] if row.status in FAILURES and not self.echoes else [])

    def problem(self, text: str) -> None:
        with self.speaking():
            complain(text)

    def show_output(self, row: Row, lines: list[str]) -> None: ...

    def show_end(self, row: Row, tail: list[str]) -> None:
        if row.status in FAILURES:
            words = f"schedtui: {row.task} {row.status.replace('_', ' ')} for {iso(row.slot)}"
            say(words, f" ({remark(row)})" if remark(row) else "", f", run {row.id}", stream=sys.stderr)
            sys.stderr.writelines(f"  {output_line(line, colour=False)}\n" for line in tail)


class LiveObserver(QuietObserver):
    """Prints a line for each run as it ends, and on a terminal shows a progress bar."""

    def __init__(self, clock: Clock, *, echo: bool = False) -> None:
        super().__init__(clock, echo=echo)
        self._bar: ProgressBar | None = None
        self._name_width = 0
        self._tasks: Mapping[str, Task] = {}

    def expect(self, rows: list[Row], tasks: "Mapping[str, Task]") -> None:
        self._tasks = tasks
        if not rows:
            return
        with self.speaking():
            self._name_width = min(max(self._name_width, *(width_of(row.task) for row in rows)), 24)
            if terminal.on_terminal() and not self._bar:
                from schedtui.cli.drawing import ProgressBar

                self._bar = ProgressBar("waiting")
            if self._bar:
                self._bar.extend(len(rows))

    def planned(self, plan: "Plan") -> None:
        if plan.outage:
            self.notice(f"No server ticked for {span(plan.outage.end - plan.outage.start)}.")
        self.expect([*plan.lost, *(row for line in plan.lines for row in line)], plan.tasks)
        super().planned(plan)

    def started(self, row: Row) -> None:
        if self._bar:
            self._bar.describe(row.task)

    def notice(self, text: str) -> None:
        with self.speaking():
            self._write([self._painted((text, "warn"))])

    def show_output(self, row: Row, lines: list[str]) -> None:
        colour = terminal.has_colour()
        margin = self._painted(("  │ ", "dim")) if terminal.on_terminal() else ""
        reset = terminal.RESET if colour else ""
        self._write([margin + output_line(line, colour=colour) + reset for line in lines])

    def show_end(self, row: Row, tail: list[str]) -> None:
        status = outcome(row.status)
        task, room = self._tasks.get(row.task_id), terminal.columns()
        name = without_middle(one_line(row.task), self._name_width, width_of) if room else row.task
        zone = task.timing.zone if task else "UTC"
        parts: list[Styled] = [
            terminal.restyled(f"{terminal.text_of(status):11}", status),
            f"  {name}{' ' * (self._name_width - width_of(name))}",
            (f"  {moment(row.slot, zone)}  {took(row):>5}", "dim"),
        ]
        note = (remark(row, zone), "dim")
        if room and width_of(terminal.painted(*parts, "  ", note, colour=False)) > room:
            self._write([self._painted(*parts), self._painted("  ", note)])
        else:
            self._write([self._painted(*parts, "  " if note[0] else "", note)])
        self.show_output(row, tail)
        if self._bar:
            self._bar.advance()

    def close(self) -> None:
        if self._bar:
            self._bar.close()
            self._bar = None

    def _painted(self, *parts: Styled) -> str:
        return terminal.painted(*parts, colour=terminal.has_colour())

    def _write(self, lines: list[str]) -> None:
        if self._bar and lines:
            self._bar.print("\n".join(lines))
        else:
            sys.stdout.writelines(f"{line}\n" for line in lines)


@contextmanager
def observing(invocation: Invocation, *, speaks: bool = True, echo: bool = False) -> Iterator[QuietObserver]:
    if invocation.json or not speaks:
        yield QuietObserver(invocation.clock, keeps=invocation.json)
        return
    with closing(LiveObserver(invocation.clock, echo=echo)) as observer:
        yield observer


def conclude(invocation: Invocation, observer: QuietObserver, *, failed: bool, remaining: int, if_idle: str) -> int:
    """Prints the totals, and returns the exit code."""
    if invocation.json:
        from schedtui.cli.documents import print_json
        from schedtui.presentation.results import RowInfo

        counts = {status.value: count for status, count in observer.counts.items()}
        runs = list(map(RowInfo.of, observer.rows))
        print_json({"failed": failed, "counts": counts, "remaining": remaining, "runs": runs})
    elif isinstance(observer, LiveObserver):
        if observer.counts.total() != 1:
            say((f"{tally(observer.counts)}." if observer.counts else if_idle, "bold"))
        if remaining:
            say(f"{counted(remaining, 'slot')} still owed. `schedtui catch-up --all` replays them all.")
    return int(failed)
