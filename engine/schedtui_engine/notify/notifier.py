"""What is sent to whom. Every method returns at once."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.ledger import DONE, Row
from schedtui_engine.model.record import digest
from schedtui_engine.model.release import Outlets
from schedtui_engine.model.task import Task
from schedtui_engine.notify.courier import Courier
from schedtui_engine.notify.transports import NotDelivered, mail, notify, ping
from schedtui_engine.planning.alerts import FOLD_SECONDS
from schedtui_engine.text.masking import without_passwords
from schedtui_engine.text.sanitising import one_line, output_text
from schedtui_engine.timing.moments import iso

Warn = Callable[[Row, str], None]

_FINISH_SECONDS = 25
_ALERT_OUTPUT = 1500  # Characters: chat services cut longer messages.
_HEALTHCHECK_BODY = 10_000  # Bytes: it keeps only the first so many.


class Notifier:
    def __init__(self, settings: Settings, report: Callable[[str], None]) -> None:
        self._settings, self._report = settings, report
        self._urgent, self._routine = Courier(), Courier()

    def heartbeat(self) -> None:
        if url := self._settings.heartbeat_url:
            self._urgent.send(url, partial(_deliver, self._report, ping, url))

    def alert(self, alert: Alert, task: Task | None = None, output: str = "") -> None:
        if not self._settings.alerts:
            return
        end = output_text(output, colour=False)[-_ALERT_OUTPUT:].strip() if task and task.stores_output else ""
        parts = (
            task.description if task else "",
            "" if alert.detail.strip()[-200:] in end else output_text(alert.detail, colour=False),
            f"End of its output:\n{end}" if end else "",
            f"{alert.folded} more like this since the last alert." if alert.folded else "",
            f"On {self._settings.host}." + (f" More: schedtui logs {alert.run_id}" if alert.run_id else ""),
        )
        title = one_line(f"[{self._settings.environment}] {alert.headline}")
        body = without_passwords("\n\n".join(filter(None, parts)))
        for url in self._settings.alerts:
            self._urgent.send(url, partial(_deliver, self._report, notify, url, title, body))

    def store_is_away(self, error: StoreError) -> None:
        """Folded by a file's age, since cron starts a new process each minute and the store cannot remember."""
        if not self._settings.alerts:
            return
        import tempfile

        name = f"schedtui-{os.geteuid()}-{digest(self._settings.location + self._settings.prefix, 16)}"
        marker = Path(tempfile.gettempdir(), name)
        with suppress(OSError):
            found = marker.lstat()
            if found.st_uid == os.geteuid() and abs(time.time() - found.st_mtime) < FOLD_SECONDS:
                return
            marker.unlink()
        with suppress(OSError):
            marker.touch(0o600, exist_ok=False)
        self.alert(new_alert(time.time(), Topic.SERVER, f"{self._settings.host} cannot use the store", str(error)))

    def run_started(self, row: Row, outlets: Outlets, warn: Warn) -> None:
        for url in outlets.ping_before:
            self._for_run(row, warn, ping, url)
        for url in outlets.healthchecks:
            self._for_run(row, warn, ping, _healthcheck(url, "start", row), b"")

    def run_ended(self, row: Row, task: Task, outlets: Outlets, output: str, warn: Warn) -> None:
        attempt, done = row.attempts[-1], row.status in DONE
        text = output_text(output or attempt.error, colour=False)
        for url in outlets.ping_after + (outlets.ping_on_success if done else outlets.ping_on_failure):
            self._for_run(row, warn, ping, url)
        # An interrupted run can have exited with 0, which healthchecks would take for a success.
        signal = "0" if done else str(attempt.exit_code or "fail")
        body = (
            without_passwords(text if task.stores_output else "")
            .encode()[-_HEALTHCHECK_BODY:]
            .decode(errors="ignore")
            .encode()
        )
        for url in outlets.healthchecks:
            self._for_run(row, warn, ping, _healthcheck(url, signal, row), body)
        recipients = (outlets.mail_always if output else ()) + (() if done else outlets.mail_on_failure)
        if recipients:
            subject = one_line(f"{row.task} {row.status} for {iso(row.slot)} on {attempt.host}")
            arguments = (self._settings.mail, list(dict.fromkeys(recipients)), subject, text or "There was no output.")
            self._routine.send("mail", partial(_deliver, partial(warn, row), mail, *arguments))

    def finish(self) -> None:
        give_up = time.monotonic() + _FINISH_SECONDS
        for courier in (self._urgent, self._routine):
            if not courier.finish(max(give_up - time.monotonic(), 0)):
                self._report(f"some alerts, pings or mail were still not delivered after {_FINISH_SECONDS} seconds")

    def _for_run(self, row: Row, warn: Warn, transport: Callable[..., None], *arguments: Any) -> None:
        self._routine.send(row.task_id, partial(_deliver, partial(warn, row), transport, *arguments))


def _deliver(report: Callable[[str], None], transport: Callable[..., None], *arguments: Any) -> None:
    try:
        transport(*arguments)
    except NotDelivered as error:
        report(str(error))
    except Exception as error:
        report(f"a {transport.__name__} failed with {type(error).__name__}")  # Its own words could quote the URL.


def _healthcheck(url: str, signal: str, row: Row) -> str:
    import uuid

    address, _, query = url.partition("?")
    rid = uuid.uuid5(uuid.NAMESPACE_URL, f"schedtui:{row.id}:{len(row.attempts)}")
    return f"{address.rstrip('/')}/{signal}?{query}{'&' if query else ''}rid={rid}"
