"""The console: a view of the engine's queries and controls."""

import gc
import signal
from collections.abc import Sequence

from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings


def open_console(settings: Settings, clock: Clock, *, read_only: bool = False, flags: Sequence[str] = ()) -> None:
    # Imports leave no garbage, and a collection that had to walk all that they made would be felt on a key.
    gc.disable()
    from schedtui.console.app import Console
    from schedtui.console.session import Session

    console = Console(Session(settings, clock, read_only=read_only, flags=flags))
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGTERM, lambda *_: console.call_later(console.exit))
    console.run()
    if console.return_code:
        raise SystemExit(console.return_code)
