"""Finds out what a runner's work is doing, publishes it when there is news, and announces delays."""

import math
import os
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.alerts.wording import overdue_headline
from schedtui_engine.api.progress import read_progress
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.fleet import Activity, Lease, Usage
from schedtui_engine.model.ledger import Status, Trigger
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.processes.capacity import has_swap, memory_limits
from schedtui_engine.processes.protocol import Result
from schedtui_engine.runner.attempt import WORKER, Attempt
from schedtui_engine.runner.line import Line, Lines
from schedtui_engine.runner.threads import in_thread
from schedtui_engine.runner.timeouts import LONGEST_LINE_WAIT, Watch
from schedtui_engine.state.durations import latest_durations
from schedtui_engine.store.contract import All
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span

_MOST_LISTED = 1000
_SAMPLE_SECONDS = 5
_LONGEST_NOTE = 200

_LATE_FOR_ROOM = 60  # Seconds that a slot may wait for room before the schedule is behind.
_LATE_IN_LINE = 300  # The same in a line, when `_LONG_LINE` slots wait there.
_LONG_LINE = 25
_BEHIND_FOR = 10  # Seconds for which it must last, so that a cold start is no problem.

_SLOW_AFTER = 60  # Seconds. A run that others wait for is overdue after this, and `_SLOW_FACTOR` times its usual time.
_SLOW_FACTOR = 5
_SLOW_WITH_NO_HISTORY = 900

_NEARLY_FULL = 0.92  # The fraction of a memory limit at which a run is stopped.
_WORTH_STOPPING = 0.1  # A run that has less of the limit than this is not worth stopping.


class _Known(Struct):
    """What has been found out about one running attempt."""

    usage: Usage = Usage()
    cpu_seconds: float | None = None
    sampled_at: float = 0
    slow_after: float | None = None
    is_overdue: bool = False


class ActivityMonitor:
    def __init__(self, lines: Lines) -> None:
        self.published: Activity | None = None
        self._lines, self._dispatcher, self._services = lines, lines.dispatcher, lines.dispatcher.services
        self._known: WeakKeyDictionary[Attempt, _Known] = WeakKeyDictionary()
        self._sampled_at = 0.0
        self._behind_since: float | None = None
        self._is_behind = False

    async def review(self, stalled: str) -> None:
        """Called once a second. Work that is shorter than that is never published."""
        services = self._services
        lines = [line for line in self._lines.all if line.was_reviewed]
        for line in self._lines.all:
            line.was_reviewed = True
        activity = Activity(id=services.lease_holder.id, at=services.clock.now(), stalled=stalled)
        activity = self._with_waiting(activity, lines)
        running = [(line, line.attempt, watch) for line in lines if line.attempt and (watch := self._watch_of(line))]
        running, new = [each for each in running if each[1] in self._known], [each[1] for each in running]
        self._known.update({attempt: _Known() for attempt in new if attempt not in self._known})
        if running and time.monotonic() - self._sampled_at >= _SAMPLE_SECONDS:
            self._sampled_at = time.monotonic()
            samples = await in_thread(partial(_sample, [watch for _, _, watch in running]))
            for _, attempt, watch in running:
                self._note_usage(attempt, *samples.get(watch, (0, 0)))
        for line, attempt, watch in running:
            activity.running[attempt.row.id] = self._usage_of(attempt)
            await self._announce_if_overdue(line, attempt, watch)
        if activity.behind and not self._is_behind:
            await in_thread(partial(services.announce_behind, activity.behind))
        self._is_behind = bool(activity.behind)
        await self.publish(activity if activity.running or activity.waiting or activity.stalled else None)

    def guard_memory(self) -> None:
        """At its limit, Kubernetes kills every process in a container. So near it, the largest run is stopped first."""
        limit = next((limit for limit, used in memory_limits() if used > limit * _NEARLY_FULL), 0)
        watches = self._dispatcher.watches
        if limit and not has_swap() and not any(watch.verdict for watch in watches):
            sizes = {watch: memory for watch, (_, memory) in _sample(watches).items()}
            if sizes and sizes[largest := max(sizes, key=sizes.__getitem__)] > limit * _WORTH_STOPPING:
                error = f"stopped as the largest run, at {sizes[largest] >> 20:,} MiB of a limit of {limit >> 20:,} MiB"
                largest.stop(Result(Status.FAILED, None, error), grace=0)

    def _watch_of(self, line: Line) -> Watch | None:
        watch = line.attempt and line.attempt.watch
        return watch if watch and watch.running and watch in self._dispatcher.watches else None

    def _with_waiting(self, activity: Activity, lines: list[Line]) -> Activity:
        oldest, late = activity.at, Counter[str]()
        for line in lines:
            if not line.attempt:
                continue
            head, limit, waited = line.attempt.row, line.attempt.waits_for, activity.at - line.claimed_at
            if limit == WORKER:
                short = line.active.code.pool.short_of_memory
                limit = "there is no memory for another worker" if short else "its worker is loading or busy"
            rows = [head, *line.rows] if limit else list(line.rows)
            oldest = min(oldest, line.claimed_at) if rows else oldest
            if (room := _MOST_LISTED - len(activity.waiting)) > 0:
                behind_head = Reason(Cause.LINE, task=head.task, run_id=head.id)
                for row in rows[:room]:
                    activity.waiting[row.id] = Reason(Cause.CAPACITY, note=limit) if row is head else behind_head
            due = sum(row.trigger is Trigger.SCHEDULED for row in rows)
            if limit and due and (waited >= _LATE_FOR_ROOM or activity.at >= line.next_start(head)):
                late[limit] += due
            elif due >= _LONG_LINE and waited >= _LATE_IN_LINE:
                late["they are in one line; see run_in_background()"] += due
        if not late:
            self._behind_since = None
        elif self._behind_since is None:
            self._behind_since = activity.at
        seconds, behind = activity.at - oldest, ""
        if self._behind_since is not None and (
            activity.at - self._behind_since >= _BEHIND_FOR or seconds >= _LATE_IN_LINE
        ):
            behind = f"{counted(late.total(), 'slot')} waiting, for up to {span(seconds)}: {late.most_common(1)[0][0]}"
        return replace(activity, behind=behind)

    async def _announce_if_overdue(self, line: Line, attempt: Attempt, watch: Watch) -> None:
        """With no `warn_after`, a run that holds up others is overdue once it is far past its usual time."""
        services, known, task = self._services, self._known[attempt], attempt.task
        elapsed, after = (
            services.clock.monotonic() - watch.began,
            math.inf if task.timeout_seconds else LONGEST_LINE_WAIT,
        )
        if task.warn_after_minutes:
            after = task.warn_after_minutes * 60
        elif line.rows and elapsed >= _SLOW_AFTER:
            with suppress(StoreError):
                if known.slow_after is None:
                    usual = (await in_thread(partial(latest_durations, services.store, [task.id], 20))).get(task.id)
                    known.slow_after = max(usual) * _SLOW_FACTOR if usual else _SLOW_WITH_NO_HISTORY
                after = min(after, known.slow_after)
        if elapsed >= after and not known.is_overdue:
            known.is_overdue = True
            headline = overdue_headline(task, elapsed, len(line.rows))
            self._dispatcher.begin_in_thread(partial(services.announce_delay, attempt.row, headline))

    def _note_usage(self, attempt: Attempt, cpu_seconds: float, memory: int) -> None:
        known, now = self._known[attempt], time.monotonic()
        used = 0 if known.cpu_seconds is None else max(cpu_seconds - known.cpu_seconds, 0)
        known.usage = Usage(round(used / (now - known.sampled_at) * 100), memory >> 20 << 20)
        known.cpu_seconds, known.sampled_at = cpu_seconds, now
        attempt.peak_memory = max(attempt.peak_memory, memory)

    def _usage_of(self, attempt: Attempt) -> Usage:
        usage = self._known[attempt].usage
        if not (progress := read_progress(attempt.progress_file)):
            return usage
        note = attempt.secrets().mask(progress.note) if attempt.task.stores_output else ""
        return replace(usage, progress=replace(progress, note=note[:_LONGEST_NOTE]))

    async def publish(self, activity: Activity | None) -> None:
        last, store, own = self.published, self._services.store, self._services.lease_holder.id
        # Do not write again so soon if only the waiting time has changed.
        if activity == (replace(last, at=activity.at) if last and activity else last):
            return

        def decide(changes: Changes) -> None:
            activities, leases = All(Activity), All(Lease)
            reading = store.read(activities, leases)
            alive = {lease.id for lease in reading[leases]} - {own}
            for each in reading[activities]:
                if each.id not in alive:
                    changes.delete(each)
            if activity:
                changes.put(activity)

        with suppress(StoreError):
            await in_thread(partial(store.update, decide))
            self.published = activity


def _sample(watches: Iterable[Watch]) -> dict[Watch, tuple[float, int]]:
    """The CPU seconds and the memory of each step's process group."""
    import psutil

    groups = {watch.child.pid: watch for watch in watches if watch.child and watch.child.pid}
    found: dict[Watch, tuple[float, int]] = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if watch := groups.get(os.getpgid(pid)):
                process, (cpu, memory) = psutil.Process(pid), found.get(watch, (0, 0))
                found[watch] = cpu + sum(process.cpu_times()[:4]), memory + process.memory_info().rss
    return found
