"""The record of ticks: who ticked when, the gaps between, and which silent server is waited for."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from schedtui_engine import VERSION
from schedtui_engine.alerts import wording
from schedtui_engine.alerts.wording import LOAD_ERROR, REFUSAL, SILENCE
from schedtui_engine.model.control import DEPLOY, Audit, new_state_id
from schedtui_engine.model.fleet import Outage, ServedSchedule, Server
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.notice import OutageFound
from schedtui_engine.model.record import sortable
from schedtui_engine.model.task import Task
from schedtui_engine.planning.draft import Draft
from schedtui_engine.planning.snapshot import Purpose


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
    """A load error ends only when that very schedule ticks: on its host, or on others once that host has left."""
    deployment, server, settings, now = draft.deployment, draft.server, draft.settings, draft.now
    name, error = deployment.name, deployment.load_error
    failing = [each for each in draft.snapshot.servers if each.id != server.id and each.served(name).load_error]
    # A broken deploy is often mended on new hosts. Those that failed to load it are gone, and cannot say so.
    replaced = [] if error else [each for each in failing if each.has_left(name, now, settings.outage_after)]
    for each in replaced:
        draft.changes.put(each, schedules=each.schedules | {name: replace(each.served(name), load_error="")})
    # A file that did not load may have been recorded under another name than the one that it turns out to have.
    own = {
        key: e for key, e in server.schedules.items() if key == name or (e.load_error and e.path == settings.schedule)
    }
    mended = [key for key, each in own.items() if each.load_error and not error] or ([name] if replaced else [])
    if mended:
        draft.set_control()  # If two hosts recover at once, this makes one of them plan again and send the all-clear.
    detail = f"It had failed on {', '.join(each.host for each in replaced)}, where it no longer runs."
    for key in mended if len(failing) == len(replaced) else ():
        draft.changes.put(Audit.of_runner(now, settings.host, DEPLOY, key, "it loads again"))
        draft.alert(LOAD_ERROR.all_clear(now, detail if replaced else "", schedule=key))
    served = ServedSchedule(
        path=settings.schedule,
        digest=deployment.release.schedule_digest,
        last_tick=now,
        heard_at=now,
        load_error=error,
        source_errors={key: e for key, e in server.served(name).source_errors.items() if key in deployment.sources},
        unread_sources=tuple(deployment.release.unread_sources),
    )
    others = {
        key: each
        for key, each in server.schedules.items()
        if key not in own and (each.load_error or now - each.heard_at < settings.outage_after)
    }
    draft.set_server(
        schedules=others | {name: served},
        rules=settings.rules,
        sends_alerts=bool(settings.alerts),
        uid=draft.snapshot.uid,
    )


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


def _outage_ended_by_another(draft: Draft) -> Outage | None:
    """The state's last outage, at this schedule's first tick since, if another schedule's tick has recorded it."""
    outage, schedules = draft.snapshot.last_outage, draft.snapshot.schedules
    if not (outage and draft.missed and draft.intent.purpose is Purpose.TICK):
        return None
    before = [each.name for each in schedules if each.last_tick < outage.end]
    return outage if draft.deployment.name in before and len(before) < len(schedules) else None


def alert_on_outage(draft: Draft) -> None:
    """Each schedule reports its own slots."""
    if not (outage := draft.outage or _outage_ended_by_another(draft)):
        return
    owed: Counter[str] = Counter()
    if draft.missed:
        draft.read_parked()
        for row in draft.open_rows():
            is_of_the_outage = row.through > outage.start and (row.timing or row.is_replay)
            if row.owed and is_of_the_outage and row.task_id in draft.timelines:
                owed[row.task] += row.count
    alert = wording.of_outage(draft.deployment.name, outage, draft.missed, owed & draft.missed, draft.now)
    draft.alerts.insert(0, draft.changes.put(alert))


def waiting_for(server: Server, servers: list[Server], tasks: Iterable[Task], rows: list[Row], now: float) -> list[str]:
    """The names of the tasks that have a slot which only this silent server could run. `tasks` are those `on_host`."""
    last_tick = server.last_tick or 0
    ticked_since = {each.host for each in servers if (each.last_tick or 0) > last_tick}
    owed = [row for row in rows if row.owed]
    # A machine that has a `per_host` schedule is reported once, as that schedule being down.
    has_its_own = any(name.endswith(f"@{server.host}") for name in server.schedules)
    names = [row.task for row in owed if row.key.endswith(f"@{server.host}") and not has_its_own]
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
        if server.served(draft.deployment.name).load_error:  # That had an alert, and this tick may have ended it.
            continue
        if names := waiting_for(server, servers, tasks, rows, draft.now):
            draft.changes.put(server, silence_announced=True)
            draft.alert(wording.of_silent_server(server, names, draft.now))
