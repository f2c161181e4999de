"""`restored` and `rewind`: telling the scheduler that its state, or its clock, has gone back in time."""

import click

from schedtui.cli.arguments import complete_task
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import TableColumn, print_table
from schedtui.cli.terminal import Styled, say, say_wrapped
from schedtui.cli.wording import moment
from schedtui.presentation.results import RowInfo, at
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import restoring
from schedtui_engine.operations.actions.audit import control_of
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.lookup import overview_of_rows, tasks_called, tasks_with_tag
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.alerts import how_to_settle
from schedtui_engine.text.counting import counted

_COLUMNS = (
    TableColumn("task", least=16, is_name=True),
    TableColumn("from"),
    TableColumn("to"),
    TableColumn("slots", right=True),
    TableColumn("run", spare=1),
    TableColumn("", note=True),
)


@command(
    "restored",
    ("restored", "After you restore the state, and before you start the scheduler"),
    ("restored --list", "What is still held"),
    ("restored payroll --resolve", "Payroll did run after the backup was taken"),
    ("restored --replay", "The rest did not, or may safely run again"),
)
@click.argument("names", metavar="[TASK]...", nargs=-1, shell_complete=complete_task)
@click.option("--tag", metavar="TAG", help="Decide for the tasks with this tag.")
@click.option("--list", "only_list", is_flag=True, help="Only list what is held.")
@click.option("--resolve", is_flag=True, help="The held slots did run. Mark them as done.")
@click.option("--replay", is_flag=True, help="The held slots did not run, or may run twice. Let them be replayed.")
@click.option("--key", "keys", metavar="KEY", multiple=True, help="Resolve only this once_per_period key of the task.")
@click.option("--all-keys", is_flag=True, help="Also resolve every once_per_period key that is held.")
@click.option("--reason", default="", metavar="TEXT", help="With --resolve, a note for the ledger.")
def restored(
    invocation: Invocation,
    names: tuple[str, ...],
    tag: str | None,
    only_list: bool,
    resolve: bool,
    replay: bool,
    keys: tuple[str, ...],
    all_keys: bool,
    reason: str,
) -> None:
    """Say that the state was restored from a backup.

    The backup does not know what ran after it was taken. So that nothing runs twice, each slot that would be replayed
    is held until you decide, with --resolve or --replay, for some tasks or for all. New slots run as usual.

    A later run is held too if it asks for once_per_period work that may have been done. Name its TASK, and resolve
    what was done with --key or --all-keys. --replay then lets the task go ahead with all such work that is left.

    The scheduler often notices a restore by itself, and `status` then says so. You only need to decide.
    """
    if only_list + resolve + replay > 1:
        raise click.UsageError("give only one of --list, --resolve and --replay.")
    if (names or tag is not None) and not (resolve or replay):
        raise click.UsageError("a TASK or --tag goes with --resolve or --replay. A restore itself affects every task.")
    if reason and not resolve:
        raise click.UsageError("--reason goes with --resolve.")
    if keys and not (resolve and len(names) == 1):
        raise click.UsageError("--key goes with one TASK and --resolve.")
    if all_keys and (keys or not (resolve and (names or tag))):
        raise click.UsageError("--all-keys goes with a TASK and --resolve, in place of --key.")
    operator = invocation.reader() if only_list else invocation.writer()
    tasks, slots, words = _chosen(operator, names, tag), 0, ""
    if tasks and keys:
        count = restoring.resolve_keys(operator, tasks, keys, reason)
        words = f"Marked {counted(count, 'key')} of {tasks[0].name} as done."
    elif resolve or replay:
        slots = restoring.settle(operator, tasks, ran=resolve, reason=reason, all_keys=all_keys)
        subject = counted(slots, "slot") + (f" of {restoring.subject_of(tasks)}" if tasks else "")
        words = f"Marked {subject} as done." if resolve else f"Released {subject}, for the next tick to replay."
        words += " Its once_per_period work goes ahead from now on." * bool(replay and tasks)
    elif not only_list:
        words = _declare(invocation, operator)
    _show_held(invocation, operator, words, {"resolved": slots * resolve, "released": slots * replay})


def _chosen(operator: Operator, names: tuple[str, ...], tag: str | None) -> list[Task] | None:
    if not names and tag is None:
        return None
    view = overview(operator)
    tagged = [] if tag is None else tasks_with_tag(view, tag)
    return [*(task for name in names for task in tasks_called(view, name)), *tagged]


def _declare(invocation: Invocation, operator: Operator) -> str:
    """On a state that is in use, the operator may only want to see what is held."""
    view = overview(operator, only=())
    if view.ticking and not view.unnoticed_restore:
        if restoring.held_rows(operator):
            return "The restore is on record already."
        if invocation.is_interactive:
            click.confirm("The scheduler has just ticked on this state. Was it restored from a backup?", abort=True)
    restoring.declare(operator)
    return "Recorded the restore."


@command("rewind", ("rewind", "When `status` says that the clock was set back, and it is right now"))
def rewind(invocation: Invocation) -> None:
    """Start again from now, after the clock ran ahead.

    If the last tick is in the future, the scheduler waits for that time so that no slot runs twice. Use this when
    that tick was made on a wrong clock, and you have fixed the clock. Slots that did run then do not run again.
    """
    last_tick = restoring.rewind(invocation.writer())
    words = f"The last tick was at {moment(last_tick)}, which is in the future. The schedule now continues from now."
    report_done(invocation, {"rewound_from": at(last_tick)}, words)


def _show_held(invocation: Invocation, operator: Operator, done: str, counts: dict[str, int]) -> None:
    held = sorted(restoring.held_rows(operator), key=lambda row: (row.task, row.slot))
    settled = control_of(operator).restore is None and not held
    if invocation.json:
        print_json({**counts, "settled": settled, "held": [RowInfo.of(row) for row in held]})
        return
    if settled:
        report_done(invocation, {}, f"{done} Nothing is held any more." if done else "Nothing is held.")
        return
    slots = counted(sum(row.count for row in held), "slot")
    report_done(invocation, {}, f"{done} Held until you decide: {slots}.".lstrip())
    view = overview_of_rows(operator, held)
    zones = {task.id: task.timing.zone for task in view.by_id.values()}
    rows: list[list[Styled]] = [
        [
            row.task,
            *(moment(slot, zones.get(row.task_id, "UTC"), now=view.now) for slot in (row.slot, row.through)),
            f"{row.count:,}",
            (row.id, "dim"),
            f"once_per_period work: {row.reason.note}" if row.reason and row.held_keys else "",
        ]
        for row in held
    ]
    print_table(_COLUMNS, rows)
    say()
    say_wrapped(("schedtui restored [TASK] --resolve  ", "code"), "if they ran after the backup was taken")
    say_wrapped(("schedtui restored [TASK] --replay   ", "code"), "if they did not, or may safely run again")
    for name in sorted({row.task for row in held if row.held_keys}):
        say()
        say(f"{name} is held for its once_per_period work. {how_to_settle(name, keys=True)}")
