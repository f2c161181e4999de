"""What needs an operator."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER, Outage, Server
from schedtui_engine.model.ledger import FAILURES, LOCKED_OUT_AFTER, UNDER_WAY, Row
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import digest
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import GIVEN_UP_SHOWN, Overview
from schedtui_engine.planning.alerts import failure_in_words
from schedtui_engine.planning.draft import MOST_AT_ONCE
from schedtui_engine.planning.presence import is_silent
from schedtui_engine.store.contract import Get
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import iso, span

_NEWS_FOR = 86400  # Seconds for which an outage or a silent server stays in view.


class Concern(StrEnum):
    TICKS = "ticks"
    SERVER = "server"
    GIVEN_UP = "given_up"
    FAILURE = "failure"
    RUN = "run"
    LOCK = "lock"
    RETIRED = "retired"
    OUTAGE = "outage"
    PAUSE = "pause"


class Problem(Struct, frozen=True):
    concern: Concern
    subject: str  # A task's name, a host, or a word such as `outage`.
    text: str
    urgent: bool = True  # False for news, which leaves `status` healthy.
    task_id: str = ""
    row: Row | None = None
    outage: Outage | None = None

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}"


def problems(operator: Operator, view: Overview) -> list[Problem]:
    """The urgent ones first."""
    found = [*_of_ticks(view), *_of_servers(view), *_of_tasks(operator, view), *_of_runs(view), *_of_gaps(view)]
    return sorted(found, key=lambda problem: not problem.urgent)


def is_live(operator: Operator) -> bool:
    """Whether this host ticks."""
    server = operator.store.get(Server, digest(operator.settings.host))
    if server is None or server.stopped or server.last_tick is None:
        return False
    return operator.clock.now() - server.last_tick < TICKS_OVERDUE_AFTER


def _of_ticks(view: Overview) -> Iterator[Problem]:
    if view.last_tick is None:
        yield Problem(Concern.TICKS, "scheduler", "no tick yet; start `schedtui work`, or see `schedtui init`")
    elif not view.ticking:
        stopped = " (`work` was stopped)" if view.servers[0].stopped else ""
        yield Problem(
            Concern.TICKS, "scheduler", f"not ticking{stopped}; last tick {span(view.now - view.last_tick)} ago"
        )
    elif view.last_tick - view.now > max(view.servers[0].skew, 0) + 60:
        text = f"the clock was set back; the schedule resumes at {iso(int(view.last_tick))}"
        yield Problem(Concern.TICKS, "scheduler", text)
    for pause, words in ((view.control.pause, "paused"), (view.control.maintenance, "in maintenance mode")):
        if pause and pause.lasts(view.now):
            until = f" for another {span(pause.until - view.now)}" if pause.until else ""
            reason = f": {pause.reason}" if pause.reason else ""
            yield Problem(Concern.PAUSE, "schedule", f"{words}{until}, by {pause.by}{reason}", urgent=False)


def _of_servers(view: Overview) -> Iterator[Problem]:
    for server in view.servers:
        silent_for = view.now - (server.last_tick or view.now)
        if silent_for > _NEWS_FOR and server is not view.servers[0]:
            continue
        if server.load_error and not server.stopped:
            yield Problem(Concern.SERVER, server.host, f"its schedule does not load: {server.load_error}")
        elif server.refusal:
            yield Problem(Concern.SERVER, server.host, server.refusal)
        elif is_silent(server, view.last_tick or 0, view.settings.outage_after):
            yield Problem(Concern.SERVER, server.host, f"silent for {span(silent_for)}")


def _of_tasks(operator: Operator, view: Overview) -> Iterator[Problem]:
    given_up = Counter(row.task_id for row in view.given_up)
    for task_id, row in {row.task_id: row for row in view.given_up}.items():
        at_least = "at least " if len(view.given_up) == GIVEN_UP_SHOWN else ""
        more = f", and {at_least}{given_up[task_id] - 1} more" if given_up[task_id] > 1 else ""
        yield Problem(Concern.GIVEN_UP, row.task, failure_in_words(row) + more, task_id=task_id, row=row)

    incidents = [incident for incident in view.incidents.values() if incident.id not in view.retired]
    ids = [incident.run_id for incident in incidents]
    rows = {row.id: row for row in operator.store.find(Get(Row, ids))} if ids else {}
    for incident in sorted(incidents, key=lambda incident: -incident.slot):
        if not (each := rows.get(incident.run_id)):
            continue
        if incident.locked_out >= LOCKED_OUT_AFTER:
            text = f"met its overlap lock {incident.locked_out} times running"
            yield Problem(Concern.LOCK, each.task, text, task_id=incident.id, row=each)
        elif incident.status and not each.given_up:
            text = failure_in_words(_as_it_failed(each))
            if each.status in UNDER_WAY:
                text += ", being tried again"
            elif each.owed and not view.settings.auto_catch_up:
                text += ", owed until a catch-up"
            elif each.owed and each.retry_at:
                text += f", next try in {span(each.retry_at - view.now)}" if each.retry_at > view.now else ", retry due"
            elif incident.failures > 1 and not each.attempt_limit:
                text += f", {incident.failures} times running"
            yield Problem(Concern.FAILURE, each.task, text, task_id=incident.id, row=each)

    for task_id in view.retired:
        if owed := view.owed(task_id):
            text = f"no server defines it, and it still owes {counted(owed, 'slot')}"
            yield Problem(Concern.RETIRED, view.by_id[task_id].name, text, task_id=task_id)

    for task in view.tasks if view.ticking else ():
        if task.hosts and task.dormant == task.host_rule and task.id not in view.retired:
            text = f"runs {task.dormant}, and no such server has ticked it"
            yield Problem(Concern.RETIRED, task.name, text, urgent=False, task_id=task.id)


def _as_it_failed(row: Row) -> Row:
    """A row that is being tried again, or was deferred since, no longer has the status of its failure."""
    ended = tuple(attempt for attempt in row.attempts if attempt.status in FAILURES)
    return replace(row, status=ended[-1].status, attempts=ended) if ended else row


def _of_runs(view: Overview) -> Iterator[Problem]:
    for (task_id, name), count in Counter((row.task_id, row.task) for row in view.running).items():
        if count >= MOST_AT_ONCE:
            yield Problem(Concern.RUN, name, f"{count} runs are still running, so no more start", task_id=task_id)
    for row in view.running:
        attempt = row.attempts[-1]
        if row.owner not in view.live_leases:
            text = f"its runner on {attempt.host} is gone; the next tick marks it lost"
        elif row.overdue:
            text = f"overdue: running for {span(view.now - attempt.started_at)} on {attempt.host}"
        else:
            continue
        yield Problem(Concern.RUN, row.task, text, task_id=row.task_id, row=row)


def _of_gaps(view: Overview) -> Iterator[Problem]:
    owed = [row for row in view.open if row.owed and row.cause is Cause.DOWNTIME and not row.attempts]
    for outage in view.outages:
        count = sum(row.count for row in owed if row.slot <= outage.end and row.through >= outage.start)
        if count or view.now - outage.end < _NEWS_FOR:
            text = f"no tick for {span(outage.end - outage.start)} until {iso(int(outage.end))}"
            text += f"; {counted(count, 'slot')} still owed" if count else ""
            yield Problem(Concern.OUTAGE, "outage", text, urgent=count > 0, outage=outage)
