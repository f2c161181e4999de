"""What concerns a host rather than a task."""

from collections.abc import Iterator

from schedtui_engine.base.errors import BadInput, Refused
from schedtui_engine.model.record import Changes
from schedtui_engine.operations.actions.audit import audit
from schedtui_engine.operations.operator import Desk
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.planning.snapshot import Deployment, Intent, Purpose
from schedtui_engine.state.planner import commit_plan
from schedtui_engine.state.pruning import prune


def publish(desk: Desk) -> None:
    """Makes the tasks of `desk.release` known to the store before their first tick. It starts no cursor."""
    assert desk.release
    commit_plan(desk.store, Deployment(desk.release, desk.settings), Intent(Purpose.PUBLISH), desk.clock)


def forget(desk: Desk, host: str) -> None:
    """For a server that is gone for good. Tasks that only it defined retire at the next deploy."""

    def decide(changes: Changes) -> None:
        view = overview(desk)
        server = next((each for each in view.servers if each.host == host), None)
        if server is None:
            raise BadInput(f"no server is called {host!r}. `schedtui servers` shows them.")
        if server in view.ticking or server is view.servers[0]:
            raise Refused(f"{host} is ticking, or was the last to tick")
        changes.delete(server)
        audit(desk, changes, "forget", host)

    desk.store.update(decide)


def prune_now(desk: Desk, days: float, keep_runs: int) -> Iterator[int]:
    """`prune`, at an operator's word."""
    detail = f"older than {days:g} days" if days else "nothing: 0 days keeps everything"
    desk.store.update(lambda changes: audit(desk, changes, "prune", detail=detail))
    return prune(desk.store, desk.clock.now(), days, keep_runs)
