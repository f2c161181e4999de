"""Lays out one alert or several as a message, and fits it to the service that will carry it."""

from collections.abc import Sequence
from shlex import quote

from msgspec import Struct

from schedtui_engine.model.alert import Alert, Topic
from schedtui_engine.model.task import Task
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.text.sanitising import one_line, output_text
from schedtui_engine.timing.moments import iso

OUTPUT_LENGTH = 1500

_LATE_AFTER = 120  # Seconds.
_ROOM_FOR_FOOTER = 400  # A message with less room than this keeps only what went wrong.
_TOPICS = {  # Those that an alert about a task can have.
    Topic.RESTORE: "held after a restore",
    Topic.GIVEN_UP: "given up",
    Topic.DEADLINE: "past a deadline",
    Topic.FAILURE: "failed",
    Topic.DELAY: "delayed",
    Topic.ALL_CLEAR: "well again",
}


class Notification(Struct, frozen=True, kw_only=True):
    title: str
    text: str
    description: str = ""
    footer: str = ""
    is_list: bool = False  # A list has its most urgent lines first, so it keeps its start. Other text keeps its end.
    kind: str = "failure"  # As Apprise names them.
    incident: str = ""  # See `Alert.incident`.

    def fitted(self, title_limit: int, limit: int) -> tuple[str, str]:
        """The title and the body, with at most `limit` bytes between them."""
        title = _start_of(self.title, min(title_limit, limit * 2 // 3))
        room = limit - _size(title)
        if _size(whole := _paragraphs(self.description, self.text, self.footer)) <= room:
            return title, whole
        footer = self.footer if room >= _ROOM_FOR_FOOTER + _size(self.footer) or not self.text else ""
        text = (_start_of if self.is_list else end_of)(self.text, room - _size(footer) - 2)
        return title, _start_of(_paragraphs(text, footer), room)


def of_alert(alert: Alert, task: Task | None, output: str, environment: str, host: str, now: float) -> Notification:
    """`host` is the sender, and is named when the alert has no host of its own."""
    end = output_text(output, colour=False)[-OUTPUT_LENGTH:].strip()
    detail = output_text(alert.detail, colour=False).strip()
    when = f", at {iso(int(alert.at))}" if now - alert.at > _LATE_AFTER else ""
    return Notification(
        title=one_line(f"[{environment}] {alert.headline}"),
        description=task.description if task else "",
        text=_paragraphs(f"End of its output:\n{end}" if end else "", "" if detail[-200:] in end else detail),
        footer=_paragraphs(
            f"{alert.folded} more like this since the last alert." if alert.folded else "",
            f"On {alert.host or host}{when}." + _where_to_look(alert),
        ),
        kind=_kind_of([alert]),
        incident=alert.incident,
    )


def of_many(alerts: Sequence[Alert], environment: str) -> Notification:
    """Tasks to which the same thing happened share a line."""
    tasks: dict[tuple[str, str], list[str]] = {}
    for alert in alerts:
        task = alert.task if alert.headline.startswith(f"{alert.task} ") else ""
        cause = output_text(alert.summary, colour=False)
        tasks.setdefault((alert.headline.removeprefix(task).lstrip(), cause), []).extend(filter(None, [task]))
    lines = []
    for (event, cause), names in tasks.items():
        who = counted(len(names), "task") if len(names) > 1 else "".join(names)
        listed = f": {', '.join(names)}" if len(names) > 1 else ""
        lines.append(one_line(f"{who} {event}{f' ({cause})' if cause else ''}{listed}".lstrip()))
    by_topic = {topic: [alert for alert in alerts if alert.topic is topic] for topic in Topic}
    tally = "; ".join(_in_brief(topic, alike) for topic, alike in by_topic.items() if alike)
    return Notification(
        title=one_line(f"[{environment}] {counted(len(alerts), 'alert')}: {tally}"),
        text="\n".join(lines),
        footer=f"From {iso(int(min(alert.at for alert in alerts)))} on. More: schedtui status",
        is_list=True,
        kind=_kind_of(alerts),
    )


def _kind_of(alerts: Sequence[Alert]) -> str:
    """What a deploy did may have been intended, so it is sent as a warning and not as a failure."""
    topics = {alert.topic for alert in alerts} - {Topic.ALL_CLEAR}
    return "failure" if topics - {Topic.DEPLOY} else "warning" if topics else "success"


def _in_brief(topic: Topic, alerts: list[Alert]) -> str:
    """Such as `backup, upload and 3 more failed`. Alerts that are about no task keep the first one's headline."""
    tasks = list(dict.fromkeys(alert.task for alert in alerts if alert.task))
    others = list(dict.fromkeys(alert.headline for alert in alerts if not alert.task))
    return "; ".join(
        filter(None, (f"{first_of(tasks, 3)} {_TOPICS.get(topic, topic)}" if tasks else "", first_of(others, 1)))
    )


def _where_to_look(alert: Alert) -> str:
    if not alert.run_id:
        return ""
    return f" More: schedtui logs {alert.run_id}" if alert.attempt else f" More: schedtui why {quote(alert.task)}"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _size(text: str) -> int:
    """In bytes. Some services count characters, but then a text that fits in bytes fits too."""
    return len(text.encode())


def _start_of(text: str, size: int) -> str:
    return text if _size(text) <= size else text.encode()[: max(size - 3, 0)].decode(errors="ignore") + "..."


def end_of(text: str, size: int) -> str:
    return text if _size(text) <= max(size, 0) else "..." + text.encode()[-max(size - 3, 1) :].decode(errors="ignore")
