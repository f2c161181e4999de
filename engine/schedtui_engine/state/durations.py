"""How long a task's runs have taken."""

from collections.abc import Iterable

from schedtui_engine.model.ledger import RAN
from schedtui_engine.state.scans import newest_rows
from schedtui_engine.store.contract import Store

ENOUGH = 3  # Successes, for a usual time on which a warning may rest.

_MOST_ROWS = 200  # How far back a task's last success is looked for.


def latest_durations(store: Store, task_ids: Iterable[str], count: int) -> dict[str, list[float]]:
    """The seconds that up to `count` of each task's latest successes took. A task with none is left out."""
    found: dict[str, list[float]] = {}
    wanted = set(task_ids)
    for limit in (count + 2, _MOST_ROWS):  # The newest rows may be waiting or running.
        if not wanted:
            break
        scans = {id: newest_rows(id, limit) for id in wanted}
        reading = store.read(*scans.values())
        for id, scan in scans.items():
            done = (row.last for row in reading[scan] if row.status in RAN)
            if lengths := [max(last.duration or 0, 0) for last in done if last][:count]:
                found[id] = lengths
            if len(lengths) >= min(count, ENOUGH) or len(reading[scan]) < limit:
                wanted.remove(id)
    return found


def usual_durations(store: Store, task_ids: Iterable[str], least: int = 1) -> dict[str, float]:
    """The median of each task's last five successes. A task with fewer than `least` is left out."""
    found = latest_durations(store, task_ids, 5)
    return {id: sorted(lengths)[len(lengths) // 2] for id, lengths in found.items() if len(lengths) >= least}
