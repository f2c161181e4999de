"""`restored` and `rewind`: telling the scheduler that its state, or its clock, has gone back in time."""

import click

from schedtui.cli.arguments import complete_task
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json, report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.table import print_table
from schedtui.cli.terminal import Styled, TableColumn, say, say_wrapped
from schedtui.cli.wording import moment
from schedtui.presentation.results import RowInfo, at
from schedtui_engine.alerts.wording import doubt_in_words, how_to_settle, runs_in_doubt_in_words
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.params import as_pairs
from schedtui_engine.model.task import Task
from schedtui_engine.operations.actions import restoring
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.doubt import tasks_in_doubt, tasks_with_runs_in_doubt
from schedtui_engine.operations.queries.lookup import tasks_to_change, tasks_with_tag
from schedtui_engine.operations.queries.overview import Overview, overview
from schedtui_engine.operations.queries.tasks import subject_of
from schedtui_engine.text.counting import counted, first_of
from schedtui_engine.timing.moments import parse_time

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
    ("restored --nothing-lost", "After a move to a new database, with every runner stopped"),
)
@click.argument("names", metavar="[TASK]...", nargs=-1, shell_complete=complete_task)
@click.option("--tag", metavar="TAG", help="Decide for the tasks with this tag.")
@click.option("--list", "only_list", is_flag=True, help="Only list what is held.")
@click.option("--resolve", is_flag=True, help="The held slots did run. Mark them as done.")
@click.option("--replay", is_flag=True, help="The held slots did not run, or may run twice. Let them be replayed.")
@click.option("--key", "keys", metavar="KEY", multiple=True, help="Record this once_per_period key as done.")
@click.option("--until", metavar="TIME", help="The slots from then on use only new once_per_period keys.")
@click.option("--nothing-lost", is_flag=True, help="The state lacks nothing. Release everything, and end all doubt.")
@click.option("--reason", default="", metavar="TEXT", help="With --resolve or --key, a note for the ledger.")
def restored(
    invocation: Invocation,
    names: tuple[str, ...],
    tag: str | None,
    only_list: bool,
    resolve: bool,
    replay: bool,
    keys: tuple[str, ...],
    until: str | None,
    nothing_lost: bool,
    reason: str,
) -> None:
    """Say that the state was restored from a backup.

    The backup does not know what ran after it was taken. So that nothing runs twice, each slot that would be replayed
    is held until you decide, with --resolve or --replay, for some tasks or for all. New slots run as usual.

    The backup also lacks once_per_period keys, so a run stops at a key that has no record, and is held. Record the
    keys that were done with --key. That doubt ends with --replay for a TASK, or at the time that you give to --until.

    The scheduler often notices a restore by itself, and `status` then says so. You only need to decide.
    """
    decides = resolve or replay or bool(keys) or until is not None
    if only_list + nothing_lost + decides > 1 or (resolve and replay):
        raise click.UsageError("--list and --nothing-lost go alone, and --resolve does not go with --replay.")
    if (names or tag is not None) and not decides:
        raise click.UsageError("a TASK or --tag goes with a decision, such as --replay. A restore affects every task.")
    if reason and not (resolve or keys):
        raise click.UsageError("--reason goes with --resolve or --key.")
    if keys and (len(names) != 1 or tag is not None):
        raise click.UsageError("--key goes with one TASK.")
    operator = invocation.reader() if only_list else invocation.writer()
    tasks, slots, words = _chosen(operator, names, tag), 0, []
    of_tasks = f" of {subject_of(tasks)}" if tasks else ""
    zone = tasks[0].timing.zone if tasks and len(names) == 1 else overview(operator, only=()).zone
    end = None if until is None else parse_time(until, invocation.clock.now(), zone, ahead=True)
    if keys and tasks:
        words.append(
            f"Recorded {counted(restoring.record_keys(operator, tasks, keys, reason), 'key')}{of_tasks} as done."
        )
    if end is not None:
        restoring.end_doubt(operator, tasks, end, zone)
        words.append(f"The slots{of_tasks} from {moment(end, zone)} on are not in doubt.")
    if nothing_lost:
        slots = restoring.nothing_lost(operator)
        words.append(f"Released {counted(slots, 'slot')}, and no key is in doubt any more.")
    elif replay or (resolve and not keys):
        slots = restoring.settle(operator, tasks, ran=resolve, reason=reason)
        subject = counted(slots, "slot") + of_tasks
        words.append(f"Marked {subject} as done." if resolve else f"Released {subject}, for the next tick to replay.")
        words += ["Its once_per_period work goes ahead from now on."] if replay and tasks else []
    elif not (only_list or decides):
        words.append(_declare(invocation, operator))
    counts = {"resolved": slots if resolve else 0, "released": 0 if resolve else slots}
    _show_held(invocation, operator, " ".join(words), counts)


def _chosen(operator: Operator, names: tuple[str, ...], tag: str | None) -> list[Task] | None:
    if not names and tag is None:
        return None
    view = overview(operator)
    tagged = [] if tag is None else tasks_with_tag(view, tag)
    return [*(task for name in names for task in tasks_to_change(view, name)), *tagged]


def _declare(invocation: Invocation, operator: Operator) -> str:
    """On a state that is in use, the operator may only want to see what is held."""
    view = overview(operator, only=())
    if view.ticking and not view.unnoticed_restore:
        if restoring.held_rows(operator):
            return "The restore is on record already."
        if invocation.is_interactive:
            click.confirm("The scheduler has just ticked on this state. Was it restored from a backup?", abort=True)
    restoring.declare(operator)
    return "Recorded the restore. Repeat any pause or run for later that was asked for after the backup."


@command("rewind", ("rewind", "When `status` says that the clock was set back, and it is right now"))
def rewind(invocation: Invocation) -> None:
    """Start again from now, after the clock ran ahead.

    If the last tick is in the future, the scheduler waits for that time so that no slot runs twice. Use this when
    that tick was made on a wrong clock, and you have fixed the clock. Slots that did run then do not run again.
    """
    last_tick = restoring.rewind(operator := invocation.writer())
    when = moment(last_tick, overview(operator, only=()).zone)
    words = f"The last tick was at {when}, which is in the future. The schedule now continues from now."
    report_done(invocation, {"rewound_from": at(last_tick)}, words)


def _show_held(invocation: Invocation, operator: Operator, done: str, counts: dict[str, int]) -> None:
    view = overview(operator)
    held = sorted(restoring.held_rows(operator), key=lambda row: (view.label_of(row), row.slot))
    settled, in_doubt = view.control.unsettled_restore is None and not held, tasks_in_doubt(operator, view)
    with_runs = tasks_with_runs_in_doubt(operator, view)
    if invocation.json:
        names = sorted({*in_doubt, *with_runs})
        print_json({**counts, "settled": settled, "held": [RowInfo.of(row) for row in held], "in_doubt": names})
        return
    if settled:
        away = sorted({row.task for row in view.open if row.is_held_since_away})
        nothing = "Nothing is held any more." if done else "Nothing is held."
        left = f"Only the slots from the time away of {first_of(away, 3)} are held; see `schedtui status`."
        report_done(invocation, {}, f"{done} {left if away else nothing}".lstrip())
    else:
        _list_held(invocation, view, held, done)
    if in_doubt:
        say()
        say_wrapped("", doubt_in_words(in_doubt))
    if with_runs:
        say()
        say_wrapped("", f"Also, {runs_in_doubt_in_words(with_runs)}")


def _note(row: Row) -> str:
    if row.held_key:
        return f"stopped at the key {row.held_key}"
    return " ".join(filter(None, (as_pairs(row.params), "" if row.may_have_run else "came due after the restore")))


def _list_held(invocation: Invocation, view: Overview, held: list[Row], done: str) -> None:
    slots = counted(sum(row.count for row in held), "slot")
    report_done(invocation, {}, f"{done} Held until you decide: {slots}.".lstrip())
    rows: list[list[Styled]] = [
        [
            view.label_of(row),
            *(moment(slot, view.zone) for slot in (row.slot, row.through)),
            f"{row.count:,}",
            (row.id, "dim"),
            _note(row),
        ]
        for row in held
    ]
    print_table(_COLUMNS, rows)
    say()
    say_wrapped(("schedtui restored [TASK] --resolve  ", "code"), "if they ran after the backup was taken")
    say_wrapped(("schedtui restored [TASK] --replay   ", "code"), "if they did not, or may safely run again")
    if any(row.for_later for row in held):
        say_wrapped(("schedtui retry|resolve|cancel RUN   ", "code"), "to decide for one run for later")
    for row in {row.task: row for row in held if row.held_key}.values():
        say()
        say(f"{row.task} is held for its once_per_period work. {how_to_settle(row)}")
