"""Who asks, and of which state: what every query and action needs."""

import getpass
import os

from msgspec import Struct

from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.release import Release
from schedtui_engine.store.contract import Store


class Operator(Struct, frozen=True):
    store: Store
    settings: Settings
    clock: Clock
    via: str = "cli"
    release: Release | None = None  # The schedule on this machine, if it was loaded. It beats the published one.
    user: str = ""

    @property
    def name(self) -> str:
        return self.user or os.environ.get("SUDO_USER") or _login_name()


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"
