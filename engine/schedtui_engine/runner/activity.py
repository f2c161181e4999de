"""Finds out what a runner's work is doing, publishes it when there is news, and announces delays."""

import os
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary, WeakSet

from msgspec.structs import replace

from schedtui_engine.api.progress import read_progress
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.activity import Activity, Usage
from schedtui_engine.model.fleet import Lease
from schedtui_engine.model.ledger import Row, Source
from schedtui_engine.model.reason import Cause, Reason
from schedtui_engine.model.record import Changes
from schedtui_engine.runner.commits import in_thread
from schedtui_engine.runner.line import WORKER, Line, Lines
from schedtui_engine.runner.server_record import announce_behind
from schedtui_engine.runner.watch import Watch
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


class ActivityMonitor:
    def __init__(self, lines: Lines) -> None:
        self.published: Activity | None = None
        self._lines, self._resources, self._context = lines, lines.resources, lines.resources.context
        self._seen: WeakSet[Watch] = WeakSet()  # Those that were already there at the last review.
        self._judged: WeakSet[Watch] = WeakSet()
        self._usage: WeakKeyDictionary[Watch, tuple[Usage, float, float]] = WeakKeyDictionary()
        self._sampled_at = 0.0
        self._behind_since: float | None = None
        self._is_behind = False

    async def review(self, stalled: str) -> None:
        """Called once a second. Work that is shorter than that is never published."""
        context, now = self._context, self._context.clock.now()
        lines = [line for line in self._lines.all if line.was_reviewed]
        watches = [watch for watch in self._resources.watches if watch.running and watch in self._seen]
        self._seen = WeakSet(self._resources.watches)
        for line in self._lines.all:
            line.was_reviewed = True
        activity = Activity(id=context.lease_holder.id, at=now, stalled=stalled)
        activity = self._with_waiting(activity, lines)
        for line in lines:
            self._judge_slowness(line)
        is_sampled = time.monotonic() - self._sampled_at >= _SAMPLE_SECONDS
        if watches and is_sampled:
            self._sampled_at = time.monotonic()
            self._note_usage(watches, await in_thread(partial(_sample, {watch.group() for watch in watches})))
        running = {line.jobs.watch: line for line in lines if line.jobs.watch}
        for watch in watches:
            if watch.running and watch in running:
                activity.running[watch.running.id] = self._usage_of(watch, running[watch])
        if activity.behind and not self._is_behind:
            context.log.problem(f"The schedule is falling behind: {activity.behind}")
            await in_thread(partial(announce_behind, context, activity.behind))
        self._is_behind = bool(activity.behind)
        await self._publish(activity if activity.running or activity.waiting or activity.stalled else None)

    async def withdraw(self) -> None:
        await self._publish(None)

    def _with_waiting(self, activity: Activity, lines: list[Line]) -> Activity:
        count, oldest, late = 0, activity.at, Counter[str]()
        no_worker = self._why_no_worker()
        for line in lines:
            if not (head := line.current):
                continue
            waited, limit = activity.at - line.claimed_at, no_worker if line.waits_for == WORKER else line.waits_for
            rows = [head, *line.rows] if limit else list(line.rows)
            count += len(rows)
            oldest = min(oldest, line.claimed_at) if rows else oldest
            if (room := _MOST_LISTED - len(activity.waiting)) > 0:
                behind_head = Reason(Cause.LINE, task=head.task, run_id=head.id)
                for row in rows[:room]:
                    activity.waiting[row.id] = Reason(Cause.CAPACITY, note=limit) if row is head else behind_head
            due = sum(row.trigger is Source.SCHEDULED for row in rows)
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
        return replace(activity, waiting_count=count, behind_seconds=round(seconds), behind=behind)

    def _why_no_worker(self) -> str:
        pool = self._resources.pool
        if pool.short_of_memory:
            return "there is no memory for another worker"
        return str(pool.limit) if pool.is_full else "every worker is busy"

    def _judge_slowness(self, line: Line) -> None:
        """A run that holds up others is overdue once it is far past its usual time."""
        watch, context = line.jobs.watch, self._context
        if not (watch and watch.running and line.rows) or watch in self._judged:
            return
        if context.clock.monotonic() - watch.began < _SLOW_AFTER:
            return
        self._judged.add(watch)
        running, at_the_latest = watch.running, watch.overdue_after

        def announce(row: Row, seconds: float) -> None:
            if line.rows or (at_the_latest is not None and seconds >= at_the_latest):
                waiting = f", and {counted(len(line.rows), 'slot')} waiting behind it" if line.rows else ""
                line.jobs.announce_overdue(row, seconds, waiting)
            else:
                watch.overdue_after, watch.on_overdue = at_the_latest, line.jobs.announce_overdue

        async def judge() -> None:
            with suppress(StoreError):
                found = await in_thread(partial(latest_durations, context.store, [running.task_id], 20))
                usual = found.get(running.task_id)
                slow = max(max(usual) * _SLOW_FACTOR, _SLOW_AFTER) if usual else _SLOW_WITH_NO_HISTORY
                if watch.on_overdue and not line.task_of(running).warn_after_minutes:
                    watch.overdue_after, watch.on_overdue = min(slow, at_the_latest or slow), announce

        self._resources.in_background(judge())

    def _note_usage(self, watches: list[Watch], samples: dict[int, tuple[float, int]]) -> None:
        now = time.monotonic()
        for watch in watches:
            if sample := samples.get(watch.group()):
                cpu, memory = sample
                _, cpu_before, before = self._usage.get(watch) or (None, cpu, now - 1)
                percent = round(max(cpu - cpu_before, 0) / (now - before) * 100)
                self._usage[watch] = Usage(percent, memory >> 20 << 20), cpu, now
                watch.peak_memory = max(watch.peak_memory, memory)

    def _usage_of(self, watch: Watch, line: Line) -> Usage:
        assert watch.running
        usage = self._usage[watch][0] if watch in self._usage else Usage()
        if not (progress := read_progress(watch.progress_file)):
            return usage
        task = line.task_of(watch.running)
        note = line.jobs.secrets_of(task, watch.running).mask(progress.note) if task.stores_output else ""
        return replace(usage, progress=replace(progress, note=note[:_LONGEST_NOTE]))

    async def _publish(self, activity: Activity | None) -> None:
        last, store, own = self.published, self._context.store, self._context.lease_holder.id
        if activity and last and activity.at - last.at < _SAMPLE_SECONDS:  # The mere passing of time can wait.
            last = replace(last, behind_seconds=activity.behind_seconds)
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


def _sample(groups: set[int]) -> dict[int, tuple[float, int]]:
    """The CPU seconds and the memory of each process group."""
    import psutil

    found: dict[int, tuple[float, int]] = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if (group := os.getpgid(pid)) and group in groups:
                process, (cpu, memory) = psutil.Process(pid), found.get(group, (0, 0))
                found[group] = cpu + sum(process.cpu_times()[:4]), memory + process.memory_info().rss
    return found
