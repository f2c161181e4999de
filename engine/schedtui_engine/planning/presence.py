"""The record of ticks: who ticked when, the gaps between, and who has gone silent."""

from schedtui_engine import VERSION
from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.notice import OutageFound
from schedtui_engine.model.record import sortable
from schedtui_engine.planning.draft import Draft
from schedtui_engine.timing.moments import iso, span


def record_tick(draft: Draft) -> None:
    server, snapshot = draft.server, draft.snapshot
    draft.server = draft.changes.put(
        server,
        first_tick=server.first_tick or draft.now,
        last_tick=max(draft.now, server.last_tick or 0),
        skew=round(draft.now - snapshot.store_now, 1) or 0 if snapshot.shared else 0,
        version=VERSION,
        refusal="",
        stopped=False,
        silence_announced=False,
    )


def record_outage(draft: Draft) -> Outage | None:
    """Returns an outage that nobody has recorded before. One that `catch-up` saw first grows until a tick ends it."""
    if draft.last_tick is None or draft.now - draft.last_tick < draft.settings.outage_after:
        return None
    id, known = sortable(draft.last_tick), draft.snapshot.last_outage
    if known and known.id == id:
        draft.changes.put(known, end=max(known.end, draft.now))
        return None
    outage = draft.changes.put(Outage(id=id, start=draft.last_tick, end=draft.now))
    draft.notices.append(OutageFound(outage.start, outage.end))
    return outage


def outage_alert(outage: Outage, missed: dict[str, int], owed: int) -> Alert:
    worst = sorted(missed.items(), key=lambda item: -item[1])
    lines = [f"From {iso(int(outage.start))} to {iso(int(outage.end))}."]
    lines += [f"{sum(missed.values())} slots were missed, and {owed} of them are owed."] if missed else []
    lines += [f"{name}: {count}" for name, count in worst[:20]]
    return new_alert(
        outage.end, Topic.OUTAGE, f"no server ticked for {span(outage.end - outage.start)}", "\n".join(lines)
    )


def is_silent(server: Server, others_ticked_at: float, outage_after: float) -> bool:
    """A host that ticked only once, such as a container made for one tick, is not expected back."""
    if server.stopped or server.last_tick is None or server.last_tick == server.first_tick:
        return False
    return others_ticked_at - server.last_tick >= outage_after


def announce_silent_servers(draft: Draft) -> None:
    for server in draft.snapshot.servers:
        if server.id == draft.server.id or server.silence_announced:
            continue
        # Judged by the tick before this one, so that the first server back from an outage accuses nobody.
        if is_silent(server, draft.last_tick or 0, draft.settings.outage_after):
            draft.changes.put(server, silence_announced=True)
            detail = f"Its last tick was at {iso(int(server.last_tick or 0))}."
            draft.alert(new_alert(draft.now, Topic.SERVER, f"server {server.host} has gone silent", detail))
