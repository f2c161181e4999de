"""`diff`: what deploying the schedule on this machine would do to the live state."""

import os
from collections import Counter
from shlex import quote

import click
from msgspec.structs import replace

from schedtui.cli.arguments import say_none
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import hint, say, say_wrapped
from schedtui.cli.wording import moment
from schedtui.presentation.crowds import crowd_in
from schedtui.presentation.deploys import ChangeInfo
from schedtui_engine.base.errors import BadInput
from schedtui_engine.model.release import Release
from schedtui_engine.operations.operator import BlankStore, Operator
from schedtui_engine.operations.queries.diff import diff
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.deployment import schedule_name
from schedtui_engine.planning.deploys import ChangeKind
from schedtui_engine.text.counting import counted
from schedtui_engine.timing.moments import parse_time

_SIGNS = {ChangeKind.ADDED: ("+", "good"), ChangeKind.REMOVED: ("-", "bad")}


@command("diff", ("diff", "Before a deploy, or in CI"), ("diff --at 2027-03-08T03:00", "For a deploy at that time"))
@click.option("--at", "at", metavar="TIME", help="When the deploy will be, in the schedule's zone.")
def show_diff(invocation: Invocation, at: str | None) -> int:
    """Show what deploying this schedule would do to the live state. Changes nothing.

    Exits with 1 if a change is a hazard: it holds, strands or gives up slots, splits a task's ledger, clashes with
    another schedule, lifts a pause, adds a one-off that is already past, or has more imports than time for them.
    Changes inside functions, and to `env`, `cwd` or `user`, are not seen.
    """
    now = invocation.clock.now()
    operator = _as_a_server(invocation)
    assert operator.release
    deploy_at = None if at is None else parse_time(at, now, operator.release.zone, ahead=True)
    found = diff(operator, _as_a_draft(operator, operator.release), deploy_at)
    changes = [ChangeInfo.of(each, moment) for each in found]
    if crowd := crowd_in(operator.release, now):
        changes.insert(0, ChangeInfo(crowd[0].name, ChangeKind.CHANGED, [crowd[1]], hazard=True))
    if isinstance(operator.store, BlankStore):
        say_none(operator, "")
    for source in operator.release.unread_sources:
        hint(f"The dynamic source {source} gave no answer here, so its tasks are not compared.")
    if invocation.json:
        print_json({"changes": changes})
    else:
        _show(changes)
    return int(any(each.hazard for each in changes))


def _as_a_server(invocation: Invocation) -> Operator:
    """In CI this machine is no server, so the schedule is loaded as the host that ticked last would load it."""
    view = overview(invocation.reader(), only=[])
    hosts, live = [server.host for server in view.servers], {"environment": view.settings.environment}
    if hosts and invocation.settings.host not in hosts:
        live["host"] = hosts[0]
    given = {*invocation.flags, *(name for name in live if f"SCHEDTUI_{name.upper()}" in os.environ)}
    settings = invocation.settings
    invocation.settings = replace(
        settings, state=settings.location, **{n: v for n, v in live.items() if n not in given}
    )
    return invocation.reader(load=True)


def _as_a_draft(operator: Operator, release: Release) -> Release:
    """A file that the state does not know, and that has been given no name, is compared with the live schedule."""
    settings, name = operator.settings, schedule_name(operator.settings, release.name)
    live = [each.name for each in overview(operator, only=()).schedules if not (each.down or each.host)]
    if not live or name in live or settings.name or release.name or settings.per_host:
        return release
    further = f"If it is a further schedule, give --name {quote(name)}."
    if live[1:]:
        raise BadInput(f"if {name} is a draft of {' or '.join(live[:5])}, give that to --name. {further}")
    hint(f"{name} is compared as a draft of {live[0]}. {further}")
    return replace(release, name=live[0])


def _show(changes: list[ChangeInfo]) -> None:
    if not changes:
        say(("No changes: this schedule is the one that is live.", "bold"))
        return
    for each in changes:
        sign, hazard = _SIGNS.get(each.change, ("~", "warn")), "  HAZARD" if each.hazard else ""
        say(sign, " ", (each.task, "bold"), f"  {each.change}", (hazard, "bad"))
        for effect in each.effects:
            say_wrapped("    ", effect)
    kinds, hazards = Counter(each.change for each in changes), sum(each.hazard for each in changes)
    tally = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ChangeKind if kinds[kind])
    say()
    say((f"{tally}. ", "bold"), (f"{counted(hazards, 'hazard')}.", "bad") if hazards else ("No hazard.", "good"))
    hint("Nothing was changed.")
