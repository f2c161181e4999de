"""What concerns a host rather than a task."""

from schedtui_engine.controls.trail import audit
from schedtui_engine.desk import Desk
from schedtui_engine.errors import BadInput, Refused
from schedtui_engine.model.changes import Changes
from schedtui_engine.planning.snapshot import Deployment, Intent, Purpose
from schedtui_engine.queries.overview import overview
from schedtui_engine.survey import commit_plan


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
