"""`pause`, `continue`, `down`, `up` and `interrupt`."""

import shlex

import click

from schedtui.cli.arguments import complete_task, operator_knowing
from schedtui.cli.declaring import command
from schedtui.cli.documents import report_done
from schedtui.cli.invocation import Invocation
from schedtui.presentation.results import PauseInfo
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import pausing
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import tasks_called
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import local, parse_length

reason_option = click.option("--reason", default="", metavar="TEXT", help="Shown in `status` and the audit trail.")


@command("pause", ('pause backup --for 2h --reason "disk swap"', "One task, for a while"), ("pause", "Everything"))
@click.argument("task", required=False, shell_complete=complete_task)
@reason_option
@click.option("--for", "length", metavar="LENGTH", help="Continue by itself after this long: 30m, 2h, 1d12h.")
def pause(invocation: Invocation, task: str | None, reason: str, length: str | None) -> None:
    """Pause a task, or the whole schedule.

    Runs that are under way go on. Slots of tasks with replay_on_catchup() stay owed, and others are skipped.
    """
    seconds = None if length is None else parse_length(length)
    operator, found = _subject(invocation, task)
    made = pausing.pause(operator, found, reason, seconds)
    undo = shlex.join(["schedtui", "continue", *filter(None, [task])])
    end = local(made.until, found.timing.zone if found else "UTC") if made.until else f"`{undo}`"
    document = PauseInfo.of(found, made)
    report_done(invocation, document, f"Paused {found.name if found else 'the schedule'} until {end}.")


@command("continue", ("continue backup", "Replay what the pause left owed"), ("continue --discard", "Give that up"))
@click.argument("task", required=False, shell_complete=complete_task)
@click.option("--discard", is_flag=True, help="Give up the slots that the pause left owed.")
def resume(invocation: Invocation, task: str | None, discard: bool) -> None:
    """End a pause."""
    operator, found = _subject(invocation, task)
    resumed = pausing.resume(operator, found, discard=discard)
    subject = found.name if found else "The schedule"
    words = f"{subject} continues." if resumed.was_paused else f"{subject} was not paused."
    if resumed.was_paused or resumed.slots:
        slots = counted(resumed.slots, "slot") if resumed.slots else "nothing"
        words += f" Gave up {slots}." if discard else f" The pause left {slots} owed."
    view = overview(operator)
    holds = {t.name: view.control.hold_on(t, view.now) for t in ([found] if found else view.tasks)}
    still_held = [name for name, hold in holds.items() if hold]
    if hold := still_held and holds[still_held[0]]:
        others = f" and {len(still_held) - 1} more" if still_held[1:] else ""
        words += f" Still held: {still_held[0]} ({hold.words()}){others}."
    document = {
        "task": found and found.name,
        "was_paused": resumed.was_paused,
        "owed": 0 if discard else resumed.slots,
        "discarded": resumed.slots if discard else 0,
        "still_held": still_held,
    }
    report_done(invocation, document, words)


@command("down", ('down --reason "migrating the database"', "Before maintenance"))
@reason_option
def down(invocation: Invocation, reason: str) -> None:
    """Enter maintenance mode.

    Only tasks with even_in_maintenance_mode() run. Slots of tasks with replay_on_catchup() stay owed.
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
    """Tell every runner that a deploy has happened.

    `work` reloads the schedule, `run` ends its sub-minute loop, and interrupted() answers yes in the runs that are
    under way. No process is signalled.
    """
    pausing.interrupt(invocation.writer())
    report_done(invocation, {"interrupted": True}, "Interrupted: every runner takes up the present schedule.")


def _subject(invocation: Invocation, task: str | None) -> tuple[Operator, Task | None]:
    if task is None:
        return invocation.writer(), None
    operator, view = operator_knowing(invocation, task, writes=True)
    return operator, tasks_called(view, task)[0]
