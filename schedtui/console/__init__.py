"""The console: a view of the engine's queries and controls."""

from schedtui_engine.clock import Clock
from schedtui_engine.settings import Settings


def open_console(settings: Settings, clock: Clock, *, read_only: bool = False) -> None:
    from schedtui.console.app import Console
    from schedtui.console.session import Session

    console = Console(Session(settings, clock, read_only=read_only))
    console.run()
    if console.return_code:
        raise SystemExit(console.return_code)
