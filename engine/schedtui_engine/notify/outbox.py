"""Sends stored alerts until each has arrived at each of its URLs.

A runner claims alerts for a URL in a commit before it sends them, so no other runner sends them too. If it is killed,
the claim lapses and another takes over. An alert arrives twice only if a delivery was made and could not be recorded.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from schedtui_engine.alerts import messages
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Alert, Topic
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.model.release import Release
from schedtui_engine.model.task import Task
from schedtui_engine.notify.pagers import is_pager
from schedtui_engine.notify.transports import FINISH_SECONDS, attempt, send_alert
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.state.output import read_tail
from schedtui_engine.store.contract import All, Get, Scan, Store
from schedtui_engine.text.counting import counted
from schedtui_engine.text.masking import masked

CLAIM_SECONDS = 55  # Longer than a delivery takes, and over by the next tick.
KEPT_DAYS = 7

_WAITS = (5, 30, 90, 170, 290)  # Seconds after each failed delivery. The first tick after that tries again.
_FEW = 3  # Up to this many alerts get a message each.
_MOST_IN_MESSAGE = 2000  # This bounds a commit.
_MOST_IN_FLIGHT = 8
_MOST_CLOSED = 30  # Incidents on a pager, within one claim. Each takes a request.
_LEFT_TO_ITS_OWN = 600  # Seconds for which an alert waits for a runner that knows its task's own URLs.
_STORM_MEMORY = 600  # Seconds.
_URGENCY = {topic: rank for rank, topic in enumerate(Topic)}


class _Send(NamedTuple):
    """The alerts that go to one URL in one message."""

    url: str
    alerts: list[Alert]


class Outbox:
    """One thread does all the claiming and recording, and lives only while there is something to send."""

    def __init__(self, store: Store, settings: Settings, clock: Clock, report: Callable[[str], None]) -> None:
        self._store, self._settings, self._clock, self._report = store, settings, clock, report
        self._release: Release | None = None
        self._state_id = f"{store.label} {settings.prefix} {'' if store.shared else settings.host}"
        self._changed = threading.Condition()
        self._serving = self._woken = self._finishing = False
        self._in_flight: set[str] = set()
        self._results: list[tuple[_Send, str]] = []  # Each with its error, if any. They are not recorded yet.
        self._sent_at: dict[str, list[float]] = {}  # By URL, the recent deliveries.
        self._held_until: float | None = None  # When a URL that is spacing out a storm may send again.

    def wake(self, deployment: Deployment | None = None) -> None:
        """Starts to send whatever is stored, and returns at once."""
        with self._changed:
            self._release = deployment.release if deployment else self._release
            self._woken = True
            self._changed.notify_all()
            if not self._serving:
                with suppress(RuntimeError):  # With no thread to be had, the next tick tries again.
                    threading.Thread(target=self._serve, name="outbox", daemon=True).start()
                    self._serving = True

    def finish(self, seconds: float = FINISH_SECONDS) -> None:
        """Sends what is due without spacing it out. What has not arrived by then stays stored."""
        with self._changed:
            self._finishing = True
            self._changed.notify_all()
            if not self._changed.wait_for(lambda: not self._serving, seconds):
                self._report(f"some alerts were not delivered in {seconds:g} seconds; the next tick sends them")
            self._finishing = False

    def _serve(self) -> None:
        pause = 0.1  # Lets alerts that come together go together, and keeps a storm from taking the runner's time.
        try:
            while self._wait_for_work(pause):
                began = time.monotonic()
                try:
                    self._round()
                except StoreError:
                    self._held_until = None
                    if self._results:  # They must be recorded, or their alerts would be sent again.
                        time.sleep(1)
                pause = min(max((time.monotonic() - began) * 10, 0.1), 5)
        except BaseException:
            with self._changed:
                self._serving = False
                self._changed.notify_all()
            raise

    def _wait_for_work(self, pause: float) -> bool:
        """False when nothing is left to do, and the thread ends."""
        with self._changed:
            if self._woken or self._in_flight or self._held_until:
                self._changed.wait_for(lambda: self._results or self._finishing, pause)
            while not (self._woken or self._results):
                left = None if self._held_until is None else self._held_until - time.monotonic()
                if left is not None and (left <= 0 or self._finishing):
                    break
                if left is None and not self._in_flight:
                    self._serving = False
                    self._changed.notify_all()
                    return False
                self._changed.wait(left)
            self._woken = False
            return True

    def _round(self) -> None:
        """Records the deliveries that have ended and claims the next, in one commit."""
        results = list(self._results)
        self._in_flight -= {batch.url for batch, _ in results}
        batches, tasks, dropped = self._store.update(partial(self._decide, results))
        del self._results[: len(results)]
        if dropped:
            self._report(f"{counted(dropped, 'alert')} could not be delivered in {KEPT_DAYS} days, and will not be")
        for batch in batches:
            with suppress(RuntimeError):  # With no thread to be had, the claim lapses.
                threading.Thread(target=self._send, args=(batch, self._messages(batch, tasks)), daemon=True).start()
                self._in_flight.add(batch.url)

    def _decide(self, results: list[tuple[_Send, str]], changes: Changes) -> tuple[list[_Send], dict[str, Task], int]:
        now = self._clock.now()
        alerts = {alert.id: alert for alert in self._store.each(Scan(Alert, "by_time"), 5000)}

        def note(id: str, url: str, **fields: Any) -> None:
            alert, key = alerts[id], digest(url)
            alerts[id] = changes.put(alert, deliveries=alert.deliveries | {key: replace(alert.delivery(key), **fields)})

        for (url, sent), error in results:
            for id in alerts.keys() & {alert.id for alert in sent}:
                failures = alerts[id].delivery(digest(url)).failures + bool(error)
                next_try = now + _WAITS[min(failures, len(_WAITS)) - 1] if error else 0
                note(id, url, done=not error, failures=failures, error=error, next_try=next_try)
        tasks, others_send = self._context(alerts.values())
        waiting, over = self._sort_out(alerts.values(), tasks, others_send, now)
        for alert, _ in over[:_MOST_IN_MESSAGE]:
            changes.delete(alert)
        if len(over) > _MOST_IN_MESSAGE:
            self._woken = True
        for (url, _), error in results:
            if error and url in waiting:
                note(waiting[url][0].id, url, error=error)  # `status` reads only the oldest alerts.
        batches = self._next_batches(waiting, now)
        for url, claimed in batches:
            for alert in claimed:
                note(alert.id, url, next_try=now + CLAIM_SECONDS)
        return batches, tasks, sum(dropped for _, dropped in over[:_MOST_IN_MESSAGE])

    def _sort_out(
        self, alerts: Iterable[Alert], tasks: dict[str, Task], others_send: bool, now: float
    ) -> tuple[dict[str, list[Alert]], list[tuple[Alert, bool]]]:
        """Those that wait, by URL, and those to delete, each with whether it failed to arrive somewhere."""
        waiting, over = defaultdict(list), []
        for alert in alerts:
            urls = self._urls(alert, tasks.get(alert.task_id), others_send, now)
            left = [url for url in urls or () if not alert.delivery(digest(url)).done]
            is_old = now - alert.at > KEPT_DAYS * 86400
            if (urls is not None and not left) or (is_old and all(alert.delivery(digest(e)).failures for e in left)):
                over.append((alert, bool(left)))
            else:
                for url in left:
                    waiting[url].append(alert)
        return waiting, over

    def _context(self, alerts: Iterable[Alert]) -> tuple[dict[str, Task], bool]:
        """The alerts' tasks, and whether any server has `alerts` set."""
        if not (ids := {alert.task_id for alert in alerts}):
            return {}, False
        tasks, servers = Get(Task, list(ids - {""})), All(Server)
        reading = self._store.read(tasks, servers)
        return {task.id: task for task in reading[tasks]}, any(server.sends_alerts for server in reading[servers])

    def _urls(self, alert: Alert, task: Task | None, others_send: bool, now: float) -> Sequence[str] | None:
        """None if it is left to a runner that knows where it goes, as when an operator's shell has no `alerts`."""
        if task and task.has_own_alerts:
            outlets = self._release.outlets.get(task.definition_id) if self._release else None
            if outlets and outlets.alerts:
                return outlets.alerts
            waits = alert.deliveries or now - alert.at < _LEFT_TO_ITS_OWN or not self._settings.alerts
            if waits and task.retired_at is None:
                return None
        return self._settings.alerts or (None if others_send else ())

    def _next_batches(self, waiting: dict[str, list[Alert]], now: float) -> list[_Send]:
        """A URL takes one message at a time, so that an all-clear never overtakes its failure."""
        batches: list[_Send] = []
        self._held_until = None
        for url, alerts in waiting.items():
            key = digest(url)
            # A wait longer than any that we set comes from a clock that has been corrected since.
            if url in self._in_flight or any(0 < each.delivery(key).next_try - now <= _WAITS[-1] for each in alerts):
                continue
            recent = [at for at in self._sent_at.get(url, ()) if time.monotonic() - at < _STORM_MEMORY]
            is_storm = len(recent) >= _FEW
            free_at = recent[-1] + min(2 ** (len(recent) - _FEW), 60) if is_storm else 0
            if free_at > time.monotonic() and not self._finishing:
                self._held_until = min(self._held_until or free_at, free_at)
            elif len(batches) + len(self._in_flight) < _MOST_IN_FLIGHT:
                batches.append(_Send(url, _next_message(alerts, key, is_storm)))
        return batches

    def _messages(self, batch: _Send, tasks: dict[str, Task]) -> list[messages.Notification]:
        """A pager gets each all-clear as a message of its own, since one in a list would close no incident."""
        groups = [batch.alerts]
        if len(batch.alerts) > 1 and is_pager(batch.url):
            groups = [[alert] for alert in batch.alerts if alert.topic is Topic.ALL_CLEAR][:_MOST_CLOSED]
            groups += filter(None, [[alert for alert in batch.alerts if alert.topic is not Topic.ALL_CLEAR]])
        return [self._message(group, tasks) for group in sorted(groups, key=lambda group: group[0].id)]

    def _message(self, alerts: list[Alert], tasks: dict[str, Task]) -> messages.Notification:
        settings, alert = self._settings, alerts[0]
        if len(alerts) > 1:
            return messages.of_many(alerts, settings.environment)
        output = ""
        if alert.attempt and alert.topic is not Topic.ALL_CLEAR:
            with suppress(StoreError):
                output = masked(read_tail(self._store, alert.run_id, alert.attempt, 4 * messages.OUTPUT_LENGTH))
        task = tasks.get(alert.task_id)
        return messages.of_alert(alert, task, output, settings.environment, settings.host, self._clock.now())

    def _send(self, batch: _Send, worded: list[messages.Notification]) -> None:
        error = next(filter(None, (attempt(send_alert, batch.url, each, self._state_id) for each in worded)), "")
        with self._changed:
            if not error:
                self._sent_at[batch.url] = [*self._sent_at.get(batch.url, ())[-9:], time.monotonic()]
            self._results.append((batch, error))
            self._changed.notify_all()
        if error:
            self._report(f"{error}; it will be tried again")


def _next_message(alerts: list[Alert], key: str, is_storm: bool) -> list[Alert]:
    """Of `alerts`, oldest first, those to send now. The most urgent go first, and each task's stay in their order."""
    urgency: dict[str, int] = {}
    ranks = {}
    for alert in reversed(alerts):
        subject = alert.task_id or alert.id
        ranks[alert.id] = urgency[subject] = min(_URGENCY[alert.topic], urgency.get(subject, len(_URGENCY)))
    alerts = sorted(alerts, key=lambda alert: ranks[alert.id])
    urgent = sum(rank <= _URGENCY[Topic.GIVEN_UP] for rank in ranks.values())
    # An alert that keeps failing may itself be what the service refuses, and a list has only its headline.
    is_refused = alerts[0].delivery(key).failures > len(_WAITS)
    alone = not is_refused and (0 < urgent <= _FEW or (len(alerts) <= _FEW and not is_storm))
    return alerts[: 1 if alone else _MOST_IN_MESSAGE]
