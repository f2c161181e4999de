"""What needs an operator."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from schedtui_engine.alerts.wording import (
    CLASH_ADVICE,
    clash_in_words,
    disagreement_in_words,
    doubt_in_words,
    downtime_in_words,
    failure_in_words,
    how_to_settle,
    how_to_unblock,
    lockout_in_words,
    runs_in_doubt_in_words,
    source_failure_in_words,
    undelivered,
)
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import INVALID, LOCKED_OUT_AFTER, Ack
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER, Activity, Lease, Outage, Server
from schedtui_engine.model.ledger import FAILURES, UNDER_WAY, Row, Status
from schedtui_engine.model.reason import Cause
from schedtui_engine.model.record import digest, sortable
from schedtui_engine.model.schedules import KnownSchedule
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.activity import lookahead, slow_runs
from schedtui_engine.operations.queries.doubt import tasks_in_doubt, tasks_with_runs_in_doubt
from schedtui_engine.operations.queries.overview import GIVEN_UP_SHOWN, Overview
from schedtui_engine.planning.deadlines import is_settled
from schedtui_engine.planning.deployment import schedule_name
from schedtui_engine.planning.draft import MOST_AT_ONCE
from schedtui_engine.planning.parking import LONGEST_WAIT
from schedtui_engine.planning.presence import waiting_for
from schedtui_engine.state.scans import rows_of_slots
from schedtui_engine.store.contract import AFTER_ALL, All, Get, Scan
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import When, iso, span
from schedtui_engine.timing.slots import DAY

_NEWS_FOR = DAY  # Seconds for which an outage or a missed slot stays in view.
_MISSED_SHOWN = 200
_NAMES_SHOWN = 5


class Concern(StrEnum):
    TICKS = "ticks"
    RESTORE = "restore"
    DOUBT = "doubt"
    HELD = "held"
    SCHEDULE = "schedule"
    INVALID = "invalid"
    SERVER = "server"
    GIVEN_UP = "given_up"
    FAILURE = "failure"
    DEADLINE = "deadline"
    AT_RISK = "at_risk"
    RUN = "run"
    WAITING = "waiting"
    BACKFILL = "backfill"
    LOCK = "lock"
    RETIRED = "retired"
    OUTAGE = "outage"
    MISSED = "missed"
    ALERTS = "alerts"
    PAUSE = "pause"


# Only these can be acknowledged. Held work needs a decision, and a server's problem belongs to no single task.
_OF_ONE_TASK = frozenset(
    {Concern.GIVEN_UP, Concern.FAILURE, Concern.DEADLINE, Concern.AT_RISK, Concern.RUN, Concern.WAITING, Concern.LOCK}
)


class Problem(Struct, frozen=True):
    concern: Concern
    subject: str  # The names of tasks, a host, or a word such as `outage`.
    text: str
    urgent: bool = True  # False for news, which leaves `status` healthy.
    task_id: str = ""  # The first, if it is about several.
    row: Row | None = None
    outage: Outage | None = None
    error: str = ""  # The cause of a failure, in one line.
    rows: tuple[Row, ...] = ()  # Every row that it is about, which one action can retry or settle.
    waiting: tuple[Row, ...] = ()  # Rows that wait for those.
    missed: tuple[Row, ...] = ()  # Of an outage: rare slots that it has cost for good.
    invalid_ids: tuple[str, ...] = ()  # The invalid tasks that it is about, which have no row.
    ack: Ack | None = None
    key: str = ""  # Unique in its list, and the same for as long as the cause is.
    line: str = ""  # All of it, in words.

    @property
    def can_be_acknowledged(self) -> bool:
        return bool(self.invalid_ids) or (self.concern in _OF_ONE_TASK and bool(self.rows))

    @property
    def task_ids(self) -> set[str]:
        return {*self.invalid_ids, *(row.task_id for row in self.rows)}

    def __str__(self) -> str:
        return self.line


def problems(operator: Operator, view: Overview, when: When = iso) -> list[Problem]:
    """One for each cause, the urgent ones first. `when` shows a time in the way that the caller's view does."""
    found = [
        *_of_ticks(view, when),
        *_of_restore(operator, view, when),
        *_of_held(view, when),
        *_of_schedules(view, when),
        *_of_invalid_tasks(view),
        *of_code(view),
        *_of_servers(view),
        *_of_given_up(view, when),
        *_of_incidents(operator, view, when),
        *_of_runs(operator, view),
        *_of_deadlines(operator, view, when),
        *_of_risks(operator, view, when),
        *_of_waits(view, when),
        *_of_backfills(view),
        *_of_retired(view),
        *_of_gaps(operator, view, when),
        *(Problem(Concern.ALERTS, "alerts", text) for text in undelivered(view.alerts, view.now)),
        *_of_pauses(view),
    ]
    groups: dict[str, list[Problem]] = defaultdict(list)
    seen = Counter[str]()
    for problem in _with_waiting(view, found):
        if problem.can_be_acknowledged and (ack := view.ack_of(problem.task_id)):
            problem = replace(problem, ack=ack, urgent=False)
        key = _key_of(problem)
        seen[key] += 1
        groups[key if problem.error else f"{key} {seen[key]}"].append(problem)
    merged = (replace(_merged(group, when), key=key) for key, group in groups.items())
    return sorted((replace(each, line=_line(view, each, when)) for each in merged), key=lambda each: not each.urgent)


def is_live(operator: Operator) -> bool:
    """Whether this host can start tasks, and ticks the schedule that is here. If none is, any schedule counts."""
    own, leases, activity = Get(Server, [digest(operator.settings.host)]), All(Lease), All(Activity)
    reading = operator.store.read(own, leases, activity, known := All(KnownSchedule))
    server = reading.one(own)
    if server is None or server.stopped:
        return False
    names = schedules_at(operator.settings, reading[known], [server])
    served = [each for name, each in server.schedules.items() if name in names or not names]
    if any(set(each.unread_sources) - each.source_errors.keys() for each in served):
        return False  # A source's first call has yet to end.
    last_tick = max((each.last_tick or 0 for each in served), default=0) if names else server.last_tick or 0
    here = {lease.id for lease in reading[leases] if lease.host == server.host and lease.expires_at > reading.now}
    stalled = any(each.stalled and each.id in here for each in reading[activity])
    return not stalled and operator.clock.now() - last_tick < TICKS_OVERDUE_AFTER


def schedules_at(settings: Settings, known: list[KnownSchedule], servers: list[Server]) -> set[str]:
    """The names under which the state knows the schedule of these settings, without loading it."""
    if settings.name:
        return {schedule_name(settings)}
    served = [each for server in servers if server.host == settings.host for each in server.schedules.items()]
    files = [*((each.name, each.path) for each in known), *((name, each.path) for name, each in served)]
    return {name for name, path in files if path == settings.schedule}


def _key_of(problem: Problem) -> str:
    """Failures with one error share theirs, unless only some are acknowledged."""
    if problem.error:
        return f"error {problem.error}" + (f" {problem.ack.by} {problem.ack.until}" if problem.ack else "")
    if problem.concern is Concern.BACKFILL and problem.row and problem.row.backfill:
        return f"backfill {problem.row.backfill.id}"
    run = problem.row.id if problem.row and problem.concern is Concern.RUN else ""
    return f"{problem.concern} {problem.task_id or problem.subject} {problem.outage.id if problem.outage else run}"


def _merged(group: list[Problem], when: When) -> Problem:
    if not group[1:]:
        return group[0]
    rows, text = tuple(row for problem in group for row in problem.rows), group[0].text
    if len(names := list(dict.fromkeys(problem.subject for problem in group))) > 1:
        text = f"{len(names):,} tasks failed, the last for {when(max(row.slot for row in rows))}"
        text += f", {counted(count, 'slot')} given up" if (count := sum(row.given_up for row in rows)) else ""
    return replace(
        group[0],
        urgent=any(problem.urgent for problem in group),
        subject=first_of(names, _NAMES_SHOWN),
        text=text,
        rows=rows,
        waiting=tuple({row.id: row for problem in group for row in problem.waiting}.values()),
    )


def _line(view: Overview, problem: Problem, when: When) -> str:
    waiting = first_of(view.labels_of(problem.waiting), 3)
    parts = (
        ": ".join(filter(None, (problem.subject, problem.text, problem.error))),
        f"holding up {waiting}" if waiting else "",
        problem.ack.words(when) if problem.ack else "",
    )
    return "; ".join(filter(None, parts))


def _with_waiting(view: Overview, found: list[Problem]) -> list[Problem]:
    """Lists under each cause all that waits for it, however indirectly. Those rows are no problem of their own."""
    explained: set[str] = set()
    for index, problem in enumerate(found):
        is_cause = problem.concern in (Concern.GIVEN_UP, Concern.FAILURE, Concern.RUN)
        if not (is_cause or (problem.row and problem.concern is Concern.WAITING and problem.row.is_behind_a_failure)):
            continue
        waiting: dict[str, Row] = {}
        ahead = [row.id for row in problem.rows]
        while ahead:
            behind = {row.id: row for row in view.waiting_on.get(ahead.pop(), ()) if row.id not in waiting}
            waiting |= behind
            ahead += behind
        found[index] = replace(problem, waiting=tuple(waiting.values()))
        explained |= waiting.keys()
        # Whether or not a failure is worth an alert by itself, it is urgent once it holds up another task for good.
        if any(row.is_behind_a_failure for row in waiting.values()):
            found[index] = replace(found[index], urgent=True)
    return [e for e in found if not (e.concern is Concern.WAITING and all(row.id in explained for row in e.rows))]


def _of_ticks(view: Overview, when: When) -> Iterator[Problem]:
    if view.last_tick is None:
        yield Problem(Concern.TICKS, "scheduler", "no tick yet; start `schedtui work`, or see `schedtui init`")
    elif not view.ticking:
        stopped = " (`work` was stopped)" if view.servers[0].stopped else ""
        text = f"not ticking{stopped}; last tick {span(view.now - view.last_tick)} ago"
        yield Problem(Concern.TICKS, "scheduler", text)
    elif view.last_tick - view.now > max(view.servers[0].skew, 0) + 60:
        text = f"the clock was set back; the schedule resumes at {when(int(view.last_tick))}"
        yield Problem(Concern.TICKS, "scheduler", f"{text}. If the clock is right now, run `schedtui rewind`")


def _of_pauses(view: Overview) -> Iterator[Problem]:
    together = defaultdict(list)
    for name, own in view.task_pauses.items():
        together[replace(own, task="")].append(name)
    pauses = [("schedule", view.control.pause, "paused"), ("schedule", view.control.maintenance, "in maintenance mode")]
    pauses += [(f"tag {tag}", pause, "paused") for tag, pause in view.control.tag_pauses.items()]
    pauses += [(first_of(names, _NAMES_SHOWN), pause, "paused") for pause, names in together.items()]
    for subject, pause, words in pauses:
        if pause and pause.lasts(view.now):
            until = f" for another {span(pause.until - view.now)}" if pause.until else ""
            reason = f": {pause.reason}" if pause.reason else ""
            yield Problem(Concern.PAUSE, subject, f"{words}{until}, by {pause.by}{reason}", urgent=False)


def _of_restore(operator: Operator, view: Overview, when: When) -> Iterator[Problem]:
    if view.unnoticed_restore:
        text = f"the state has gone back in time ({view.unnoticed_restore}); the next tick holds what may have run"
        text += ". If it is a whole copy, made after every runner had stopped, run `schedtui restored --nothing-lost`"
        yield Problem(Concern.RESTORE, "restore", text)
        return
    if restore := view.control.unsettled_restore:
        slots = tuple(row for row in view.open if _is_of_the_restore(view, row))
        what = f"restored from a backup of {when(int(restore.backup_at))}" if restore.backup_at else "emptied"
        text = f"the state was {what}; held until `schedtui restored --resolve` or `--replay`: "
        yield Problem(Concern.RESTORE, "restore", text + counted(sum(row.count for row in slots), "slot"), rows=slots)
    if names := tasks_in_doubt(operator, view):
        yield Problem(Concern.DOUBT, "restore", doubt_in_words(names))
    if names := tasks_with_runs_in_doubt(operator, view):
        yield Problem(Concern.DOUBT, "restore", runs_in_doubt_in_words(names))


def _is_of_the_restore(view: Overview, row: Row) -> bool:
    return bool(view.control.unsettled_restore) and row.may_have_run


def _of_held(view: Overview, when: When) -> Iterator[Problem]:
    """One for each task, or for each dynamic source whose tasks were away."""
    groups = defaultdict(list)
    for row in view.open:
        if row.is_held and not _is_of_the_restore(view, row):
            task = view.by_id.get(row.task_id)
            source = task.dynamic_source if task and row.cause is Cause.AWAY else ""
            concern = Concern.RESTORE if row.may_have_run or row.held_key else Concern.HELD
            groups[concern, source, "" if source else row.task_id].append(row)
    for (concern, source, _), rows in groups.items():
        assert rows[-1].reason
        is_many = len({row.task_id for row in rows}) > 1
        text = f"{counted(sum(row.count for row in rows), 'slot')} held: {rows[-1].reason.words(when)}. "
        text += how_to_settle(rows[-1], f"--tag {quote(source)}" if is_many else "")
        problem = _about(concern, view, rows, text)
        yield replace(problem, subject=source, task_id="", row=None) if is_many else problem


def _of_schedules(view: Overview, when: When) -> Iterator[Problem]:
    for schedule in view.schedules:
        texts = [f"it is down. {downtime_in_words(schedule, when)}"] if schedule.stranded_count else []
        if not schedule.down:
            texts += [disagreement_in_words(hosts)] if (hosts := schedule.disagreeing_hosts) else []
            clashes = list(map(clash_in_words, schedule.clashes.values()))
            texts += [f"{_some(clashes, ' ')} {CLASH_ADVICE}"] if clashes else []
        yield from (Problem(Concern.SCHEDULE, schedule.name, text) for text in texts)
        # It may be a rolling deploy, but it may also be two projects whose files are both called schedule.py.
        if not schedule.disagreeing_hosts and (hosts := schedule.overlapping_hosts(view.now - TICKS_OVERDUE_AFTER)):
            yield Problem(Concern.SCHEDULE, schedule.name, disagreement_in_words(hosts, is_long=False), urgent=False)


def _some(texts: list[str], separator: str) -> str:
    return separator.join(texts[:3]) + (f" (and {len(texts) - 3:,} more)" if texts[3:] else "")


def _of_invalid_tasks(view: Overview) -> Iterator[Problem]:
    """One for each dynamic source, and one more for each acknowledgement of its tasks."""
    invalid = any(answer.invalid for schedule in view.schedules for answer in schedule.answers.values())
    groups = defaultdict(list)
    for task in view.tasks if invalid else ():
        if task.error and task.id not in view.retired:
            ack = view.ack_of(task.id)
            groups[task.dynamic_source, ack if ack and ack.ending == INVALID else None].append(task)
    for (source, ack), tasks in groups.items():
        text = f"gives invalid tasks, which do not run: {_some([f'{e.name}: {e.error}' for e in tasks], '; ')}"
        yield Problem(Concern.INVALID, source, text, not ack, ack=ack, invalid_ids=tuple(task.id for task in tasks))


def of_code(view: Overview) -> Iterator[Problem]:
    """Schedules that do not load, and dynamic sources that fail. Each stands until that schedule goes on elsewhere."""
    ticks = {each.name: each.last_tick for each in view.schedules}
    for server in view.servers:
        for name, served in server.schedules.items():
            if server.stopped or server.has_left(name, ticks.get(name, 0), view.settings.outage_after):
                continue
            if served.load_error:
                text = f"its schedule {name} does not load: {served.load_error}"
                if view.now - served.heard_at >= view.settings.outage_after:
                    gone = quote(server.host if name in ticks else name)
                    text += f" (if it is gone for good, run `schedtui servers --forget {gone}`)"
                yield Problem(Concern.SERVER, server.host, text)
            for source, error in served.source_errors.items():
                effect = source_failure_in_words(has_answered=source not in served.unread_sources)
                yield Problem(Concern.SERVER, server.host, f"its dynamic source {source} fails, so {effect}: {error}")


def _of_servers(view: Overview) -> Iterator[Problem]:
    last_tick, outage_after = view.last_tick or 0, view.settings.outage_after
    for server in view.servers:
        if server.refusal and (view.now - server.heard_at < _NEWS_FOR or server is view.servers[0]):
            yield Problem(Concern.SERVER, server.host, server.refusal)
        elif server.is_silent(last_tick, outage_after) and (
            names := waiting_for(server, view.servers, view.task_list.host_bound, view.open, view.now)
        ):
            waits = f"{first_of(names, 3)} {'wait' if names[1:] else 'waits'} for it"
            text = f"silent for {span(view.now - (server.last_tick or 0))}, and {waits}"
            yield Problem(Concern.SERVER, server.host, text)
    for id, activity in view.activity.items():
        for text in filter(None, (activity.stalled, activity.behind)):
            yield Problem(Concern.SERVER, view.live_leases[id].host, text)
    hosts = {server.host for server in view.servers}
    for task in view.task_list.host_bound if view.ticking else ():
        if hosts.isdisjoint(task.hosts):
            text = f"runs {task.host_rule}, and no such server has ticked it"
            yield Problem(Concern.RETIRED, task.name, text, urgent=False, task_id=task.id)


def _of_given_up(view: Overview, when: When) -> Iterator[Problem]:
    by_task = defaultdict(list)
    for row in view.given_up:
        by_task[row.task_id].append(row)
    for task_id, rows in by_task.items():
        if _left_with_its_data(view, task_id):
            continue
        at_least = "at least " if len(view.given_up) == GIVEN_UP_SHOWN else ""
        text = failure_in_words(rows[-1], when) + (f", and {at_least}{len(rows) - 1} more" if rows[1:] else "")
        yield _about(Concern.GIVEN_UP, view, rows, text, _error_of(rows[-1]))


def _of_incidents(operator: Operator, view: Overview, when: When) -> Iterator[Problem]:
    incidents = [incident for incident in view.incidents.values() if incident.id not in view.retired]
    ids = [incident.run_id for incident in incidents]
    rows = {row.id: row for row in operator.store.find(Get(Row, ids))} if ids else {}
    for incident in sorted(incidents, key=lambda incident: -incident.slot):
        if not (row := rows.get(incident.run_id)):
            continue
        if incident.locked_out >= LOCKED_OUT_AFTER:
            yield _about(Concern.LOCK, view, [row], lockout_in_words(incident))
        elif incident.status and not row.given_up:
            failed = _as_it_failed(row)
            text = failure_in_words(failed, when) + _next_try(view, row, incident.failures)
            error = _error_of(failed)
            owed = (each for each in view.unsettled(incident.id) if each.owed and each.status in FAILURES)
            alike = [each for each in owed if each.id != row.id and _error_of(each) == error]
            # It is urgent once it is worth an alert: not between a slot's attempts, nor before `alert(after=)`.
            yield replace(_about(Concern.FAILURE, view, [*alike, row], text, error), urgent=incident.alerted_failure)


def _next_try(view: Overview, row: Row, failures: int) -> str:
    if row.status in UNDER_WAY:
        return ", being tried again"
    if row.owed and not view.settings.auto_catch_up and row.retry_wait is None:
        return ", owed until a catch-up"
    if row.owed and row.retry_at:
        return f", next try in {span(row.retry_at - view.now)}" if row.retry_at > view.now else ", retry due"
    return f", {failures} times in a row" if failures > 1 and not row.attempt_limit else ""


def _as_it_failed(row: Row) -> Row:
    """A row that is being tried again, or was deferred since, no longer has the status of its failure."""
    ended = tuple(attempt for attempt in row.attempts if attempt.status in FAILURES)
    return replace(row, status=ended[-1].status, attempts=ended) if ended else row


def _error_of(row: Row) -> str:
    return row.last.error_line if row.last else ""


def _of_runs(operator: Operator, view: Overview) -> Iterator[Problem]:
    for (task_id, name), count in Counter((row.task_id, view.label_of(row)) for row in view.running).items():
        if count >= MOST_AT_ONCE:
            yield Problem(Concern.RUN, name, f"{count} runs are still running, so no more start", task_id=task_id)
    slow = {row.id: usual for row, usual in slow_runs(operator, view)}
    for row in view.running:
        attempt = row.attempts[-1]
        if row.owner not in view.live_leases:
            yield _about(Concern.RUN, view, [row], f"its runner on {attempt.host} is gone; the next tick marks it lost")
        elif row.overdue:
            text = f"overdue: running for {span(view.now - attempt.started_at)} on {attempt.host}"
            yield _about(Concern.RUN, view, [row], text)
        elif row.id in slow:  # It may only have more to do than usual, so it is urgent only if it holds up others.
            incident = view.incidents.get(row.task_id)
            holds_up = row.id in view.waiting_on or bool(incident and incident.locked_out >= LOCKED_OUT_AFTER)
            text = (
                f"has run for {span((view.now - attempt.started_at) // 60 * 60)}; usually {span(max(slow[row.id], 1))}"
            )
            yield replace(_about(Concern.RUN, view, [row], text), urgent=holds_up)


def _of_deadlines(operator: Operator, view: Overview, when: When) -> Iterator[Problem]:
    rows = rows_of_slots(operator.store, [(e.id, e.slot) for e in view.breaches if e.id not in view.retired])
    for breach in view.breaches:
        if (row := rows.get((breach.id, breach.slot))) and not is_settled(row):
            why = f": {row.reason.words(when)}" if row.reason and row.status is not Status.RUNNING else ""
            text = f"not done by {when(breach.deadline)}; its slot of {when(breach.slot)} is {row.status}{why}"
            yield _about(Concern.DEADLINE, view, [row], text)


def _of_risks(operator: Operator, view: Overview, when: When) -> Iterator[Problem]:
    risks = lookahead(operator, view).at_risk() if view.open and view.task_list.has_deadlines else []
    for risk in {each.task.id: each for each in reversed(risks)}.values():
        text = f"at risk of not being done by {when(risk.deadline)}: {risk.words(when)}"
        row = risk.step.row  # None until its slot is due.
        yield Problem(Concern.AT_RISK, risk.task.label, text, False, risk.task.id, row, rows=(row,) if row else ())


def _of_waits(view: Overview, when: When) -> Iterator[Problem]:
    """One for each task whose failures hold up other tasks for good, and one for each task that has waited long."""
    causes = (Cause.NOT_READY, Cause.NEEDS, Cause.RESOURCE)
    behind, others = defaultdict(list), defaultdict(list)
    for row in view.open:
        if row.reason and row.cause in causes and row.status not in FAILURES | {Status.RUNNING}:
            if row.is_behind_a_failure:
                behind[row.reason.task].append(row)
            elif view.now - row.waits_from >= LONGEST_WAIT or (row.cause is Cause.NEEDS and row.reason.note):
                others[row.task_id].append(row)
    for rows in (*behind.values(), *others.values()):
        oldest = min(rows, key=lambda row: row.slot)
        reason, waited = view.waits_for(oldest) or oldest.reason, view.now - oldest.waits_from
        assert reason
        text = f"its slot of {when(oldest.slot)} has not started after {span(waited)}: {reason.words(when)}"
        text += f" ({len(rows) - 1:,} more wait too)" if rows[1:] else ""
        text += f". {how_to_unblock(reason)}" if oldest.is_behind_a_failure else ""
        problem = _about(Concern.WAITING, view, [*(row for row in rows if row is not oldest), oldest], text)
        yield replace(problem, urgent=oldest.is_behind_a_failure or waited >= LONGEST_WAIT)


def _of_backfills(view: Overview) -> Iterator[Problem]:
    left = defaultdict(list)
    for row in (row for row in view.open if row.backfill):
        assert row.backfill
        left[row.backfill.id, row.backfill.size].append(row)
    for (id, size), rows in left.items():
        running = sum(row.status is Status.RUNNING for row in rows)
        text = f"backfill: {size - len(rows):,} of {size:,} ended, {running} running"
        text += f", {failed:,} to be tried again" if (failed := sum(row.status in FAILURES for row in rows)) else ""
        text += f". `schedtui cancel {id}` stops it."
        names = first_of(sorted(view.labels_of(rows)), 3)
        yield Problem(Concern.BACKFILL, names, text, urgent=False, row=rows[0])


def _of_retired(view: Overview) -> Iterator[Problem]:
    stranded = defaultdict(list)
    for row in view.open:  # A slot that is merely waiting may be about to start under another release.
        if (
            row.owed
            and row.task_id in view.retired
            and (row.for_later or row.status is not Status.WAITING)
            and not row.is_held
        ):
            stranded[row.task_id].append(row)
    for task_id, rows in stranded.items():
        task = view.by_id[task_id]
        if not _left_with_its_data(view, task_id) and (task.per_host or task.own_host in ("", *_ticking_hosts(view))):
            text = f"no server defines it, and it still owes {counted(sum(row.count for row in rows), 'slot')}"
            yield replace(_about(Concern.RETIRED, view, rows, text), row=None)


def _ticking_hosts(view: Overview) -> list[str]:
    return [server.host for server in view.ticking]


def _left_with_its_data(view: Overview, task_id: str) -> bool:
    return task_id in view.retired and bool(view.by_id[task_id].dynamic_source)


def _of_gaps(operator: Operator, view: Overview, when: When) -> Iterator[Problem]:
    owed = [row for row in view.open if row.owed and row.cause is Cause.DOWNTIME and not row.attempts]
    # The slots of a paused task wait on purpose, and the pause has a notice of its own.
    owed = [row for row in owed if not _is_paused(view, row.task_id)]
    lost = list(_rare_slots_lost(operator, view))
    for outage in view.outages:
        count = sum(row.count for row in owed if row.slot <= outage.end and row.through >= outage.start)
        if count or view.now - outage.end < _NEWS_FOR:
            missed = tuple(row for row in lost if outage.start <= row.through <= outage.end)
            lost = [row for row in lost if not outage.start <= row.through <= outage.end]
            text = f"no tick for {span(outage.end - outage.start)} until {when(int(outage.end))}"
            text += f"; {counted(count, 'slot')} still owed" if count else ""
            text += f"; missed for good: {first_of(view.labels_of(missed), _NAMES_SHOWN)}" if missed else ""
            yield Problem(Concern.OUTAGE, "outage", text, urgent=count > 0, outage=outage, missed=missed)
    for row in lost:
        text = f"missed its slot of {when(row.through)}, and it will not be replayed"
        yield replace(_about(Concern.MISSED, view, [row], text), urgent=False)


def _is_paused(view: Overview, task_id: str) -> bool:
    return task_id in view.by_id and view.control.pause_reason(view.by_id[task_id], view.now) is not None


def _rare_slots_lost(operator: Operator, view: Overview) -> Iterator[Row]:
    """Slots that were missed for good by tasks which run once a day or less, since their next run is far off."""
    start, stop = f"{Status.MISSED}:{sortable(view.now - _NEWS_FOR)}", f"{Status.MISSED}:{AFTER_ALL}"
    for row in operator.store.find(Scan(Row, "by_status", start, stop, True, _MISSED_SHOWN)):
        task = None if row.task_id in view.retired else view.by_id.get(row.task_id)
        is_lost = row.cause in (Cause.DOWNTIME, Cause.ALREADY_PAST) and not row.owed
        if task and is_lost and not task.timing.first(row.through + 1, row.through + DAY - 3600):
            yield row


def _about(concern: Concern, view: Overview, rows: list[Row], text: str, error: str = "") -> Problem:
    row = rows[-1]
    return Problem(concern, view.label_of(row), text, task_id=row.task_id, row=row, error=error, rows=tuple(rows))
