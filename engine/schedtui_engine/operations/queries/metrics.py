"""The state as numbers, for a monitoring system. All are gauges: history is pruned, so a counter would go down."""

from collections.abc import Callable

from msgspec import Struct

from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.health import problems
from schedtui_engine.operations.queries.last_runs import last_runs_of
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.text.sanitising import one_line


class Sample(Struct, frozen=True):
    value: float
    labels: dict[str, str] = {}


class Gauge(Struct, frozen=True):
    name: str
    meaning: str
    samples: list[Sample]


def store_is_down() -> list[Gauge]:
    return [_store_up(False)]


def measure(operator: Operator) -> list[Gauge]:
    view = overview(operator)
    healthy = not any(problem.urgent for problem in problems(operator, view))
    by_host = [Sample(server.last_tick or 0, {"host": one_line(server.host)}) for server in view.servers]
    return [
        _store_up(True),
        _single("healthy", "1 unless `status` has a problem.", healthy),
        _single("last_tick_timestamp_seconds", "The last tick of any server; 0 before the first.", view.last_tick or 0),
        _single("paused", "1 while the whole schedule is paused.", view.paused),
        _single("maintenance", "1 in maintenance mode.", view.control.maintenance is not None),
        Gauge("schedtui_server_last_tick_timestamp_seconds", "The last tick of each server.", by_host),
        *_of_tasks(operator, view),
    ]


def _of_tasks(operator: Operator, view: Overview) -> list[Gauge]:
    tasks = [t for t in view.tasks if view.unsettled(t.id) or not (t.dormant or t.id in view.retired)]
    last = last_runs_of(operator, tasks)

    def gauge(name: str, meaning: str, value: Callable[[Task], float | None]) -> Gauge:
        values = ((task, value(task)) for task in tasks)
        samples = [
            Sample(float(v), {"task": one_line(t.name), "key": one_line(t.key)}) for t, v in values if v is not None
        ]
        return Gauge(f"schedtui_task_{name}", meaning, samples)

    def last_success(task: Task) -> float:
        row = last[task.id].success
        return (row.attempts[-1].finished_at or 0) if row else 0

    def last_duration(task: Task) -> float | None:
        attempt = last[task.id].ended
        return attempt.duration if attempt else None

    def failures(task: Task) -> int:
        return view.incidents[task.id].failures if task.id in view.incidents else 0

    def rows(test: Callable[[Row], bool]) -> Callable[[Task], int]:
        return lambda task: sum(row.count for row in view.unsettled(task.id) if test(row))

    return [
        gauge("last_success_timestamp_seconds", "When a run last succeeded; 0 if none is known.", last_success),
        gauge("last_duration_seconds", "How long the last run took.", last_duration),
        gauge("failures", "Failed attempts since the task last succeeded.", failures),
        gauge("owed_slots", "Slots that will be tried, or tried again.", rows(lambda row: row.owed)),
        gauge("given_up_slots", "Slots that are out of attempts.", rows(lambda row: row.given_up)),
        gauge("running", "Runs under way.", rows(lambda row: row.status is Status.RUNNING)),
        gauge(
            "paused", "1 while a pause or maintenance holds it.", lambda t: bool(view.control.pause_reason(t, view.now))
        ),
    ]


def _single(name: str, meaning: str, value: float) -> Gauge:
    return Gauge(f"schedtui_{name}", meaning, [Sample(float(value))])


def _store_up(answers: bool) -> Gauge:
    return _single("store_up", "1 if the state store answers.", answers)
