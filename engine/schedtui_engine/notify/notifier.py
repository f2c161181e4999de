"""Pings and mail, and the alerts about the store, which cannot be stored. Every method but `finish` returns at once."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from schedtui_engine.alerts import messages
from schedtui_engine.alerts.incidents import FOLD_SECONDS
from schedtui_engine.alerts.wording import STORE_AWAY
from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Alert
from schedtui_engine.model.ledger import DONE, Row
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Outlets
from schedtui_engine.model.task import Task
from schedtui_engine.notify.sending_threads import DeliveryQueue
from schedtui_engine.notify.transports import FINISH_SECONDS, attempt, mail, ping, send_alert
from schedtui_engine.text.masking import masked
from schedtui_engine.text.sanitising import one_line, output_text
from schedtui_engine.timing.moments import iso

Warn = Callable[[Row, str], None]

_RESEND_AFTER = 50  # Seconds, so that the next tick does it.
_MAILED = 60_000  # Characters. A run hands over a little more than this, so we can tell that there was more.
_HEALTHCHECK_BODY = 10_000  # Bytes: it keeps only the first so many.


class Notifier:
    def __init__(self, settings: Settings, report: Callable[[str], None]) -> None:
        self._settings, self._report = settings, report
        self._urgent, self._routine = DeliveryQueue(), DeliveryQueue()

    def heartbeat(self) -> None:
        """For each tick that was recorded, which also shows that the store is back."""
        if self._settings.alerts:
            with suppress(OSError):  # Of this host's runners, only the one that removes the marker says so.
                self._marker().unlink()
                self._send(STORE_AWAY.all_clear(time.time(), host=self._settings.host), self._report)
        if url := self._settings.heartbeat_url:
            self._urgent.send(url, partial(_deliver, self._report, ping, url))

    def store_is_away(self, error: StoreError) -> None:
        """Alerts at most once an hour.

        A file's age keeps track, since the store is away and each tick is a new process.
        """
        if not self._settings.alerts:
            return
        marker = self._marker()
        with suppress(OSError):
            found = marker.lstat()
            if found.st_uid == os.geteuid() and abs(time.time() - found.st_mtime) < FOLD_SECONDS:
                return
            marker.unlink()
        with suppress(OSError):
            marker.touch(0o600, exist_ok=False)

        def not_delivered(problem: str) -> None:
            with suppress(OSError):
                os.utime(marker, (aged := time.time() - FOLD_SECONDS + _RESEND_AFTER, aged), follow_symlinks=False)
            self._report(problem)

        self._send(STORE_AWAY.alert(time.time(), str(error), host=self._settings.host), not_delivered)

    def run_started(self, row: Row, outlets: Outlets, warn: Warn) -> None:
        for url in outlets.ping_before:
            self._for_run(row, warn, ping, url)
        for url in outlets.healthchecks:
            self._for_run(row, warn, ping, _healthcheck(url, "start", row), b"")

    def run_ended(self, row: Row, task: Task, outlets: Outlets, output: str, warn: Warn) -> None:
        last, done = row.attempts[-1], row.status in DONE
        text = masked(output_text(output or last.error, colour=False))
        for url in outlets.ping_after + (outlets.ping_on_success if done else outlets.ping_on_failure):
            self._for_run(row, warn, ping, url)
        # An interrupted run can have exited with 0, which healthchecks would take for a success.
        signal = "0" if done else str(last.exit_code or "fail")
        body = messages.end_of(text, _HEALTHCHECK_BODY).encode() if task.stores_output else b""
        for url in outlets.healthchecks:
            self._for_run(row, warn, ping, _healthcheck(url, signal, row), body)
        recipients = (outlets.mail_always if output else ()) + (() if done else outlets.mail_on_failure)
        if recipients:
            subject = one_line(f"{row.task} {row.status} for {iso(row.slot)} on {last.host}")
            if len(output) > _MAILED:
                rest = f" More: schedtui logs {row.id}" if task.stores_output else ""
                text = f"[The start of the output is left out.{rest}]\n" + (text.partition("\n")[2] or text)
            text = text or "There was no output."
            arguments = (self._settings.mail, list(dict.fromkeys(recipients)), subject, text, outlets.mail_from)
            self._routine.send("mail", partial(_deliver, partial(warn, row), mail, *arguments))

    def finish(self) -> None:
        give_up = time.monotonic() + FINISH_SECONDS
        for queue in (self._urgent, self._routine):
            if not queue.finish(max(give_up - time.monotonic(), 0)):
                self._report(f"some alerts, pings or mail were still not delivered after {FINISH_SECONDS} seconds")

    def _marker(self) -> Path:
        import tempfile

        settings = self._settings
        name = digest(f"{settings.location} {settings.prefix} {settings.host}", 16)
        return Path(tempfile.gettempdir(), f"schedtui-{os.geteuid()}-{name}")

    def _send(self, alert: Alert, report: Callable[[str], None]) -> None:
        settings = self._settings
        message = messages.of_alert(alert, None, "", settings.environment, settings.host, alert.at)
        for url in settings.alerts:
            self._urgent.send(url, partial(_deliver, report, send_alert, url, message, self._marker().name))

    def _for_run(self, row: Row, warn: Warn, transport: Callable[..., None], *arguments: Any) -> None:
        self._routine.send(row.task_id, partial(_deliver, partial(warn, row), transport, *arguments))


def _deliver(report: Callable[[str], None], transport: Callable[..., None], *arguments: Any) -> None:
    if error := attempt(transport, *arguments):
        report(error)


def _healthcheck(url: str, signal: str, row: Row) -> str:
    import uuid

    address, _, query = url.partition("?")
    rid = uuid.uuid5(uuid.NAMESPACE_URL, f"schedtui:{row.id}:{len(row.attempts)}")
    return f"{address.rstrip('/')}/{signal}?{query}{'&' if query else ''}rid={rid}"
