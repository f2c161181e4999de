"""The command line: a thin view of the engine's queries, actions and runner."""

import gc
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schedtui_engine.base.clock import Clock


def main(argv: Sequence[str] | None = None, clock: "Clock | None" = None) -> int:
    """Returns the exit code. Without `argv` it takes the process to be its own."""
    if argv is not None:
        from schedtui.cli.root import execute

        return execute(list(argv), clock)

    # A tick is mostly imports, which make no garbage, and the process ends before it would need to collect any.
    gc.set_threshold(2_000_000)
    from schedtui.cli.terminal import flush_streams, prepare_streams

    prepare_streams()
    try:
        return main(sys.argv[1:], clock)
    except KeyboardInterrupt:
        return 130
    finally:
        flush_streams()
        gc.freeze()


def leave_unfreed(*objects: object) -> None:
    """Freeing 100,000 tasks is a tenth of a command. A cycle is left to the collector, which `main` stops at exit."""
    cycle = list(objects)
    cycle.append(cycle)


def stay_up() -> None:
    """For commands that run for long: collects garbage, though seldom enough that a crowd of runs is not held up."""
    gc.set_threshold(20_000)
