"""What a host says about itself when it cannot tick, or has stopped."""

import time
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from schedtui_engine.base.errors import StoreError
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.alert import Topic, new_alert
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.record import Changes, digest
from schedtui_engine.notify.notifier import Notifier
from schedtui_engine.store.contract import Store


def note_on_server(store: Store, settings: Settings, **fields: Any) -> Server | None:
    """Returns the record as it was. A host that has never ticked has none, and gets none."""

    def decide(changes: Changes) -> Server | None:
        server = store.get(Server, digest(settings.host))
        if server and any(getattr(server, name) != value for name, value in fields.items()):
            changes.put(server, **fields)
        return server

    with suppress(StoreError):
        return store.update(decide)
    return None


def note_load_error(store: Store, settings: Settings, notifier: Notifier, error: str, now: float) -> None:
    before = note_on_server(store, settings, load_error=error, load_failure=(PurePath(settings.schedule).name, now))
    if before and not before.load_error:
        notifier.alert(new_alert(now, Topic.SERVER, f"the schedule on {settings.host} no longer loads", error))


def note_refusal(store: Store, settings: Settings, notifier: Notifier, refusal: str) -> None:
    before = note_on_server(store, settings, refusal=refusal)
    if before and not before.refusal:
        notifier.alert(new_alert(time.time(), Topic.SERVER, f"{settings.host} refuses to tick", refusal))
