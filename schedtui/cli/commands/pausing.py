"""`pause`, `continue`, `down`, `up` and `interrupt`."""

import shlex

import click

from schedtui.cli.arguments import complete_task, operator_knowing
from schedtui.cli.declaring import command
from schedtui.cli.documents import report_done
from schedtui.cli.invocation import Invocation
from schedtui.presentation.results import PauseInfo, ResumeInfo
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import pause_target, tasks_called
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import local, parse_length

_reason_option = click.option("--reason", default="", metavar="TEXT", help="A note for `status` and the audit trail.")


@command(
    "pause",
    ('pause backup --for 2h --reason "disk swap"', "One task, for a while"),
    ("pause --tag billing", "Every task with a tag"),
    ("pause", "Everything"),
)
@click.argument("task", required=False, shell_complete=complete_task)
@click.option("--tag", metavar="TAG", help="Pause every task with this tag, including any that gets it later.")
@_reason_option
@click.option("--for", "length", metavar="LENGTH", help="End the pause after this long, such as 30m, 2h or 1d12h.")
def pause(invocation: Invocation, task: str | None, tag: str | None, reason: str, length: str | None) -> None:
    """Pause a task, a tag, or the whole schedule.

    Runs in progress are not stopped. A task with replay_on_catchup() makes up its slots after the pause, and any other
    task skips them.
    """
    seconds = None if length is None else parse_length(length)
    operator, found = _target(invocation, task, tag)
    zone = found.timing.zone if found else overview(operator, only=()).zone
    made = pausing.pause(operator, found, reason, seconds, tag=tag or "")
    undo = shlex.join(["schedtui", "continue", *([task] if task else ["--tag", tag] if tag else [])])
    end = local(made.until, zone) if made.until else f"you run `{undo}`"
    subject = found.name if found else f"the tag {tag}" if tag else "the schedule"
    report_done(invocation, PauseInfo.of(found, tag, made), f"Paused {subject} until {end}.")


@command(
    "continue",
    ("continue backup", "End its pause, and replay the slots that it owes"),
    ("continue --discard", "End the schedule's pause, and drop those slots"),
)
@click.argument("task", required=False, shell_complete=complete_task)
@click.option("--tag", metavar="TAG", help="End the pause of this tag.")
@click.option(
    "--discard", is_flag=True, help="Drop the slots that came due during the pause, instead of replaying them."
)
def resume(invocation: Invocation, task: str | None, tag: str | None, discard: bool) -> None:
    """End the pause of a task, a tag, or the whole schedule."""
    operator, found = _target(invocation, task, tag)
    resumed = pausing.resume(operator, found, discard=discard, tag=tag or "")
    subject = found.name if found else f"The tag {tag}" if tag else "The schedule"
    words = f"{subject} continues." if resumed.was_paused else f"{subject} was not paused."
    if resumed.was_paused or resumed.slots:
        slots = counted(resumed.slots, "slot") if resumed.slots else "nothing"
        words += f" Dropped {slots}." if discard else f" The pause left {slots} owed."
    view = overview(operator, only=[found] if found else None)
    result = ResumeInfo.of(view, found, tag, resumed, discard=discard)
    held = result.still_held
    if hold := held and view.control.pause_reason(tasks_called(view, held[0])[0], view.now):
        words += f" Still held: {held[0]} ({hold.words()}){f' and {len(held) - 1:,} more' if held[1:] else ''}."
    report_done(invocation, result, words)


@command("down", ('down --reason "migrating the database"', "Before maintenance"))
@_reason_option
def down(invocation: Invocation, reason: str) -> None:
    """Enter maintenance mode.

    Until `schedtui up`, only tasks with even_in_maintenance_mode() run. A task with replay_on_catchup() makes up its
    slots afterwards, and any other task skips them.
    """
    pausing.down(invocation.writer(), reason)
    report_done(invocation, {"maintenance": True}, "In maintenance mode until `schedtui up`.")


@command("up", ("up", "After maintenance"))
def up(invocation: Invocation) -> None:
    """Leave maintenance mode."""
    resumed = pausing.up(invocation.writer())
    words = f"Out of maintenance mode, which left {counted(resumed.slots, 'slot')} owed."
    document = {"maintenance": False, "was_down": resumed.was_paused, "owed": resumed.slots}
    report_done(invocation, document, words if resumed.was_paused else "The schedule was not in maintenance mode.")


@command("interrupt", ("interrupt", "The last step of a deploy"))
def interrupt(invocation: Invocation) -> None:
    """Tell every server that you have deployed new code.

    `work` loads the schedule again, and `run` stops starting sub-minute tasks. In runs that are in progress,
    interrupted() becomes true so that they can stop early. Nothing is killed.
    """
    pausing.interrupt(invocation.writer())
    report_done(invocation, {"interrupted": True}, "Told every server to load the schedule again.")


def _target(invocation: Invocation, task: str | None, tag: str | None) -> tuple[Operator, Task | None]:
    if task is None:
        operator = invocation.writer()
        view = overview(operator, only=() if tag is None else None)
    else:
        operator, view = operator_knowing(invocation, task, writes=True)
    return operator, pause_target(view, task, tag)
