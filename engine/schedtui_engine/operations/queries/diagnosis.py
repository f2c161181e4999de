"""What commonly goes wrong in a set-up, each with its fix."""

import os
import stat
from collections.abc import Iterator
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from schedtui_engine.alerts.wording import DISAGREEMENT_ADVICE
from schedtui_engine.config.loading import SECRET_SETTINGS
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER
from schedtui_engine.model.release import Release
from schedtui_engine.operations.operator import BlankStore, Operator
from schedtui_engine.operations.queries.health import of_code, schedules_at
from schedtui_engine.operations.queries.overview import Overview
from schedtui_engine.store.opening import sqlite_path
from schedtui_engine.text.masking import without_passwords
from schedtui_engine.timing.moments import span

_SKEW_WORTH_NOTING = 5
_SET_THE_CLOCK = "Keep the clocks of the servers and of the store in step, with NTP."


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Finding(Struct, frozen=True):
    verdict: Severity
    subject: str
    text: str
    fix: str = ""


def of_state(operator: Operator, view: Overview) -> list[Finding]:
    return [*_of_store(operator, view), _of_ticks(view), *_of_servers(view), *_of_clocks(operator, view)]


def of_set_up(settings: Settings, release: Release | None) -> list[Finding]:
    """The checks that need only this machine, and no store."""
    return [*_of_state_file(settings), *_of_exposure(settings), *of_alerts(settings, release)]


def _of_store(operator: Operator, view: Overview) -> Iterator[Finding]:
    if isinstance(operator.store, BlankStore):
        yield Finding(Severity.OK, "state", str(operator.store.absence))
        return
    yield Finding(Severity.OK, "state", f"{operator.store.label} answers.")
    yield from (Finding(Severity.WARNING, "state", text) for text in operator.store.warnings())
    if Path(operator.settings.schedule).exists() and view.settings.environment != operator.settings.environment:
        text = f"It belongs to the environment {view.settings.environment}, not to {operator.settings.environment}."
        yield Finding(Severity.PROBLEM, "state", text, "Give each environment its own `state` or `prefix`.")


def _of_ticks(view: Overview) -> Finding:
    start = "Start `schedtui work`, or let `schedtui init --install` add the cron line."
    if view.last_tick is None:
        return Finding(Severity.PROBLEM, "ticks", "The scheduler has never run, so no task runs either.", start)
    names = schedules_at(view.settings, view.schedules, view.servers)
    ticks = [each.last_tick for each in view.schedules if each.name in names]
    if view.ticking and ticks and view.now - max(ticks) >= TICKS_OVERDUE_AFTER:
        text = f"Other schedules tick, but this one last did {span(view.now - max(ticks))} ago."
        return Finding(Severity.PROBLEM, "ticks", text, start)
    last = f"{span(max(view.now - view.last_tick, 0))} ago, on {view.servers[0].host}"
    if view.ticking:
        return Finding(Severity.OK, "ticks", f"The last tick was {last}.")
    fix = f"{start} If you have done so, check that cron or the unit is running, and that it uses this state."
    return Finding(Severity.PROBLEM, "ticks", f"The scheduler is not running. The last tick was {last}.", fix)


def _of_servers(view: Overview) -> Iterator[Finding]:
    for problem in of_code(view):
        yield Finding(
            Severity.PROBLEM, "servers", f"On {problem.subject}, {problem.text}", "Run `schedtui check` there."
        )
    if any(server.differs_from(view.ticking, name) for server in view.ticking for name in server.schedules):
        fix = f"{DISAGREEMENT_ADVICE} `schedtui servers` shows which has which."
        yield Finding(Severity.WARNING, "servers", "The servers run different schedules.", fix)


def _of_clocks(operator: Operator, view: Overview) -> Iterator[Finding]:
    skews = {server.host: server.skew for server in view.ticking}
    skews |= {operator.settings.host: view.now - view.store_now} if operator.store.shared else {}
    for host, skew in skews.items():
        if abs(skew) >= _SKEW_WORTH_NOTING:
            text = f"The clock of {host} is {span(skew)} {'ahead of' if skew > 0 else 'behind'} the store's."
            verdict = Severity.PROBLEM if abs(skew) > view.settings.min_gap else Severity.WARNING
            yield Finding(verdict, "clock", text, _SET_THE_CLOCK)
    for server in view.servers:
        if server.refusal and server.host not in skews:
            yield Finding(Severity.PROBLEM, "clock", server.refusal, _SET_THE_CLOCK)


def _of_state_file(settings: Settings) -> Iterator[Finding]:
    if not (path := sqlite_path(settings.location)):
        return
    folder = next(each for each in path.parents if os.path.lexists(each))
    for each in (folder, path, Path(f"{path}-wal"), Path(f"{path}-shm")):
        if os.path.lexists(each) and not os.access(each, os.R_OK | os.W_OK):
            fix = "Run schedtui as its owner, or give it to the scheduler's user, with chown and chmod u+rw."
            yield Finding(Severity.PROBLEM, "permissions", f"This user cannot read and write {each}.", fix)


def _of_exposure(settings: Settings) -> Iterator[Finding]:
    schedule = Path(settings.schedule)
    file = schedule.with_name("schedtui.toml")
    for each in (schedule, file):
        if _mode(each) & stat.S_IWOTH:
            text = f"Anyone on this machine can change {each}, and so run any command as the scheduler."
            yield Finding(Severity.WARNING, "permissions", text, "Take that away with chmod o-w.")
    secrets = [*settings.alerts, *(getattr(settings, name) for name in SECRET_SETTINGS if name != "alerts")]
    secrets += [settings.state] if without_passwords(settings.state) != settings.state else []
    if _mode(file) & stat.S_IROTH and any(secret and secret.encode() in file.read_bytes() for secret in secrets):
        text = f"Anyone on this machine can read {file}, which holds a password or a secret URL."
        yield Finding(Severity.WARNING, "permissions", text, "Use chmod o-r, or write the value as ${VARIABLE}.")


def of_alerts(settings: Settings, release: Release | None) -> Iterator[Finding]:
    urls = {f"Alert URL {number}": url for number, url in enumerate(settings.alerts, 1)}
    urls |= {"The `mail` URL": settings.mail} if settings.mail else {}
    if release:
        own = ((task, release.outlets.get(task.definition_id)) for task in release.tasks)
        named = {url: (task, n) for task, outlets in own if outlets for n, url in enumerate(outlets.alerts, 1)}
        urls |= {f"{task.place}: alert URL {n} of {task.name}": url for url, (task, n) in named.items()}
    if urls and not find_spec("apprise"):
        text = "An alert or mail URL is set, but nothing can be sent without the `alerts` extra."
        yield Finding(Severity.PROBLEM, "alerts", text, """In schedtui's folder, run: pip install ".[alerts]\"""")
    elif wrong := [name for name, url in urls.items() if not _is_apprise_url(url)]:
        text = f"{wrong[0]} is not one that Apprise understands."
        yield Finding(Severity.PROBLEM, "alerts", text, "Compare it with Apprise's page for that service.")
    elif not (settings.alerts or settings.heartbeat_url) and Path(settings.schedule).exists():
        fix = "Set `alerts` to hear of failures, and `heartbeat_url` to hear of a scheduler that has died."
        yield Finding(Severity.WARNING, "alerts", "Nobody would be told of a failure.", fix)
    elif urls:
        yield Finding(Severity.OK, "alerts", "Apprise understands every URL.")


def _is_apprise_url(url: str) -> bool:
    import apprise

    return apprise.Apprise.instantiate(url) is not None


def _mode(path: Path) -> int:
    try:
        return path.stat().st_mode
    except OSError:
        return 0
