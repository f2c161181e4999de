"""A runner's ways to the store and to people. They hold no state of the runner's, so any thread may use them."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from schedtui_engine.alerts.incidents import FOLD_SECONDS, after_delay
from schedtui_engine.alerts.wording import BEHIND_HEADLINE, LOAD_ERROR, REFUSAL, SOURCE_ERROR, source_failure_in_words
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput, StoreError
from schedtui_engine.config.files import read_text
from schedtui_engine.config.settings import Settings
from schedtui_engine.model import transitions
from schedtui_engine.model.alert import Alert, Incident, Topic, new_alert
from schedtui_engine.model.control import CONTROL, DEPLOY, Audit, Control
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER, Lease, ServedSchedule, Server
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, Record, digest
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.notify.outbox import Outbox
from schedtui_engine.planning.deployment import schedule_name
from schedtui_engine.runner.log import Log
from schedtui_engine.state import process_table
from schedtui_engine.state.lease import LeaseHolder
from schedtui_engine.state.recorder import Recorder
from schedtui_engine.state.scans import SlotRange, rows_ending_in
from schedtui_engine.store.contract import All, Get, Store
from schedtui_engine.store.retrying import RetryingStore
from schedtui_engine.text.masking import Secrets

# From the host's stored record: the fields to change, and the alerts and audit lines to store with them.
_Note = Callable[[Server], tuple[dict[str, Any], Sequence[Record]]]
# A pattern and not a parser, since the file may have a syntax error.
_NAME_IN_CODE = re.compile(
    r"""(?m)^[^#\n]*\bSchedule\((?:[^()]|\([^()]*\))*?\bname\s*=\s*(["'])([\w.-]{1,100})\1\s*[,)]"""
)


class Services:
    """Its methods wait for the store, so the event loop calls them in a thread."""

    def __init__(self, store: Store, settings: Settings, clock: Clock, log: Log, patience: float) -> None:
        """`patience` is how many seconds a start or a result waits for a store that is away."""
        self.store, self.settings, self.clock, self.log = store, settings, clock, log
        self.retrying_store = RetryingStore(store, patience)
        self.lease_holder = LeaseHolder(store, settings.host, settings.lease_seconds, clock)
        self.recorder = Recorder(self.retrying_store, settings, self.lease_holder, clock)
        self.notifier = Notifier(settings, log.problem)
        self.outbox = Outbox(store, settings, clock, log.problem)
        self.secrets = Secrets.of(os.environ, settings.secrets)

    def report(self, problem: str) -> None:
        """Returns at once."""
        self.log.problem(self.secrets.mask(problem))

    def finish(self) -> None:
        """Waits for the alerts, pings and mail that are on their way."""
        self.outbox.finish()
        self.notifier.finish()

    def warn(self, row: Row, text: str, logged: str = "", alert: str = "") -> None:
        """Notes on the row trouble that cannot change its result. `alert` is sent unless the last run had it too."""

        def decide(changes: Changes) -> list[Alert]:
            own = Get(Row, (row.id,))
            before = rows_ending_in(SlotRange(row.task_id, 0, row.slot - 1), reverse=True, limit=1)
            reading = self.store.read(own, before)
            if (stored := reading.one(own)) and len(stored.attempts) == len(row.attempts):
                changes.put(stored, warning=text)
            is_news = alert and all(each.warning != text for each in reading[before])
            return [new_alert(self.clock.now(), Topic.FAILURE, alert, text, row)] if is_news else []

        self.log.problem(f"{row.task}: {logged or text}")
        self._update(self.store, decide)

    def announce_delay(self, row: Row, headline: str, error: str = "") -> None:
        """For a run that is overdue, or a slot that cannot start because of `error`. A task's repeats are folded."""
        store = self.retrying_store

        def decide(changes: Changes) -> list[Alert]:
            if not error:
                stored = store.get(Row, row.id)
                if not stored or stored.attempts != row.attempts or stored.overdue:
                    return []
                changes.put(transitions.overdue(stored))
            incident, alert = after_delay(store.get(Incident, row.task_id), row, self.clock.now(), headline, error)
            changes.put(incident)
            self.recorder.troubled.add(row.task_id)
            return [alert] if alert else []

        self.log.problem(f"{headline}: {error}" if error else headline)
        self._update(store, decide)

    def announce_behind(self, cause: str) -> None:
        now = self.clock.now()

        def note(server: Server) -> tuple[dict[str, Any], list[Alert]]:
            if abs(now - server.behind_alerted_at) < FOLD_SECONDS:
                return {}, []
            headline = BEHIND_HEADLINE.format(host=self.settings.host)
            return {"behind_alerted_at": now}, [new_alert(now, Topic.DELAY, headline, cause)]

        self.log.problem(f"The schedule is falling behind: {cause}")
        self._note(note)

    def note_load_error(self, error: str, name: str = "") -> None:
        """A deploy that breaks the schedule on every host sends one alert. `name` is the schedule's, if it is known."""
        now, error, settings = self.clock.now(), self.secrets.mask(error), self.settings

        def note(server: Server) -> tuple[dict[str, Any], Sequence[Record]]:
            failed = name or self._name_without_its_code(server)
            before, alert = server.served(failed), LOAD_ERROR.alert(now, error, schedule=failed, host=settings.host)
            is_known = before.load_error or any(each.load_error == error for each in self._elsewhere(failed))
            served = replace(before, path=settings.schedule, heard_at=now, load_error=error)
            summary = f"it does not load: {error.splitlines()[0]}"
            news = () if is_known else (alert, Audit.of_runner(now, settings.host, DEPLOY, failed, summary))
            return {"schedules": server.schedules | {failed: served}, "stopped": False}, news

        self._note(note)

    def _name_without_its_code(self, server: Server) -> str:
        """A schedule that does not load cannot say its name, but its text may, or this host's last tick of the file."""
        settings = self.settings
        stated = settings.name or _name_in(settings.schedule)
        earlier = (name for name, each in server.schedules.items() if each.path == settings.schedule and not stated)
        return next(earlier, schedule_name(settings, stated))

    def note_refusal(self, refusal: str) -> None:
        alert = REFUSAL.alert(self.clock.now(), refusal, host=self.settings.host)
        self._note(lambda server: ({"refusal": refusal}, [] if server.refusal else [alert]))

    def note_source_errors(self, schedule: str, errors: dict[str, str], answered: set[str]) -> bool:
        """`errors` has an empty text for a source that works, and nothing for one that has yet to answer."""
        host, now = self.settings.host, self.clock.now()

        def note(server: Server) -> tuple[dict[str, Any], list[Alert]]:
            served = server.schedules.get(schedule) or ServedSchedule(path=self.settings.schedule, heard_at=now)
            before, alerts = served.source_errors, []
            for name in [name for name, error in errors.items() if bool(error) != (name in before)]:
                if any(name in each.source_errors for each in self._elsewhere(schedule)):
                    continue  # The first host to fail sends the alert, and the last to recover the all-clear.
                effect = source_failure_in_words(has_answered=name in answered)
                alert = SOURCE_ERROR.alert(now, f"On {host}, {effect}. {errors[name]}", source=name, host=host)
                alerts.append(alert if errors[name] else SOURCE_ERROR.all_clear(now, source=name, host=host))
            after = {name: error for name, error in (before | errors).items() if error}
            fields = {"schedules": server.schedules | {schedule: replace(served, source_errors=after)}}
            return {} if after == before else fields, alerts

        return self._note(note)

    def note_stopped(self) -> None:
        """For a `work` that ends. The host has stopped only if no other `work` goes on there."""
        store, host = self.store, self.settings.host

        def decide(changes: Changes) -> list[Alert]:
            own, leases = Get(Server, (digest(host),)), All(Lease)
            reading = store.read(own, leases)
            others = (each for each in reading[leases] if each.host == host and each.id != self.lease_holder.id)
            for lease in (each for each in others if each.release and not each.stopping):
                if process_table.lease_lives(lease, host, reading.now, store.shared):
                    return []
            if server := reading.one(own):
                changes.put(server, stopped=True)
            return []

        self._update(store, decide)

    def _note(self, note: _Note) -> bool:
        """A new host may have something to say before its first tick."""
        host = self.settings.host

        def decide(changes: Changes) -> Sequence[Record]:
            own, control = Get(Server, (digest(host),)), Get(Control, (CONTROL,))
            reading = self.store.read(own, control)
            server = reading.one(own) or Server(id=digest(host), host=host)
            fields, alerts = note(server)
            if alerts or "schedules" in fields:
                # If two hosts report the same thing, this makes one of them read again.
                changes.put(reading.one(control) or Control())
            if any(getattr(server, name) != value for name, value in fields.items()):
                changes.put(server, **fields)
            return alerts

        return self._update(self.store, decide)

    def _elsewhere(self, schedule: str) -> list[ServedSchedule]:
        """The schedule on the other servers that have lately ticked it, or tried to."""
        since = self.clock.now() - TICKS_OVERDUE_AFTER
        others = (each for each in self.store.find(All(Server)) if each.host != self.settings.host and not each.stopped)
        return [each.served(schedule) for each in others if each.served(schedule).heard_at > since]

    def _update(self, store: Store, decide: Callable[[Changes], Sequence[Record]]) -> bool:
        """Commits the changes with the alerts that `decide` returns, and sends those. False if the store is away."""
        with suppress(StoreError):
            if store.update(lambda changes: list(map(changes.put, decide(changes)))):
                self.outbox.wake()
            return True
        return False


def _name_in(file: str) -> str:
    """The name that the file spells out in `Schedule(name=...)`, if it does."""
    with suppress(BadInput):
        if found := _NAME_IN_CODE.search(read_text(Path(file)) or ""):
            return found[2]
    return ""
