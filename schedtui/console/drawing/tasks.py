"""What there is to say about one task."""

from schedtui.console.drawing import charts, marks, runs
from schedtui.console.drawing.charts import rough, took
from schedtui.console.drawing.line import Line, fact, joined
from schedtui.console.session import Session
from schedtui.words import timing_in_words
from schedtui_engine.model.ledger import Row, Status
from schedtui_engine.model.task import Task
from schedtui_engine.model.transitions import attempt_limit
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span


def timing(session: Session, task: Task) -> Line:
    words = timing_in_words(task)
    zone = session.times.foreign_zone(task) if ":" in words.replace(" :", "") else ""
    return [(words, "soft"), (f" {zone}" if zone else "", "faint")]


def latest_run(recent: list[Row]) -> Row | None:
    started = (row for row in recent if row.attempts)
    return max(started, key=lambda e: (e.status is Status.RUNNING, e.attempts[-1].started_at), default=None)


def activity(session: Session, task: Task, recent: list[Row], against: str = "of usual") -> Line:
    """How long it runs or ran, or why it does not."""
    view = session.view
    run = latest_run([*view.unsettled(task.id), *recent])
    if run and run.status is Status.RUNNING:
        usual = charts.usual(recent)
        elapsed = view.now - run.attempts[-1].started_at
        late = usual is not None and elapsed > usual * 1.5 + 5
        return [(rough(elapsed), "warn" if late else "busy"), (f" {against} {rough(usual)}" if usual else "", "soft")]
    if (pause := view.control.task_pauses.get(task.name)) and pause.lasts(view.now):
        return [(pause.reason or f"by {pause.by}", "held")]
    if task.dormant:
        return [(task.dormant, "faint")]
    return runs.duration(session, run) if run else []


def facts(session: Session, task: Task, recent: list[Row], *, whole: bool = False) -> list[Line]:
    """The most useful first, since a short pane shows only the first few."""
    view, times = session.view, session.times
    upcoming = [[(times.slot(slot, task), "")] for slot in view.next_runs(task, 3)]
    expression = [(task.timing.expression, "accent")]
    lines = [fact("When", (timing_in_words(task), ""))] * whole
    lines.append(fact("Cron", *joined([expression, [(task.timing.zone, "soft")]])))
    if hold := view.control.hold_on(task, view.now):
        pause = view.control.task_pauses.get(task.name)
        end = f", until {times.when(pause.until, task)}" if pause and pause.until and pause.lasts(view.now) else ""
        lines.append(fact("Held", (hold.words() + end, "held")))
    if task.id in view.retired or task.dormant:
        lines.append(fact("Idle", (task.dormant or "no server defines it any more", "warn")))
    zone = f" {times.moment(view.now, task).tzname()}" if upcoming and times.foreign_zone(task) else ""
    lines.append(fact("Next", *(joined(upcoming, ", ") or [("none", "soft")]), (zone, "faint")))
    if owed := view.owed(task.id):
        oldest = min(row.slot for row in view.unsettled(task.id) if row.owed)
        lines.append(fact("Owed", (counted(owed, "slot"), "warn"), (f" since {times.slot(oldest, task)}", "soft")))
    if recent:
        last = recent[0]
        result = [marks.of_row(last).span, (f" {runs.slot_of(session, last)}", "")]
        lines.append(fact("Latest", *joined([result, [(last.last.host, "soft")] if last.last else []])))
    if not whole and (values := charts.durations(recent)):
        usual = charts.usual(recent)
        lines.append(fact("Took", *charts.sparkline(values), (f" usual {took(usual)}" if usual else "", "soft")))
    lines.append(fact("Replay", _catch_up(session, task)))
    lines.append(fact("Runs", (task.summary, "")))
    if rules := _rules(task):
        lines.append(fact("Rules", (", ".join(rules), "soft")))
    if task.description:
        lines.append(fact("About", (task.description, "soft")))
    if whole:
        lines.append(fact("Defined", *joined([[(text, "soft")] for text in (task.place, task.kind) if text])))
        lines += [fact("Since", (times.full(task.since, task), "soft"))] if task.since else []
        lines += [fact("Key", (task.key, "soft"))] * (task.key != task.name)
    return lines


def _catch_up(session: Session, task: Task) -> tuple[str, str]:
    if not (replay := task.replay):
        return "never", "soft"
    words = ["newest missed slot" if replay.latest_only else "missed slots"]
    words += ["in order"] * replay.in_order
    words += [f"within {span(replay.within_seconds)}"] if replay.within_seconds else []
    limit = attempt_limit(task, session.view.settings.max_attempts)
    return f"{' '.join(words)}, {limit} {'try' if limit == 1 else 'tries'}", ""


def _rules(task: Task) -> list[str]:
    rules = {
        "no overlap": task.lock_minutes is not None,
        "in the background": task.background,
        f"times out after {span(task.timeout_seconds or 0)}": task.timeout_seconds,
        f"overdue after {span((task.warn_after_minutes or 0) * 60)}": task.warn_after_minutes,
        f"jitter up to {span(task.jitter_seconds)}": task.jitter_seconds,
        "conditional": task.conditional,
        f"only on {task.own_host or ', '.join(task.hosts)}": task.own_host or task.hosts,
        "even when paused": task.even_when_paused,
        "even in maintenance": task.even_in_maintenance,
        "output not stored": not task.stores_output,
    }
    return [words for words, applies in rules.items() if applies]
