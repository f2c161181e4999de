"""What there is to say about one task."""

from collections.abc import Sequence
from itertools import pairwise

from textual.content import Content

from schedtui.console.formatting import charts, rows
from schedtui.console.formatting.text import BLANK, Part, fact, joined, line
from schedtui.console.session import Session
from schedtui.presentation import marks
from schedtui.presentation.formats import rough, took
from schedtui.presentation.rows import summary
from schedtui.presentation.timings import in_words, timing_in_words
from schedtui_engine.model.ledger import DONE, FAILURES, Row, Status
from schedtui_engine.model.retries import attempt_limit
from schedtui_engine.model.task import Deadline, Task
from schedtui_engine.model.timeline import Timeline
from schedtui_engine.operations.queries.health import Concern
from schedtui_engine.operations.queries.overview import TaskState
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import span


def timing(session: Session, task: Task) -> Content:
    words = timing_in_words(task)
    zone = session.times.foreign_zone(task) if ":" in words.replace(" :", "") else ""
    return line((words, "soft"), (f" {zone}" if zone else "", "faint"))


def state(session: Session, task: Task, recent: Sequence[Row]) -> marks.Mark:
    """A task with no slot to come is judged by its latest row, since no later run will put that right."""
    latest, state = next(iter(recent), None), session.view.state_of(task)
    if state in (TaskState.BY_HAND, TaskState.FINISHED) and latest and latest.status not in DONE:
        return marks.of_row(latest)
    if state is TaskState.BY_HAND:
        return marks.OK if latest else marks.NEW.saying("not run")
    return marks.of_task(session.view, task, latest)


def latest_run(recent: Sequence[Row]) -> Row | None:
    started = (row for row in recent if row.attempts)
    return max(started, key=lambda row: (row.status is Status.RUNNING, row.attempts[-1].started_at), default=None)


def elapsed(session: Session, run: Row, usual: float | None) -> Content:
    """How long a run has lasted, beside how long the task's runs usually do."""
    slow = any(each.concern is Concern.RUN and each.row and each.row.id == run.id for each in session.problems)
    tone = "bold warn" if slow else "busy"
    so_far = rough(max(session.view.now - run.attempts[-1].started_at, 0))
    return line((so_far, tone), (f" of usual {rough(usual)}" if usual and usual >= 1 else "", "soft"))


def activity(session: Session, task: Task, recent: Sequence[Row], usual: float | None) -> Content:
    """How long it runs or ran, or else why it failed or does not run."""
    view = session.view
    run = latest_run([*view.unsettled(task.id), *recent])
    if run and run.status is Status.RUNNING:
        return elapsed(session, run, usual)
    if (pause := view.control.pause_of(task)) and pause.lasts(view.now):
        return line((pause.reason or f"by {pause.by}", "held"))
    if task.dormant or task.error:
        return line((task.dormant, "faint") if task.dormant else (task.error, "bad"))
    if view.state_of(task) is TaskState.FAILING:
        failed = (row.last for row in (*recent, *view.unsettled(task.id)) if row.last and row.status in FAILURES)
        if last := next(failed, None):
            return line((summary(last) or (f"exit {last.exit_code}" if last.exit_code else last.status), "bad"))
    return rows.duration(session, run.last) if run else BLANK


def facts(
    session: Session,
    task: Task,
    recent: Sequence[Row],
    *,
    usual: float | None = None,
    whole: bool = False,
    timeline: Timeline | None = None,
) -> list[Content]:
    """The most useful come first, since a short pane shows only the first few."""
    view, times = session.view, session.times
    upcoming = [times.slot(slot, task) for slot in view.next_runs(task, 3)]
    cron = "" if task.at_boot else task.timing.cron
    lines = [fact("When", joined([timing_in_words(task), (cron, "accent"), (task.timing.zone, "soft")]))]
    for past, following in reversed(list(pairwise(timeline.periods if timeline else ()))):
        if past.timing and past.timing != following.timing:
            lines.append(fact("Was", in_words(past.timing), (f" until {times.when(following.since, task)}", "soft")))
    if hold := view.control.pause_reason(task, view.now):
        pause = view.control.pause_of(task)
        end = f", until {times.when(pause.until, task)}" if pause and pause.until and pause.lasts(view.now) else ""
        lines.append(fact("Held", (hold.words() + end, "held")))
    if task.id in view.retired or task.dormant or task.error:
        lines.append(fact("Idle", (task.dormant or task.error or "no server defines it any more", "warn")))
    zone = f" {times.moment(view.now, task).tzname()}" if upcoming and times.foreign_zone(task) else ""
    none = "at the next boot" if task.at_boot else "when someone asks for it" if task.timing.by_hand else "none"
    lines.append(fact("Next", joined(upcoming, ", ") or (none, "soft"), (zone, "faint")))
    if owed := view.owed(task.id):
        oldest = min((row for row in view.unsettled(task.id) if row.owed), key=lambda row: row.slot)
        since = (f" since {times.slot(oldest.slot, task)}", "soft")
        why = "" if oldest.attempts else rows.reason_of(session, oldest)
        lines.append(fact("Owed", joined([line((counted(owed, "slot"), "warn"), since), (why, "soft")])))
    if recent:
        last = recent[0]
        result = line(marks.of_row(last).span, f" {rows.slot_of(session, last)}")
        lines.append(fact("Latest", joined([result, (last.last.host if last.last else "", "soft")])))
    if not whole and (values := charts.durations(recent)):
        lines.append(fact("Took", charts.sparkline(values), (f" usual {took(usual)}" if usual else "", "soft")))
    optional: dict[str, Part] = {
        "Needs": ", ".join(task.needs),
        "Uses": ", ".join(f"{each.name} ({each.limit} at a time)" for each in task.uses),
        "Params": ", ".join(each.name for each in task.params),
        "Replay": _replay(session, task),
        "Runs": task.summary,
        "Rules": (", ".join(_rules(task)), "soft"),
        "Tags": (", ".join(task.tags), "accent"),
        "About": (task.description, "soft"),
    }
    if whole:
        source = task.dynamic_source and f"by {task.dynamic_source}"
        optional |= {
            "Defined": (" · ".join(filter(None, (task.place, task.kind, source))), "soft"),
            "Since": (times.full(task.since, task) if task.since else "", "soft"),
            "Key": (task.key if task.key != task.name else "", "soft"),
        }
    return lines + [fact(label, part) for label, part in optional.items() if line(part)]


def _replay(session: Session, task: Task) -> Part:
    if not (replay := task.replay):
        return "never", "soft"
    words = ["newest missed slot" if replay.latest_only else "missed slots"]
    words += ["in order"] if replay.in_order else []
    words += [f"within {span(replay.within_seconds)}"] if replay.within_seconds else []
    limit = attempt_limit(task.retry, task.replay, session.view.settings.max_attempts)
    return f"{' '.join(words)}, {limit} {'try' if limit == 1 else 'tries'}"


def _deadline(deadline: Deadline) -> str:
    if deadline.is_time_of_day:
        return f"done by {deadline.seconds // 3600:02}:{deadline.seconds // 60 % 60:02}"
    return f"done within {span(deadline.seconds)}"


def _rules(task: Task) -> list[str]:
    rules = {
        task.done_by and _deadline(task.done_by): task.done_by,
        task.retry and f"{task.retry.attempts} attempts, the second after {span(task.retry.wait)}": task.retry,
        "no overlap": task.lock_minutes is not None,
        "in the background": task.background,
        f"times out after {span(task.timeout_seconds or 0)}": task.timeout_seconds,
        f"overdue after {span((task.warn_after_minutes or 0) * 60)}": task.warn_after_minutes,
        f"alerts after {task.alert_after} failures": task.alert_after > 1,
        f"jitter up to {span(task.jitter_seconds)}": task.jitter_seconds,
        "conditional": task.conditional,
        f"only on {task.own_host or ', '.join(task.hosts)}": task.own_host or task.hosts,
        "even when paused": task.even_when_paused,
        "even in maintenance": task.even_in_maintenance,
        "output not stored": not task.stores_output,
    }
    return [words for words, applies in rules.items() if words and applies]


def name(task: Task) -> Content:
    """Machines may each have a task of one name."""
    return line(task.name, (f" @{task.own_host}" if task.own_host else "", "faint"))
