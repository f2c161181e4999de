"""What concerns a host rather than a task."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from schedtui_engine.base.errors import BadInput, Refused, StoreUnavailable
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions.audit import audit
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.deployment import Deployment
from schedtui_engine.planning.snapshot import Intent, Purpose
from schedtui_engine.state.plans import commit_plan
from schedtui_engine.state.pruning import prune


def publish(operator: Operator) -> None:
    """Makes the tasks of `operator.release` known to the store before their first tick. It starts no cursor."""
    assert operator.release
    commit_plan(
        operator.store, Deployment(operator.release, operator.settings), Intent(Purpose.PUBLISH), operator.clock
    )


def forget(operator: Operator, *hosts: str) -> None:
    """For servers that are gone for good. Their own tasks go with the next pruning."""

    def decide(changes: Changes) -> None:
        view = overview(operator, only=())
        changes.put(view.control, deletion_count=view.control.deletion_count + 1)
        for host in hosts:
            server = next((each for each in view.servers if each.host == host), None)
            if server is None:
                raise BadInput(f"no server is called {host!r}. `schedtui servers` shows them.")
            if server in view.ticking or server is view.servers[0]:
                raise Refused(f"{host} is ticking, or was the last to tick")
            changes.delete(server)
            audit(operator, changes, "forget", host)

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
