"""The typed results that `Client` returns and `--json` prints. Their fields are the JSON's, and times are in UTC."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, overload

from msgspec import Struct, structs, to_builtins

from schedtui.presentation.marks import state_in_a_word
from schedtui.presentation.rows import summary
from schedtui.presentation.timings import as_cron, timing_in_words
from schedtui_engine.model.fleet import ServedSchedule
from schedtui_engine.model.ledger import Row, Source, Status, Value
from schedtui_engine.timing.moments import iso

if TYPE_CHECKING:  # `work` logs rows, and must not pay for the queries.
    from schedtui_engine.model.control import Audit, Pause
    from schedtui_engine.model.fleet import Lock, Outage, ServedSchedule, Server
    from schedtui_engine.model.task import Task
    from schedtui_engine.operations.actions.pausing import Resumed
    from schedtui_engine.operations.queries.health import Problem
    from schedtui_engine.operations.queries.last_runs import LastRuns
    from schedtui_engine.operations.queries.overview import Overview
    from schedtui_engine.operations.queries.search import Match
    from schedtui_engine.operations.queries.states import StateHealth
    from schedtui_engine.operations.queries.why import Answer
    from schedtui_engine.state.risks import Outlook

_ENCODER = json.JSONEncoder(default=lru_cache(16384)(lambda moment: iso(moment.timestamp())))


@overload
def at(instant: float) -> datetime: ...
@overload
def at(instant: float | None) -> datetime | None: ...
def at(instant: float | None) -> datetime | None:
    return None if instant is None else datetime.fromtimestamp(instant, UTC)


def to_json(value: Any) -> str:
    """One line. Anything but ASCII is escaped, so that no control character reaches a terminal."""
    return _ENCODER.encode(to_builtins(value, builtin_types=(datetime,)))


class RowInfo(Struct, frozen=True, kw_only=True):
    """One row of the ledger: a slot, an extra run, or a stretch of `count` slots that did not run."""

    id: str
    task: str
    key: str
    slot: datetime
    through: datetime
    count: int
    status: Status
    owed: bool
    given_up: bool
    source: Source
    attempts: int
    exit_code: int | None
    reason: str | None
    error: str | None
    warning: str | None
    host: str | None
    started_at: datetime | None
    finished_at: datetime | None
    retry_at: datetime | None
    params: dict[str, Value]
    summary: str | None  # The error in one line.
    backfill: str | None  # The id of the backfill that asked for it.

    @staticmethod
    def of(row: Row) -> RowInfo:
        last = row.last
        return RowInfo(
            id=row.id,
            task=row.task,
            key=row.key,
            slot=at(row.slot),
            through=at(row.through),
            count=row.count,
            status=row.status,
            owed=row.owed,
            given_up=row.given_up,
            source=row.trigger,
            attempts=len(row.attempts),
            exit_code=last.exit_code if last else None,
            reason=row.reason_text or None,
            error=(last.error or None) if last else None,
            warning=row.warning or None,
            host=last.host if last else None,
            started_at=at(last.started_at) if last else None,
            finished_at=at(last.finished_at) if last else None,
            retry_at=at(row.retry_at),
            params=row.params,
            summary=(summary(last) or None) if last else None,
            backfill=row.backfill.id if row.backfill else None,
        )


class OutputInfo(RowInfo, frozen=True, kw_only=True):
    """A row, with what one of its attempts printed."""

    attempt: int
    output: str  # As the task wrote it, so escape it before it goes into a page.

    @staticmethod
    def of_attempt(row: Row, attempt: int, output: str) -> OutputInfo:
        return OutputInfo(**structs.asdict(RowInfo.of(row)), attempt=attempt, output=output)


class MatchInfo(RowInfo, frozen=True, kw_only=True):
    """A row, with a line that one of its attempts printed."""

    attempt: int
    line_number: int
    line: str

    @staticmethod
    def of_match(match: Match) -> MatchInfo:
        row = structs.asdict(RowInfo.of(match.row))
        return MatchInfo(**row, attempt=match.attempt, line_number=match.line_number, line=match.line)


class TaskInfo(Struct, frozen=True, kw_only=True):
    key: str
    name: str
    kind: str
    when: str  # Its timing in words.
    expression: str | None  # None for a timing that cron cannot express.
    timezone: str
    repeat_seconds: int | None
    next_runs: list[datetime]
    on_one_server: bool
    without_overlapping: bool
    background: bool
    replay_on_catchup: bool
    paused: bool
    state: str
    owed: int
    command: str
    description: str | None
    tags: list[str]
    last_run: RowInfo | None  # The newest slot in which something ran.
    last_success: RowInfo | None

    @staticmethod
    def of(view: Overview, task: Task, last: LastRuns, next_runs: list[int]) -> TaskInfo:
        return TaskInfo(
            key=task.key,
            name=task.name,
            kind=task.kind.value,
            when=timing_in_words(task),
            expression=as_cron(task),
            timezone=task.timing.zone,
            repeat_seconds=task.timing.repeat_seconds or None,
            next_runs=[at(slot) for slot in next_runs],
            on_one_server=not task.own_host,
            without_overlapping=task.lock_minutes is not None,
            background=task.background,
            replay_on_catchup=task.replay is not None,
            paused=view.control.pause_reason(task, view.now) is not None,
            state=state_in_a_word(view, task, last),
            owed=view.owed(task.id),
            command=task.summary,
            description=task.description or None,
            tags=list(task.tags),
            last_run=RowInfo.of(last.run) if last.run else None,
            last_success=RowInfo.of(last.success) if last.success else None,
        )


class StatusInfo(Struct, frozen=True, kw_only=True):
    healthy: bool
    problems: list[str]
    notices: list[str]
    last_tick: datetime | None
    paused: bool
    paused_tasks: list[str]
    maintenance: bool
    running: int
    owed: int
    tasks: int
    environment: str

    @staticmethod
    def of(view: Overview, problems: list[Problem]) -> StatusInfo:
        return StatusInfo(
            healthy=not any(each.urgent for each in problems),
            problems=[str(each) for each in problems if each.urgent],
            notices=[str(each) for each in problems if not each.urgent],
            last_tick=at(view.last_tick),
            paused=view.paused,
            paused_tasks=view.paused_tasks,
            maintenance=view.control.maintenance is not None,
            running=len(view.running),
            owed=view.owed(),
            tasks=view.task_count,
            environment=view.settings.environment,
        )


class StateInfo(Struct, frozen=True, kw_only=True):
    state: str
    healthy: bool
    error: str | None  # Why it cannot be read.
    status: StatusInfo | None

    @staticmethod
    def of(health: StateHealth) -> StateInfo:
        status = StatusInfo.of(health.view, health.problems) if health.view else None
        return StateInfo(state=health.state.name, healthy=health.is_healthy, error=health.error or None, status=status)


class WhyInfo(Struct, frozen=True, kw_only=True):
    task: str
    slot: datetime | None
    status: str
    explanation: str
    run_id: str | None

    @staticmethod
    def of(answer: Answer) -> WhyInfo:
        return WhyInfo(
            task=answer.task.name,
            slot=at(answer.slot),
            status=answer.status,
            explanation=answer.explanation,
            run_id=answer.row.id if answer.row else None,
        )


class OutageInfo(Struct, frozen=True, kw_only=True):
    started_at: datetime
    ended_at: datetime
    minutes: int

    @staticmethod
    def of(outage: Outage) -> OutageInfo:
        return OutageInfo(started_at=at(outage.start), ended_at=at(outage.end), minutes=outage.minutes)


class LockInfo(Struct, frozen=True, kw_only=True):
    task: str
    run_id: str
    host: str
    acquired_at: datetime
    expires_at: datetime
    holder_alive: bool

    @staticmethod
    def of(view: Overview, lock: Lock) -> LockInfo:
        return LockInfo(
            task=lock.task,
            run_id=lock.run_id,
            host=lock.host,
            acquired_at=at(lock.acquired_at),
            expires_at=at(lock.expires_at),
            holder_alive=view.holder_state(lock) == "alive",
        )


class ServerInfo(Struct, frozen=True, kw_only=True):
    host: str
    state: str
    last_tick: datetime | None
    skew_seconds: float
    version: str
    schedule: str
    schedule_name: str
    schedule_digest: str
    problem: str | None

    @staticmethod
    def of(view: Overview, server: Server) -> list[ServerInfo]:
        """One for each schedule that it runs, and one with no schedule if it has run none."""
        only_ticks = {"": ServedSchedule(last_tick=server.last_tick)}
        return [
            ServerInfo(
                host=server.host,
                state=view.state_of_server(structs.replace(server, last_tick=served.last_tick)).value,
                last_tick=at(served.last_tick),
                skew_seconds=server.skew,
                version=server.version,
                schedule=served.path,
                schedule_name=name,
                schedule_digest=served.digest,
                problem=served.load_error or server.refusal or None,
            )
            for name, served in sorted((server.schedules or only_ticks).items())
        ]


class AuditInfo(Struct, frozen=True, kw_only=True):
    at: datetime
    user: str
    host: str
    via: str
    action: str
    target: str
    detail: str
    tasks: dict[str, tuple[str, ...]]  # Of a deploy, by how it changed them.

    @staticmethod
    def of(line: Audit) -> AuditInfo:
        return AuditInfo(
            at=at(line.at),
            user=line.user,
            host=line.host,
            via=line.via,
            action=line.action,
            target=line.target,
            detail=line.detail,
            tasks=line.tasks,
        )


class OutlookInfo(Struct, frozen=True, kw_only=True):
    """Whether one slot will be done by its deadline."""

    task: str
    slot: datetime
    deadline: datetime
    verdict: str
    expected_at: datetime | None  # None if it will not end by itself, or if nobody can tell when.
    explanation: str

    @staticmethod
    def of(outlook: Outlook) -> OutlookInfo:
        return OutlookInfo(
            task=outlook.task.name,
            slot=at(outlook.slot),
            deadline=at(outlook.deadline),
            verdict=outlook.verdict.value,
            expected_at=at(outlook.expected_at),
            explanation=outlook.words(iso),
        )


class AckInfo(Struct, frozen=True, kw_only=True):
    tasks: list[str]  # Those that had a problem, or an acknowledgement to clear.
    until: datetime | None  # None once it is cleared.

    @staticmethod
    def of(tasks: list[Task], until: float | None) -> AckInfo:
        return AckInfo(tasks=list(dict.fromkeys(task.label for task in tasks)), until=at(until))


class PauseInfo(Struct, frozen=True, kw_only=True):
    task: str | None
    tag: str | None
    paused: bool = True
    reason: str
    until: datetime | None

    @staticmethod
    def of(task: Task | None, tag: str | None, pause: Pause) -> PauseInfo:
        return PauseInfo(task=task.name if task else None, tag=tag, reason=pause.reason, until=at(pause.until))


class ResumeInfo(Struct, frozen=True, kw_only=True):
    task: str | None
    tag: str | None
    was_paused: bool
    owed: int
    discarded: int
    still_held: list[str]  # Tasks that another pause, or maintenance mode, still holds.

    @staticmethod
    def of(view: Overview, task: Task | None, tag: str | None, resumed: Resumed, *, discard: bool) -> ResumeInfo:
        meant = [task] if task else view.task_list.by_tag.get(tag, []) if tag else view.tasks
        held = (each for each in meant if each.id not in view.retired and view.control.pause_reason(each, view.now))
        return ResumeInfo(
            task=task.name if task else None,
            tag=tag,
            was_paused=resumed.was_paused,
            owed=0 if discard else resumed.slots,
            discarded=resumed.slots if discard else 0,
            still_held=list(dict.fromkeys(each.name for each in held)),
        )
