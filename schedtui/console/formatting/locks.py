"""Whether a lock's holder is alive, in plain words."""

from textual.content import Content

from schedtui.console.formatting.text import line
from schedtui.presentation import marks
from schedtui_engine.model.fleet import Lock
from schedtui_engine.operations.queries.overview import Overview


def verdict(view: Overview, lock: Lock) -> Content:
    mark = marks.of_holder(view, lock)
    if mark is marks.GONE:
        return line(("Its holder is gone.", "bold good"), " Clearing the lock is safe, and the next tick would too.")
    if mark is marks.ALIVE:
        return line(
            ("Its holder is alive.", "bold bad"),
            f" The run is still going on {lock.host}. With the lock cleared, a second copy could start.",
        )
    return line(
        ("Its holder may be dead.", "bold warn"),
        f" Its runner on {lock.host} has stopped renewing its lease, which has not lapsed yet. ",
        "If the run is alive after all, a second copy could start once the lock is cleared.",
    )
