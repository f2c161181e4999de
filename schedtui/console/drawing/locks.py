"""A lock's holder, in plain words."""

from schedtui.console.drawing import marks
from schedtui.console.drawing.charts import rough
from schedtui.console.drawing.line import Line
from schedtui_engine.model.fleet import Lock
from schedtui_engine.operations.queries.overview import Overview


def verdict(view: Overview, lock: Lock) -> Line:
    mark = marks.of_holder(view, lock)
    if mark is marks.GONE:
        return [("Its holder is gone.", "bold good"), (" Clearing the lock is safe, and the next tick would too.", "")]
    if mark is marks.ALIVE:
        return [
            ("Its holder is alive.", "bold bad"),
            (f" The run is still going on {lock.host}. With the lock cleared, a second copy could start.", ""),
        ]
    last_tick = next(server.last_tick or 0 for server in view.servers if server.host == lock.host)
    return [
        ("Its holder may be dead.", "bold warn"),
        (f" {lock.host} has not ticked for {rough(view.now - last_tick)}, but its lease has not lapsed. ", ""),
        ("If the run is alive after all, a second copy could start once the lock is cleared.", ""),
    ]
