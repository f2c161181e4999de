"""The console: a view of the engine's queries and actions."""

import asyncio
import gc
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence

from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings

_THREAD_TURN = 0.001  # Seconds for which a reading thread may keep the interpreter from a key. The default is 0.005.
_MOST_UNCOLLECTED = 1_000_000  # Objects. The app collects garbage sooner, whenever no key has come for a while.
_FRAMES_A_SECOND = "250"  # A change waits for the next frame. The default is 60.
# Milliseconds to wait after Esc for the rest of a sequence, which a network may deliver in two parts.
_ESCAPE_DELAY, _ESCAPE_DELAY_OVER_SSH = "10", "100"
_LAST_READS = 0.5  # Seconds that quitting waits for a store that hangs.


def open_console(
    settings: Settings, clock: Clock, *, read_only: bool = False, is_demo: bool = False, flags: Sequence[str] = ()
) -> None:
    # Imports leave no garbage, so no collection needs to walk what they made.
    gc.disable()
    _configure_textual()
    from rich.console import Console

    from schedtui.console.app import ConsoleApp
    from schedtui.console.memory import memory_file
    from schedtui.console.session import Session

    app = ConsoleApp(
        Session(settings, clock, read_only=read_only, is_demo=is_demo, flags=flags),
        file=None if is_demo else memory_file(),
        has_16_colours=Console().color_system == "standard",
    )
    gc.freeze()
    gc.set_threshold(_MOST_UNCOLLECTED)
    gc.enable()
    sys.setswitchinterval(_THREAD_TURN)
    signal.signal(signal.SIGTERM, lambda *_: app.call_later(app.exit))
    loop = asyncio.new_event_loop()
    app.run(loop=loop)
    give_up = threading.Timer(_LAST_READS, os._exit, [app.return_code or 0])
    give_up.start()
    loop.run_until_complete(loop.shutdown_default_executor())
    give_up.cancel()
    app.session.close()
    if app.return_code:
        raise SystemExit(app.return_code)


def _configure_textual() -> None:
    """It reads the environment as it is imported. A runner that the console starts must not inherit these values."""
    delay = _ESCAPE_DELAY_OVER_SSH if "SSH_CONNECTION" in os.environ else _ESCAPE_DELAY
    ours = {"ESCDELAY": delay, "TEXTUAL_FPS": _FRAMES_A_SECOND}
    unset = {name: value for name, value in ours.items() if name not in os.environ}
    os.environ.update(unset)
    importlib.import_module("textual.constants")
    for name in unset:
        del os.environ[name]
