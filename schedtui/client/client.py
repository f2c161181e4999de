"""`Client`: the command line's queries and actions, as typed calls that are cheap enough for a web request."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from types import EllipsisType
from typing import Self, overload

from schedtui.client.connection import SharedConnection
from schedtui.presentation.forecasts import DryRunInfo, RehearsalInfo, catch_up_after, catch_up_now
from schedtui.presentation.results import (
    AckInfo,
    MatchInfo,
    OutageInfo,
    OutputInfo,
    PauseInfo,
    ResumeInfo,
    RowInfo,
    StatusInfo,
    TaskInfo,
    WhyInfo,
    at,
)
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, NoState, Refused
from schedtui_engine.config.loading import load_settings
from schedtui_engine.model.ledger import Row
from schedtui_engine.operations.actions import acknowledging, backfill, following, later, pausing, requests, settling
from schedtui_engine.operations.actions.audit import refuse_another_environment
from schedtui_engine.operations.operator import BlankStore, Operator
from schedtui_engine.operations.queries import lookup, upcoming
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.last_runs import last_runs_of
from schedtui_engine.operations.queries.ledger import pruned_through, selected_rows
from schedtui_engine.operations.queries.ledger import rows as ledger_rows
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.report import Statement, report
from schedtui_engine.operations.queries.search import search
from schedtui_engine.operations.queries.why import why_at
from schedtui_engine.state.output import read_output
from schedtui_engine.state.scans import outages
from schedtui_engine.store.opening import Mode, open_store
from schedtui_engine.timing.moments import parse_length, parse_time

Moment = date | datetime | str  # In the task's zone, else in the schedule's, unless it has an offset.
Duration = float | timedelta | str  # Seconds, or text such as "2h".


class LedgerInfo(list[RowInfo]):
    """Rows, newest slot first. `pruned_through` is set if rows up to that slot may be missing because of pruning."""

    pruned_through: datetime | None = None


class Client:
    """Asks about a scheduler and acts on it, through its store. It never loads the schedule or starts a process.

    Make one for the application and share it between threads and forks. It connects on first use, and again after a
    failure. Every error is a `SchedtuiError`.

    `state` is a path or URL. `schedule` is the path of a schedule, whose settings are then used. `user` is the name in
    the audit trail. The `SCHEDTUI_` variables apply as they do on the command line.
    """

    def __init__(
        self,
        state: str | os.PathLike[str] | None = None,
        *,
        schedule: str | os.PathLike[str] | None = None,
        user: str = "",
        read_only: bool = False,
        prefix: str | None = None,
        environment: str | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._settings = settings = load_settings(
            state=None if state is None else os.fspath(state),
            schedule=None if schedule is None else os.fspath(schedule),
            prefix=prefix,
            environment=environment,
        )
        self._user, self._read_only, self._clock = user, read_only, clock or Clock()
        self._last_overview: list[Overview | None] = [None]  # In a list, so that `as_user` copies share it.
        self._names_environment = environment is not None
        mode = Mode.READ if read_only else Mode.WRITE
        self._connection = SharedConnection(
            partial(open_store, settings.location, settings.prefix, mode=mode, clock=self._clock.of_the_store)
        )

    def as_user(self, user: str) -> Self:
        """A client on the same connection, whose actions are audited under another name."""
        other = copy.copy(self)
        other._user = user
        return other

    def close(self) -> None:
        """Closes the connection. A later call opens it again."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def tasks(
        self, *names: str, tag: str | None = None, next_runs: int = 1, limit: int | None = None, offset: int = 0
    ) -> list[TaskInfo]:
        """The tasks that servers have published, with their last runs. Given `names`, it reads no other task."""
        _refuse_negative(next_runs=next_runs, limit=limit, offset=offset)
        with self._operator() as operator:
            view = lookup.overview_of(operator, *names) if names else self._overview(operator)
            tasks = list(islice(lookup.listed_tasks(view, names, tag), offset, offset + limit if limit else None))
            last, coming = last_runs_of(operator, tasks), upcoming.next_runs(operator.store, view, next_runs)
        return [TaskInfo.of(view, task, last[task.id], coming(task)) for task in tasks]

    def status(self) -> StatusInfo:
        """Before the first tick it answers that the scheduler is unhealthy, where other calls raise `NoState`."""
        try:
            with self._operator() as operator:
                view = self._overview(operator)
                return StatusInfo.of(view, problems(operator, view))
        except NoState as absence:
            operator = Operator(BlankStore(absence, self._clock), self._settings, self._clock)
            return StatusInfo.of(view := overview(operator), problems(operator, view))

    def ledger(
        self,
        task: str | None = None,
        *,
        tag: str | None = None,
        status: str | Sequence[str] = (),
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int | None = 50,
    ) -> LedgerInfo:
        """What became of each slot. `status` also takes "owed". A `limit` of None or 0 gives every row."""
        _refuse_negative(limit=limit)
        statuses = [status] if isinstance(status, str) else status
        with self._operator() as operator:
            view = self._overview(operator, task)
            selection = lookup.ledger_selection(view, task, tag, statuses, _text(since), _text(until))
            rows = list(selected_rows(operator, view, selection, limit))
        found = LedgerInfo(map(RowInfo.of, rows))
        cut_at = rows[-1].through if rows and len(rows) == limit else None
        found.pruned_through = at(pruned_through(view, selection, cut_at))
        return found

    def report(
        self, start: Moment, end: Moment = "now", task: str | None = None, *, tag: str | None = None
    ) -> list[Statement]:
        """For each task, the slots that were due in the period, and what became of them. Both ends count."""
        with self._operator() as operator:
            view = self._overview(operator, task)
            first, last = lookup.time_range(_text(start), _text(end), view.now, lookup.zone_for(view, task))
            assert first is not None and last is not None
            return report(operator, view, first, last, task, tag)

    def why(self, task: str, time: Moment | None = None) -> WhyInfo:
        """What became of the task's slot at `time`, or of its latest, and why."""
        with self._operator() as operator:
            view = lookup.overview_of(operator, task)
            return WhyInfo.of(why_at(operator, view, lookup.one_task(view, task), _text(time)))

    def output(self, run: RowInfo | str, attempt: int | None = None) -> OutputInfo:
        """What a run printed, in its last attempt unless another is given. A task's name means its latest run."""
        with self._operator() as operator:
            row = lookup.run_meant(operator, _id(run))
            number = lookup.attempt_of(row, attempt)
            output = read_output(operator.store, row.id, number)
        return OutputInfo.of_attempt(output.row or row, number, output.text)

    def search(
        self,
        text: str,
        task: str | None = None,
        *,
        tag: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int | None = 50,
    ) -> list[MatchInfo]:
        """The lines of stored output that have `text` in any case, newest slot first. A `limit` of 0 gives all."""
        _refuse_negative(limit=limit)
        with self._operator() as operator:
            view = self._overview(operator, task)
            selection = lookup.ledger_selection(view, task, tag, (), _text(since), _text(until))
            found = search(operator.store, ledger_rows(operator, selection), text)
            return list(map(MatchInfo.of_match, islice(found, limit or None)))

    def wait(self, run: RowInfo | str, timeout: Duration | None = None) -> RowInfo:
        """The run, once it is neither waiting nor running. Raises `WaitTimeout`, which leaves the run as it is."""

        def read() -> Row:
            with self._operator() as operator:
                return lookup.one_run(operator, _id(run))

        return RowInfo.of(following.wait_for_end(read, self._clock, _seconds(timeout, zero=True)))

    def outages(self, start: Moment | None = None, end: Moment | None = None) -> list[OutageInfo]:
        """The times in which no server ticked."""
        with self._operator() as operator:
            view = overview(operator, only=())
            first, last = lookup.time_range(_text(start), _text(end), view.now, view.zone)
            return [OutageInfo.of(outage) for outage in outages(operator.store, first, last)]

    @overload
    def dry_run(self, *, only: str = "", force: bool = False) -> DryRunInfo: ...
    @overload
    def dry_run(self, *, only: str = "", down: Moment, length: Duration) -> RehearsalInfo: ...
    def dry_run(
        self, *, only: str = "", force: bool = False, down: Moment | None = None, length: Duration | None = None
    ) -> DryRunInfo:
        """What catch-up would replay now, or after downtime that starts at `down`. It changes nothing."""
        if (down is None) != (length is None):
            raise BadInput("give both down and length, or neither")
        with self._operator() as operator:
            view = self._overview(operator)
            if seconds := _seconds(length):
                start = parse_time(str(down), view.now, view.zone, ahead=True)
                return catch_up_after(operator, view, start, seconds, only=only).info()
            return catch_up_now(operator, view, only=only, force=force).info()

    def run_now(self, task: str, /, **params: object) -> RowInfo:
        """Asks for an extra run, and returns once the request is stored. The next free runner starts it."""
        with self._operator(writes=True) as operator:
            view = lookup.overview_of(operator, task, rows=False)
            return RowInfo.of(requests.run_now(operator, view, lookup.one_task(view, task), params).rows[0])

    def run_at(self, task: str, /, when: Moment, key: str | None = None, **params: object) -> RowInfo:
        """Asks for one run at a later time. The key of a run that has not started moves that run."""
        with self._operator(writes=True) as operator:
            view = lookup.overview_of(operator, task, rows=False)
            found = lookup.one_task(view, task)
            instant = parse_time(str(when), view.now, found.timing.zone, ahead=True)
            return RowInfo.of(later.run_at(operator, view, found, instant, key, params))

    def retry(self, run: RowInfo | str, *, force: bool = False) -> list[RowInfo]:
        """Asks for one more attempt at a run. A task's name means each of its failures that is not settled.

        With `force`, it does not wait for what the task `needs`.
        """
        with self._operator(writes=True) as operator:
            return list(map(RowInfo.of, requests.retry_target(operator, _id(run), force=force).rows))

    def backfill(
        self,
        task: str,
        start: Moment,
        end: Moment,
        *,
        force: bool = False,
        redo: bool = False,
        parallel: int = 1,
        downstream: bool = False,
    ) -> list[RowInfo]:
        """Asks for the task's past slots in a range, as `schedtui backfill` does. Both ends count."""
        options = backfill.Options(force=force, redo=redo, parallel=parallel, downstream=downstream)
        with self._operator(writes=True) as operator:
            view = lookup.overview_of(operator, task)
            found = lookup.one_task(view, task)
            first = parse_time(str(start), view.now, found.timing.zone)
            last = parse_time(str(end), view.now, found.timing.zone, end=True)
            return [RowInfo.of(row) for row in backfill.backfill(operator, view, found, first, last, options).rows]

    def cancel(self, run: RowInfo | str, *, key: str | EllipsisType = ...) -> list[RowInfo]:
        """Stops a run or a backfill, or gives up an owed slot.

        A task's name means all that the task owes or has given up. With `key`, it means only that run for later.
        """
        target = _id(run)
        with self._operator(writes=True) as operator:
            if key is not ...:
                found = lookup.one_task(lookup.overview_of(operator, target, rows=False), target)
                return list(map(RowInfo.of, later.cancel(operator, found, key)))
            return list(map(RowInfo.of, settling.cancel_target(operator, target)))

    def resolve(self, run: RowInfo | str, reason: str = "") -> list[RowInfo]:
        """Marks a slot as done by hand. A task's name means all that it owes or has given up, and its last failure."""
        with self._operator(writes=True) as operator:
            return list(map(RowInfo.of, settling.resolve_target(operator, _id(run), reason)))

    def pause(
        self, task: str | None = None, *, tag: str | None = None, reason: str = "", length: Duration | None = None
    ) -> PauseInfo:
        """Pauses a task, a tag, or with neither the whole schedule, for `length` or until `resume`."""
        with self._operator(writes=True) as operator:
            found = lookup.pause_target(self._overview(operator, task), task, tag)
            return PauseInfo.of(found, tag, pausing.pause(operator, found, reason, _seconds(length), tag=tag or ""))

    def resume(self, task: str | None = None, *, tag: str | None = None, discard: bool = False) -> ResumeInfo:
        """Ends a pause. With `discard`, the slots that it left owed are dropped."""
        with self._operator(writes=True) as operator:
            found = lookup.pause_target(self._overview(operator, task), task, tag)
            resumed = pausing.resume(operator, found, discard=discard, tag=tag or "")
            return ResumeInfo.of(self._overview(operator, task), found, tag, resumed, discard=discard)

    def ack(
        self,
        task: str | None = None,
        *,
        tag: str | None = None,
        length: Duration | None = None,
        until: Moment | None = None,
        reason: str = "",
        clear: bool = False,
    ) -> AckInfo:
        """Says that the present problem of a task, or of those with a tag, is known, for `length` or `until` a time."""
        with self._operator(writes=True) as operator:
            view, seconds = self._overview(operator, task), _seconds(length)
            done = acknowledging.as_asked(operator, view, task, tag, seconds, _text(until), reason, clears=clear)
        return AckInfo.of(*done)

    def _overview(self, operator: Operator, task: str | None = None) -> Overview:
        """Of one task, or of all. The last overview of all is kept, so that only tasks that changed are read again."""
        if task is not None:
            return lookup.overview_of(operator, task)
        view = overview(operator, self._last_overview[0])
        self._last_overview[0] = view
        return view

    @contextmanager
    def _operator(self, *, writes: bool = False) -> Iterator[Operator]:
        if writes and self._read_only:
            raise Refused("this client is read-only")
        with self._connection.use() as store:
            operator = Operator(store, self._settings, self._clock, via="client", user=self._user)
            if writes:
                refuse_another_environment(operator, named=self._names_environment)
            yield operator


def _refuse_negative(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 0:
            raise BadInput(f"{name} cannot be {count}")


def _id(run: RowInfo | str) -> str:
    return run.id if isinstance(run, RowInfo) else run


def _text(moment: Moment | None) -> str | None:
    """A date or a datetime prints as ISO 8601, so every moment takes the command line's path."""
    return None if moment is None else str(moment)


def _seconds(length: Duration | None, *, zero: bool = False) -> float | None:
    if length is None:
        return None
    number = length.total_seconds() if isinstance(length, timedelta) else length
    return parse_length(number if isinstance(number, str) else f"{number:.3f}s", zero=zero)
