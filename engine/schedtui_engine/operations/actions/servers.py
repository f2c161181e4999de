"""`servers --forget` and `prune`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from schedtui_engine.base.errors import BadInput, Refused, StoreUnavailable
from schedtui_engine.model.fleet import TICKS_OVERDUE_AFTER, Server
from schedtui_engine.model.record import Changes
from schedtui_engine.model.release import NO_RELEASE
from schedtui_engine.operations.actions.audit import audit
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.state.plans import commit_plan
from schedtui_engine.state.pruning import prune
from schedtui_engine.state.scans import read_control
from schedtui_engine.store.contract import Get


def forget(operator: Operator, *names: str) -> None:
    """For servers and schedules that are gone for good. A schedule's tasks retire, and a server's go with a pruning."""
    view = overview(operator, only=())
    servers = [server for server in view.servers if server.host in names]
    schedules = [each for each in view.schedules if each.name in names or each.host in names]
    serving = [server for server in view.servers if not server.schedules.keys().isdisjoint(names)]
    known = {*(server.host for server in servers), *(each.name for each in schedules)}
    if unknown := set(names).difference(known, *(server.schedules for server in serving)):
        raise BadInput(f"no server or schedule is called {min(unknown)!r}. `schedtui servers` shows them.")
    ticking = [server.host for server in servers if server in view.ticking or server is view.servers[0]]
    if ticking := ticking or [each.name for each in schedules if view.now - each.last_tick < TICKS_OVERDUE_AFTER]:
        raise Refused(f"{ticking[0]} is ticking, or was the last to tick")
    for each in schedules:
        name = each.name.removesuffix(f"@{each.host}") if each.host else each.name
        settings = replace(view.settings, name=name, host=each.host or view.settings.host, per_host=bool(each.host))
        nothing = Deployment(NO_RELEASE, settings)
        commit_plan(operator.store, nothing, Intent(Purpose.FORGET), operator.clock)

    def decide(changes: Changes) -> None:
        control = read_control(operator.store)
        changes.put(control, deletion_count=control.deletion_count + 1)
        for server in operator.store.find(Get(Server, list({server.id for server in servers + serving}))):
            if server.host in names:
                changes.delete(server)
            else:
                changes.put(server, schedules={key: e for key, e in server.schedules.items() if key not in names})
        for name in names:
            audit(operator, changes, "forget", name)

    operator.store.update(decide)


def prune_now(operator: Operator, days: float, keep_runs: int) -> Iterator[int]:
    """`prune`, at an operator's word. It spares no rows that are older than `days`."""
    detail = f"older than {days:g} days" if days else "nothing: 0 days keeps everything"
    note = partial(operator.store.update, lambda changes: audit(operator, changes, "prune", detail=detail))
    noted = False
    with suppress(StoreUnavailable):  # A full Redis has no room for the note until the rows are gone.
        note()
        noted = True
    yield from prune(operator.store, operator.clock.now(), days, keep_runs, spare=0)
    if not noted:
        note()
