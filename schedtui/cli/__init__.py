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
    gc.set_threshold(200_000)
    from schedtui.cli.terminal import flush_streams, prepare_streams

    prepare_streams()
    try:
        return main(sys.argv[1:], clock)
    except KeyboardInterrupt:
        return 130
    finally:
        flush_streams()
        gc.freeze()


def spare_the_collector() -> list[object]:
    """For a command that holds all the tasks and then ends. What it adds to the list is not freed at exit either."""
    gc.set_threshold(2_000_000)
    cycle: list[object] = []
    cycle.append(cycle)  # Only the collector frees a cycle, and `main` stops it.
    return cycle


def stay_up() -> None:
    """For commands that run for long: collects garbage, though seldom enough that a crowd of runs is not held up."""
    gc.set_threshold(20_000)
