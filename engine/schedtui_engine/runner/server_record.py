"""What a runner notes on its host's record, and the alerts that go with it: that it cannot tick, or has stopped."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.alert import Alert, Topic, new_alert
from schedtui_engine.model.fleet import Lease, Server, is_alive
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.planning.alerts import FOLD_SECONDS, LOAD_ERROR, REFUSAL, SOURCE_ERROR
from schedtui_engine.runner.context import Context
from schedtui_engine.state import process_table
from schedtui_engine.store.contract import All, Get

# From the stored record: the fields to change, and the alerts to store with them.
_Note = Callable[[Server], tuple[dict[str, Any], list[Alert]]]


def note_load_error(context: Context, error: str) -> None:
    settings, now, error = context.settings, context.clock.now(), context.secrets.mask(error)
    alert = LOAD_ERROR.alert(now, error, host=settings.host)
    fields = {"load_error": error, "load_failure": (PurePath(settings.schedule).name, now)}
    _note(context, lambda server: (fields, [] if server.load_error else [alert]))


def note_refusal(context: Context, refusal: str) -> None:
    alert = REFUSAL.alert(context.clock.now(), refusal, host=context.settings.host)
    _note(context, lambda server: ({"refusal": refusal}, [] if server.refusal else [alert]))


def note_source_errors(context: Context, errors: dict[str, str], names: set[str]) -> bool:
    """`errors` has an empty text for a source that works, and nothing for one that has yet to answer."""
    host, now = context.settings.host, context.clock.now()

    def note(server: Server) -> tuple[dict[str, Any], list[Alert]]:
        before, alerts = server.source_errors, []
        for name, error in errors.items():
            if error and name not in before:
                alerts.append(SOURCE_ERROR.alert(now, error, source=name, host=host))
            elif name in before and not error:
                alerts.append(SOURCE_ERROR.all_clear(now, source=name, host=host))
        return {"source_errors": {name: e for name, e in (before | errors).items() if e and name in names}}, alerts

    return _note(context, note)


def announce_behind(context: Context, cause: str) -> None:
    now = context.clock.now()
    alert = new_alert(now, Topic.DELAY, f"the schedule is falling behind on {context.settings.host}", cause)
    _note(
        context,
        lambda server: (
            ({}, []) if abs(now - server.behind_alerted_at) < FOLD_SECONDS else ({"behind_alerted_at": now}, [alert])
        ),
    )


def note_stopped(context: Context) -> None:
    """For a `work` that ends. The host has stopped only if no other `work` goes on there."""
    store, settings = context.store, context.settings

    def decide(changes: Changes) -> None:
        own, leases = Get(Server, (digest(settings.host),)), All(Lease)
        reading = store.read(own, leases)
        for lease in reading[leases]:
            if (
                lease.host == settings.host
                and lease.release
                and not lease.stopping
                and lease.id != context.lease_holder.id
            ):
                runs = process_table.still_runs(lease, settings.host, store.shared)
                if is_alive(lease, runs, reading.now, store.shared):
                    return
        if server := reading.one(own):
            changes.put(server, stopped=True)

    with suppress(StoreError):
        store.update(decide)


def _note(context: Context, note: _Note) -> bool:
    """False if the store is away. A new host may have something to say before its first tick."""
    host = context.settings.host

    def decide(changes: Changes) -> None:
        server = context.store.get(Server, digest(host)) or Server(id=digest(host), host=host)
        fields, alerts = note(server)
        if any(getattr(server, name) != value for name, value in fields.items()):
            changes.put(server, **fields)
        for alert in alerts:
            changes.put(alert)
        alerted[:] = alerts

    alerted: list[Alert] = []
    try:
        context.store.update(decide)
    except StoreError:
        return False
    if alerted:
        context.outbox.wake(None)
    return True
