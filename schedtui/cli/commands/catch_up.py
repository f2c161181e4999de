"""`catch-up`: one pass now, here or by whichever server has the tasks."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing, suppress
from functools import cache

import click

from schedtui.cli.commands.dry_run import dry_run, force_option, nothing_to_replay, only_option
from schedtui.cli.commands.requests import carry_out
from schedtui.cli.declaring import command
from schedtui.cli.invocation import Invocation
from schedtui.cli.observers import LiveObserver, QuietObserver, conclude, observing
from schedtui.cli.terminal import hint
from schedtui.presentation.forecasts import estimate_in_words
from schedtui.presentation.formats import rough
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import FAILURES, Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions.requests import replay
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.dry_run import Estimate
from schedtui_engine.operations.queries.dry_run import dry_run as make_plan
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.runner import launch
from schedtui_engine.state.durations import usual_durations
from schedtui_engine.state.scans import open_rows
from schedtui_engine.text.counting import counted


@command(
    "catch-up",
    ("catch-up --dry-run", "Look first"),
    ("catch-up --only billing --all", "Clear one backlog, however long"),
)
@only_option
@force_option
@click.option("--all", "until_done", is_flag=True, help="Replay the whole backlog, even past max_occurrences.")
@click.option("--dry-run", "only_show", is_flag=True, help="Show what would be replayed, and change nothing.")
def catch_up(invocation: Invocation, only: str, force: bool, until_done: bool, only_show: bool) -> int:
    """Replay owed slots now, oldest first.

    The scheduler does this by itself unless auto_catch_up is off. If the schedule is not on this machine, a server
    that has it does the work.
    """
    if only_show:
        click.get_current_context().invoke(dry_run, only=only, force=force)
        return 0
    operator = cache(invocation.writer if invocation.is_remote else invocation.reader)
    with _observing(invocation, operator, until_done) as observer:
        if invocation.is_remote:
            remaining = _ask_a_server(operator(), observer, only, force, until_done)
            failed = not FAILURES.isdisjoint(observer.counts)
        else:
            summary = launch.catch_up(invocation.settings, invocation.clock, observer, only, force, until_done)
            failed, remaining = summary.failed, summary.remaining
    return conclude(invocation, observer, failed=failed, remaining=remaining, if_idle=nothing_to_replay(only))


class CatchUpObserver(LiveObserver):
    """Says how long the replays should take, and keeps the time that is left beside the progress bar."""

    def __init__(self, clock: Clock, operator: Callable[[], Operator], until_done: bool) -> None:
        super().__init__(clock)
        self._operator, self._until_done = operator, until_done
        self._usual: dict[str, float] | None = None
        self._left = 0.0

    def expect(self, rows: list[Row], tasks: Mapping[str, Task]) -> None:
        if rows and self._usual is None:
            self._usual = {}
            with suppress(StoreError):
                self._estimate([row for row in rows if row.status is Status.WAITING])
        super().expect(rows, tasks)

    def started(self, row: Row) -> None:
        if self._bar:
            self._bar.describe(f"about {rough(self._left)} left, {row.task}" if self._left >= 1 else row.task)

    def ended(self, row: Row) -> None:
        with self.speaking():
            self._left -= (self._usual or {}).get(row.task_id, 0)
            super().ended(row)

    def _estimate(self, rows: list[Row]) -> None:
        operator = self._operator()
        task_ids = {row.task_id for row in rows}
        self._usual = usual = usual_durations(operator.store, task_ids)
        if self._until_done:
            rows = [row for row in operator.store.find(open_rows()) if row.task_id in task_ids]
        self._left, slots = sum(usual.get(row.task_id, 0) * row.count for row in rows), sum(row.count for row in rows)
        length = Estimate(self._left, sum(row.count for row in rows if row.task_id not in usual))
        if self._left >= 1:
            with self.speaking():
                hint(f"Replaying {counted(slots, 'slot')}. That takes {estimate_in_words(length, slots)}.")


def _observing(
    invocation: Invocation, operator: Callable[[], Operator], until_done: bool
) -> AbstractContextManager[QuietObserver]:
    return (
        observing(invocation) if invocation.json else closing(CatchUpObserver(invocation.clock, operator, until_done))
    )


def _ask_a_server(operator: Operator, observer: QuietObserver, only: str, force: bool, until_done: bool) -> int:
    """Returns how many slots are left past the cap."""
    while True:
        remaining = make_plan(operator, overview(operator), only=only, force=force).catch_up.remaining
        request = replay(operator, only=only, force=force)
        ended = carry_out(operator, request, observer) if request.rows else []
        started = any(len(now.attempts) > len(asked.attempts) for now, asked in zip(ended, request.rows, strict=True))
        if not (until_done and started):
            return remaining
