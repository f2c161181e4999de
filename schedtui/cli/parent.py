"""The child's side of `schedtui.embedded`: it tells its parent how the start went, and ends when its parent does."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.text.masking import masked

_LOOK_SECONDS = 0.5


@contextmanager
def attached_to(parent: int, pipe: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call at each tick. Only the first call, or an error before it, reaches the parent."""
    os.set_inheritable(pipe, False)
    unused = threading.Lock()

    def tell(text: str = "") -> None:
        if unused.acquire(blocking=False):
            with suppress(OSError), open(pipe, "w", encoding="utf-8", errors="replace") as news:
                news.write(f"{text}\n")

    threading.Thread(target=_end_after, args=(parent,), daemon=True).start()
    try:
        yield tell
    except SchedtuiError as error:
        tell(masked(str(error)))
        raise


def _end_after(parent: int) -> None:
    """Waiting for a pipe to close would not do: any process that the parent forks would keep it open."""
    while os.getppid() == parent:
        time.sleep(_LOOK_SECONDS)
    os.kill(os.getpid(), signal.SIGUSR1)  # Nobody waits for this process now, so its runs may finish.
