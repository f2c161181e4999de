"""The record of ticks: who ticked when, the gaps between, and which silent server is waited for."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from schedtui_engine import VERSION
from schedtui_engine.alerts import wording
from schedtui_engine.alerts.wording import LOAD_ERROR, REFUSAL, SILENCE
from schedtui_engine.model.control import new_state_id
from schedtui_engine.model.fleet import Outage, Server
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.notice import OutageFound
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.planning.deployment import schedule_name
from schedtui_engine.planning.draft import Draft


def record_tick(draft: Draft) -> None:
    server, snapshot = draft.server, draft.snapshot
    if server.refusal or server.silence_announced:
        draft.alert((REFUSAL if server.refusal else SILENCE).all_clear(draft.now, host=server.host))
    draft.set_server(
        ticks=server.ticks + 1,
        first_tick=server.first_tick or draft.now,
        last_tick=max(draft.now, server.last_tick or 0),
        skew=round(draft.now - snapshot.store_now, 1) or 0 if snapshot.shared else 0,
        version=VERSION,
        refusal="",
        stopped=False,
        silence_announced=False,
    )
    if not draft.control.state_id:
        draft.set_control(state_id=new_state_id())
    if (restore := draft.control.restore) and not restore.new_tasks_from:
        # By then every server and dynamic source has published the tasks that the backup lacked.
        draft.set_control(restore=replace(restore, new_tasks_from=draft.horizon + draft.settings.outage_after))


def record_schedule(draft: Draft) -> None:
    deployment, server = draft.deployment, draft.server
    failed, failed_at = server.load_failure or ("", 0)
    if deployment.load_error:
        load_error, load_failure = deployment.load_error, (deployment.name, draft.now)
    elif failed and not _is_own(draft, failed) and draft.now - failed_at < draft.settings.outage_after:
        load_error, load_failure = server.load_error, (failed, failed_at)  # Another schedule's, on this state.
    else:
        load_error, load_failure = "", None
    others = [each for each in draft.snapshot.servers if each.id != server.id and each.load_error]
    # A broken deploy is often mended on new hosts. Those that failed to load it are gone, and cannot say so.
    replaced = [] if load_error else [each for each in others if _left_after_a_load_error(draft, each)]
    for each in replaced:
        draft.changes.put(each, load_error="", load_failure=None)
    mended = {each.load_error for each in (server, *replaced)} - {"", load_error}
    if mended:
        draft.set_control()  # If two hosts recover at once, this makes one of them plan again and send the all-clear.
    if mended - {each.load_error for each in others if each not in replaced}:
        detail = f"It had failed on {', '.join(each.host for each in replaced)}, where it no longer runs."
        name = next((each.load_failure[0] for each in (*replaced, server) if each.load_failure), deployment.name)
        draft.alert(LOAD_ERROR.all_clear(draft.now, detail if replaced else "", schedule=name))
    draft.set_server(
        schedule_name=deployment.name,
        schedule_path=draft.settings.schedule,
        schedule_digest=deployment.release.schedule_digest,
        tasks=len(deployment.release.tasks),
        rules=draft.settings.rules,
        sends_alerts=bool(draft.settings.alerts),
        unread_sources=tuple(deployment.release.unread_sources),
        uid=draft.snapshot.uid,
        load_error=load_error,
        load_failure=load_failure,
    )


def _left_after_a_load_error(draft: Draft, server: Server) -> bool:
    failed, failed_at = server.load_failure or ("", 0)
    is_gone = server.stopped or draft.now - failed_at >= draft.settings.outage_after
    return is_gone and _is_own(draft, failed)


def _is_own(draft: Draft, failed: str) -> bool:
    """A new host that could not load the schedule did not learn the name in its code."""
    return failed in (draft.deployment.name, schedule_name(draft.settings))


def record_outage(draft: Draft) -> None:
    """An outage that `catch-up` found is extended until a tick ends it. Time lost to a restore does not count."""
    restore = draft.control.restore
    if draft.last_tick is None:
        return
    start = max(draft.last_tick, restore.until if restore else 0)
    if draft.now - start < draft.settings.outage_after:
        return
    id, known = sortable(start), draft.snapshot.last_outage
    if known and known.id == id:
        draft.changes.put(known, end=max(known.end, draft.now))
    else:
        draft.outage = draft.changes.put(Outage(id=id, start=start, end=draft.now))
        draft.notices.append(OutageFound(start, draft.now))


def alert_on_outage(draft: Draft) -> None:
    if not (outage := draft.outage):
        return
    owed: Counter[str] = Counter()
    if draft.missed:
        draft.read_parked()
        for row in draft.open_rows():
            if row.owed and row.through > outage.start and (row.timing or row.is_replay):
                owed[row.task] += row.count
    alert = wording.of_outage(draft.deployment.name, outage, draft.missed, owed, draft.now)
    draft.alerts.insert(0, draft.changes.put(alert))


def waiting_for(server: Server, servers: list[Server], tasks: Iterable[Task], rows: list[Row], now: float) -> list[str]:
    """The names of the tasks that have a slot which only this silent server could run. `tasks` are those `on_host`."""
    last_tick = server.last_tick or 0
    ticked_since = {each.host for each in servers if (each.last_tick or 0) > last_tick}
    owed = [row for row in rows if row.owed]
    names = [row.task for row in owed if row.key.endswith(f"@{server.host}")]
    for task in tasks:
        if server.host in task.hosts and ticked_since.isdisjoint(task.hosts):
            came = task.timing.first(int(last_tick) + 1, int(now) + 1) is not None
            names += [task.name] if came or any(row.task_id == task.id for row in owed) else []
    return list(dict.fromkeys(names))


def alert_on_silent_servers(draft: Draft) -> None:
    """Alerts only if a slot waits for the server. Otherwise it has most likely been replaced."""
    servers, tasks = [*draft.snapshot.servers, draft.server], draft.deployment.host_bound
    rows = [row for row in draft.snapshot.open if "@" in row.key or tasks]
    for server in draft.snapshot.servers if tasks or rows else ():
        # Compare with the previous tick. Otherwise the first server back from an outage would report all the others.
        silent = server.is_silent(draft.last_tick or 0, draft.settings.outage_after)
        if server.id == draft.server.id or server.silence_announced or not silent:
            continue
        if _left_after_a_load_error(draft, server):  # This tick has written its record already.
            continue
        if names := waiting_for(server, servers, tasks, rows, draft.now):
            draft.changes.put(server, silence_announced=True)
            draft.alert(wording.of_silent_server(server, names, draft.now))
