"""The console: a view of the engine's queries and actions."""

import asyncio
import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence

from schedtui_engine.base.clock import Clock
from schedtui_engine.config.settings import Settings

_THREAD_TURN = 0.001  # Seconds for which a reading thread may keep the interpreter from a key. The default is 0.005.
_OBJECTS_PER_COLLECTION = 10_000  # Drawing makes many objects that are freed at once, and need no collection.
_ESCAPE_DELAY = "20"  # Milliseconds to wait after Esc for the rest of a sequence. The default is 100.
_LAST_READS = 0.5  # Seconds that quitting waits for a store that hangs.


def open_console(
    settings: Settings, clock: Clock, *, read_only: bool = False, is_demo: bool = False, flags: Sequence[str] = ()
) -> None:
    os.environ.setdefault("ESCDELAY", _ESCAPE_DELAY)  # Textual reads it as it is imported.
    # Imports leave no garbage, and a collection that had to walk all that they made would be felt on a key.
    gc.disable()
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
    gc.set_threshold(_OBJECTS_PER_COLLECTION, 10, 100)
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
